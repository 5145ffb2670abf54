// Gates that are a long way from their database, and so commit on a guess.
// @timed
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { answerProposal, propose } from '../../src/control/approvals/approvals.js';
import { Admissions } from '../../src/gate/admission.js';
import { PostgresStore } from '../../src/ledger/postgres/postgres-store.js';
import { Overtaken } from '../../src/ledger/store.js';
import { setFence } from '../../src/ledger/transfer/places.js';
import { authorize } from '../support/authorize.js';
import { startDistance } from '../support/distance.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { append, claim, gateAt, get, OFFLINE, recorded, spyOn } from '../support/gate.js';
import { busiest, sleep, until } from '../support/load.js';
import { startPooler, startPostgres } from '../support/postgres.js';
import { must } from '../support/run.js';

const ROUND_TRIP_MS = 100;
const APP = get('https://app.lab.test/');
let [postgres, count] = [null, 0];

beforeAll(async () => {
  const settings = { fsync: 'off', default_transaction_isolation: 'serializable' };
  postgres = await startPostgres({ settings });
});
afterAll(() => postgres.stop());

/** A far gate that has found itself alone. Whatever else is opened afterwards is near. */
async function farGate(
  fields = UNLIMITED,
  roundTripMs = ROUND_TRIP_MS,
  caller = {},
  server = postgres,
) {
  const files = new Engagement({ ...fields, engagement_id: `FAR-${++count}` });
  files.sign();
  const [at, path] = [engagementAt(files.folder), await startDistance(server.port, roundTripMs)];
  onTestFinished(() => {
    vi.unstubAllEnvs();
    path.close();
  });
  vi.stubEnv('REMIT_STORE', postgres.url());
  await authorize(at, OFFLINE);
  vi.stubEnv('REMIT_STORE', path.url(server.url()));
  const gate = await gateAt(at, caller);
  vi.stubEnv('REMIT_STORE', postgres.url());
  const began = performance.now();
  const first = await gate.admit(APP);
  const firstMs = performance.now() - began;
  gate.release(first);
  await sleep(2 * ROUND_TRIP_MS);
  return { gate, at, files, path, first, firstMs };
}

/** Runs `write` just before the far gate's next transaction, so that it cannot have heard of it. */
function justBefore(write) {
  const { transact } = PostgresStore.prototype;
  const errors = [];
  const spy = spyOn(PostgresStore.prototype, 'transact').mockImplementation(async function (
    ...args
  ) {
    spy.mockRestore();
    await write();
    return transact.apply(this, args).catch((error) => {
      errors.push(error);
      throw error;
    });
  });
  return errors;
}

const spaced = (times, gapMs, call) =>
  Promise.all(Array.from({ length: times }, (_, at) => sleep(at * gapMs).then(call)));

test('a request takes one round trip, even while others are on their way', async () => {
  const { gate, at } = await farGate();
  // This distance raises an alert, which is written under the lock and holds requests up once.
  await spaced(20, 15, () => gate.admit(APP));
  await expect.poll(() => recorded(at, 'alert')).toMatchObject([{ kind: 'slow_decision' }]);
  await sleep(2 * ROUND_TRIP_MS);
  const times = await spaced(20, 15, async () => {
    const began = performance.now();
    expect((await gate.admit(APP)).allowed).toBe(true);
    return performance.now() - began;
  });
  expect(Math.min(...times), 'the record comes first').toBeGreaterThan(ROUND_TRIP_MS * 0.9);
  expect(times.sort((a, b) => a - b)[15], times.join()).toBeLessThan(ROUND_TRIP_MS * 1.4);
});

test('a stop that the gate has not heard of refuses all that it had guessed at', async () => {
  const { gate, at } = await farGate();
  const admissions = spaced(20, 15, () => gate.admit(APP));
  await append(at, { type: 'stop', why: 'enough' });
  const [stop] = await recorded(at, 'stop');
  const decided = await admissions;
  expect(decided.at(-1).reason).toBe('stopped');
  for (const { reason, index } of decided)
    expect(reason).toBe(index < stop.index ? 'ok' : 'stopped');
  expect(await recorded(at, 'decision')).toHaveLength(21);
});

test('batches that are overtaken are decided again, and spend and keep everything once', async () => {
  const rate = { per_host: '1000/s', burst: 9, concurrency: 6 };
  const { gate, at, files, first } = await farGate({
    rules_of_engagement: { rate, caps: { requests: 13 } },
  });
  const near = await gateAt(at);
  const errors = justBefore(async () => near.release(await near.admit(APP)));
  const about = { kind: 'http', of: first.index, host: 'app.lab.test' };
  const capture = gate.capture({ about, bytes: Buffer.from('seen') });
  const reasons = await spaced(12, 10, async () => {
    const admission = await gate.admit(APP);
    gate.release(admission);
    return admission.reason;
  });
  expect(errors).toEqual([expect.any(Overtaken)]);
  expect(reasons.sort()).toEqual([...Array(11).fill('ok'), 'over_budget']);
  expect(await recorded(at, 'capture')).toMatchObject([{ index: await capture }]);
  expect(await recorded(at, 'decision')).toHaveLength(14);
  await must(['env', `REMIT_STORE=${postgres.url()}`, ...files.command, 'verify']);
});

