// The proxy, in this process, with its times made short. The limits on sizes and counts are real.
import { once } from 'node:events';
import http2 from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { Certificates } from '../../../src/doors/proxy/certificates.js';
import { IDLE_MS, MAX_FIELDS, MAX_STREAMS } from '../../../src/doors/proxy/limits.js';
import { startProxy } from '../../../src/doors/proxy/server.js';
import { Gate } from '../../../src/gate/gate.js';
import { Resolver } from '../../../src/gate/network/resolver.js';
import { statusOverHttp2 } from '../../../src/monitor/distress/probe-http2.js';
import { NO_DNS } from '../../support/engagement.js';
import { closeGate, networkOf } from '../../support/gate.js';
import { at } from '../../verify/proof.js';
import { dial, opened } from './client.js';
import { ask, certificate, http2Site, outcomeOf, sessionVia } from './http2-site.js';
import { engage, listener } from './site.js';

vi.mock('../../../src/doors/proxy/limits.js', async (real) => ({
  ...(await real()),
  HANDSHAKE_MS: 4000,
  IDLE_MS: 2000,
  LINGER_MS: 100,
  BODY_PACE: { bytesPerSecond: 500, behindMs: 1000 },
}));

const { NGHTTP2_CANCEL, NGHTTP2_REFUSED_STREAM } = http2.constants;
const GRPC = { 'content-type': 'application/grpc' };

let gate, network, proxy;
const bugs = [];
beforeAll(async () => {
  const rate = { per_host: 'unlimited', connects: 'unlimited', concurrency: 1 };
  const engagement = at(
    await engage({
      type: 'lab',
      in_scope_targets: ['127.0.0.1'],
      out_of_scope_targets: ['127.0.0.1/admin'],
      rules_of_engagement: { rate },
    }),
  );
  gate = await Gate.open(engagement, { door: 'proxy' });
  network = await networkOf(gate, new Resolver({ resolver: NO_DNS[1] }));
  const certificates = await Certificates.open(engagement);
  const door = { network, certificates, passthrough: false };
  proxy = await startProxy(door, 0, (bug) => bugs.push(bug));
  proxy.authority = certificates.authority;
});
afterEach(() => expect(bugs).toEqual([]));
afterAll(async () => {
  await proxy.close();
  await network.close();
  await closeGate(gate);
});

function serve(stream, { ':path': path }) {
  if (path === '/deaf') return stream.pause();
  if (path === '/whole') return stream.end('x'.repeat(1000));
  if (path === '/chat') {
    stream.respond(GRPC);
    return stream.pipe(stream);
  }
  if (path === '/endless' || path === '/unfinished') {
    stream.respond();
    const more = () => stream.write(Buffer.alloc(path === '/endless' ? 1 << 20 : 1));
    stream.on('drain', more);
    return more();
  }
  const answer = () => stream.closed || stream.end('done');
  stream.resume().on('end', () => setTimeout(answer, path === '/late' ? 1.5 * IDLE_MS : 0));
}

async function connected(options) {
  const site = await http2Site(serve);
  const open = (how) => sessionVia(proxy, `127.0.0.1:${site.port}`, how);
  const session = await open(options);
  const post = (path, headers) => session.request({ ':method': 'POST', ':path': path, ...headers });
  return { site, session, post, open };
}

