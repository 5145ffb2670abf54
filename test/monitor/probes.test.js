// What a gate makes of each request's fate, and the requests with which it checks on a host.
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { setImmediate as tx } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { liftHalt, pause } from '../../src/control/controls.js';
import { JumpHost } from '../../src/gate/network/jump-host.js';
import { Network } from '../../src/gate/network/network.js';
import { withStore } from '../../src/ledger/open.js';
import { Absence } from '../../src/monitor/distress/absence.js';
import { Distress } from '../../src/monitor/distress/distress.js';
import { sendProbe } from '../../src/monitor/distress/probe.js';
import { Prober } from '../../src/monitor/distress/prober.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { selfSigned } from '../support/certificate.js';
import { UNLIMITED } from '../support/engagement.js';
import {
  admitsNow,
  amend,
  get,
  heldClock,
  heldTimers,
  listening,
  monitorOf,
  openNetwork,
  recorded,
  spyOn,
} from '../support/gate.js';

const HOST = '127.0.0.1';
const FIELDS = {
  ...UNLIMITED,
  in_scope_targets: [HOST, 'app.lab.test'],
  out_of_scope_targets: [`${HOST}/admin`],
  supporting_hosts: ['cdn.test'],
};
const TLS = selfSigned();
const probe = (port, { host = HOST, path = '/', tls = false, ...more } = {}) => ({
  host,
  port,
  url: `http${tls ? 's' : ''}://${host}:${port}${path}`,
  ...more,
});
const answering = (text) => listening((socket) => socket.once('data', () => socket.write(text)));

/** `send` admits a request. `reports` gives what the monitor has made of those so far. */
async function sending() {
  const open = await openNetwork(FIELDS);
  const { mock } = spyOn(Distress.prototype, 'report').mockReturnValue();
  const send = (url) => open.network.send(get(url), {});
  return { ...open, send, reports: () => mock.calls.map(([, observation]) => observation) };
}

test("a request's wait is counted from when it was sent, and again for each 5 s of silence", async () => {
  heldTimers();
  const { send, reports } = await sending();
  const request = await send('https://app.lab.test/a');
  vi.advanceTimersByTime(6000);
  request.sent();
  vi.advanceTimersByTime(10_007);
  request.answered({ status: 200 });
  for (const late of ['sent', 'dropped', 'givenUp']) request[late]();
  vi.advanceTimersByTime(6000);
  expect(reports().map(({ kind, ms, port, status }) => [kind, ms, port, status])).toEqual([
    ['silent', 5000, 443, undefined],
    ['silent', 10_000, 443, undefined],
    ['answered', 10_007, 443, 200],
  ]);
});

test("time in which the gate was too busy to look is not counted as the host's", async () => {
  const [clock, { send, reports }] = [heldClock(), await sending()];
  const request = await send('https://app.lab.test/a');
  request.sent();
  clock.now += 1400;
  request.answered({ status: 200 });
  expect(reports()).toMatchObject([{ ms: 75 }]);
});

test('a gate that keeps looking is never absent, and one long gap stays counted', () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const [clock, absence] = [heldClock(), new Absence()];
  const absentAfter = (gaps) => {
    for (const gap of gaps) {
      clock.now += gap;
      vi.advanceTimersByTime(25);
    }
    return absence.until(clock.now);
  };
  expect(absentAfter([25, 75, 25, 60])).toBe(0);
  expect(absentAfter([1075, 25, 25])).toBe(1000);
});

test('a fate is reported once, by its path, and only of a target', async () => {
  const { send, reports } = await sending();
  const urls = ['app.lab.test/a', 'app.lab.test/b', 'app.lab.test/', 'cdn.test/'];
  const [a, b, ended, supporting] = await Promise.all(urls.map((url) => send(`https://${url}`)));
  a.dropped();
  b.givenUp();
  ended.end();
  for (const request of [a, ended, supporting]) request.dropped();
  expect(reports()).toMatchObject([
    { kind: 'reset', ms: 0 },
    { kind: 'silent', ms: 0 },
  ]);
  expect(reports()[0].path).not.toBe(reports()[1].path);
});

