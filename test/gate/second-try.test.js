// What a gate makes of each request's fate, and the second try with which it checks on a host.
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { setImmediate as turn } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test, vi } from 'vitest';
import { liftHalt, pause } from '../../src/gate/control/controls.js';
import { Absence } from '../../src/gate/distress/absence.js';
import { Distress } from '../../src/gate/distress/distress.js';
import { sendAgain } from '../../src/gate/distress/known-good.js';
import { JumpHost } from '../../src/gate/network/jump-host.js';
import { Visit } from '../../src/gate/network/visit.js';
import { withStore } from '../../src/gate/open-ledger.js';
import { parseAddress } from '../../src/scope/address.js';
import { selfSigned } from '../support/certificate.js';
import { UNLIMITED } from '../support/engagement.js';
import {
  admitsNow,
  amend,
  append,
  get,
  heldClock,
  heldTimers,
  listening,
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
const HEAD = 'GET / HTTP/1.1\r\nHost: x\r\n\r\n';
const TLS = selfSigned();
const known = (port, more) => ({ host: HOST, port, path: '/', tls: false, head: HEAD, ...more });
const answering = (text) => listening((socket) => socket.once('data', () => socket.write(text)));

/** A visit whose reports, and whose releases of its slot, are listed. */
function visitTo(
  url,
  { wanted = true, method = 'GET', absence = { until: () => 0 }, ...more } = {},
) {
  const [reports, released] = [[], []];
  const request = get(url, { method });
  const permit = { role: 'target', action: 'probe', request, ...more };
  const distress = {
    absence,
    report: (_, sighting) => reports.push(sighting),
    wantsKnownGood: () => wanted,
  };
  const visit = new Visit({ gate: { release: (each) => released.push(each) }, distress }, permit);
  return { visit, reports, released };
}

test("a request's wait is counted from when it was sent, and again for each 5 s of silence", () => {
  const [clock, { visit, reports }] = [heldClock(), visitTo('https://app.lab.test/a')];
  visit.checkForStall(clock.now);
  visit.sent();
  for (const step of [4999, 1, 4999, 1]) {
    clock.now += step;
    visit.checkForStall(clock.now);
  }
  clock.now += 7;
  visit.answered({ status: 200 });
  for (const late of ['sent', 'dropped', 'givenUp']) visit[late]();
  visit.checkForStall(clock.now + 60_000);
  expect(reports.map(({ kind, ms, port, status }) => [kind, ms, port, status])).toEqual([
    ['silent', 5000, 443, undefined],
    ['silent', 10_000, 443, undefined],
    ['answered', 10_007, 443, 200],
  ]);
});

test("time in which the gate was too busy to look is not counted as the host's", () => {
  const [clock, absence] = [heldClock(), new Absence()];
  absence.close();
  const { visit, reports } = visitTo('https://app.lab.test/a', { absence });
  visit.sent();
  clock.now += 1400;
  visit.answered({ status: 200 });
  expect(reports).toMatchObject([{ ms: 75 }]);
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

test('a fate is reported once, by its path, and only of a target', () => {
  const [a, b, ended] = ['/a', '/b', '/'].map((path) => visitTo(`https://app.lab.test${path}`));
  const supporting = visitTo('https://cdn.test/', { role: 'supporting' });
  a.visit.dropped();
  b.visit.givenUp();
  ended.visit.end();
  for (const { visit } of [ended, supporting]) visit.dropped();
  expect([a, b, ended, supporting].map(({ reports }) => reports)).toMatchObject([
    [{ kind: 'reset', ms: 0 }],
    [{ kind: 'silent', ms: 0 }],
    [],
    [],
  ]);
  expect([a.reports[0].path === b.reports[0].path, ended.released.length]).toEqual([false, 1]);
});

test.each([
  [429, '12', 12_000],
  [503, 'Thu, 01 Jan 2026 00:00:07 GMT', 7000],
  [503, '31 Dec 2025 23:00:00 GMT', 0],
  [429, 'soon', 0],
  [429, '1 Jan 2026 00:00:09 +0000', 9000],
  [503, undefined, undefined],
  [301, '12', undefined],
])('a %i with Retry-After %j asks for %s ms', (status, retryAfter, ms) => {
  spyOn(Date, 'now').mockReturnValue(Date.parse('2026-01-01T00:00:00Z'));
  const { visit, reports } = visitTo('https://app.lab.test/');
  visit.answered({ status, retryAfter });
  expect(reports[0].retryAfterMs).toBe(ms);
});

test('only a plain GET that was no attack is kept for sending again', () => {
  const answer = { address: parseAddress('192.0.2.1') };
  const over = (request) => ({ head: HEAD, tls: true, link: { permit: { request } } });
  const byName = over(get('https://app.lab.test/', { answer }));
  const kept = (options, { status = 200, sent = byName, url = 'https://app.lab.test/a' } = {}) => {
    const { visit, reports } = visitTo(url, options);
    visit.sent(sent);
    if (status) visit.answered({ status });
    else visit.dropped();
    return reports[0].again;
  };
  const expected = {
    host: 'app.lab.test',
    port: 443,
    path: '/a',
    address: '192.0.2.1',
    tls: true,
    head: HEAD,
  };
  expect([
    kept(),
    kept({ action: 'recon' }),
    kept({}, { sent: over(get('https://192.0.2.1/')) }),
  ]).toEqual(Array(3).fill(expected));
  expect(kept({}, { url: 'https://192.0.2.1/' }).address).toBe(undefined);
  expect([
    ...[{ method: 'POST' }, { action: 'exploit' }, { wanted: false }].map((each) => kept(each)),
    ...[{ status: 101 }, { status: 0 }, { sent: null }, { url: 'app.lab.test' }].map((each) =>
      kept({}, each),
    ),
  ]).toEqual(Array(7).fill(undefined));
});

test('a visit is watched for stalls, and captured once, at the latest when its network closes', async () => {
  heldTimers();
  const open = await openNetwork(FIELDS);
  const { network, gate, at } = open;
  const report = spyOn(Distress.prototype, 'report');
  const visitOf = async (url) => network.visit(await gate.admit(get(url)));
  const [first, last, cdn] = await Promise.all(
    ['app.lab.test/1', 'app.lab.test/2', 'cdn.test/'].map((url) => visitOf(`https://${url}`)),
  );
  const enclosure = (of, host) => ({
    about: { kind: 'http', of, host },
    bytes: Buffer.from('seen'),
  });
  for (const visit of [first, last]) visit.recording = { enclosure };
  expect([first.maxBody, cdn.maxBody]).toEqual([16_384, null]);
  first.sent();
  vi.advanceTimersByTime(5000);
  expect(report.mock.calls).toMatchObject([['app.lab.test', { kind: 'silent', ms: 5000 }]]);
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
  await gate.refresh();
  expect(first.maxBody).toBe(null);
  open.files.write('roe.yaml', 'edited');
  await gate.refresh();
  expect(first.maxBody).toBe(null);
});

test.each([
  ['HTTP/1.1 503 Busy\r\n', { kind: 'answered', status: 503 }],
  ['HTTP/1.0  204', { kind: 'answered', status: 204 }],
  ['-HTTP/1.1 200 OK', { kind: 'answered', status: 0 }],
])('a second try that is answered %j passes the gate, and is %j', async (text, sample) => {
  const rate = { per_host: '1000/s', burst: 9, concurrency: 1 };
  const { network, gate, at, asked } = await openNetwork({
    ...FIELDS,
    rules_of_engagement: { rate },
  });
  const { port, sockets } = await answering(text);
  heldTimers();
  const request = known(port, { host: 'app.lab.test', address: HOST });
  expect(await sendAgain(network, request, 9000)).toEqual({ ...sample, ms: 0, path: 0 });
  expect(await recorded(at, 'decision')).toMatchObject([
    { stage: 'connect', address: HOST },
    { stage: 'request', method: 'GET', host: 'app.lab.test', address: HOST },
  ]);
  if (!sockets[0].closed) await once(sockets[0], 'close');
  const next = await gate.admit(get('https://app.lab.test/'), { abandoned: () => true });
  expect([next.reason, asked, sockets[0].bytesRead, vi.getTimerCount()]).toEqual([
    'ok',
    [],
    HEAD.length,
    0,
  ]);
});

test('a second try that is dropped, refused or left waiting says so', async () => {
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
  const again = () => sendAgain(network, known(port), 700);
  expect([await again(), await again(), await again()]).toMatchObject([
    { kind: 'reset' },
    { kind: 'reset' },
    { kind: 'silent', ms: 700 },
  ]);
  server.close();
  expect(await again()).toEqual({ kind: 'reset', ms: 0, path: 0 });
});

test('no second try is sent that the gate refuses, before or after it has connected', async () => {
  const { network, gate, at } = await openNetwork({
    ...FIELDS,
    rules_of_engagement: { caps: { requests: 1 } },
  });
  const { port, sockets } = await answering('HTTP/1.1 200 OK');
  expect([await sendAgain(network, known(port, { path: '/admin' }), 9000), sockets]).toEqual([
    null,
    [],
  ]);
  expect((await sendAgain(network, known(port), 9000)).status).toBe(200);
  expect(await sendAgain(network, known(port), 9000)).toBe(null);
  while (!sockets[1]?.closed) await turn();
  expect([sockets[1].bytesRead, (await recorded(at, 'decision')).at(-1).reason]).toEqual([
    0,
    'over_budget',
  ]);
  await pause(at, 'lunch');
  await gate.refresh();
  expect([await sendAgain(network, known(port), 9000), sockets.length]).toEqual([null, 2]);
});

test('a second try goes before all who wait, and is cut if its request is no longer allowed', async () => {
  const rate = { per_host: '1000/s', burst: 9, concurrency: 1 };
  const open = await openNetwork({ ...FIELDS, rules_of_engagement: { rate } });
  const { network, gate } = open;
  const { port, server } = await listening();
  const request = get(`http://${HOST}:${port}/`);
  const [held, admit] = [await gate.admit(request), spyOn(gate, 'admit')];
  gate.admit(request);
  const trying = sendAgain(network, known(port, { path: '/page' }), 60_000);
  const [socket] = await once(server, 'connection');
  while (admit.mock.calls.length < 3) await turn();
  await gate.admit(get('http://out.test/'));
  gate.release(held);
  await once(socket, 'data');
  await amend(open, { out_of_scope_targets: [`${HOST}/page`] });
  await gate.refresh();
  expect((await trying).kind).toBe('reset');
});

test('a second try through a jump host that fails says nothing, unless the jump host still answers', async () => {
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
  const again = async () => (await sendAgain(network, known(jump.port), 9000))?.kind ?? null;
  const kinds = [await again()];
  greets = false;
  for (tunnels of [true, { answer: 'HTTP/1.1 200 OK' }, false]) kinds.push(await again());
  expect(kinds).toEqual(['reset', null, 'answered', null]);
});

test('over TLS a second try names its host, and speaks HTTP/2 only if it did and the host still does', async () => {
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
    const { kind, status } = await sendAgain(network, known(port, { tls: true, ...more }), 30_000);
    return status ?? kind;
  };
  const http2 = (path) => ({ http2: { ':path': path, ':authority': 'x' } });
  expect([
    await again(two, { host: 'app.lab.test', address: HOST }),
    await again(two, http2('/')),
    await again(one, http2('/')),
  ]).toEqual([204, 204, 202]);
  expect(seen).toEqual(['1.1 app.lab.test undefined', '2.0 false false']);
  for (const more of [
    ...['/closed', '/broken', '/gone'].map(http2),
    { http2: { connection: 'x' } },
  ])
    expect(await again(two, more)).toBe('reset');
});

/** A host that is shown to a `Distress` 20 answers at a time, on a clock that the test turns. */
async function watched(fields = {}, caller) {
  const open = await openNetwork({ ...FIELDS, ...fields }, caller);
  const [clock, start] = [heldClock(), Date.now()];
  spyOn(Date, 'now').mockImplementation(() => start + clock.now - 1_000_000);
  const host = { ...open, clock, status: 200 };
  const { port, sockets } = await listening((socket) =>
    socket.once('data', () => socket.write(`HTTP/1.1 ${host.status} X\r\n`)),
  );
  host.show = async (...sightings) => {
    host.distress = new Distress(open.network);
    for (const [path, more] of sightings.entries()) {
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
  return Object.assign(host, { port, sockets, again: known(port) });
}

test('a failing host is slowed, tried again, halted, and after a lift recovers', async () => {
  const host = await watched({
    rules_of_engagement: { rate: { per_host: '7/s', connects: 'unlimited' } },
  });
  const { at, gate, again, sockets, clock } = host;
  await host.windows(1, { again });
  await host.windows(3, { status: 500 });
  expect([await host.verdicts(), sockets.length]).toEqual([['slowed errors 3.5'], 0]);
  host.status = 500;
  gate.on('decision', () => (clock.now += 1000));
  await host.windows(1, { status: 500 });
  await host.windows(1, {});
  expect([(await host.verdicts())[1], sockets.length]).toEqual(['halted errors 3.5', 2]);
  await gate.admit(get('https://app.lab.test/'));
  expect(gate.review(get(`http://${HOST}/`)).reason).toBe('distress');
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
  'faults on one path, where the kept request now gives %i, cost %i tries',
  async (status, tries, verdicts) => {
    const host = await watched();
    await host.windows(1, { again: host.again });
    host.status = status;
    await host.windows(1, { status: 500, path: 1 });
    expect([host.sockets.length, await host.verdicts()]).toEqual([tries, verdicts]);
  },
);

test.each([
  ['with no kept request, a host is slowed unchecked', undefined, ['slowed errors 5']],
  ['a kept request that cannot be sent now proves nothing', '/admin', []],
])('%s', async (_, path, verdicts) => {
  const host = await watched();
  await host.windows(1, { again: path && { ...host.again, path } });
  await host.windows(1, { status: 500, path: 1 });
  expect(await host.verdicts()).toEqual(verdicts);
});

test('a rate that an amendment has lowered is the one that recovers', async () => {
  const host = await watched();
  await host.windows(1, {});
  await host.windows(1, { status: 500 });
  await amend(host, { rules_of_engagement: { rate: { per_host: '2/s' } } });
  await host.gate.refresh();
  host.clock.now += 30_000;
  await host.windows(1, {});
  expect(await host.verdicts()).toEqual(['slowed errors 5', 'recovering undefined 2.5']);
});

test('the first sound request is kept, and replaced only by the first that was found', async () => {
  const host = await watched();
  const show = (status) => host.show({ status, again: { ...host.again, path: `/${status}` } });
  const wanted = [];
  for (const status of [500, 400, 404, 399, 200]) {
    await show(status);
    wanted.push(host.distress.wantsKnownGood(HOST));
  }
  const records = await recorded(host.at, 'known_good');
  const kept = await Promise.all(records.map(({ index }) => host.gate.attachment(index)));
  expect(kept.map((bytes) => JSON.parse(bytes).path)).toEqual(['/400', '/399']);
  expect([records[0], wanted]).toMatchObject([
    { host: HOST, port: host.port },
    [true, true, true, false, false],
  ]);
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

test('sightings are handed in every 100 ms, and at once with a Retry-After', async () => {
  heldTimers();
  const { network, gate, at } = await openNetwork(FIELDS);
  const [distress, transact] = [new Distress(network), spyOn(gate, 'transact')];
  const writesAfter = (ms, more) => {
    distress.report(HOST, { kind: 'answered', status: 200, ms: 1, port: 1, path: 1, ...more });
    vi.advanceTimersByTime(ms);
    return transact.mock.calls.length;
  };
  expect([
    writesAfter(99),
    writesAfter(1),
    writesAfter(100),
    writesAfter(0, { retryAfterMs: 0 }),
  ]).toEqual([0, 1, 2, 3]);
  await distress.close();
  expect(transact).toHaveBeenCalledTimes(3);
  await append(at, { type: 'revocation', revoked: [gate.warrant.authorization.digest], why: 'no' });
  writesAfter(100, { again: known(1) });
  await transact.mock.results[3].value;
  expect(await recorded(at, 'known_good')).toEqual([]);
});

test.each([
  [{ kind: 'reset' }, false, 0],
  [{ kind: 'reset' }, true, 1],
  [{ kind: 'reset', connecting: true }, false, 1],
  [{ kind: 'answered' }, false, 1],
])('through a jump host, %j with the route up %s makes %i writes', async (sighting, up, writes) => {
  const transact = vi.fn(async () => true);
  const distress = new Distress({ gate: { via: {}, transact }, routeIsUp: async () => up });
  distress.report(HOST, sighting);
  await turn();
  await distress.close();
  expect(transact).toHaveBeenCalledTimes(writes);
});

test('what turns out after the close to have been a fault of the host is dropped', async () => {
  const transact = vi.fn(async () => true);
  const distress = new Distress({ gate: { via: {}, transact }, routeIsUp: async () => true });
  distress.report(HOST, { kind: 'reset', retryAfterMs: 0 });
  await distress.close();
  await turn();
  expect(transact).not.toHaveBeenCalled();
});

test('resets add up across writes, and a closed port alone leaves nothing in the store', async () => {
  const host = await watched();
  const reset = { kind: 'reset', status: undefined };
  await host.show({ ...reset, connecting: true });
  expect(await withStore(host.at, (store) => store.meter(`health ${HOST}`))).toBe(null);
  for (const _ of [1, 2]) await host.show(...Array(10).fill(reset));
  expect(await host.verdicts()).toEqual(['slowed resets 5']);
});

test('a second try is given half a second more than a slow answer takes, and names no alias', async () => {
  const host = await watched();
  const connect = spyOn(host.network, 'connect');
  await host.windows(1, { ms: 100, again: { ...host.again, host: 'app.lab.test', address: HOST } });
  await host.windows(1, { status: 500, path: 1 });
  const [{ answer }, { timeoutMs }] = connect.mock.calls[0];
  expect([answer.aliases, Math.round(timeoutMs)]).toEqual([[], 900]);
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
