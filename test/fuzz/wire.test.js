// What a parser makes of bytes must not depend on how they were cut into packets.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Duplex, PassThrough } from 'node:stream';
import tls from 'node:tls';
import { test } from 'vitest';
import { copyBody } from '../../src/doors/proxy/body.js';
import { peekClientHello } from '../../src/doors/proxy/client-hello.js';
import { Reader } from '../../src/doors/proxy/reader.js';
import { readRequestHead } from '../../src/doors/proxy/request-head.js';
import { readResponseHead } from '../../src/doors/proxy/response-head.js';
import { sniff } from '../../src/doors/proxy/sniff.js';
import { greet, readSocksRequest } from '../../src/doors/proxy/socks.js';
import { bytesOf, fuzz, PATIENCE } from './fuzz.js';
import { HTTP_PIECES } from './spellings.js';

async function feed(parse, pieces) {
  const socket = new Duplex({ read() {}, write: (_bytes, _encoding, done) => done() });
  const parsed = parse(new Reader(socket));
  for (const piece of [...pieces.filter(Boolean).map(bytesOf), null]) {
    socket.push(piece);
    await new Promise(setImmediate);
  }
  return parsed.finally(() => socket.destroy());
}

/** A fault may be seen before the end or at it, so both count as `unread`. */
const fuzzWire = (seeds, parse) =>
  fuzz(
    { seeds, words: HTTP_PIECES, rounds: 3000, outcomes: ['read', 'unread'] },
    async (text, _, { below }) => {
      const read = async (reader) => {
        const result = await parse(reader);
        return result?.kind === 'malformed' ? null : result;
      };
      const at = below(text.length);
      const whole = await feed(read, [text]);
      assert.deepEqual(await feed(read, [text.slice(0, at), text.slice(at)]), whole);
      return whole ? 'read' : 'unread';
    },
  );

test('SOCKS', PATIENCE, () =>
  fuzzWire(
    [
      '\x05\x01\0\x05\x01\0\x01\xc6\x33\x64\x0a\0\x50',
      '\x05\x01\x02\x01\x01u\x01p\x05\x01\0\x03\x0capp.lab.test\x01\xbb',
      `\x05\x02\0\x02\x05\x01\0\x04\x3f\xff${'\0'.repeat(13)}\x10\0\x50`,
    ],
    async (reader) => ((await greet(reader, null)) ? readSocksRequest(reader) : null),
  ),
);

test('TLS hello', PATIENCE, async () => {
  const written = new PassThrough();
  const socket = Duplex.from({ readable: new PassThrough(), writable: written });
  tls.connect({ socket, servername: 'app.lab.test', ALPNProtocols: ['h2', 'http/1.1'] });
  const hello = (await once(written, 'data'))[0].toString('latin1');
  const inTinyRecords = hello.slice(5).replace(/./gs, (byte) => `\x16\x03\x01\0\x01${byte}`);
  for (const seed of [hello, inTinyRecords])
    assert.equal((await feed(peekClientHello, [seed])).serverName, 'app.lab.test');
  await fuzzWire([hello, inTinyRecords], peekClientHello);
});

test('request heads and chunks', PATIENCE, () =>
  fuzzWire(
    [
      'GET http://app.lab.test/a?b HTTP/1.1\r\nHost: app.lab.test\r\nUpgrade: websocket\r\n\r\n',
      '\r\nPUT / HTTP/1.0\r\nContent-Length: 3\r\nExpect: 100-continue\r\n\r\nabc',
      'POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3;a=b\r\nabc\r\n0\r\nSum: 1\r\n\r\n',
    ],
    async (reader) => {
      const head = await readRequestHead(reader);
      if (head?.kind !== 'head') return null;
      assert.equal(sniff(bytesOf(`${head.method} ${head.target} ${head.version}\r\n`)), 'http');
      let body = '';
      const tap = { add: (bytes) => (body += bytes.toString('latin1')) };
      return (await copyBody(reader, null, head.framing, tap)) === 'whole' ? { head, body } : null;
    },
  ),
);

test('response heads', PATIENCE, () =>
  fuzzWire(
    [
      'HTTP/1.1 200 OK\r\nContent-Length: 2\r\nRemit-Refusal: x\r\n\r\nok',
      'HTTP/1.0 429 No\nTransfer-Encoding: chunked\nRetry-After: 1\nConnection: keep-alive\n\n',
    ],
    async (reader) => {
      const head = await readResponseHead(reader, 'GET');
      assert.doesNotMatch(head?.bytes.toString('latin1') ?? '', /\nremit-/i);
      return head?.status ? head : null;
    },
  ),
);