test('a guess is refused if a meter has changed, or if it is not dated by the server', async () => {
  const { gate, at } = await farGate();
  const [{ ledger }, near] = [gate.state, await gateAt(at)];
  const copy = (guess) =>
    ledger.write((tx) => tx.setMeter('copy', `${tx.meter('original')}`), {
      meters: ['original'],
      guess,
    });
  await copy(false);
  await near.state.transact([], (tx) => tx.setMeter('original', 'changed'));
  await expect(copy(true)).rejects.toThrow(Overtaken);
  expect(await ledger.meter('copy')).toBe('undefined');
  const { server } = ledger.store;
  const { now } = server;
  for (const skew of [500, -2000, 0]) {
    await copy(false);
    await copy(false);
    const clock = spyOn(server, 'now').mockImplementation(() => now() + skew);
    const error = await copy(true).catch((thrown) => thrown);
    clock.mockRestore();
    expect(error instanceof Overtaken, `by ${skew} ms`).toBe(skew !== 0);
  }
});

/** When each request is let go, in order, under a limit of 100/s and with one stall of the path. */
async function admittedAcrossStall({ requests, stallMs, roundTripMs }) {
  const rate = { per_host: '100/s', concurrency: 1000 };
  const { gate, path } = await farGate({ rules_of_engagement: { rate } }, roundTripMs);
  const admitted = Array.from({ length: requests }, () =>
    gate.admit(APP).then(() => performance.now()),
  );
  await sleep(200);
  path.part();
  await sleep(stallMs);
  path.heal();
  return (await Promise.all(admitted)).sort((a, b) => a - b);
}

test('commits that a stall has bunched do not reach the target as a burst', async () => {
  const times = await admittedAcrossStall({ requests: 80, stallMs: 800 });
  // Five for the span, five for a late timer, and two for its ends. Unpaced, there are 25.
  expect(busiest(times, 50)).toBeLessThanOrEqual(12);
});

test('what a short stall has held up does not go on top of what is decided after it', async () => {
  const times = await admittedAcrossStall({ requests: 90, stallMs: 200, roundTripMs: 2 });
  // Twenty for the span, five for a late timer, and three for its ends.
  expect(busiest(times, 200)).toBeLessThanOrEqual(28);
});

test('a path that is slow from the start is not taken for one that has stalled', async () => {
  const { firstMs } = await farGate(UNLIMITED, 300);
  expect(firstMs / 300).toBeLessThan(12);
});

test('a path that becomes slow is soon taken as it is', async () => {
  const { gate, path } = await farGate(UNLIMITED, 2);
  path.roundTripMs = 400;
  const began = performance.now();
  expect((await gate.admit(APP)).allowed).toBe(true);
  expect((performance.now() - began) / 400).toBeLessThan(12);
});

/** Parts the path within the commit of the next request, and gives that request's admission. */
async function admitInPart({ gate, path }, where) {
  path.partWithin('\\"type\\":\\"decision\\"', where);
  const admission = gate.admit(APP);
  await until(() => path.parted);
  await sleep(50);
  return { admission };
}

test('a request that waited out a stall for the lock does not wait as long again', async () => {
  const far = await farGate({ ...UNLIMITED, in_scope_targets: ['*.lab.test'] }, 2);
  const { admission } = await admitInPart(far, (bytes) => bytes.length);
  const admissions = [admission, far.gate.admit(get('https://new.lab.test/'))];
  await sleep(2000);
  far.path.heal();
  const healed = performance.now();
  expect(await Promise.all(admissions)).toMatchObject([{ allowed: true }, { allowed: true }]);
  expect(performance.now() - healed).toBeLessThan(1500);
});

test('a guess that arrives in two parts sees a fence that was set between them', async () => {
  const far = await farGate(UNLIMITED, 2);
  const { store } = (await gateAt(far.at)).state.ledger;
  const { size } = await store.head();
  const { admission } = await admitInPart(far, (bytes) => bytes.indexOf('decision'));
  await setFence(store, { state: 'leaving', other: 'sqlite', by: 'here', id: '1' }, () => {});
  far.path.heal();
  expect((await admission).reason).toBe('unrecordable');
  expect((await store.head()).size).toBe(size);
});

test('a guess that is cut off before its last byte keeps nobody from the lock', async () => {
  const far = await farGate(UNLIMITED, 2);
  await admitInPart(far, (bytes) => bytes.length - 1);
  const stop = await append(far.at, { type: 'stop', why: 'enough' }).finally(far.path.heal);
  expect(stop).toBeGreaterThan(far.first.index);
});

