// Both ends write their own frames, since node:http2 would hide what these tests look for.
import { once } from 'node:events';
import tls from 'node:tls';
import { expect, test } from 'vitest';
import { HpackReader, literals } from '../../../src/doors/proxy/hpack.js';
import { run } from '../../support/run.js';
import { curl, tunnel } from './client.js';
import { certificate, http2Site } from './http2-site.js';
import { labWith, proxyAt } from './in-process.js';
import { listener } from './site.js';

const [DATA, HEADERS, RST_STREAM, SETTINGS, CONTINUATION] = [0, 1, 3, 4, 9];
const [ACK, END_STREAM, END_HEADERS] = [1, 1, 4];
const PREFACE = 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n';

function frame(type, flags, id, payload = Buffer.alloc(0)) {
  const head = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, id]);
  head.writeUIntBE(payload.length, 0, 3);
  return Buffer.concat([head, payload]);
}

function head(fields, flags = END_STREAM) {
  const block = literals(fields);
  if (block.length <= 16_384) return frame(HEADERS, flags | END_HEADERS, 1, block);
  return Buffer.concat([
    frame(HEADERS, flags, 1, block.subarray(0, 16_384)),
    frame(CONTINUATION, END_HEADERS, 1, block.subarray(16_384)),
  ]);
}

/** Adds each head, or `reset`, that comes to `heard`. Calls `onEnd` when a message has ended. */
function listen(socket, skip, heard, onEnd) {
  const reader = new HpackReader();
  let [bytes, at, fragments, ends] = [Buffer.alloc(0), skip, [], false];
  socket.write(frame(SETTINGS, 0, 0));
  socket.on('data', (chunk) => {
    bytes = Buffer.concat([bytes, chunk]);
    while (at + 9 <= bytes.length && at + 9 + bytes.readUIntBE(at, 3) <= bytes.length) {
      const [type, flags] = bytes.subarray(at + 3);
      const payload = bytes.subarray(at + 9, at + 9 + bytes.readUIntBE(at, 3));
      at += 9 + payload.length;
      if (type === SETTINGS && !flags) socket.write(frame(SETTINGS, ACK, 0));
      if (type === RST_STREAM) heard.push('reset');
      if (type <= HEADERS) ends = flags & END_STREAM;
      if (type === HEADERS || type === CONTINUATION) {
        fragments.push(payload);
        if (!(flags & END_HEADERS)) continue;
        heard.push(reader.read(Buffer.concat(fragments.splice(0)), 1e6));
      }
      if (ends || type === RST_STREAM) onEnd();
      ends = false;
    }
  });
}

async function watchedProxy() {
  const proxy = await proxyAt((await labWith()).at);
  const shortfalls = [];
  proxy.gate.state.events.on('incomplete', ({ cause }) => shortfalls.push(cause));
  return { proxy, shortfalls };
}

async function rawSite(answer) {
  const asked = [];
  const site = await listener(
    (socket) => listen(socket, PREFACE.length, asked, () => socket.write(Buffer.concat(answer))),
    { ...certificate, ALPNProtocols: ['h2'] },
  );
  return { asked, place: `127.0.0.1:${site.port}` };
}

const OK = [[':status', '200']];

/** One request with these ordinary fields, and any trailers. */
async function exchange(fields, answer = [head(OK)], trailers = null) {
  const { proxy, shortfalls } = await watchedProxy();
  const { asked, place } = await rawSite(answer);
  const options = { ca: proxy.authority, host: '127.0.0.1', ALPNProtocols: ['h2'] };
  const { socket } = await (await tunnel(proxy, place)).secure(options);
  const start = Object.entries({ method: 'GET', scheme: 'https', authority: place, path: '/' });
  const request = [...start.map(([name, value]) => [`:${name}`, value]), ...fields];
  const answered = [];
  await new Promise((resolve) => {
    socket.write(PREFACE);
    listen(socket, 0, answered, resolve);
    socket.write(trailers ? Buffer.concat([head(request, 0), head(trailers)]) : head(request));
  });
  socket.destroy();
  return { request, asked, answered, shortfalls };
}

const ODD = {
  'a trailing space': [['x-a', 'b ']],
  'a leading space and a tab': [['x-a', ' b\t']],
  'an empty value, a control character and a high byte': [
    ['x-a', ''],
    ['x-b', '\x01\x7f'],
    ['x-c', '\xff'],
  ],
  'repeats that node:http2 refuses': [
    ['content-type', 'a/b'],
    ['content-type', 'c/d'],
  ],
  'repeats that are apart': [
    ['x-a', '1'],
    ['x-b', '2'],
    ['x-a', '3'],
  ],
  'odd names': [
    ['x-a', '1'],
    ['7', '2'],
    ['__proto__', '3'],
  ],
  'more than one frame': [
    ['x-a', `${'a'.repeat(20_000)} `],
    ['x-a', 'b'.repeat(127)],
  ],
};

test.each(Object.entries(ODD))('fields with %s arrive as written, both ways', async (_, odd) => {
  const [hint, final] = [[[':status', '103']], [...OK, ...odd]];
  const { request, asked, answered, shortfalls } = await exchange(odd, [
    head(hint, 0),
    head(final),
  ]);
  expect([asked, answered, shortfalls]).toEqual([[request], [hint, final], []]);
});

