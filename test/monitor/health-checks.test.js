// When the ROE's scheduled checks are made, and when a host is suspected of blocking.
import { expect, onTestFinished, test } from 'vitest';
import { recordStop } from '../../src/control/stop.js';
import { suspectsBlock } from '../../src/monitor/distress/blocking.js';
import { Distress } from '../../src/monitor/distress/distress.js';
import { freshHealth, observeCheck } from '../../src/monitor/distress/health.js';
import { fromNow } from '../support/engagement.js';
import {
  append,
  begin,
  closeNetwork,
  gateAt,
  heldDate,
  inForce,
  listening,
  monitorOf,
  networkOf,
  openNetwork,
  recorded,
  sizeOf,
  spyOn,
} from '../support/gate.js';
import { sleep } from '../support/load.js';
import { startTarget } from '../support/target.js';

const withChecks = (checks, in_scope_targets = ['127.0.0.1']) =>
  inForce({ in_scope_targets, rules_of_engagement: { health: { checks, every_seconds: 60 } } });

/** Starts the checks of a new gate. */
async function checking(at) {
  const network = await networkOf(await gateAt(at));
  onTestFinished(() => network.close());
  return { close: () => closeNetwork(network) };
}
const once = async (at) => (await checking(at)).close();

test('a check is a plain GET or a connection, from a gate of its own', async () => {
  const [site, open, shut] = [await startTarget(), await listening(), await listening()];
  shut.server.close();
  const ports = [open, shut].map(({ port }) => `127.0.0.1:${port}`);
  const { at } = await withChecks([`${site.url}/up?deep=1`, ...ports]);
  const checks = await checking(at);
  await expect.poll(() => recorded(at, 'health_check')).toHaveLength(3);
  await checks.close();
  const found = (await recorded(at, 'health_check')).map(({ port, status, signal }) => [
    `127.0.0.1:${port}`,
    signal ?? status ?? 'ok',
  ]);
  expect(Object.fromEntries(found)).toEqual({
    [site.place]: 200,
    [ports[0]]: 'ok',
    [ports[1]]: 'resets',
  });
  expect(site.requests).toMatchObject([{ url: '/up?deep=1' }]);
  expect(site.requests[0].headers).toEqual({
    host: site.place,
    'user-agent': 'Remit health check',
    accept: '*/*',
    connection: 'close',
  });
  expect(new Set((await recorded(at, 'decision')).map(({ door }) => door))).toEqual(
    new Set(['health']),
  );
});

test('all gates together make a check once in its period', async () => {
  const { port, sockets } = await listening();
  const { at } = await withChecks([`127.0.0.1:${port}`]);
  const date = heldDate();
  for (const [ms, count] of [
    [0, 1],
    [59_499, 1],
    [1, 2],
  ]) {
    date.now += ms;
    const checks = await checking(at);
    await expect.poll(() => recorded(at, 'health_check')).toHaveLength(count);
    await checks.close();
    expect(await recorded(at, 'health_check')).toHaveLength(count);
  }
  await expect.poll(() => sockets.length).toBe(2);
});

test.each([
  { type: 'pause' },
  { type: 'stop' },
  { type: 'stopping', until: fromNow(3600) },
  { type: 'distress', host: '127.0.0.1', state: 'halted', signal: 'errors' },
])('no check is tried after a $type record', async (event) => {
  const { port, sockets } = await listening();
  const { at } = await withChecks([`127.0.0.1:${port}`]);
  await append(at, { why: 'now', ...event });
  await once(at);
  expect([sockets, await recorded(at, 'decision')]).toEqual([[], []]);
});

test('a host is suspected of blocking when 16 of 20 answers from a refusal on are refusals', () => {
  const refusals = { answers: 0, turnedAway: 0, askedAt: 0 };
  const suspectsAt = (now, refused, first = []) =>
    [
      ...first,
      ...Array.from({ length: 20 }, (_, n) => (n < refused ? [401, 403, 406, 423][n % 4] : 404)),
    ]
      .map((status) => suspectsBlock(refusals, status, now))
      .flatMap((suspect, at) => (suspect ? at : []));
  expect(suspectsAt(100_000, 15)).toEqual([]);
  expect(suspectsAt(100_000, 16, [200, 200, 200])).toEqual([22]);
  expect(suspectsAt(129_999, 20)).toEqual([]);
  expect(suspectsAt(130_000, 20)).toEqual([19]);
});

