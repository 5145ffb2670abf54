// When a gate writes a batch to its ledger, and what it finishes before it closes.
import { setImmediate as tx } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { pause } from '../../src/control/controls.js';
import { recordStop } from '../../src/control/stop.js';
import { ByteCap } from '../../src/gate/budget/byte-cap.js';
import { mayCapture } from '../../src/gate/captures.js';
import { outOfScope } from '../../src/gate/run.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import {
  admitsNow,
  amend,
  append,
  begin,
  claim,
  failCommits,
  gateAt,
  get,
  heldTimers,
  openGate,
  recorded,
  sizeOf,
  spyOn,
} from '../support/gate.js';

const [APP, OUT] = [get('https://app.lab.test/'), get('https://out.lab.test/')];
const ONE_SLOT = {
  rules_of_engagement: { rate: { per_host: '1000/s', burst: 9, concurrency: 1 } },
};
const CAPTURE = {
  about: { kind: 'http', of: 1, host: 'app.lab.test' },
  bytes: Buffer.from('seen'),
};

function heard(gate, event) {
  const all = [];
  gate.state.events.on(event, (first) => all.push(first));
  return all;
}

let writes;

/** Lets time pass on held timers, and lets the turn that this starts finish. */
async function pass(ms) {
  await vi.advanceTimersByTimeAsync(ms);
  for (const _ of [1, 2, 3]) {
    await tx();
    await Promise.allSettled(writes.mock.results.map(({ value }) => value));
  }
}

/** The wall clock follows the held timers, from `start`. */
function clocksFrom(start = Date.now()) {
  heldTimers();
  writes = spyOn(Ledger.prototype, 'write');
  const zero = performance.now();
  spyOn(Date, 'now').mockImplementation(() => start + performance.now() - zero);
}

test('a request over the rate is admitted when its time comes', async () => {
  const { gate } = await openGate({ rules_of_engagement: { rate: { per_host: '2/s', burst: 1 } } });
  clocksFrom();
  const outcomes = heard(gate, 'outcome');
  for (const _ of [1, 2]) gate.admit(APP);
  await pass(0);
  await pass(499);
  expect(outcomes).toHaveLength(1);
  await pass(1);
  expect(outcomes.map(({ admission }) => admission.reason)).toEqual(['ok', 'ok']);
});

test('more requests than one batch takes are all decided, and a repeat is not announced', async () => {
  const { gate } = await openGate(UNLIMITED);
  const decisions = heard(gate, 'outcome');
  const all = await Promise.all(Array.from({ length: 2001 }, () => gate.admit(OUT, { once: 'x' })));
  expect([
    new Set(all.map(({ index }) => index)).size,
    decisions.filter(({ event }) => event).length,
  ]).toEqual([1, 1]);
});

test('a refusal holds no slot, and a release is passed on to other gates unprompted', async () => {
  const { gate, at } = await openGate(ONE_SLOT);
  const [other, permit] = [await gateAt(at), await gate.admit(APP)];
  expect([await admitsNow(gate, APP), await admitsNow(other, APP)]).toEqual([false, false]);
  gate.release(permit);
  // A batch gathers for three turns of the event loop.
  for (const _ of [1, 2, 3]) await tx();
  await gate.state.transact(['requests app.lab.test'], () => {});
  expect(await admitsNow(other, APP)).toBe(true);
});

test('an idle run writes nothing and announces nothing, but renews its slots and keeps captures', async () => {
  const { gate, at } = await openGate(ONE_SLOT);
  clocksFrom();
  await begin(gate);
  await pass(0);
  const [write, changes] = [writes.mockClear(), heard(gate, 'change')];
  await gate.state.refresh();
  await gate.state.transact([], () => {});
  await pass(100);
  expect(write).toHaveBeenCalledTimes(1);
  const capture = gate.capture(CAPTURE);
  await pass(25);
  expect([await capture, await gate.admit(APP), changes]).toMatchObject([
    expect.any(Number),
    { allowed: true },
    [],
  ]);
  for (let second = 0; second < 7; second++) await pass(1000);
  expect(await admitsNow(await gateAt(at), APP)).toBe(false);
});