test('so do trailers', async () => {
  const trailers = [['x-sum', ' 1 ']];
  const { asked, answered } = await exchange([], [head(OK, 0), head(trailers)], trailers);
  expect([asked[1], answered[1]]).toEqual([trailers, trailers]);
});

const data = (flags) => frame(DATA, flags, 1, Buffer.from('body'));
const reset = (code) => frame(RST_STREAM, 0, 1, Buffer.of(0, 0, 0, code));
const [HINT, SUM] = [[[':status', '103']], [['x-sum', '1']]];

test.each([
  ['its body', [head(OK, 0), data(END_STREAM)], [OK]],
  ['its body and a reset', [head(OK, 0), data(END_STREAM), reset(0)], [OK]],
  ['trailers', [head(HINT, 0), head(OK, 0), data(0), head(SUM)], [HINT, OK, SUM]],
  ['trailers and a reset', [head(OK, 0), data(0), head(SUM), reset(0)], [OK, SUM]],
])('an answer that arrives in one piece with %s ends so', async (_, answer, heard) => {
  expect((await exchange([], answer)).answered).toEqual(heard);
});

test.each([
  ['a cancel', [head(OK, 0), data(0), reset(8)]],
  ['a reset with no error', [head(OK, 0), data(0), reset(0)]],
  ['too short a body', [head([...OK, ['content-length', '9']], 0), data(END_STREAM)]],
  ['trailers that are not valid', [head(OK, 0), data(0), head([['X-Sum', '1']])]],
])('an answer that arrives in one piece with %s does not end cleanly', async (_, answer) => {
  expect((await exchange([], answer)).answered.at(-1)).toBe('reset');
});

test("any field of a target's is delivered, but none that could pass for Remit's", async () => {
  const odd = [
    ['a b', 'c\0d'],
    ['connection', 'close '],
  ];
  const { answered } = await exchange([], [head([...OK, ...odd, ['x', 'y\r\nRemit-Error: z']])]);
  expect(answered).toEqual([[...OK, ...odd, ['x', 'y\r\nx-target-Remit-Error: z']]]);
});

test.each([
  ['x-a', 'b\r\nx-c: d'],
  ['x a', 'b'],
  ['x:a', 'b'],
  ['content-length', '0 '],
  ['transfer-encoding', ' chunked'],
  ['upgrade', 'h2c '],
  ['host', '127.0.0.9 '],
])('a request with %j: %j is refused, and not sent without it', async (name, value) => {
  const { asked, answered } = await exchange([[name, value]]);
  expect([asked, answered[0][0]]).toEqual([[], [':status', '403']]);
});

test('what cannot be passed on is reported', async () => {
  const request = await exchange([['X-Upper', 'a']]);
  const response = await exchange([], [head([...OK, ['connection', 'close']])]);
  const trailer = await exchange([], undefined, [['x-a', 'b\r\n\r\nGET /admin']]);
  expect([request.asked, request.answered, response.answered]).toEqual([[], ['reset'], ['reset']]);
  expect(JSON.stringify(trailer.asked)).not.toContain('admin');
  for (const { shortfalls } of [request, response, trailer])
    expect(shortfalls).toEqual(['http2_field']);
});

test('curl sends the same fields through the proxy as it does straight', async () => {
  const { proxy } = await watchedProxy();
  const { asked, place } = await rawSite([head(OK)]);
  const args = ['-k', '-H', 'X-A: b ', '-H', 'Referer: a', '-H', 'Referer: b', `https://${place}/`];
  await run(['curl', '-q', '--noproxy', '*', ...args]);
  await curl(proxy.url, ...args);
  expect(asked[0].filter(([name]) => name === 'referer')).toHaveLength(2);
  expect(asked).toEqual([asked[0], asked[0]]);
});

test("every byte's code, and a table that overflows, are read as nghttp2 wrote them", async () => {
  const sent = [];
  const site = await http2Site((stream) => {
    // A run of short codes makes the encoder choose Huffman coding.
    const bytes = Array.from({ length: 51 }, (_, at) => 1 + 51 * (sent.length % 5) + at);
    sent.push(`${'a'.repeat(900)}${String.fromCharCode(...bytes)} `);
    stream.respond({ 'x-a': sent.at(-1), 'x-b': 'same ' }, { endStream: true, sendDate: false });
  });
  const socket = tls.connect({
    port: site.port,
    host: '127.0.0.1',
    ALPNProtocols: ['h2'],
    rejectUnauthorized: false,
  });
  await once(socket, 'secureConnect');
  const heard = [];
  socket.write(PREFACE);
  listen(socket, 0, heard, () => {});
  const request = Buffer.from('\x82\x87\x84\x01\x01a', 'latin1');
  for (let id = 1; id < 24; id += 2)
    socket.write(frame(HEADERS, END_STREAM | END_HEADERS, id, request));
  await expect.poll(() => heard.length).toBe(12);
  expect(heard).toEqual(sent.map((value) => [...OK, ['x-a', value], ['x-b', 'same ']]));
  socket.destroy();
});