test.each([
  [429, '12', 12_000],
  [503, 'Thu, 01 Jan 2026 00:00:07 GMT', 7000],
  [503, '31 Dec 2025 23:00:00 GMT', 0],
  [429, 'soon', 0],
  [429, '1 Jan 2026 00:00:09 +0000', 9000],
  [503, undefined, undefined],
  [301, '12', undefined],
])('a %i with Retry-After %j asks for %s ms', async (status, retryAfter, ms) => {
  const { send, reports } = await sending();
  const request = await send('https://app.lab.test/');
  spyOn(Date, 'now').mockReturnValue(Date.parse('2026-01-01T00:00:00Z'));
  request.answered({ status, retryAfter });
  expect(reports()[0].retryAfterMs).toBe(ms);
});

test('a report tells how the host was reached, and of the request only a checksum', async () => {
  heldTimers();
  const { send, reports } = await sending();
  const answer = { address: parseAddress('192.0.2.1') };
  const connection = { request: get('https://app.lab.test/', { answer }) };
  const request = await send('https://app.lab.test/a');
  request.sent({ protocol: 'h2', connection, line: 'GET /a?token=1' });
  vi.advanceTimersByTime(5000);
  request.answered({ status: 200 });
  expect(reports()).toMatchObject([
    { url: undefined },
    { url: expect.any(Number), root: false, route: { protocol: 'h2', address: '192.0.2.1' } },
  ]);
});

test('a request is captured once, at the latest when its network closes', async () => {
  const open = await openNetwork(FIELDS);
  const { network, gate, at } = open;
  const [first, last, cdn] = await Promise.all(
    ['app.lab.test/1', 'app.lab.test/2', 'cdn.test/'].map((url) =>
      network.send(get(`https://${url}`), {}),
    ),
  );
  const toCapture = (of, host) => ({
    about: { kind: 'http', of, host },
    bytes: Buffer.from('seen'),
  });
  for (const request of [first, last]) request.recording = { toCapture };
  expect([first.maxBody, cdn.maxBody]).toEqual([1024 * 1024, null]);
  for (const _ of [1, 2]) first.finish();
  await first.captured;
  await network.close();
  const ids = await Promise.all([first, last, cdn].map(({ captured }) => captured));
  expect([...(await recorded(at, 'capture')), null]).toMatchObject([
    { index: ids[0], of: first.permit.index, host: 'app.lab.test', kind: 'http' },
    { index: ids[1], of: last.permit.index },
    ids[2],
  ]);
  await amend(open, { evidence_rules: { capture: false } });
  await gate.state.refresh();
  expect(first.maxBody).toBe(null);
  open.files.write('roe.yaml', 'edited');
  await gate.state.refresh();
  expect(first.maxBody).toBe(null);
});

test.each([
  ['HTTP/1.1 503 Busy\r\n', { kind: 'answered', status: 503 }],
  ['HTTP/1.0  204', { kind: 'answered', status: 204 }],
  ['-HTTP/1.1 200 OK', { kind: 'answered', status: 0 }],
])('a check that is answered %j passes the gate, and is %j', async (text, sample) => {
  const rate = { per_host: '1000/s', burst: 9, concurrency: 1 };
  const { network, gate, at, asked } = await openNetwork({
    ...FIELDS,
    rules_of_engagement: { rate },
  });
  const { port, sockets } = await answering(text);
  heldTimers();
  const request = probe(port, { host: 'app.lab.test', address: HOST });
  expect(await sendProbe(network, request, 9000)).toEqual({ ...sample, ms: 0, path: 0 });
  expect(await recorded(at, 'decision')).toMatchObject([
    { stage: 'connect', address: HOST },
    { stage: 'request', method: 'GET', host: 'app.lab.test', address: HOST },
  ]);
  if (!sockets[0].closed) await once(sockets[0], 'close');
  const next = await gate.admit(get('https://app.lab.test/'), { abandoned: () => true });
  expect([next.reason, asked, sockets[0].bytesRead > 0, vi.getTimerCount()]).toEqual([
    'ok',
    [],
    true,
    0,
  ]);
});