test('a run closes in the millisecond after its window ends', async () => {
  const { gate } = await openGate(UNLIMITED);
  clocksFrom(gate.state.snapshot.terms.window.end - 30);
  await begin(gate);
  const changes = heard(gate, 'change');
  await pass(30);
  expect(changes).toHaveLength(0);
  await pass(1);
  expect([changes.length, gate.state.closure[0]]).toEqual([1, 'expired']);
});

test('a checkpoint that cannot be signed closes a run', async () => {
  const { gate } = await openGate(UNLIMITED);
  heldTimers();
  await begin(gate);
  spyOn(Ledger.prototype, 'settle').mockRejectedValue(new Error('disk full'));
  await pass(25);
  expect(gate.state.closure[1]).toContain('disk full');
});

test('what a transaction records is acted on with no request to prompt it', async () => {
  const { gate } = await openGate(UNLIMITED);
  await gate.state.transact([], (tx) => tx.append({ type: 'stop', why: 'enough' }));
  await expect.poll(() => gate.state.closure?.[0]).toBe('stopped');
});

test.each([
  ['proxy', true],
  ['library', false],
])('that a run at the %s door keeps its process alive is %s', async (door, holds) => {
  const { gate } = await openGate(UNLIMITED, { door });
  const timers = spyOn(globalThis, 'setTimeout');
  await begin(gate);
  const running = timers.mock.results.filter(({ value }) => !value._destroyed);
  expect(running).not.toEqual([]);
  expect(running.some(({ value }) => value.hasRef())).toBe(holds);
});

test('a gate that closes gives back its slots, and has no run to end if it began none', async () => {
  const { gate, at } = await openGate(ONE_SLOT);
  await gate.admit(APP);
  await gate.close();
  expect([await admitsNow(await gateAt(at), APP), await recorded(at, 'run_end')]).toEqual([
    true,
    [],
  ]);
});

test('a gate that closes records those who wait as refused, and its last capture', async () => {
  const { gate, at } = await openGate(ONE_SLOT);
  const other = await gateAt(at);
  heldTimers();
  await gate.admit(APP);
  const late = await gateAt(at);
  const waiting = [other.admit(APP, { abandoned: () => false }), late.admit(APP)];
  await Promise.all([other, late].map((each) => each.admit(OUT)));
  await Promise.all([other.close(), late.close()]);
  expect(await Promise.all(waiting)).toMatchObject([
    { reason: 'over_budget', index: expect.any(Number) },
    { reason: 'unrecordable', index: null, message: 'The gate closed before this had its turn.' },
  ]);
  const idle = await gateAt(at);
  await begin(idle);
  const [id] = await Promise.all([idle.capture(CAPTURE), idle.close()]);
  expect(await recorded(at, 'capture')).toMatchObject([{ index: id }]);
});

test('a gate that has closed writes nothing, and gives no permit and no approval', async () => {
  const { gate } = await openGate(UNLIMITED);
  const write = spyOn(Ledger.prototype, 'write');
  await gate.close();
  expect([
    await gate.state.transact([], () => {}),
    await gate.state.record({ type: 'cut' }),
    await gate.capture(CAPTURE),
    (await claim(gate, 1, {}))[0],
    (await gate.admit(APP)).reason,
  ]).toEqual([false, null, null, 'unrecordable', 'unrecordable']);
  expect([write.mock.calls, gate.state.closure]).toEqual([[], null]);
});

test('a pause is called a pause, only to those who cannot wait, and a stop outranks it', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  await pause(at, 'lunch');
  const gates = [gate, await gateAt(at, { impatient: true }), await gateAt(at, { door: 'check' })];
  const said = async () => {
    await Promise.all(gates.map((each) => each.state.refresh()));
    return gates.map(({ state: { closure } }) => closure && /is (\w+: "\w+")/.exec(closure[1])[1]);
  };
  expect(await said()).toEqual([null, 'paused: "lunch"', 'paused: "lunch"']);
  await recordStop(at, 'enough');
  expect(await said()).toEqual(Array(3).fill('stopped: "enough"'));
});

test('evidence is captured up to its due date, even with no ROE in force, and never after the close', () => {
  const authorization = { terms: { evidence: { capture: true, restrictedUntil: 100 } } };
  const may = (now, more) => mayCapture({ authorization, controlState: {}, ...more }, now);
  expect([
    may(100),
    may(101),
    may(101, { authorization: null }),
    may(0, { controlState: { closed: {} } }),
  ]).toEqual([true, false, true, false]);
});