describe('a stream gives up the only slot', () => {
  test.each([
    ['with a trickled body', '/', {}, (stream) => stream.write('a')],
    ['with a trickled body that the target answers', '/chat', {}, (stream) => stream.write('a')],
    ['as a silent gRPC call that has no answer', '/', GRPC, () => {}],
    ['with a body that the target does not read', '/deaf', {}, (s) => s.write(Buffer.alloc(1e5))],
  ])('%s', async (_, path, headers, step) => {
    const { site, session, post } = await connected();
    const slow = post(path, headers);
    slow.write('a'.repeat(5000));
    const outcomes = Promise.all([outcomeOf(slow), ask(session, '/next')]);
    for (; !slow.closed; await sleep(50)) step(slow);
    expect(await outcomes).toMatchObject([{ code: NGHTTP2_CANCEL }, { text: 'done' }]);
    expect(await site.streams[0].closed).toBe(NGHTTP2_CANCEL);
  });

  test.each([
    ['that is not read', '/endless', 65_535],
    ['whose window never opens', '/unfinished', 0],
  ])('with an answer %s', async (_, path, initialWindowSize) => {
    const { site, session, open } = await connected({ settings: { initialWindowSize } });
    const stream = session.request({ ':path': path }).on('error', () => {});
    await once(stream, 'response');
    expect(await site.streams[0].closed).toBe(NGHTTP2_CANCEL);
    expect((await ask(await open(), '/')).text).toBe('done');
  });

  test('and goes on, as a quiet gRPC call that the target has answered', async () => {
    const { session, post } = await connected();
    const chat = post('/chat', GRPC).on('error', () => {});
    await once(chat, 'response');
    expect((await ask(session, '/')).text).toBe('done');
    await sleep(1.2 * IDLE_MS);
    expect(await outcomeOf(chat.end('still here'))).toMatchObject({ text: 'still here', code: 0 });
  });
});

test('a whole answer is given as the window opens, and is reset if that stays shut', async () => {
  const { session } = await connected({ settings: { initialWindowSize: 10 } });
  expect(await ask(session, '/whole')).toMatchObject({ text: 'x'.repeat(1000), code: 0 });
  const unread = session.request({ ':path': '/whole' }).on('error', () => {});
  await once(unread, 'response');
  await expect.poll(() => unread.rstCode, { timeout: 5 * IDLE_MS }).toBe(NGHTTP2_CANCEL);
});

describe('a stream may outlast every limit', () => {
  test.each([
    ['with a steady body', {}, 1000],
    ['as a gRPC call that sends little', GRPC, 1],
  ])('%s', async (_, headers, size) => {
    const stream = (await connected()).post('/', headers);
    const outcome = outcomeOf(stream);
    for (let sent = 0; sent < 25; sent++) await sleep(100, stream.write('a'.repeat(size)));
    stream.end();
    expect(await outcome).toMatchObject({ text: 'done', code: 0 });
  });

  test('waiting for a late answer, or for its slot', async () => {
    const { session, post } = await connected();
    const outcomes = [ask(session, '/late'), outcomeOf(post('/').end(Buffer.alloc(1e6)))];
    expect(await Promise.all(outcomes)).toMatchObject([{ text: 'done' }, { text: 'done' }]);
  });
});

test('an idle connection closes, despite pings, unread answers or silence after TLS', async () => {
  const { site, session, open } = await connected();
  const shut = await open({ settings: { initialWindowSize: 0 } });
  for (const path of ['/', '/admin']) void ask(shut, path);
  const mute = await listener(() => {}, certificate);
  const silent = await opened(proxy, `127.0.0.1:${mute.port}`, {
    servername: '',
    host: '127.0.0.1',
  });
  const farewell = once(session, 'goaway');
  for (; !session.closed; await sleep(100)) session.ping(() => {});
  expect([(await farewell)[0], await silent.read()]).toEqual([0, '']);
  await expect.poll(() => site.sockets.map(({ destroyed }) => destroyed)).toEqual([true, true]);
});

