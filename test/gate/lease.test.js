// One gate, whose way to the database is a relay that can go silent.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { findEngagement } from '../../src/base/engagement.js';
import { Gate } from '../../src/gate/gate.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { Engagement, fromNow, NO_DNS } from '../support/engagement.js';
import { begin, closeGate } from '../support/gate.js';
import { sleep, until } from '../support/load.js';
import { startPostgres } from '../support/postgres.js';

const REQUEST = { target: parseTarget('http://127.0.0.1:9/'), stage: 'request', method: 'GET' };
let postgres;
let relay;
let way = 'open';

async function authorized(fields) {
  const engagement = new Engagement(
    { in_scope_targets: ['127.0.0.1:9'], ...fields },
    { within: ['env', `REMIT_STORE=${postgres.url()}`] },
  );
  engagement.sign();
  engagement.dns = NO_DNS;
  await engagement.must('authorize', ...NO_DNS);
  return engagement;
}

async function gateOf(engagement) {
  const gate = await Gate.open(findEngagement(engagement.folder), { door: 'proxy' });
  onTestFinished(() => closeGate(gate));
  return gate;
}

let engagement;

beforeAll(async () => {
  postgres = await startPostgres();
  relay = createServer((near) => {
    if (way === 'refused') return near.resetAndDestroy();
    const far = connect(postgres.port, '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (bytes) => way === 'open' && to.write(bytes));
      from.on('error', () => {}).on('close', () => to.destroy());
    }
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  vi.stubEnv(
    'REMIT_STORE',
    postgres.url().replace(`:${postgres.port}`, `:${relay.address().port}`),
  );
  engagement = await authorized();
}, 60_000);

afterEach(() => {
  way = 'open';
});

afterAll(async () => {
  vi.unstubAllEnvs();
  relay.close();
  await postgres.stop();
});

test('a process that was too busy to listen keeps its lease', async () => {
  const gate = await gateOf(engagement);
  await begin(gate);
  expect((await gate.admit(REQUEST)).allowed).toBe(true);
  const closures = [];
  gate.state.events.on('change', () => closures.push(gate.state.closure));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3500);
  await sleep(1000);
  expect(closures).toEqual([]);
});

test('a door that opened in an outage opens by itself afterwards', async () => {
  way = 'refused';
  const gate = await gateOf(engagement);
  expect((await gate.admit(REQUEST)).reason).toBe('unrecordable');
  way = 'open';
  await until(() => gate.state.closure === null);
  expect((await gate.admit(REQUEST)).allowed).toBe(true);
});

test('a transaction that changes nothing commits nothing', async () => {
  const gate = await gateOf(engagement);
  const commits = async () => {
    const counted = `SELECT count(*) FROM generate_series(3, txid_snapshot_xmax(txid_current_snapshot()) - 1) id
      WHERE id > 700 AND txid_status(id) = 'committed'`;
    return Number((await postgres.sql(counted)).stdout);
  };
  const before = await commits();
  for (let tx = 0; tx < 20; tx++) expect(await gate.state.transact([], () => {})).toBe(true);
  const idle = await commits();
  for (let tx = 0; tx < 20; tx++) await gate.state.transact([], (t) => t.setMeter('x', `${tx}`));
  expect(idle - before).toBeLessThan(10);
  expect((await commits()) - idle, 'the control').toBeGreaterThanOrEqual(20);
});

test('in silence the lease runs out, and a stop made meanwhile holds', async () => {
  const gate = await gateOf(engagement);
  const states = [];
  gate.state.events.on('change', () => states.push(gate.state.closure?.[0] ?? 'open'));
  way = 'silent';
  expect(await gate.admit(REQUEST)).toMatchObject({
    reason: 'unrecordable',
    message: expect.stringContaining('lease ran out'),
  });
  const atOnce = await Promise.race([gate.admit(REQUEST), sleep(0)]);
  expect(atOnce.reason).toBe('unrecordable');
  await engagement.must('stop');
  way = 'open';
  await until(() => gate.state.closure?.[0] === 'stopped');
  expect(states).not.toContain('open');
  expect((await gate.admit(REQUEST)).reason).toBe('stopped');
});

test('the window ends on time while the database is silent', async () => {
  const ending = await authorized({ engagement_id: 'ACME-ENDING' });
  const end = Date.now() + 8000;
  await ending.amend({ time_window: { start: fromNow(-60), end: new Date(end).toISOString() } });
  const gate = await gateOf(ending);
  expect(await begin(gate), 'the control').toBe(null);
  await sleep(end - Date.now() - 1000);
  way = 'silent';
  await once(gate.state.events, 'change');
  // Had the gate waited for the database, its lease would have run out first.
  expect(gate.state.closure[0]).toBe('expired');
  expect(Date.now()).toBeGreaterThanOrEqual(end - 5);
});

test('a stop that cannot be recorded says what holds', async () => {
  await postgres.stop();
  const { status, stderr } = await engagement.remit('stop');
  expect(status).toBe(2);
  expect(stderr).toMatch(/NOT STOPPED.*start again by themselves.*still sending/);
  expect(stderr).not.toContain('\\u000a');
  await postgres.start();
  way = 'open';
  const gate = await gateOf(engagement);
  expect(gate.state.closure[0]).toBe('stopped');
  await until(() => gate.state.snapshot.controlState.stop);
});