/** Has the answers to what the gate has just sent come all at once. */
async function bunchAnswers(path) {
  await sleep(ROUND_TRIP_MS / 5);
  path.part();
  await sleep(ROUND_TRIP_MS * 1.5);
  path.heal();
}

/** Resolves when a gate's store has been asked for its next transaction. */
function nextTransaction() {
  const { transact } = PostgresStore.prototype;
  return new Promise((asked) => {
    const spy = spyOn(PostgresStore.prototype, 'transact').mockImplementation(function (...args) {
      spy.mockRestore();
      asked();
      return transact.apply(this, args);
    });
  });
}

test('an approval that is spent behind an overtaken batch is kept', async () => {
  const caller = { actor: 'agent', action: 'exploit' };
  const fields = { ...UNLIMITED, in_scope_targets: ['*.lab.test'] };
  const { gate, at, path } = await farGate(fields, ROUND_TRIP_MS, caller);
  const wish = { ...caller, targets: ['a.lab.test'], command: ['true'] };
  const { id } = await propose(at, wish);
  await answerProposal(at, id, 'approved', { why: 'seen' });
  gate.state.grants.askByHost(undefined, { own: true, command: ['false'] });
  const near = await gateAt(at);
  for (const _ of [1, 2, 3]) await gate.state.transact([], () => {});
  await near.admit(get('https://elsewhere.test/'));
  const sent = nextTransaction();
  const proposing = gate.admit(APP);
  await sent;
  const [unspent] = await Promise.all([claim(gate, id, wish), bunchAnswers(path), proposing]);
  expect(unspent).toBe(null);
  expect((await gate.admit(get('https://a.lab.test/'))).reason).toBe('ok');
  expect(await recorded(at, 'proposal')).toHaveLength(2);
});

test('a request that a failed batch has refused is not decided again, and holds no slot', async () => {
  const rate = { per_host: '1000/s', burst: 9, concurrency: 1 };
  const { gate, at, path } = await farGate({ rules_of_engagement: { rate } });
  const holding = await gate.admit(APP);
  await postgres.sql(
    `ALTER TABLE remit.meters ADD CONSTRAINT fails CHECK (value NOT LIKE '%"line"%') NOT VALID`,
  );
  // A tick of the watch that fell between the two batches would hide it.
  spyOn(Admissions.prototype, 'abandon').mockReturnValue();
  const sent = nextTransaction();
  const waiting = gate.admit(APP);
  await sent;
  await sleep(1);
  gate.release(holding);
  await bunchAnswers(path);
  const admission = await waiting;
  await postgres.sql('ALTER TABLE remit.meters DROP CONSTRAINT fails');
  gate.release(admission);
  await until(() => !gate.state.fault);
  await sleep(5 * ROUND_TRIP_MS);
  expect(await recorded(at, 'decision')).toHaveLength(admission.allowed ? 3 : 2);
  expect((await gate.admit(APP, { abandoned: () => true })).allowed).toBe(true);
});

test('a commit whose answer is lost gives no permit, and loses no capture', async () => {
  const far = await farGate({ rules_of_engagement: { rate: { concurrency: 1 } } }, 2);
  const { gate, at, files, path, first } = far;
  const { admission } = await admitInPart(far, (bytes) => bytes.length);
  const about = { kind: 'http', of: first.index, host: 'app.lab.test' };
  const capture = gate.capture({ about, bytes: Buffer.from('seen') });
  await expect.poll(() => recorded(at, 'decision')).toHaveLength(2);
  gate.state.ledger.hangUp();
  expect([(await admission).reason, await capture]).toEqual(['unrecordable', null]);
  path.heal();
  await until(() => !gate.state.fault);
  expect((await gate.admit(APP)).allowed).toBe(true);
  expect(await recorded(at, 'capture')).not.toEqual([]);
  await must(['env', `REMIT_STORE=${postgres.url()}`, ...files.command, 'verify']);
});

test('guesses that overlap pass through a pooler, and some are overtaken', async () => {
  const pooler = await startPooler(postgres);
  onTestFinished(pooler.stop);
  const { gate, at, files } = await farGate(UNLIMITED, 40, {}, pooler);
  const near = await gateAt(at);
  const [far, others] = await Promise.all([
    spaced(150, 7, () => gate.admit(APP)),
    spaced(3, 400, () => near.admit(APP)),
  ]);
  const indexes = [...far, ...others].map(({ allowed, index }) => allowed && index);
  const decisions = (await recorded(at, 'decision')).slice(1);
  expect(decisions.map(({ index }) => index)).toEqual(indexes.sort((a, b) => a - b));
  await must(['env', `REMIT_STORE=${postgres.url()}`, ...files.command, 'verify']);
});