describe('a client that writes its own frames', () => {
  const [HEADERS, RST_STREAM, SETTINGS, GOAWAY, CONTINUATION] = [1, 3, 4, 7, 9];
  const [ACK, END_STREAM, END_HEADERS] = [1, 1, 4];
  const word = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex').latin1Slice();
  const frame = (type, flags, id, payload = '') =>
    word(payload.length).slice(1) + String.fromCharCode(type, flags) + word(id) + payload;
  // HPACK for GET https://127.0.0.1/, and for one more field.
  const [HEAD, FIELD] = ['\x82\x87\x84\x01\x09127.0.0.1', '\0\x01a\x01b'];
  const request = (id, more = '') => frame(HEADERS, END_STREAM | END_HEADERS, id, HEAD + more);
  const ACCEPT = frame(SETTINGS, ACK, 0);
  const ids = (count) => Array.from({ length: count }, (_, index) => 2 * index + 1);

  /** Sends `frames` to a target that never answers. `got` lists the frames of a type that came back. */
  async function sending(frames) {
    const site = await http2Site(
      (stream, { ':path': path }) => path === '/next' && stream.end('done'),
    );
    const authority = `127.0.0.1:${site.port}`;
    const client = await opened(proxy, authority, {
      servername: '',
      host: '127.0.0.1',
      ALPNProtocols: ['h2'],
    });
    await once(client.socket, 'data');
    client.send(`PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n${frame(SETTINGS, 0, 0)}${frames}`);
    const got = (wanted) => {
      const [bytes, found] = [Buffer.from(client.text, 'latin1'), []];
      for (let from = 0; from + 9 <= bytes.length; from += 9 + bytes.readUIntBE(from, 3)) {
        const body = bytes.subarray(from + 9, from + 9 + bytes.readUIntBE(from, 3));
        if (bytes[from + 3] === wanted) found.push({ id: bytes.readUInt32BE(from + 5), body });
      }
      return found;
    };
    const resets = () => got(RST_STREAM).map(({ id, body }) => [id, body.at(-1)]);
    const next = async () => {
      client.socket.destroy();
      return (await ask(await sessionVia(proxy, authority), '/next')).text;
    };
    return { site, client, got, resets, next };
  }

  test('has a stream past the limit refused', async () => {
    const { resets, next } = await sending(
      ids(MAX_STREAMS + 1)
        .map((id) => request(id))
        .join(''),
    );
    await expect.poll(resets).toEqual([[2 * MAX_STREAMS + 1, NGHTTP2_REFUSED_STREAM]]);
    expect(await next()).toBe('done');
  });

  test('has a head reset that has too many fields, or that unpacks to megabytes', async () => {
    // One field of 3,967 bytes goes into the table, and each further byte repeats it.
    const packed = `\x40\x01a\x7f\x80\x1e${'b'.repeat(3967)}${'\xbe'.repeat(1000)}`;
    const { site, resets, next } = await sending(
      ACCEPT + request(1, FIELD.repeat(MAX_FIELDS)) + request(3, packed),
    );
    await expect.poll(() => resets().flatMap(([id, error]) => (error ? id : []))).toEqual([1, 3]);
    expect([await next(), site.paths()]).toEqual(['done', ['/next']]);
  });

  test('loses its connection if it never accepts the limits, even with a stream open', async () => {
    const { site, client, next } = await sending(request(1));
    await client.read();
    expect([await next(), site.paths()]).toEqual(['done', ['/', '/next']]);
  });

  test.each([
    ['never ends', 0],
    ['goes on for too many frames', 9],
  ])('loses its connection to a head that %s', async (_, more) => {
    const last = more > 0 ? frame(CONTINUATION, END_HEADERS, 1) : '';
    const { site, client, next } = await sending(
      ACCEPT + frame(HEADERS, END_STREAM, 1, HEAD) + frame(CONTINUATION, 0, 1).repeat(more) + last,
    );
    await client.read();
    expect([await next(), site.paths()]).toEqual(['done', ['/next']]);
  });

  test('is sent away after 1,000 rapid resets', async () => {
    const cancelled = (id) => request(id) + frame(RST_STREAM, 0, id, word(NGHTTP2_CANCEL));
    const { site, client, got, next } = await sending(ACCEPT + ids(5000).map(cancelled).join(''));
    await expect.poll(() => client.closed).toBe(true);
    const taken = (got(GOAWAY)[0].body.readUInt32BE() + 1) / 2;
    expect(taken).toBeGreaterThanOrEqual(1000);
    expect(taken).toBeLessThan(2000);
    expect(await next()).toBe('done');
    expect(site.streams.length).toBeLessThan(50);
  });
});

test('a health check keeps its socket from node:http2', async () => {
  const site = await http2Site();
  const { socket } = await dial(site).secure({ rejectUnauthorized: false, ALPNProtocols: ['h2'] });
  // A session that has taken over the handle leaves nothing for the socket to emit.
  const seen = vi.fn();
  expect(await statusOverHttp2(socket.on('data', seen), { ':path': '/' })).toBe(200);
  socket.destroy();
  expect(seen).toHaveBeenCalled();
});
