import { expect, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { machineName } from '../../src/base/machine.js';
import {
  addSupportingHost,
  liftHalt,
  readControlState,
  roeToRevoke,
  signerToRevoke,
} from '../../src/control/controls.js';
import { runningDoorsOf } from '../../src/control/running-doors.js';
import { recordNotified, recordStop } from '../../src/control/stop.js';
import { isRunning } from '../../src/ledger/authority/policy-loader.js';
import { Ledger, operatorName } from '../../src/ledger/ledger.js';
import { SqliteStore } from '../../src/ledger/sqlite/store.js';
import { StoreFault } from '../../src/ledger/store.js';
import { CISO, Engagement, fromNow, sshKey } from '../support/engagement.js';
import {
  append,
  heldTimers,
  inForce,
  monitorOf,
  openGate,
  recorded,
  spyOn,
} from '../support/gate.js';

const NOBODY = 2 ** 30;
const failing = (code) => () => {
  throw Object.assign(new Error(code), { code });
};

test('the roll has those that have neither lapsed nor ended, the oldest first', () => {
  const entry = (since, age, more) => ({
    run: { since, machine: machineName(), pid: process.pid, ...more },
    renewed: -age,
  });
  const elsewhere = { pid: NOBODY, machine: 'elsewhere' };
  const runningDoors = JSON.stringify([
    entry('b', 3_599_999),
    entry('lapsed', 3_600_000),
    entry('ended', 0, { pid: NOBODY }),
    entry('a', 29_999, elsewhere),
    entry('lapsed', 30_000, elsewhere),
  ]);
  const running = (text) => runningDoorsOf(text, 0).map(({ run }) => run.since);
  expect([running(runningDoors), running('{'), running()]).toEqual([['a', 'b'], [], []]);
  spyOn(process, 'kill').mockImplementation(failing('EPERM'));
  expect([running(runningDoors), isRunning(NOBODY)]).toEqual([['a', 'b', 'ended'], true]);
});

test('a door answers the roll every 5 s, beside the others, and a stop names them', async () => {
  const { gate, at } = await openGate({}, { door: 'proxy', tool: 'curl' });
  const other = { since: '1', machine: 'elsewhere', pid: process.pid };
  await gate.state.transact([], (tx) =>
    tx.setMeter('roll', JSON.stringify([{ id: 'other', run: other, renewed: tx.now }])),
  );
  heldTimers();
  const transact = spyOn(gate.state, 'transact');
  monitorOf(gate).start();
  await transact.mock.results[0].value;
  await vi.advanceTimersByTimeAsync(5000);
  expect(await Promise.all(transact.mock.results.map(({ value }) => value))).toEqual([true, true]);
  const own = { door: 'proxy', tool: 'curl', actor: 'person', operator: operatorName() };
  expect((await recordStop(at, 'enough')).runningDoors.map(({ run }) => run)).toEqual([
    other,
    { ...own, machine: machineName(), pid: process.pid, since: expect.stringMatching(/^2.*Z$/) },
  ]);
});

test.each([
  ['SQLITE_BUSY_SNAPSHOT', 11, 12, 'recorded'],
  ['55P03', 1, 2, 'recorded'],
  ['SQLITE_BUSY', 12, 12, 'NOT RECORDED'],
  ['SQLITE_FULL', 1, 1, 'NOT RECORDED'],
])(
  'a stop that meets %s %i times is tried %i times, and %s',
  async (code, times, tries, outcome) => {
    const { at } = await inForce();
    const write = spyOn(Ledger.prototype, 'write');
    for (let count = 0; count < times; count++)
      write.mockRejectedValueOnce(new StoreFault(code, code));
    const said = await recordStop(at, 'enough').then(
      () => 'recorded',
      ({ message }) => message,
    );
    expect([said.split(':')[0], write.mock.calls.length]).toEqual([
      expect.stringContaining(outcome),
      tries,
    ]);
  },
);

test('a call is recorded against the latest stop, even a lifted one, and stops only with a reason', async () => {
  const { at } = await inForce();
  const { stop, runningDoors } = await recordNotified(at, 'first', 'enough');
  await append(at, { type: 'resume', why: 'agreed' });
  const write = spyOn(Ledger.prototype, 'write').mockRejectedValueOnce(
    new StoreFault('busy', '55P03'),
  );
  expect([runningDoors, await recordNotified(at, 'second')]).toMatchObject([
    [],
    { stop: { why: 'enough' }, controlState: { stop: null }, runningDoors: null },
  ]);
  expect((await recorded(at, 'stop_notified')).map((each) => each.stop)).toEqual([
    stop.index,
    stop.index,
  ]);
  write.mockRejectedValue(new StoreFault('full'));
  await expect(recordNotified(at, 'third')).rejects.toThrow(/^The ledger/);
  await expect(recordNotified(at, 'third', 'enough')).rejects.toThrow(/^STOPPED, BUT NOT RECORDED/);
});

test('a stop is recorded even where authority cannot be read, which all else needs', async () => {
  const { at, files } = await inForce();
  const { open } = Ledger;
  const closed = spyOn(SqliteStore.prototype, 'close');
  spyOn(Ledger, 'open').mockImplementation(async () => {
    const ledger = await open(spare.at.private);
    files.write('.remit/store.json', 'damaged');
    return ledger;
  });
  const spare = await inForce();
  await expect(readControlState(at)).rejects.toThrow(/cannot be written .*damaged/);
  expect(closed).toHaveBeenCalledTimes(1);
  expect((await recordStop(at, 'enough')).stop.why).toBe('enough');
});

test('no halt is lifted where there is none, or after the close', async () => {
  const { at } = await inForce();
  await expect(liftHalt(at, '[', 'why')).rejects.toThrow(
    '"[" is not halted or slowed. No host is.',
  );
  await append(at, { type: 'distress', host: 'app.lab.test', state: 'halted' });
  await append(at, { type: 'close' });
  await expect(liftHalt(at, 'app.lab.test', 'why')).rejects.toThrow('closed for good');
  expect(await recorded(at, 'lift')).toEqual([]);
});

test('what is revoked is exactly what was named, with every key that was ever theirs', () => {
  const [digest, key] = ['a'.repeat(64), `SHA256:${'A'.repeat(43)}`];
  const [theirs, others] = [sshKey(CISO), sshKey('other@acme.test')];
  const controlState = {
    lists: [{ lines: [theirs.line, CISO] }, { lines: [others.line] }],
    authorized: [
      { roe: digest, signer: CISO, key },
      { roe: 'b'.repeat(64), signer: others.email, key: 'other' },
    ],
  };
  const [listed] = signerToRevoke(controlState, theirs.line);
  expect([listed, signerToRevoke(controlState, CISO)]).toEqual([
    expect.stringMatching(/^SHA256:/),
    [CISO, listed, key],
  ]);
  for (const text of ['', 'nobody', `x${key}`, `${key}x`])
    expect(() => signerToRevoke(controlState, text)).toThrow('not an email or a key');
  for (const prefix of [`${digest}a`, `aaaasha256:aaaa`])
    expect(() => roeToRevoke(controlState, prefix)).toThrow('No authorized ROE has');
  expect(() => roeToRevoke({ authorized: [] })).toThrow('No ROE has been authorized');
});

test('a supporting host is judged before the ledger is opened, and is not added to a lapsed ROE', async () => {
  const files = new Engagement({ time_window: { start: fromNow(-99), end: fromNow(-9) } });
  const at = engagementAt(files.folder);
  files.sign();
  for (const host of ['[', 'a.test:0', '*.a.test'])
    expect(() => addSupportingHost(at, host, 'why')).toThrow('not one exact host');
  await expect(addSupportingHost(at, '[::1]', 'why')).rejects.toThrow('window has closed');
});

test('a name that reads as a range of addresses is not a supporting host', async () => {
  await expect(addSupportingHost((await inForce()).at, '1-2', 'why')).rejects.toThrow(
    'not one exact host',
  );
});
