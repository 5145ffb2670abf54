import { expect, test } from 'vitest';
import { Answers } from '../../src/monitor/dns-answers.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { gateAt, inForce, recorded } from '../support/gate.js';

const [GOOD, BAD] = [
  ['A', '192.0.2.1'],
  ['AAAA', '2001:db8::1'],
];
const HISTORIES = {
  gained: [GOOD, ['AAAA'], GOOD, BAD],
  moved: [GOOD, ['A'], BAD],
  always: [GOOD, BAD, GOOD, BAD],
  never: [['AAAA'], ['A'], BAD],
};

test('a rebind from IPv4 to IPv6 raises an alert, and a name that always had both does not', async () => {
  const { at } = await inForce({
    in_scope_targets: [{ host: '*.lab.test', resolves_to: ['192.0.2.1'] }],
  });
  const answers = new Answers(await gateAt(at));
  for (const [label, history] of Object.entries(HISTORIES)) {
    const name = `${label}.lab.test`;
    for (const [type, data] of history) {
      const records = data ? [{ type, name, data, ttl: 0 }] : [];
      const resolution = { status: 'NOERROR', aliases: [], records, validated: false };
      await answers.note(parseTarget(name), type, resolution);
    }
  }
  const alerts = (await recorded(at, 'alert')).filter(({ kind }) => kind === 'dns');
  expect(alerts.map(({ host }) => host)).toEqual(['gained.lab.test', 'moved.lab.test']);
});