test('a check that is dropped, refused or left waiting says so', async () => {
  heldTimers();
  const { network } = await openNetwork(FIELDS);
  const fates = [
    (socket) => socket.end('HTTP/1.1'),
    (socket) => socket.resetAndDestroy(),
    () => vi.advanceTimersByTime(700),
  ];
  const { port, server } = await listening((socket) =>
    socket.once('data', () => fates.shift()(socket)),
  );
  const again = () => sendProbe(network, probe(port), 700);
  expect([await again(), await again(), await again()]).toMatchObject([
    { kind: 'reset' },
    { kind: 'reset' },
    { kind: 'silent', ms: 700 },
  ]);
  server.close();
  expect(await again()).toEqual({ kind: 'reset', ms: 0, path: 0 });
});

test('no check is sent that the gate refuses, before or after it has connected', async () => {
  const { network, gate, at } = await openNetwork({
    ...FIELDS,
    rules_of_engagement: { caps: { requests: 1 } },
  });
  const { port, sockets } = await answering('HTTP/1.1 200 OK');
  expect([await sendProbe(network, probe(port, { path: '/admin' }), 9000), sockets]).toEqual([
    null,
    [],
  ]);
  expect((await sendProbe(network, probe(port), 9000)).status).toBe(200);
  expect(await sendProbe(network, probe(port), 9000)).toBe(null);
  while (!sockets[1]?.closed) await tx();
  expect([sockets[1].bytesRead, (await recorded(at, 'decision')).at(-1).reason]).toEqual([
    0,
    'over_budget',
  ]);
  await pause(at, 'lunch');
  await gate.state.refresh();
  expect([await sendProbe(network, probe(port), 9000), sockets.length]).toEqual([null, 2]);
});

test('a check goes before all who wait, and is cut if its request is no longer allowed', async () => {
  const rate = { per_host: '1000/s', burst: 9, concurrency: 1 };
  const open = await openNetwork({ ...FIELDS, rules_of_engagement: { rate } });
  const { network, gate } = open;
  const { port, server } = await listening();
  const request = get(`http://${HOST}:${port}/`);
  const [held, admit] = [await gate.admit(request), spyOn(gate, 'admit')];
  gate.admit(request);
  const trying = sendProbe(network, probe(port, { path: '/page' }), 60_000);
  const [socket] = await once(server, 'connection');
  while (admit.mock.calls.length < 3) await tx();
  await gate.admit(get('http://out.test/'));
  gate.release(held);
  await once(socket, 'data');
  await amend(open, { out_of_scope_targets: [`${HOST}/page`] });
  await gate.state.refresh();
  expect((await trying).kind).toBe('reset');
});

test('a check through a jump host that fails says nothing, unless the jump host still answers', async () => {
  let [tunnels, greets] = [true, true];
  const jump = await listening((socket) =>
    socket.once('data', (bytes) => {
      if (String(bytes).startsWith('OPTIONS')) socket.end(greets ? 'HTTP/1.0 400' : '');
      else if (!tunnels) socket.end();
      else socket.once('data', () => socket.end(tunnels.answer)).write('HTTP/1.1 200 OK\r\n\r\n');
    }),
  );
  const via = new JumpHost(`http://${HOST}:${jump.port}`, '--via');
  const { network } = await openNetwork(FIELDS, { via });
  const again = async () => (await sendProbe(network, probe(jump.port), 9000))?.kind ?? null;
  const kinds = [await again()];
  greets = false;
  for (tunnels of [true, { answer: 'HTTP/1.1 200 OK' }, false]) kinds.push(await again());
  expect(kinds).toEqual(['reset', null, 'answered', null]);
});

