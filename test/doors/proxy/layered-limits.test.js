// Limits on uploads, subnets, impact and bandwidth, as measured at the target. A busy machine can
// only make traffic slower, so each control has a limit that would outlast the test.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { recordStop } from '../../../src/control/stop.js';
import { compileTerms } from '../../../src/policy/roe/terms.js';
import { roeWith } from '../../support/engagement.js';
import { recorded } from '../../support/gate.js';
import { startTarget } from '../../support/target.js';
import { curl, dial, fetchVia, get, refusalIn } from './client.js';
import { ask, certificate, http2Site, outcomeOf, sessionVia } from './http2-site.js';
import { labWith, proxyAt } from './in-process.js';

async function sink() {
  const uploads = [];
  const target = await startTarget((request, response) => {
    const upload = { bytes: 0, whole: false };
    uploads.push(upload);
    request.on('error', () => {}).on('data', (chunk) => (upload.bytes += chunk.length));
    request.on('end', () => {
      upload.whole = true;
      response.end();
    });
  });
  return Object.assign(target, { uploads });
}

const post = (proxy, { place }, field, body) =>
  dial(proxy)
    .send(
      `POST http://${place}/ HTTP/1.1\r\nHost: ${place}\r\nConnection: close\r\n${field}\r\n\r\n${body}`,
    )
    .read();
const sized = (size) => [`Content-Length: ${size}`, 'a'.repeat(size)];
const chunked = (count) => [
  'Transfer-Encoding: chunked',
  `${`64\r\n${'a'.repeat(100)}\r\n`.repeat(count)}0\r\n\r\n`,
];
const UPLOADS = { max_upload: '1 KB', from_impact: { medium: { max_upload: 2000 } } };

test('an upload past the limit is refused unsent, or cut where it gives no length', async () => {
  const { at } = await labWith({ rate: UPLOADS });
  const [proxy, target] = [await proxyAt(at), await sink()];
  expect(refusalIn(await post(proxy, target, ...sized(1001)))).toBe('over_budget');
  expect(target.requests).toEqual([]);
  for (const body of [sized(1000), chunked(10)])
    expect(await post(proxy, target, ...body)).toContain('200 OK');
  expect(await post(proxy, target, ...chunked(11))).toMatch(
    /over_budget.*only the start.*1,000 bytes/s,
  );
  await expect.poll(() => target.open).toBe(0);
  expect(target.uploads.slice(0, 2)).toEqual(Array(2).fill({ bytes: 1000, whole: true }));
  expect(target.uploads.slice(2).filter(({ bytes, whole }) => whole || bytes > 1000)).toEqual([]);
  expect(await recorded(at, 'cut')).toMatchObject([{ reason: 'over_budget' }]);

  const harsher = await proxyAt(at, { action: 'exploit' });
  expect(await post(harsher, target, ...sized(2000))).toContain('200 OK');
  expect(refusalIn(await post(harsher, target, ...sized(2001)))).toBe('over_budget');
  const refusals = (await recorded(at, 'decision')).filter(({ reason }) => reason !== 'ok');
  expect(refusals.map(({ action }) => action)).toEqual(['probe', 'exploit']);
});

test('the limit on uploads holds in HTTP/2, for each stream', async () => {
  const { at } = await labWith({ rate: UPLOADS });
  const seen = {};
  const site = await http2Site((stream, { ':path': path }) => {
    seen[path] = 0;
    stream.on('data', (chunk) => (seen[path] += chunk.length));
    stream.on('end', () => stream.closed || stream.end('done'));
  });
  const session = await sessionVia(await proxyAt(at), `127.0.0.1:${site.port}`);
  const send = (path, size, headers) =>
    outcomeOf(
      session.request({ ':method': 'POST', ':path': path, ...headers }).end(Buffer.alloc(size)),
    );
  const stated = await send('/stated', 1001, { 'content-length': 1001 });
  expect(stated.headers['remit-refusal']).toBe('over_budget');
  expect(await send('/unstated', 200_000)).toMatchObject({ code: 8, text: '' });
  expect((await send('/within', 1000)).text).toBe('done');
  expect([seen['/stated'], seen['/within']]).toEqual([undefined, 1000]);
  expect(seen['/unstated'] ?? 0).toBeLessThanOrEqual(1000);
  await expect.poll(() => recorded(at, 'cut')).toMatchObject([{ reason: 'over_budget' }]);
});

/** Asks each target in turn, and gives up on an answer after a second. */
async function arrivals(proxies, targets) {
  for (const [at, target] of targets.entries()) {
    const answered = fetchVia(proxies[at % proxies.length], target.place);
    await (target.held ? sleep(1000) : answered);
  }
  return targets.map(({ requests }) => requests.length);
}
const targetsAt = (...hosts) => Promise.all(hosts.map((host) => startTarget(undefined, host)));
const held = (target) => ({ ...target, held: true });

test.each([
  ['subnet', { per_subnet: '1/h' }, ['127.0.0.1', '127.0.0.2', '127.0.1.1']],
  ['range', { per_range: { '127.0.0.0/23': '1/h' } }, ['127.0.0.1', '127.0.1.1', '127.0.2.1']],
])('hosts of one %s share its rate, across gates, and others go on', async (_, rate, hosts) => {
  const { at } = await labWith({ rate });
  const [first, beside, apart] = await targetsAt(...hosts);
  const proxies = [await proxyAt(at), await proxyAt(at)];
  expect(await arrivals(proxies, [first, held(beside), apart])).toEqual([1, 0, 1]);
  expect(beside.connections).toBe(0);
});

