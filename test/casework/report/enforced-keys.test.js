// Every key that the gate enforces is shown, and is classed when it changes.
import { expect, test } from 'vitest';
import { z } from 'zod';
import { diffRoes } from '../../../src/authoring/diff/roe-diff.js';
import { rulesOf } from '../../../src/casework/report/model/authority.js';
import { statusLines, statusOf } from '../../../src/doors/status.js';
import { Draft } from '../../../src/policy/roe/draft.js';
import { roeSchema } from '../../../src/policy/roe/schema.js';
import { ALERTS } from '../../../src/policy/scope/alert-kinds.js';
import { controlStateOf } from '../../../src/records/control-state.js';
import { roeWith } from '../../support/engagement.js';

const each = (keys, values) => Object.fromEntries(keys.map((key) => [key, values]));
const byImpact = (name) =>
  ['medium', 'high', 'critical'].map((at) => `rate.from_impact.${at}.${name}`);
const tool = (more) => [{ tool: 'ours', action: 'probe', ...more }];

/** For each key, a value and one that allows more. Without the second, leaving it out does. */
const SAMPLES = {
  ...each(['forbidden', 'require_approval'], [['exploit']]),
  ...each(['forbidden_tools', 'agent_tools'], [['nmap']]),
  ...each(['critical_targets', 'production_targets', 'non_production_targets'], [['app.lab.test']]),
  tools: [tool()],
  preapproved: [undefined, ['exploit']],
  two_approvers_from: ['high', 'critical'],
  approval_minutes: [5, 10],
  ...each(['require_reason', 'wait_after_blackout'], [true]),
  max_autonomy: ['L1'],
  ...each(['rate.per_host', 'rate.total', 'rate.connects'], ['1/s']),
  ...each(['rate.per_subnet', ...byImpact('per_host')], ['1/s', '2/s']),
  ...each(['rate.burst', 'rate.concurrency', 'rate.total_concurrency'], [1, 2]),
  ...each(byImpact('concurrency'), [1]),
  ...each(['rate.max_upload', ...byImpact('max_upload')], [0, '1 KB']),
  'rate.per_range': [{ '10.0.0.0/8': '1/s' }],
  'rate.race': [2, 3],
  'rate.bandwidth': ['1 MB/s'],
  'health.checks': [['app.lab.test:22', 'app.lab.test:25'], ['app.lab.test:22']],
  ...each(['health.every_seconds', 'health.halt_after', 'health.slow_factor'], [2]),
  ...each(['caps.requests', 'caps.bytes', 'max_pause_minutes'], [10]),
  ...each(
    Object.keys(ALERTS).map((kind) => `on_alert.${kind}`),
    ['stop', 'pause'],
  ),
  blackouts: [[{ days: ['mon'], from: '09:00', to: '10:00', zone: 'UTC' }]],
  required_headers: [{ 'x-test': 'acme' }],
};
const LIMITS = /^(?:rate|caps|health)\.|_minutes$/;

const BASE = roeWith({ approvers: ['a@acme.test', 'b@acme.test'] });
const draftOf = (fields) => new Draft('roe.yaml', JSON.stringify({ ...BASE, ...fields }));
function draftWith(key, value) {
  const rules = { health: { checks: ['app.lab.test:22'] } };
  const path = key.split('.');
  let at = rules;
  for (const name of path.slice(0, -1)) at = at[name] ??= {};
  at[path.at(-1)] = value;
  return draftOf({ rules_of_engagement: rules });
}
const effects = (a, b) => [...new Set(diffRoes(a, b).map(({ effect }) => effect))];

function expectClassed(strict, loose) {
  expect([effects(strict, loose), effects(loose, strict)]).toEqual([['widens'], ['narrows']]);
  expect(rulesOf(strict).enforced).not.toEqual(rulesOf(loose).enforced);
}

async function statusFor(authorization) {
  const controlState = controlStateOf([]);
  const engagement = { folder: '.', private: 'nowhere' };
  const state = {
    engagement,
    now: 0,
    snapshot: { authorization, controlState, facts: {} },
  };
  return statusLines(await statusOf({ state }));
}

test('the samples name every enforced key of the schema', () => {
  const leaves = ({ properties }, above) =>
    properties
      ? Object.entries(properties).flatMap(([name, shape]) => leaves(shape, [...above, name]))
      : above.join('.');
  const { rules_of_engagement } = z.toJSONSchema(roeSchema, { unrepresentable: 'any' }).properties;
  expect(Object.keys(SAMPLES).sort()).toEqual(leaves(rules_of_engagement, []).sort());
});

test.each(Object.entries(SAMPLES))(
  '%s is classed by diff, and shown',
  async (key, [less, more]) => {
    const [strict, loose] = [draftWith(key, less), draftWith(key, more)];
    expectClassed(strict, loose);
    if (LIMITS.test(key)) expect(await statusFor(strict)).not.toEqual(await statusFor(loose));
  },
);

test("so are an approver's ceiling and an agent's options", () => {
  const approvers = [{ email: 'a@acme.test', up_to: 'medium' }, 'b@acme.test'];
  expectClassed(draftOf({ approvers }), draftOf({}));
  expectClassed(draftWith('tools', tool({ agent_options: ['-p'] })), draftWith('tools', tool()));
});

test('a default that is written out is no change, and a note of your own is another kind', () => {
  const rules = { on_alert: { dns: 'tell' }, require_reason: false, rate: { concurrency: 4 } };
  expect(effects(draftOf({}), draftOf({ rules_of_engagement: rules }))).toEqual([]);
  expect(effects(draftOf({}), draftOf({ rules_of_engagement: { 'x-a': 1 } }))).toEqual(['other']);
});
