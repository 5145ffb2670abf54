// What a gate notices of its targets: health, blocking, redirects and DNS.
import { setTimeout as sleep } from 'node:timers/promises';
import { AUTHENTIC_DATA, CHECKING_DISABLED } from 'dns-packet';
import { expect, test } from 'vitest';
import { freshHealth, observeCheck } from '../../../src/monitor/distress/health.js';
import { closeNetwork, recorded } from '../../support/gate.js';
import { a, nameServer } from '../../support/name-server.js';
import { startTarget } from '../../support/target.js';
import { curl, fetchVia, refusalIn } from './client.js';
import { ask, http2Site, sessionVia } from './http2-site.js';
import { labWith, proxyAt } from './in-process.js';

const alertsIn = async (at) =>
  (await recorded(at, 'alert')).flatMap(({ kind, message }) =>
    kind === 'slow_decision' || kind === 'window' ? [] : `${kind}: ${message}`,
  );
const eventually = (read) => expect.poll(read, { timeout: 20_000 });

test('three failed checks in a row halt that host alone, and raise an alert', async () => {
  let status = 200;
  const site = await startTarget((_, response) => response.writeHead(status).end());
  const [database, well] = [
    await startTarget(null, '127.0.0.2'),
    await startTarget(null, '127.0.0.3'),
  ];
  const { at, files } = await labWith({
    health: {
      checks: [`${site.url}/health?deep=1`, database.place],
      every_seconds: 1,
      slow_factor: 5000,
    },
    required_headers: { 'X-Pentest': 'acme' },
  });
  const began = performance.now();
  const [proxy] = [await proxyAt(at, { action: 'exploit' }), await proxyAt(at)];
  const checks = async (host) =>
    (await recorded(at, 'health_check'))
      .filter((each) => each.host === host)
      .map(({ signal = 'ok' }) => signal);
  await eventually(() => checks('127.0.0.2')).toContain('ok');
  await eventually(() => checks('127.0.0.1')).toContain('ok');
  status = 500;
  await database.close();
  await eventually(async () => (await alertsIn(at)).sort()).toEqual([
    'distress: 127.0.0.1 showed distress (errors) and is halted',
    'distress: 127.0.0.2 showed distress (resets) and is halted',
  ]);
  expect((await checks('127.0.0.1')).join()).toMatch(/^(ok,)+errors,errors,errors$/);
  expect(site.requests.length).toBeLessThan(1 + (performance.now() - began) / 500);
  expect(site.requests[0]).toMatchObject({
    url: '/health?deep=1',
    headers: { 'x-pentest': 'acme' },
  });
  const sent = (await recorded(at, 'decision')).filter(({ stage }) => stage === 'request');
  expect(sent.map(({ door, action }) => `${door} ${action}`)).toEqual(
    site.requests.map(() => 'health recon'),
  );
  const states = (await recorded(at, 'distress')).filter(({ host }) => host === '127.0.0.1');
  expect(states.map(({ state }) => state)).toEqual(['slowed', 'halted']);
  expect(refusalIn(await fetchVia(proxy, site.place))).toBe('distress');
  expect(await fetchVia(proxy, well.place)).toContain('reached');
  const { ok, replay } = await files.json('verify');
  expect([ok, replay.admitted > sent.length]).toEqual([true, true]);
});

test('a check is slow from slow_factor times the median of the first ten', () => {
  const signals = (slowFactor, times) => {
    const [health, pulse] = [
      { ...freshHealth(), slowFactor },
      { firstMs: [], failures: 0 },
    ];
    const terms = { now: 0, allowed: 10, haltAfter: 3 };
    const seen = times.map((ms) =>
      observeCheck(health, pulse, { kind: 'answered', status: 200, ms }, terms),
    );
    return [seen.flatMap(({ signal }) => signal ?? []).length, health.level];
  };
  const usual = [300, 300, 20, 590, 300, 300, 300, 300, 300, 300];
  expect(signals(2, [...usual, 600, 601, 601, 300, 601])).toEqual([3, 'slowed']);
  expect(signals(2, [...usual, 601, 601, 601])).toEqual([3, 'halted']);
  expect(signals(4, [...usual, 601, 601, 601])).toEqual([0, 'healthy']);
});

test.each([
  ['a host that turns to refusing everything is reported as blocking', 403, 1],
  ['a scan of forbidden paths is not', 200, 0],
])('%s', async (_, later, count) => {
  let home = 200;
  const site = await startTarget(({ url }, response) =>
    response.writeHead(url === '/' ? home : 403).end(),
  );
  const { at } = await labWith();
  const proxy = await proxyAt(at);
  await fetchVia(proxy, site.place);
  home = later;
  for (let path = 0; path < 45; path++) await fetchVia(proxy, site.place, `/${path}`);
  await closeNetwork(proxy.network);
  expect(site.requests.filter(({ url }) => url === '/')).toHaveLength(2 + count);
  expect(await alertsIn(at)).toEqual(Array(count).fill(expect.stringMatching(/^blocked: /)));
});

