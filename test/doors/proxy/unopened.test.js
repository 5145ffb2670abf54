// Traffic that is relayed unread: how much of it may be open at once, and the record of its end.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { startProxy } from '../../../src/doors/proxy/server.js';
import { recorded } from '../../support/gate.js';
import { startTarget } from '../../support/target.js';
import { fetchVia, tunnel } from './client.js';
import { certificate } from './http2-site.js';
import { labWith, proxyAt } from './in-process.js';

const ONE = { rate: { from_impact: { high: { concurrency: 1 } } } };
const EXPLOIT = { action: 'exploit' };

/** It answers each piece twice over, and keeps what it heard. */
async function service(host = '127.0.0.1', create = createServer) {
  const heard = [];
  const server = create((socket) =>
    socket
      .on('error', () => {})
      .on('data', (bytes) => {
        heard.push(String(bytes).slice(1));
        socket.write(`${bytes}${bytes}`);
      }),
  );
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close());
  return { heard, place: `${host}:${server.address().port}` };
}

const say = async (proxy, { place }, word) => (await tunnel(proxy, place)).send(`\0${word}`);

async function passthroughAt(at, caller) {
  const { network } = await proxyAt(at, caller);
  const proxy = await startProxy({ network, passthrough: true }, 0, (bug) => expect.fail(bug));
  onTestFinished(() => proxy.close());
  return proxy;
}

test('one high-impact operation at a time reaches a host, across gates', async () => {
  const { at } = await labWith(ONE);
  const [raw, apart, site] = [await service(), await service('127.0.0.2'), await startTarget()];
  const [one, two] = [
    await proxyAt(at, EXPLOIT),
    await proxyAt(at, { action: 'bruteforce', tool: 'sqlmap' }),
  ];
  const first = await say(one, raw, 'first');
  await first.read(/first/);
  const second = await say(two, raw, 'second');
  await (await say(await proxyAt(at), raw, 'probe')).read(/probe/);
  await (await say(two, apart, 'apart')).read(/apart/);
  await sleep(400);
  expect(raw.heard).toEqual(['first', 'probe']);

  first.socket.end();
  await second.read(/second/);
  const answer = fetchVia(one, site.place);
  await sleep(400);
  expect(site.requests).toEqual([]);
  second.socket.resetAndDestroy();
  expect(await answer).toContain('reached');
  expect(await fetchVia(two, site.place)).toContain('reached');
});

test('with no such limit, they overlap', async () => {
  const [{ at }, raw, site] = [await labWith(), await service(), await startTarget()];
  const proxy = await proxyAt(at, EXPLOIT);
  for (const word of ['first', 'second']) await (await say(proxy, raw, word)).read(RegExp(word));
  await fetchVia(proxy, site.place);
  expect([raw.heard, site.requests.length]).toEqual([['first', 'second'], 1]);
});

test('a passthrough connection holds the slot, and does not wait for itself', async () => {
  const { at } = await labWith(ONE, { in_scope_targets: ['127.0.0.1', 'localhost'] });
  const proxy = await passthroughAt(at, EXPLOIT);
  const raw = await service();
  const first = await say(proxy, raw, 'first');
  await first.read(/first/);
  const waiting = say(proxy, raw, 'second');
  await sleep(400);
  expect(raw.heard).toEqual(['first']);
  first.socket.end();
  await (await waiting).read(/second/);
  (await waiting).socket.end();

  const secure = await service('127.0.0.1', (serve) => createTlsServer(certificate, serve));
  for (const _ of [1, 2]) {
    const { socket } = await tunnel(proxy, secure.place);
    const options = { socket, servername: 'localhost', rejectUnauthorized: false };
    const client = connect(options).on('error', () => {});
    client.write('\0named');
    await once(client, 'data');
    client.end();
  }
  await expect.poll(() => recorded(at, 'stream_end')).toHaveLength(4);
});

test('the end of each unopened stream is recorded, and not that of a scan or a request', async () => {
  const [{ at, files }, raw, site] = [await labWith(), await service(), await startTarget()];
  const [proxy, passthrough] = [await proxyAt(at), await passthroughAt(at)];
  await fetchVia(proxy, site.place);
  for (const each of [proxy, passthrough]) (await tunnel(each, raw.place)).socket.end();
  const ended = await say(passthrough, raw, 'abcd');
  await ended.read(/abcd/);
  ended.socket.end();
  await expect.poll(() => recorded(at, 'stream_end')).toHaveLength(1);
  await (await say(proxy, raw, 'ab')).read(/ab/);
  await sleep(1200);
  const quiet = new Date().toISOString();
  await proxy.network.close();

  const ends = await recorded(at, 'stream_end');
  expect(ends).toMatchObject([
    { host: '127.0.0.1', sent: 5, received: 10 },
    { sent: 3, received: 6 },
  ]);
  expect(ends[1].ms).toBeGreaterThan(1100);
  const decisions = await recorded(at, 'decision');
  expect(ends.map(({ of }) => decisions.find(({ index }) => index === of).stage)).toEqual([
    'passthrough',
    'stream',
  ]);
  const around = async (place) =>
    (await files.must('log', '--around', quiet, '--within', '1s', '--target', place)).stdout;
  expect(await around(raw.place)).toMatch(/^Yes\. Nothing new .* a connection was open from/);
  expect(await around(site.place)).toMatch(/^Possibly/);
  expect((await files.json('verify')).ok).toBe(true);
});
