// What the monitor makes of the clock, and of a change to the ROE or the ledger under a running gate.
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awaitsResume } from '../../src/control/controls.js';
import { withLedger, withReader } from '../../src/ledger/open.js';
import { LedgerReader } from '../../src/ledger/reader.js';
import { LedgerCheck } from '../../src/monitor/ledger-check.js';
import { authorize } from '../support/authorize.js';
import { fromNow, UNLIMITED } from '../support/engagement.js';
import {
  append,
  begin,
  closeGate,
  gateAt,
  get,
  heldDate,
  heldTimers,
  inForce,
  monitorOf,
  networkOf,
  OFFLINE,
  openGate,
  recorded,
} from '../support/gate.js';
import { sleep, until } from '../support/load.js';
import { REMIT, run } from '../support/run.js';
import { startTarget } from '../support/target.js';

const APP = 'https://app.lab.test/';
const SLOW = { timeout: 20_000 };

/** Gives a way to set the clock to so many minutes from now. */
function movableClock() {
  const real = Date.now;
  let shift = 0;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => real() + shift);
  onTestFinished(() => spy.mockRestore());
  return (minutes) => {
    shift = minutes * 60_000;
  };
}

const alerts = async (at, kind) =>
  (await recorded(at, 'alert')).filter((each) => each.kind === kind).map(({ message }) => message);

/** Copies an allowed decision to the ledger's end, as a gate that kept no rules would write it. */
async function verifyWithCopy(at, decision, changes) {
  const { index, time, prev, operator, machine, ...event } = decision;
  await withLedger(at, (ledger) =>
    ledger.write((tx) =>
      tx.append({ ...event, ...changes, scope_ref: event.scope_ref.replace(time, tx.time) }),
    ),
  );
  return (await run([...REMIT, '-C', at.folder, 'verify'])).output;
}

test('the end of the window raises an alert at 60, 30 and 5 minutes, once for all gates', async () => {
  const { at } = await inForce({ time_window: { start: fromNow(-60), end: fromNow(7200) } });
  const setClock = movableClock();
  for (const gate of [await gateAt(at), await gateAt(at)]) await begin(gate);
  for (const [count, minutes] of [60.1, 90.1, 115.1].entries()) {
    expect(await alerts(at, 'window')).toHaveLength(count);
    setClock(minutes);
    await expect.poll(() => alerts(at, 'window'), SLOW).toHaveLength(count + 1);
  }
  await sleep(1100);
  const left = (await alerts(at, 'window')).map((text) => /closes in (\d+)/.exec(text)[1]);
  expect(left).toEqual(['59', '29', '4']);
});

test('testing waits for resume after a blackout, though no gate ran during it', async () => {
  const blackouts = [{ start: fromNow(600), end: fromNow(1200) }];
  const { at } = await inForce({ rules_of_engagement: { blackouts, wait_after_blackout: true } });
  const setClock = movableClock();
  const gate = await gateAt(at);
  expect((await gate.admit(get(APP))).reason, 'the control').toBe('ok');
  expect(await awaitsResume(at)).toBe(false);
  setClock(15);
  await authorize(at, { ...OFFLINE, resume: 'too early' });
  setClock(21);
  await authorize(at, OFFLINE);
  expect(await gate.admit(get(APP))).toMatchObject({
    reason: 'blackout',
    message: expect.stringContaining('remit resume'),
  });
  expect(await awaitsResume(at)).toBe(true);
  const [allowed] = await recorded(at, 'decision');
  expect(await verifyWithCopy(at, allowed)).toMatch(/should not have.*has ended/s);
  await authorize(at, { ...OFFLINE, resume: 'client agrees' });
  expect((await gate.admit(get(APP))).reason).toBe('ok');
});

