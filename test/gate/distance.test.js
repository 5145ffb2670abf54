// Gates that are a long way from their database, and so commit on a guess.
// @timed
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { PostgresStore } from '../../src/ledger/postgres/postgres-store.js';
import { Overtaken } from '../../src/ledger/store.js';
import { authorize } from '../support/authorize.js';
import { startDistance } from '../support/distance.js';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { append, gateAt, get, OFFLINE, recorded, spyOn } from '../support/gate.js';
import { busiest, sleep } from '../support/load.js';
import { startPostgres } from '../support/postgres.js';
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
async function farGate(fields = UNLIMITED, roundTripMs = ROUND_TRIP_MS) {
  const files = new Engagement({ ...fields, engagement_id: `FAR-${++count}` });
  files.sign();
  const [at, path] = [engagementAt(files.folder), await startDistance(postgres.port, roundTripMs)];
  onTestFinished(() => {
    vi.unstubAllEnvs();
    path.close();
  });
  vi.stubEnv('REMIT_STORE', postgres.url());
  await authorize(at, OFFLINE);
  vi.stubEnv('REMIT_STORE', path.url(postgres.url()));
  const gate = await gateAt(at);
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
  const { gate } = await farGate();
  const times = await spaced(20, 15, async () => {
    const began = performance.now();
    expect((await gate.admit(APP)).allowed).toBe(true);
    return performance.now() - began;
  });
  expect(Math.min(...times), 'the record comes first').toBeGreaterThan(ROUND_TRIP_MS * 0.9);
  expect(times.sort((a, b) => a - b)[15]).toBeLessThan(ROUND_TRIP_MS * 1.4);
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

test('commits that a stall has bunched do not reach the target as a burst', async () => {
  const rate = { per_host: '100/s', concurrency: 1000 };
  const { gate, path } = await farGate({ rules_of_engagement: { rate } });
  const admitted = Array.from({ length: 80 }, () => gate.admit(APP).then(() => performance.now()));
  await sleep(200);
  path.part();
  await sleep(800);
  path.heal();
  const times = (await Promise.all(admitted)).sort((a, b) => a - b);
  // Five for the span, five for a late timer, and two for its ends. Unpaced, there are 25.
  expect(busiest(times, 50)).toBeLessThanOrEqual(12);
});

test('what a short stall has held up does not go on top of what is decided after it', async () => {
  const rate = { per_host: '100/s', concurrency: 1000 };
  const { gate, path } = await farGate({ rules_of_engagement: { rate } }, 2);
  const admitted = Array.from({ length: 90 }, () => gate.admit(APP).then(() => performance.now()));
  await sleep(200);
  path.part();
  await sleep(200);
  path.heal();
  const times = (await Promise.all(admitted)).sort((a, b) => a - b);
  // Twenty for the span, five for a late timer, and three for its ends.
  expect(busiest(times, 200)).toBeLessThanOrEqual(28);
});

test('a path that is slow from the start is not taken for one that has stalled', async () => {
  const { firstMs } = await farGate(UNLIMITED, 300);
  expect(firstMs / 300).toBeLessThan(12);
});