test('over TLS a check names its host, and speaks HTTP/2 only if it did and the host still does', async () => {
  const { network } = await openNetwork(FIELDS);
  const seen = [];
  const modern = createSecureServer({ ...TLS, allowHTTP1: true }, (request, response) => {
    const { httpVersion, socket, url, stream } = request;
    seen.push(`${httpVersion} ${socket.servername} ${stream?.pushAllowed}`);
    if (url === '/') response.writeHead(204).end();
    else if (url === '/closed') stream.close();
    else if (url === '/broken') stream.on('error', () => {}).close(2);
    else stream.session.goaway(2);
  });
  const old = createTlsServer(
    { ...TLS, minVersion: 'TLSv1', maxVersion: 'TLSv1', ciphers: 'DEFAULT:@SECLEVEL=0' },
    (socket) => socket.on('error', () => {}).once('data', () => socket.write('HTTP/1.1 202 OK')),
  );
  const [two, one] = [await listening(undefined, modern), await listening(undefined, old)];
  const again = async ({ port }, more) => {
    const { kind, status } = await sendProbe(network, probe(port, { tls: true, ...more }), 30_000);
    return status ?? kind;
  };
  const http2 = (path) => ({ http2: true, path });
  expect([
    await again(two, { host: 'app.lab.test', address: HOST }),
    await again(two, http2('/')),
    await again(one, http2('/')),
  ]).toEqual([204, 204, 202]);
  expect(seen).toEqual(['1.1 app.lab.test undefined', '2.0 false false']);
  for (const more of ['/closed', '/broken', '/gone'].map(http2))
    expect(await again(two, more)).toBe('reset');
});

const route = { protocol: 'http' };
const NO_ROOT = { in_scope_targets: [`${HOST}/app/*`] };

/** A host that is shown to a `Distress` 20 answers at a time, on a clock that the test turns. */
async function watched(fields = {}, caller) {
  const open = await openNetwork({ ...FIELDS, ...fields }, caller);
  const [clock, start] = [heldClock(), Date.now()];
  spyOn(Date, 'now').mockImplementation(() => start + clock.now - 1e9);
  const host = { ...open, clock, status: 200, ms: 0, heard: [] };
  const { port, sockets } = await listening((socket) =>
    socket.once('data', (bytes) => {
      host.heard.push(String(bytes).split(' ')[1]);
      clock.now += host.ms;
      socket.write(`HTTP/1.1 ${host.status} X\r\n`);
    }),
  );
  // Time passes before each check, so that a slowed host has room for it.
  const { connect } = Network.prototype;
  host.connect = spyOn(Network.prototype, 'connect').mockImplementation(function (...args) {
    clock.now += 1000;
    return connect.apply(this, args);
  });
  const monitor = monitorOf(open.gate);
  const prober = new Prober(open.network, monitor.start());
  onTestFinished(() => prober.close());
  host.show = async (...observations) => {
    host.distress = new Distress(open.network, prober, monitor.alerts);
    for (const [path, more] of observations.entries()) {
      clock.now += 100;
      host.distress.report(HOST, { kind: 'answered', status: 200, ms: 9, port, path, ...more });
    }
    await host.distress.close();
  };
  host.windows = async (count, more) => {
    for (let at = 0; at < count; at++) await host.show(...Array(20).fill(more));
  };
  host.verdicts = async () =>
    (await recorded(open.at, 'distress')).map(
      ({ state, signal, rate }) => `${state} ${signal} ${rate}`,
    );
  return Object.assign(host, { port, sockets });
}

test('a failing host is slowed, checked, halted, and after a lift recovers', async () => {
  const host = await watched({
    rules_of_engagement: { rate: { per_host: '7/s', connects: 'unlimited' } },
  });
  const { at, gate, sockets, clock } = host;
  await host.windows(1, { route });
  await host.windows(3, { status: 500 });
  expect([await host.verdicts(), sockets.length]).toEqual([['slowed errors 3.5'], 0]);
  host.status = 500;
  await host.windows(1, { status: 500 });
  await host.windows(1, {});
  expect([(await host.verdicts())[1], sockets.length]).toEqual(['halted errors 3.5', 2]);
  await gate.admit(get('https://app.lab.test/'));
  expect(gate.state.review(get(`http://${HOST}/`)).reason).toBe('distress');
  await liftHalt(at, HOST, 'agreed');
  await host.windows(1, {});
  for (const _ of [1, 2, 3, 4]) {
    clock.now += 30_000;
    await host.windows(1, {});
  }
  expect((await host.verdicts()).slice(2)).toEqual([
    ...[4.38, 5.47, 6.84].map((rate) => `recovering undefined ${rate}`),
    'recovered undefined undefined',
  ]);
});