test('a rate from one impact up holds back what is higher, and not a probe', async () => {
  const { at } = await labWith({ rate: { from_impact: { medium: { per_host: '1/h' } } } });
  const [target] = await targetsAt('127.0.0.1');
  const [medium, high, low] = await Promise.all(
    ['bruteforce', 'exploit', 'probe'].map((action) => proxyAt(at, { action })),
  );
  await arrivals([medium, high, low, low], [target, held(target), target, target]);
  expect(target.requests).toHaveLength(3);
});

test('all gates share the bandwidth, in both directions and under TLS', async () => {
  const { at } = await labWith({ rate: { bandwidth: '200 KB/s' } });
  const [one, two, target] = [await proxyAt(at), await proxyAt(at), await sink()];
  const body = Buffer.from(Array.from({ length: 100_000 }, (_, at) => 97 + (at % 23)));
  const site = await http2Site((stream) => stream.end(body));
  const secure = createServer(certificate, (_, response) => response.end(body));
  await once(secure.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => secure.close().closeAllConnections());
  const session = await sessionVia(one, `127.0.0.1:${site.port}`);

  const began = performance.now();
  const [h2, h1] = await Promise.all([
    ask(session, '/'),
    curl(one.url, '-k', `https://127.0.0.1:${secure.address().port}/`),
    post(two, target, ...sized(200_000)),
  ]);
  expect(performance.now() - began).toBeGreaterThan(1800);
  expect([h2.text, h1.stdout]).toEqual([`${body}`, `${body}`]);
  expect(target.uploads).toEqual([{ bytes: 200_000, whole: true }]);
  session.close();
  const open = () => new Promise((done) => secure.getConnections((_, count) => done(count)));
  await expect.poll(open).toBe(0);
  await expect.poll(() => [target.open, site.sockets[0].destroyed]).toEqual([0, true]);
});

test('a target gets no more than the bandwidth, and with no limit gets it all', async () => {
  const [limited, free] = [await sink(), await sink()];
  const proxy = await proxyAt((await labWith({ rate: { bandwidth: '10 KB/s' } })).at);
  const began = performance.now();
  void post(proxy, limited, ...sized(5_000_000));
  await post(await proxyAt((await labWith()).at), free, ...sized(5_000_000));
  await expect.poll(() => limited.uploads[0]?.bytes).toBeGreaterThan(5000);
  expect(limited.uploads[0].bytes).toBeLessThan(10 * (performance.now() - began + 100));
  expect(free.uploads).toEqual([{ bytes: 5_000_000, whole: true }]);
});

test('a stop cuts a download that waits for bandwidth', async () => {
  const target = await startTarget((_, response) => response.end(Buffer.alloc(50_000)));
  const { at } = await labWith({ rate: { bandwidth: '1 KB/s' } });
  const client = dial(await proxyAt(at)).send(get(`${target.url}/`, target.place));
  await client.read(/200 OK/);
  await recordStop(at, 'drill');
  expect((await client.read()).length).toBeLessThan(40_000);
  await expect.poll(() => target.open).toBe(0);
});

test('limits and checks that an amendment brings in hold at a running gate', async () => {
  const [target, { at, files }] = [await startTarget(), await labWith()];
  const proxy = await proxyAt(at);
  const stream = () => dial(proxy).send(get(`${target.url}/stream`, target.place));
  const before = stream();
  await before.read(/begun/);
  const rules = { rate: { bandwidth: '1 MB/s' }, health: { checks: target.place } };
  await files.amend({ rules_of_engagement: rules });
  await before.read();
  await expect.poll(() => recorded(at, 'health_check')).toHaveLength(1);
  const after = stream();
  await after.read(/begun/);
  await files.amend({ rules_of_engagement: { ...rules, caps: { bytes: 10 } } });
  await after.read();
  await expect
    .poll(() => recorded(at, 'cut'))
    .toMatchObject([
      { message: expect.stringMatching(/bandwidth/) },
      { message: expect.stringMatching(/cap on bytes/) },
    ]);
});

test.each([
  [{ rate: { bandwidth: '10 Mb/s' } }, 'rate.bandwidth'],
  [{ rate: { bandwidth: '10 MB' } }, 'rate.bandwidth'],
  [{ rate: { max_upload: 'big' } }, 'rate.max_upload'],
  [{ rate: { per_subnet: 'unlimited' } }, 'rate.per_subnet'],
  [{ rate: { per_range: { dmz: '1/s' } } }, 'rate.per_range.dmz'],
  [{ rate: { from_impact: { high: { per_host: '2' } } } }, 'rate.from_impact.high.per_host'],
  [{ health: { checks: ['https://other.test/'] } }, 'health.checks.0'],
  [{ health: { checks: ['app.lab.test'] } }, 'health.checks.0'],
  [{ health: { checks: ['https://a:b@app.lab.test/'] } }, 'health.checks.0'],
])('%j is an error', (rules, key) => {
  const problems = [];
  compileTerms(roeWith({ rules_of_engagement: rules }), problems);
  expect(problems.map(({ severity, at }) => `${severity} ${at.slice(1).join('.')}`)).toEqual([
    `error ${key}`,
  ]);
});

test('a check of a URL where the ROE allows no GET is an error', () => {
  const severities = (methods) => {
    const problems = [];
    const in_scope_targets = [{ host: 'app.lab.test', methods }];
    const rules_of_engagement = { health: { checks: ['https://app.lab.test/'] } };
    compileTerms(roeWith({ in_scope_targets, rules_of_engagement }), problems);
    return problems.map(({ severity }) => severity);
  };
  expect([severities(['POST']), severities(['GET'])]).toEqual([['error'], []]);
});