test('only a range of addresses is left to be judged on the wire, and only a refusal is given', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  const refused = async (text) => (await outOfScope(gate, [text]))?.reason;
  expect([await refused('10-20'), await refused('a1-2'), await refused('1-2a')]).toEqual([
    undefined,
    'out_of_scope',
    'out_of_scope',
  ]);
  await append(at, { type: 'support', host: 'cdn.test', why: 'assets' });
  expect(await refused('cdn.test')).toBe(undefined);
});

test('an ROE that was never authorized is told to be, until the last moment of its window', async () => {
  const files = new Engagement();
  files.sign();
  spyOn(Date, 'now').mockReturnValue(Date.parse(files.roe.time_window.end));
  expect((await gateAt(engagementAt(files.folder))).state.closure[0]).toBe('unauthorized');
});

test('a refusal with no ROE in force is recorded, and is all that its batch records', async () => {
  const { gate, at, files } = await openGate(UNLIMITED);
  const size = await sizeOf(at);
  files.write('roe.yaml', 'edited');
  expect([await gate.admit(APP), await sizeOf(at)]).toMatchObject([
    { reason: 'unauthorized', index: size },
    size + 1,
  ]);
  const nowhere = await gateAt(engagementAt(files.path('none')));
  expect((await begin(nowhere))[0]).toBe('unauthorized');
});

test("a capture that waits outlasts another write's failure", async () => {
  const { gate } = await openGate(UNLIMITED);
  heldTimers();
  await begin(gate);
  const [capture, mend] = [gate.capture(CAPTURE), failCommits()];
  await gate.state.transact([], () => {});
  mend();
  await gate.admit(APP);
  expect(String(await gate.state.ledger.attachment(await capture))).toBe('seen');
});

test('a meter that the write did not name cannot be read', async () => {
  const { gate } = await openGate();
  expect(await gate.state.transact(['named'], (each) => each.meter('named'))).toBe(true);
  expect(await gate.state.transact(['named'], (each) => each.meter('other'))).toBe(false);
  expect(gate.state.closure[1]).toContain('"other" was not asked for');
});

test('requests that wait through an amendment are charged to the meters that it brings in', async () => {
  const hosts = ['127.0.1.1', '127.0.2.1', '127.0.3.1'];
  const rated = (rate) => ({ in_scope_targets: hosts, rules_of_engagement: { rate } });
  const open = await openGate(rated({ per_host: '100/s', connects: '1/min', burst: 1 }));
  const connect = (host) => open.gate.admit(get(`${host}:443`, { stage: 'connect' }));
  await connect(hosts[0]);
  const waiting = hosts.map(connect);
  const faster = rated({ per_host: '100/s', connects: '100/s', burst: 9, per_subnet: '50/s' });
  expect(await amend(open, faster)).toMatchObject({ errors: [] });
  expect(await Promise.all(waiting)).toMatchObject(hosts.map(() => ({ allowed: true })));
});

test('a listener that throws leaves nobody waiting, and closes the gate until the next batch', async () => {
  const { gate } = await openGate(ONE_SLOT);
  gate.state.events.once('outcome', () => {
    throw new Error('a listener has a bug');
  });
  const [first, queued] = await Promise.all([gate.admit(APP), gate.admit(APP), gate.admit(OUT)]);
  expect([queued.reason, gate.state.lapsed(first).reason]).toEqual(Array(2).fill('unrecordable'));
  gate.release(first);
  expect(await gate.admit(APP)).toMatchObject({ allowed: true });
});

test('bytes whose transaction failed still count towards the cap', async () => {
  const { gate, at } = await openGate({ rules_of_engagement: { caps: { bytes: '1 MB' } } });
  const counts = [700_000, 700_000];
  const cap = new ByteCap(gate.state, { takeByteCount: () => counts.shift() ?? 0 });
  const mend = failCommits();
  await cap.close();
  mend();
  await cap.close();
  expect(await recorded(at, 'cap_reached')).toMatchObject([{ cap: 'bytes' }]);
});