test.each([
  [200, 4, []],
  [500, 2, ['slowed errors 5']],
])(
  'faults on one path, where the root now gives %i, cost %i tries',
  async (status, tries, verdicts) => {
    const host = await watched();
    await host.windows(1, { route });
    host.status = status;
    await host.windows(1, { status: 500, path: 1 });
    expect([host.sockets.length, await host.verdicts()]).toEqual([tries, verdicts]);
  },
);

const SLOWED = ['slowed errors 5'];
const HALTED = [...SLOWED, 'halted errors 5'];

test.each([
  ['a URL that was served fails', { path: 1, url: 1 }, HALTED],
  ['most requests fail, on many paths', {}, HALTED],
  ['new URLs on one path fail', { path: 1, url: 2 }, SLOWED],
])(
  'where the root is out of scope and %s, nothing is sent or refused',
  async (_, fault, verdicts) => {
    const host = await watched(NO_ROOT);
    await host.windows(1, { route, url: 1 });
    await host.windows(5, { status: 500, ...fault });
    expect(await host.verdicts()).toEqual(verdicts);
    expect([host.sockets, await recorded(host.at, 'decision')]).toEqual([[], []]);
  },
);

test('unchecked, a host that answers most requests well is not halted', async () => {
  const host = await watched(NO_ROOT);
  await host.windows(1, { route });
  for (const _ of [1, 2, 3, 4, 5])
    await host.show(...Array(12).fill({}), ...Array(8).fill({ status: 500 }));
  expect(await host.verdicts()).toEqual(SLOWED);
});

test.each([
  ['out of scope', NO_ROOT, 200],
  ['well', {}, 200],
  ['always failing', {}, 500],
])('a long poll is no distress, where the root is %s', async (_, fields, status) => {
  const host = await watched(fields);
  host.status = status;
  await host.windows(1, { route });
  for (let ms = 5000; ms <= 90_000; ms += 5000) {
    host.clock.now += 5000;
    await host.show({ kind: 'silent', status: undefined, ms });
  }
  expect(await host.verdicts()).toEqual([]);
});

test.each([
  ['was always failing', { status: 500 }, { status: 500 }, SLOWED],
  ['is slow', null, { ms: 900 }, []],
  ['fails as all else does', null, { status: 500 }, HALTED],
])('errors on one path, where the root %s', async (_, before, now, verdicts) => {
  const host = Object.assign(await watched(), now);
  await host.show({ route, root: before !== null, ...before }, ...Array(19).fill({}));
  await host.windows(5, { status: 500, path: 1 });
  expect((await host.verdicts()).map((each) => each.replace(/[\d.]+$/, 5))).toEqual(verdicts);
});

test('a check that the ROE names is made in place of the root', async () => {
  const host = await watched();
  const checks = [`http://${HOST}:${host.port}/up`];
  await amend(host, {
    rules_of_engagement: { ...UNLIMITED.rules_of_engagement, health: { checks } },
  });
  await host.gate.state.refresh();
  await host.windows(1, { route });
  await host.windows(1, { status: 500, path: 1 });
  expect([[...new Set(host.heard)], host.heard.length >= 4, await host.verdicts()]).toEqual([
    ['/up'],
    true,
    [],
  ]);
});

test('a rate that an amendment has lowered is the one that recovers', async () => {
  const host = await watched();
  await host.windows(1, {});
  await host.windows(1, { status: 500 });
  await amend(host, { rules_of_engagement: { rate: { per_host: '2/s' } } });
  await host.gate.state.refresh();
  host.clock.now += 30_000;
  await host.windows(1, {});
  expect(await host.verdicts()).toEqual(['slowed errors 5', 'recovering undefined 2.5']);
});