test('the grace of a gentle stop is for earlier runs alone, in the replay too', async () => {
  const { at, gate } = await openGate(UNLIMITED);
  await begin(gate);
  await append(at, { type: 'stopping', why: 'done', until: fromNow(600) });
  expect((await gate.admit(get(APP))).reason).toBe('ok');
  const refusal = await begin(await gateAt(at));
  expect(refusal).toEqual(['stopped', expect.stringMatching(/what is running has until .*done/)]);
  const [allowed] = await recorded(at, 'decision');
  expect(await verifyWithCopy(at, allowed)).not.toContain('should not have');
  expect(await verifyWithCopy(at, allowed, { run: undefined })).toContain('had no grace');
});

test('a long pause is warned of twice, and then its connections are cut', async () => {
  const target = await startTarget();
  const { at, gate } = await openGate({
    in_scope_targets: [target.place],
    rules_of_engagement: { max_pause_minutes: 40 },
  });
  const setClock = movableClock();
  await begin(gate);
  const network = await networkOf(gate);
  onTestFinished(() => network.close());
  await network.connect(get(target.url));
  await until(() => target.open === 1);
  for (const [count, minutes] of [30.1, 38.1, 40.1].entries()) {
    expect(target.open).toBe(1);
    // Pausing again does not start the time afresh.
    await append(at, { type: 'pause', why: 'deploy' });
    setClock(minutes);
    await expect.poll(() => alerts(at, 'long_pause'), SLOW).toHaveLength(count + 1);
  }
  await until(() => target.open === 0);
  expect((await alerts(at, 'long_pause'))[0]).toMatch(/30 minutes.*limit of 40 minutes in 9 min/);
  expect(await recorded(at, 'cut')).toMatchObject([{ reason: 'stopped' }]);
  await authorize(at, { ...OFFLINE, resume: 'done' });
  expect((await gate.admit(get(target.url))).reason).toBe('ok');
});

test('an ROE edited in mid-run raises an alert, which does what the signed ROE says', async () => {
  const rules = { rules_of_engagement: { on_alert: { integrity: 'pause' } } };
  const { at, gate, files } = await openGate(rules);
  await begin(gate);
  files.write('roe.yaml', files.read('roe.yaml').replace('pause', 'tell'));
  await expect.poll(() => recorded(at, 'pause'), SLOW).toHaveLength(1);
  expect(await alerts(at, 'integrity')).toEqual([expect.stringContaining('The ROE')]);
});

test('a revocation raises no such alert', async () => {
  const { at, gate } = await openGate();
  await begin(gate);
  await append(at, {
    type: 'revocation',
    revoked: [gate.state.snapshot.authorization.digest],
    why: '',
  });
  await until(() => gate.state.closure !== null);
  await sleep(200);
  expect(await alerts(at, 'integrity')).toEqual([]);
});

function editRecord(files, index) {
  const db = new Database(files.path('.remit/ledger.db'));
  db.prepare("UPDATE records SET leaf = replace(leaf, 'app.', 'ppa.') WHERE idx = ?").run(index);
  db.close();
}

test('a gate whose ledger is rewritten raises an alert, and stays stopped', async () => {
  const { at, gate, files } = await openGate();
  const { index } = await gate.admit(get(APP));
  monitorOf(gate).start();
  await sleep(100);
  editRecord(files, index);
  await expect.poll(() => alerts(at, 'integrity'), SLOW).toEqual([expect.stringMatching('rewr')]);
  expect((await gate.admit(get(APP))).reason).toBe('stopped');
});

test('an edit of an old record is found a page at a time', async () => {
  const { at, gate, files } = await openGate();
  const admitted = await Promise.all(
    Array.from({ length: 600 }, () => gate.admit(get('x.app.test'))),
  );
  const check = new LedgerCheck();
  const round = () =>
    withReader(at, async (ledger) => [
      await check.broken(ledger),
      await check.broken(ledger),
      await check.broken(ledger),
    ]);
  expect(await round()).toEqual([null, null, null]);
  const { index } = admitted[400];
  editRecord(files, index);
  expect(await round()).toEqual([null, index, null]);
});