test('a redirect out of scope, a loop and a long chain each raise an alert', async () => {
  const outside = await startTarget(null, '127.0.0.9');
  const next = { '/a': '/b', '/b': 'a', '/out': `${outside.url}/secret`, '/login': '/login' };
  const site = await startTarget(({ url }, response) => {
    const location = next[url] ?? (url !== '/0' && `/${url.slice(1) - 1}`);
    response.writeHead(location ? 302 : 200, location ? { location } : {}).end();
  });
  const { at } = await labWith();
  const proxy = await proxyAt(at);
  await curl(proxy.url, '-L', `${site.url}/10`);
  await curl(proxy.url, '-d', 'a', ...Array(3).fill(`${site.url}/login`));
  expect([site.requests.length, await alertsIn(at)]).toEqual([14, []]);
  await curl(proxy.url, '-L', ...['/out', '/11', '/a'].map((path) => site.url + path));
  await eventually(() => alertsIn(at)).toEqual([
    'redirects: 127.0.0.1 redirects to a place that is out of scope',
    'redirects: 127.0.0.1 redirects more than 10 times in a row',
    'redirects: 127.0.0.1 redirects in a loop',
  ]);
  expect(outside.connections).toBe(0);
});

test('on_alert ends a loop, in HTTP/2 too', async () => {
  const { at } = await labWith({ on_alert: { redirects: 'stop' } });
  const site = await http2Site((stream) =>
    stream.respond({ ':status': 307, location: '/' }, { endStream: true }),
  );
  const session = await sessionVia(await proxyAt(at), `127.0.0.1:${site.port}`);
  for (
    let hops = 0;
    hops < 50 && !session.destroyed && (await ask(session, '/')).status === 307;
    hops++
  );
  expect(site.streams.length).toBeLessThan(5);
  expect(await recorded(at, 'stop')).toHaveLength(1);
});

const NAMES = { in_scope_targets: [{ host: '*.lab.test', resolves_to: ['127.0.0.1'] }] };

test('an answer that turns to a refused one is recorded, and can pause testing', async () => {
  let addresses = ['127.0.0.1', '127.0.0.8'];
  const dns = await nameServer((name) => addresses.map((each) => a(name, each)), AUTHENTIC_DATA);
  const { at } = await labWith({ on_alert: { dns: 'pause' } }, NAMES);
  const site = await startTarget();
  const host = site.place.replace('127.0.0.1', 'app.lab.test');
  const [one, two] = [await proxyAt(at, {}, dns), await proxyAt(at, {}, dns)];
  for (const _ of [1, 2]) expect(await fetchVia(one, host)).toContain('reached');
  expect(await alertsIn(at)).toEqual([]);
  addresses = ['127.0.0.9'];
  expect(refusalIn(await fetchVia(two, host))).toBe('out_of_scope');
  expect(await alertsIn(at)).toEqual([expect.stringMatching(/^dns: app.lab.test .*127.0.0.9/)]);
  expect(await recorded(at, 'pause')).toHaveLength(1);
  expect((await recorded(at, 'resolution')).slice(1)).toMatchObject([
    { addresses: ['127.0.0.1', '127.0.0.8'], refused: ['127.0.0.8'], ttl: 0, dnssec: true },
    { addresses: ['127.0.0.9'], refused: ['127.0.0.9'] },
  ]);
  expect(dns.asked.map((flags) => flags & (AUTHENTIC_DATA | CHECKING_DISABLED))).toEqual(
    dns.asked.map(() => AUTHENTIC_DATA),
  );
});

test('an alias into another domain raises an alert before anything is sent', async () => {
  const dns = await nameServer((name) => {
    const data = name === 'shop.lab.test' ? 'shops.vendor.test' : 'www.lab.test';
    return [{ type: 'CNAME', name, data, ttl: 0 }, a(data, '127.0.0.1')];
  });
  const { at } = await labWith({ on_alert: { third_party: 'pause' } }, NAMES);
  const [proxy, site] = [await proxyAt(at, {}, dns), await startTarget()];
  const fetch = (name) => fetchVia(proxy, site.place.replace('127.0.0.1', name));
  expect(await fetch('app.lab.test')).toContain('reached');
  void fetch('shop.lab.test');
  await eventually(() => alertsIn(at)).toEqual([expect.stringMatching(/^third_party: shop.lab/)]);
  await sleep(300);
  expect(site.connections).toBe(1);
  expect(await recorded(at, 'resolution')).toMatchObject([{ dnssec: false }, { dnssec: false }]);
});
