// Both doors, in this process, with the limits made small. The kernel's redirect is stood in for.
import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { Certificates } from '../../../src/doors/proxy/certificates.js';
import { MAX_CLIENTS } from '../../../src/doors/proxy/limits.js';
import { startProxy } from '../../../src/doors/proxy/server.js';
import { Connections } from '../../../src/doors/sandbox/connections.js';
import { Gate } from '../../../src/gate/gate.js';
import { Pins } from '../../../src/gate/network/pins.js';
import { Resolver } from '../../../src/gate/network/resolver.js';
import { NO_DNS } from '../../support/engagement.js';
import { closeGate, networkOf } from '../../support/gate.js';
import { at } from '../../verify/proof.js';
import { connectTo, dial, get, refusalIn } from './client.js';
import { engage, website } from './site.js';

const place = vi.hoisted(() => ({ address: '7f000001', port: 0 }));
vi.mock('../../../src/doors/sandbox/libc.js', async (real) => ({
  ...(await real()),
  originalDestination: () => place,
}));
vi.mock('../../../src/doors/proxy/limits.js', async (real) => ({
  ...(await real()),
  MAX_CLIENTS: 4,
  HANDSHAKE_MS: 1000,
  IDLE_MS: 1500,
  LINGER_MS: 100,
  BODY_PACE: { bytesPerSecond: 500, behindMs: 1000 },
}));

let gate, network, proxy, sandbox, redirect, host;
const [bugs, clients] = [[], []];
const admitted = new EventEmitter();
beforeAll(async () => {
  const rate = { per_host: 'unlimited', connects: 'unlimited', concurrency: 1 };
  const fields = { type: 'lab', in_scope_targets: ['127.0.0.1'], rules_of_engagement: { rate } };
  const engagement = at(await engage(fields));
  const handler = (request, response) => {
    if (request.url !== '/endless') return request.resume().on('end', () => response.end('done'));
    const more = () => response.write(Buffer.alloc(1 << 20));
    response.on('drain', more);
    more();
  };
  place.port = (await website({ handler })).port;
  host = `127.0.0.1:${place.port}`;
  gate = await Gate.open(engagement, { door: 'proxy' });
  network = await networkOf(gate, new Resolver({ resolver: NO_DNS[1] }));
  const certificates = await Certificates.open(engagement);
  const door = {
    network,
    certificates,
    passthrough: false,
    onRequest: () => admitted.emit('visit'),
  };
  proxy = await startProxy(door, 0, (bug) => bugs.push(bug));
  sandbox = new Connections(door, new Pins(gate.state), (bug) => bugs.push(bug));
  redirect = createServer().listen(0, '127.0.0.1');
  await once(redirect, 'listening');
  sandbox.serve(redirect);
});
afterEach(() => {
  for (const { socket } of clients.splice(0)) socket.destroy();
  expect(bugs).toEqual([]);
});
afterAll(async () => {
  redirect.close();
  await proxy.close();
  await network.close();
  await closeGate(gate);
});

/** Each gives a connection to the site, or null where the door has no room. */
const DOORS = {
  async proxy() {
    const client = connectTo(proxy, host);
    return client.read(/ 200 .*\r\n\r\n/).then(
      () => client,
      () => null,
    );
  },
  async sandbox() {
    const verdict = await sandbox.judge({ ...place, sender: { programs: [] } });
    if (verdict !== 'open') return null;
    const client = dial(redirect.address());
    await once(redirect, 'connection');
    return client;
  },
};

async function trickle(client, text) {
  for (; !client.closed; await sleep(50)) client.send(text);
}

describe.each(Object.entries(DOORS))('at the %s', (_, enter) => {
  async function open() {
    const client = await vi.waitUntil(enter, { timeout: 30_000 });
    clients.push(client);
    return client;
  }
  const served = async () => (await open()).send(get('/', host)).read(/done/);
  const post = (field) => `POST / HTTP/1.1\r\nHost: ${host}\r\n${field}\r\n\r\n`;

  test('silence, a slow head and endless blank lines are each dropped', async () => {
    const [silent, slow, blank] = [await open(), await open(), await open()];
    await blank.send(get('/', host)).read(/done/);
    slow.send('GET / HTTP/1.1\r\nA: ');
    await Promise.all([silent.read(), trickle(slow, 'a'), trickle(blank, '\r\n')]);
    expect(await served()).toContain('200 OK');
  });

  test.each([
    ['Content-Length: 9999999', 'a'],
    ['Transfer-Encoding: chunked', '1\r\na\r\n'],
  ])('a trickled body with %s gives up the only slot', async (field, piece) => {
    const slow = (await open()).send(post(field) + piece.repeat(5000));
    await once(admitted, 'visit');
    const [answer] = await Promise.all([served(), trickle(slow, piece)]);
    expect([slow.text, answer]).toEqual(['', expect.stringContaining('200 OK')]);
  });

  test('a steady body may take longer than any limit', async () => {
    const client = (await open()).send(post('Content-Length: 20000'));
    for (let sent = 0; sent < 20; sent++) await sleep(100, client.send('a'.repeat(1000)));
    expect(await client.read(/done/)).toContain('200 OK');
  });

  test('an answer that is not read gives up the only slot', async () => {
    (await open()).send(get('/endless', host)).socket.pause();
    await once(admitted, 'visit');
    expect(await served()).toContain('200 OK');
  });

  test('a huge head is refused before it ends', async () => {
    const client = (await open()).send(`GET / HTTP/1.1\r\n${'A: b\r\n'.repeat(20_000)}`);
    expect(refusalIn(await client.read())).toBe('malformed_target');
  });

  test('a flood stops at the limit, and those inside are still served', async () => {
    const inside = [];
    while (inside.length < MAX_CLIENTS) inside.push(await open());
    expect(await Promise.all([enter(), enter(), enter()])).toEqual([null, null, null]);
    expect(await inside[0].send(get('/', host)).read(/done/)).toContain('200 OK');
    inside[0].socket.destroy();
    expect(await served()).toContain('200 OK');
  });
});

test.each([
  ['nothing', ''],
  ['half a SOCKS greeting', '\x05\x02\0'],
])('a client of the proxy that says %s is dropped', async (_, text) => {
  expect(await dial(proxy).send(text).read()).not.toContain('HTTP');
});
