// Which requests count as repeats, and what a skip may say.
import { expect, test } from 'vitest';
import { withLedger } from '../../src/ledger/open.js';
import { Repeats } from '../../src/monitor/repeats.js';
import { recordDiscovery, skipEvent } from '../../src/monitor/skips.js';
import { failCommits, openGate, recorded } from '../support/gate.js';

test("a repeat is one within a run, and a host's first is recorded", async () => {
  const { gate, at } = await openGate();
  const [run, other] = [new Repeats(gate), new Repeats(gate)];
  const see = (each, names) =>
    Promise.all([...names].map((name) => each.seen(name, `${name}.test`)));
  expect([await see(run, 'aba'), await see(run, 'a'), await see(other, 'abb')]).toEqual([
    [false, false, true],
    [true],
    [false, false, true],
  ]);
  expect(await recorded(at, 'skip')).toMatchObject(
    ['a.test', 'b.test'].map((host) => ({ host, reason: 'duplicate', by: 'remit', repeat: true })),
  );
  const meters = await withLedger(at, ({ store }) => store.meters('', 100));
  expect(meters.map(([key]) => key)).toEqual(['repeat a.test', 'repeat b.test']);
  failCommits();
  expect(await see(run, 'cc')).toEqual([false, false]);
});

test('a skip names one host, a known reason, and a note of up to 500 characters', () => {
  const note = 'x'.repeat(500);
  expect(skipEvent('https://APP.lab.test/x', 'dead', 'person', note)).toEqual({
    ...{ type: 'skip', host: 'app.lab.test', reason: 'dead', by: 'person', note },
  });
  expect(skipEvent('[::1]', 'parked', 'agent').host).toBe('[::1]');
  for (const text of ['[', '*.lab.test'])
    expect(() => skipEvent(text, 'dead')).toThrow('not one host');
  expect(() => skipEvent('a.test', 'out_of_scope')).toThrow('not one of: dead, parked');
  expect(() => skipEvent('a.test', 'dead', 'person', `${note}x`)).toThrow('longer than 500');
});

test('a discovery is judged, and skipped for its own reason only if it is allowed', async () => {
  const { gate, at } = await openGate();
  await recordDiscovery(gate, 'app.lab.test');
  await recordDiscovery(gate, 'app.lab.test', { reason: 'dead', note: 'silent' });
  await recordDiscovery(gate, 'app.lab.test', { reason: 'parked', by: 'agent' });
  for (const _ of [1, 2])
    expect((await recordDiscovery(gate, 'out.test', { reason: 'dead' })).reason).toBe(
      'out_of_scope',
    );
  expect(await recorded(at, 'decision')).toHaveLength(4);
  expect(await recorded(at, 'skip')).toMatchObject([
    { host: 'app.lab.test', reason: 'dead', by: 'remit', note: 'silent' },
    { reason: 'parked', by: 'agent' },
  ]);
});