test('a refused connection counts only on a port that has served HTTP, of which 32 are kept', async () => {
  const host = await watched();
  const refused = (port) => ({ kind: 'reset', status: undefined, connecting: true, port });
  await host.show(...Array.from({ length: 40 }, (_, at) => ({ port: Math.max(1, at - 6) })));
  await host.show({ kind: 'silent', status: undefined, port: 1 });
  await host.windows(1, refused(33));
  expect(await host.verdicts()).toEqual([]);
  await host.windows(1, refused(32));
  expect(await host.verdicts()).toEqual(['slowed resets 5']);
});

test('a port that only ever dropped a request has not served HTTP', async () => {
  const host = await watched();
  await host.show({ kind: 'reset', status: undefined, port: 1 }, ...Array(19).fill({}));
  await host.windows(1, { kind: 'reset', status: undefined, connecting: true, port: 1 });
  expect(await host.verdicts()).toEqual([]);
});

test('the third Retry-After in a row holds every request to the host back', async () => {
  const host = await watched();
  const admits = () => admitsNow(host.gate, get(`http://${HOST}/`));
  const throttled = { status: 429, retryAfterMs: 9000 };
  await host.show(throttled, throttled);
  expect(await admits()).toBe(true);
  await host.show(throttled, { status: 429 });
  expect(await admits()).toBe(false);
  host.clock.now += 9000;
  expect(await admits()).toBe(true);
});

test('a Retry-After is acted on without waiting for the next write', async () => {
  heldTimers();
  const { network, gate } = await openNetwork(FIELDS);
  const request = get(`http://${HOST}/`);
  for (const _ of [1, 2, 3]) {
    const active = await network.send(request, {});
    active.answered({ status: 429, retryAfter: '9' });
    active.end();
  }
  expect(await admitsNow(gate, request)).toBe(false);
});

test.each([
  [{ kind: 'reset' }, false, false],
  [{ kind: 'reset' }, true, true],
  [{ kind: 'answered', status: 200 }, false, true],
])('through a jump host, that %j with the route up %s counts is %s', async (seen, up, counts) => {
  const via = new JumpHost(`http://${HOST}:${(await listening()).port}`, '--via');
  const { network, at } = await openNetwork(FIELDS, { via });
  spyOn(network, 'routeIsUp').mockResolvedValue(up);
  const distress = new Distress(network);
  distress.report(HOST, { ms: 1, port: 1, path: 1, ...seen });
  await tx();
  await distress.close();
  expect((await withStore(at, (store) => store.meter(`health ${HOST}`))) !== null).toBe(counts);
});

test('resets add up across writes, and a closed port alone leaves nothing in the store', async () => {
  const host = await watched();
  const reset = { kind: 'reset', status: undefined };
  await host.show({ ...reset, connecting: true });
  expect(await withStore(host.at, (store) => store.meter(`health ${HOST}`))).toBe(null);
  for (const _ of [1, 2]) await host.show(...Array(10).fill(reset));
  expect(await host.verdicts()).toEqual(['slowed resets 5']);
});

test('a check is given two seconds more than a slow answer takes, and goes to the address that tools reached', async () => {
  const host = await watched();
  await host.windows(1, { ms: 100, route: { ...route, address: HOST } });
  await host.windows(1, { status: 500, path: 1 });
  const [{ answer }, { timeoutMs }] = host.connect.mock.calls[0];
  expect([answer.aliases, Math.round(timeoutMs)]).toEqual([[], 2400]);
});

test('no calm, however long, lifts a halt', async () => {
  const host = await watched();
  await host.windows(1, {});
  await host.windows(4, { status: 500 });
  for (const _ of [1, 2]) {
    await host.windows(1, {});
    host.clock.now += 60_000;
  }
  expect(await host.verdicts()).toEqual(['slowed errors 5', 'halted errors 5']);
});
