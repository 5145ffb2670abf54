// Who may connect in to a listener.
import { expect, test } from 'vitest';
import { diffRoes } from '../../src/authoring/diff/roe-diff.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { ask, policyOf } from '../support/policy.js';

const ROE = {
  in_scope_targets: [
    '192.0.2.0/28',
    { host: '192.0.2.100', ports: [443] },
    'https://192.0.2.101/v2',
  ],
  out_of_scope_targets: ['192.0.2.9', '192.0.2.10:4444', '198.51.100.9'],
  supporting_hosts: [{ host: '203.0.113.30', reason: 'single sign-on' }],
  callback_sources: ['198.51.100.0/28'],
};
const call = (host, roe = ROE, request = {}) =>
  ask(policyOf(roe), `${host}:4444`, { stage: 'callback', ...request }).reason;

test.each([
  ['a target', '192.0.2.1', 'ok'],
  ['a target of which one port is in scope', '192.0.2.100', 'ok'],
  ['a target of which one path is in scope', '192.0.2.101', 'ok'],
  ["a target whose own port of the listener's number is excluded", '192.0.2.10', 'ok'],
  ['a named source', '198.51.100.1', 'ok'],
  ['an excluded target', '192.0.2.9', 'out_of_scope'],
  ['an excluded source', '198.51.100.9', 'out_of_scope'],
  ['a supporting host', '203.0.113.30', 'out_of_scope'],
  ['a stranger', '203.0.113.1', 'out_of_scope'],
  ['this machine', '127.0.0.1', 'out_of_scope'],
])('a call from %s', (_, host, reason) => {
  expect(call(host)).toBe(reason);
});

test.each(['ask', 'connect', 'request', 'stream'])('a source is no target at stage %s', (stage) => {
  expect(ask(policyOf(ROE), '198.51.100.1:80', { stage }).reason).toBe('out_of_scope');
});

test("an agent's callback needs approval at L3", () => {
  const roe = { ...ROE, rules_of_engagement: { max_autonomy: 'L3' } };
  expect(call('192.0.2.1', roe, { actor: 'agent' })).toBe('needs_approval');
});

test.each(['*.nat.test', '198.51.100.1:80', 'https://nat.test/a', 'AS64500'])(
  '%s is no source',
  (source) => {
    const diagnostics = [];
    const { callbackSources } = compileScope({ callback_sources: [source] }, diagnostics);
    expect([callbackSources.rules, diagnostics]).toMatchObject([[], [{ severity: 'error' }]]);
  },
);

test('an amendment that adds a source widens the ROE', () => {
  const [before, after] = [{ ...ROE, callback_sources: [] }, ROE].map(
    (roe) => new Draft('roe.yaml', JSON.stringify(roe)),
  );
  expect(diffRoes(before, after)).toMatchObject([{ effect: 'widens' }]);
});