test('failures of a check are counted over transactions, apart from those of another', async () => {
  const { at, network } = await openNetwork();
  const distress = new Distress(network);
  const [fails, passes] = [{ kind: 'silent' }, { kind: 'answered', status: 200 }];
  const check = (name, sample) =>
    distress.checked({ host: 'app.lab.test', port: 443, url: name }, { ms: 5, ...sample });
  const states = async () => (await recorded(at, 'distress')).map(({ state }) => state);
  for (const sample of [fails, fails, passes, fails, fails]) await check('one', sample);
  await check('other', fails);
  expect([await states(), await recorded(at, 'alert')]).toEqual([['slowed'], []]);
  for (const _ of [1, 2, 3, 4]) await check('one', fails);
  expect(await states()).toEqual(['slowed', 'halted']);
  expect(await recorded(at, 'alert')).toMatchObject([
    { kind: 'distress', message: 'app.lab.test showed distress (timeouts) and is halted' },
  ]);
});

test("checks that pass let a host recover, but not from faults in the test's own traffic", () => {
  const verdictWith = (strikes) => {
    const [health, pulse] = [freshHealth(), { firstMs: [], failures: 0 }];
    const check = (sample, now) =>
      observeCheck(health, pulse, { ms: 5, ...sample }, { now, allowed: 10, haltAfter: 3 });
    check({ kind: 'reset' }, 0);
    health.strikes = strikes;
    return check({ kind: 'answered', status: 200 }, 3_600_000).change;
  };
  expect([verdictWith(0), verdictWith(1)]).toMatchObject([{ next: expect.any(String) }, null]);
});

test('a check of an https URL begins with TLS, and sends no header in the clear', async () => {
  const heard = [];
  const { port } = await listening((socket) =>
    socket.once('data', (bytes) => heard.push(bytes[0])),
  );
  await checking((await withChecks([`https://127.0.0.1:${port}/`])).at);
  await expect.poll(() => heard).toEqual([22]);
});

test('a check that falls due as its run ends is not made', async () => {
  const { port, sockets } = await listening();
  const { at } = await withChecks([`127.0.0.1:${port}`]);
  const gate = await gateAt(at);
  let goOn;
  const held = new Promise((resolve) => (goOn = resolve));
  const { transact } = gate.state;
  const asked = spyOn(gate.state, 'transact').mockImplementation(async function (meters, work) {
    if (meters[0]?.startsWith('check ')) await held;
    return transact.call(this, meters, work);
  });
  await closeNetwork(await networkOf(gate));
  goOn();
  await Promise.all(asked.mock.results.map(({ value }) => value));
  await sleep(100);
  expect([await recorded(at, 'decision'), sockets]).toEqual([[], []]);
});

test('a stop cuts a health check that is under way, and the roll counts it until then', async () => {
  const { port, sockets } = await listening((socket) => socket.resume());
  const { gate, at, network } = await openNetwork({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { health: { checks: [`https://127.0.0.1:${port}/`] } },
  });
  await begin(gate);
  await expect.poll(() => sockets[0]?.bytesRead).toBeGreaterThan(0);
  expect(
    monitorOf(gate)
      .start()
      .gates.flatMap(({ cuttables }) => [...cuttables]),
  ).toHaveLength(1);
  await recordStop(at, 'outage');
  await expect.poll(() => sockets[0].destroyed).toBe(true);
  await expect.poll(() => recorded(at, 'cut')).toHaveLength(1);
  await closeNetwork(network);
  expect(await recorded(at, 'health_check')).toEqual([]);
});

test('a gentle stop leaves no refused health checks on record', async () => {
  const { port } = await listening();
  const { gate, at, network } = await openNetwork({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { health: { checks: [`127.0.0.1:${port}`], every_seconds: 1 } },
  });
  await begin(gate);
  await expect.poll(() => recorded(at, 'health_check')).not.toEqual([]);
  await append(at, { type: 'stopping', why: 'done', until: fromNow(600) });
  await gate.state.refresh();
  const since = await sizeOf(at);
  await sleep(2200);
  await closeNetwork(network);
  // One that was under way may have been refused.
  expect(
    (await recorded(at, 'decision')).filter(({ index }) => index >= since).length,
  ).toBeLessThan(2);
});