/** A gate that keeps watch, whose timers `pass` moves on. */
async function monitored(open) {
  heldTimers();
  const pass = async (ms) => {
    await vi.advanceTimersByTimeAsync(ms);
    await open.gate.state.transact([], () => {});
  };
  monitorOf(open.gate).start();
  await pass(0);
  return pass;
}

test('a running gate tells once of an old record that was changed, and goes on', async () => {
  const open = await openGate();
  const { index } = await open.gate.admit(get(APP));
  await open.gate.admit(get(APP));
  editRecord(open.files, index);
  const pass = await monitored(open);
  await pass(4999);
  expect(await recorded(open.at, 'alert')).toEqual([]);
  await pass(1);
  expect(await recorded(open.at, 'alert')).toMatchObject([{ kind: 'integrity', about: index }]);
  heldDate().now += 601_000;
  await pass(5000);
  expect([(await recorded(open.at, 'alert')).length, open.gate.state.closure]).toEqual([1, null]);
  await closeGate(open.gate);
  expect(vi.getTimerCount()).toBe(0);
});

test('the alert about a rewritten ledger is recorded within five seconds', async () => {
  const open = await openGate();
  const { index } = await open.gate.admit(get(APP));
  const pass = await monitored(open);
  editRecord(open.files, index);
  await pass(5000);
  expect(open.gate.state.stopped).toContain(`lost record ${index}`);
  await expect.poll(() => alerts(open.at, 'integrity')).toHaveLength(1);
});

test.each([
  ['longer', ['a', 'b', 'c'], 3, null],
  ['rewritten', ['a', 'x', 'c'], 3, 1],
  ['without its row', ['a'], 2, 1],
  ['with an earlier head', ['a', 'b'], 1, 1],
])('a ledger of two records that is next seen %s', async (_, leaves, size, lost) => {
  const storeOf = (all, size) =>
    new LedgerReader({
      head: async () => ({ size }),
      rows: async ({ from, limit }) =>
        all.map((leaf, index) => ({ leaf, index })).slice(from, from + limit),
    });
  const check = new LedgerCheck();
  expect(await check.lost(storeOf(['a', 'b'], 2))).toBe(null);
  expect(await check.lost(storeOf(leaves, size))).toBe(lost);
});

test('a pause turns from holding traffic to refusing it at its limit', async () => {
  const { at, gate } = await openGate({ rules_of_engagement: { max_pause_minutes: 40 } });
  const date = heldDate();
  await append(at, { type: 'pause', why: 'deploy' });
  await gate.state.refresh();
  date.now += 2_399_999;
  expect(gate.state.closure).toBe(null);
  date.now += 1;
  expect(gate.state.closure[0]).toBe('stopped');
});

test('a blackout that has ended awaits no resume unless the ROE says so', async () => {
  const date = heldDate();
  const blackouts = [{ start: fromNow(600), end: fromNow(1200) }];
  const { at, files } = await inForce({ rules_of_engagement: { blackouts } });
  date.now += 1_300_000;
  expect(await awaitsResume(at)).toBe(false);
  files.write('roe.yaml', 'broken');
  expect(await awaitsResume(at)).toBe(false);
});

test('the alert about an edited ROE is recorded, and the close raises none', async () => {
  const [edited, closed] = [await openGate(), await openGate()];
  edited.files.write('roe.yaml', 'broken');
  await append(closed.at, { type: 'close' });
  for (const { gate } of [edited, closed]) {
    monitorOf(gate).start();
    for (const _ of [1, 2]) await gate.state.refresh();
    await closeGate(gate);
  }
  expect([await alerts(edited.at, 'integrity'), await alerts(closed.at, 'integrity')]).toEqual([
    [expect.stringContaining('The ROE')],
    [],
  ]);
});
