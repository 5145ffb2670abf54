// Secrets in the relay, against loopback servers that keep what they are sent and echo it.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import zlib from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { Replacer } from '../../../src/doors/proxy/secret-replacer.js';
import { patternOf } from '../../../src/doors/proxy/secret-spellings.js';
import { placeholderFor } from '../../../src/gate/secrets/secret.js';
import { scratch } from '../../support/run.js';
import { curl, dial, fetchVia, get, tunnel } from './client.js';
import { ask, http2Site, outcomeOf, sessionVia } from './http2-site.js';
import { labWith, proxyAt } from './in-process.js';
import { listener, website } from './site.js';

const PASSWORD = 'Tr0ub4dor&"é/ <+%41>';
const KEY = 'sk-planted-5f1c9b7e2d';
const [P, K] = [placeholderFor('password'), placeholderFor('key')];
const base64 = (text) => Buffer.from(text).toString('base64');
const CODINGS = {
  identity: (text) => Buffer.from(text),
  gzip: zlib.gzipSync,
  deflate: zlib.deflateSync,
  br: zlib.brotliCompressSync,
};

/** A proxy whose secrets belong to `site` alone. */
async function proxyFor(site, only = [P, K]) {
  const hosts = [`127.0.0.1:${site.port}`];
  const all = [
    { placeholder: P, value: PASSWORD, hosts },
    { placeholder: K, value: KEY, hosts, onlyIn: ['x-api-key'] },
  ];
  const secrets = all.filter(({ placeholder }) => only.includes(placeholder));
  const proxy = await proxyAt(await labWith().then(({ at }) => at), { secrets });
  const [captures, ca] = [[], join(scratch(), 'ca.pem')];
  proxy.gate.state.events.on('capture', ({ bytes }) => captures.push(bytes.toString()));
  writeFileSync(ca, proxy.authority);
  return Object.assign(proxy, { captures, ca });
}

test("a provider's key is not sent to a certificate that does not verify, even at a target", async () => {
  let requests = 0;
  const site = await http2Site((stream) => {
    stream.respond({ ':status': 200 });
    stream.end(`request ${++requests}`);
  });
  const url = `https://127.0.0.1:${site.port}`;
  const ask = async (secrets) => {
    const proxy = await proxyAt(await labWith().then(({ at }) => at), { secrets });
    return (await curl(proxy.url, '-k', '-H', `x-api-key: ${K}`, url)).stdout;
  };
  const key = { placeholder: K, value: KEY, hosts: [url], onlyIn: ['x-api-key'] };
  expect([await ask([key]), requests]).toEqual(['', 0]);
  expect(await ask([])).toBe('request 1');
});

describe.each(['HTTP/1', 'HTTP/2'])('in %s', (version) => {
  /** `answer` is given the request, and a function that sends the head and gives the body's stream. */
  async function siteOf(answer = (_, respond) => respond({}).end('ok')) {
    const seen = [];
    const take = async (url, headers, body, respond) => {
      seen.push({ url, headers, body: String(await buffer(body)) });
      answer(seen.at(-1), ({ status = 200, ...fields }) => respond(status, fields));
    };
    const site = await (version === 'HTTP/1'
      ? website({
          handler: (request, response) =>
            take(request.url, request.headers, request, (...head) => response.writeHead(...head)),
        })
      : http2Site((stream, headers) => {
          const body = stream.iterator({ destroyOnReturn: false });
          take(headers[':path'], headers, body, (status, fields) => {
            stream.respond({ ':status': status, ...fields });
            return stream;
          });
        }));
    const url = `${version === 'HTTP/1' ? 'http' : 'https'}://127.0.0.1:${site.port}`;
    return Object.assign(site, { seen, url });
  }
  const fetched = async (proxy, ...words) => {
    const { stdout, stderr } = await curl(proxy.url, '--cacert', proxy.ca, '-m', '20', ...words);
    expect(stderr).toBe('');
    return stdout;
  };

  test('a value reaches its own host, spelt to fit its place, and no other host', async () => {
    const [own, other] = [await siteOf(), await siteOf()];
    const proxy = await proxyFor(own);
    const json = ['-H', 'content-type: application/json', '-d', `{"p":"${P}","k":"${K}"}`];
    const headers = ['-H', `x-api-key: ${K}`, '-H', `x-note: ${K}`, '-u', `alice:${P}`];
    for (const { url } of [own, other]) {
      await fetched(proxy, ...headers, '-d', `p=${P}&k=${K}`, `${url}/${P}?p=${P}&k=${K}`);
      await fetched(proxy, ...json, url);
      await fetched(proxy, ...json, '-H', 'transfer-encoding: chunked', url);
      await fetched(proxy, ...json, '-H', 'expect: 100-continue', url);
    }
    const [form, ...rest] = own.seen;
    const query = `p=${encodeURIComponent(PASSWORD)}&k=${K}`;
    expect(form).toMatchObject({
      url: `/${P}?${query}`,
      body: query,
      headers: {
        'x-api-key': KEY,
        'x-note': K,
        authorization: `Basic ${base64(`alice:${PASSWORD}`)}`,
        'content-length': String(query.length),
      },
    });
    expect(rest.map(({ body }) => JSON.parse(body))).toEqual(Array(3).fill({ p: PASSWORD, k: K }));
    expect(other.seen).toHaveLength(4);
    expect(other.seen[0].headers.authorization).toBe(`Basic ${base64(`alice:${P}`)}`);
    expect(JSON.stringify(other.seen)).not.toMatch(/Tr0ub|planted/);
    await vi.waitFor(() => expect(proxy.captures).toHaveLength(8));
    expect(proxy.captures[0]).toContain(`p=${P}&k=${K}`);
    expect(proxy.captures.join()).not.toMatch(/Tr0ub|planted/);
  });

  test.each(Object.keys(CODINGS))('an echo in %s holds only placeholders', async (coding) => {
    const site = await siteOf(async ({ url, headers }, respond) => {
      const text = `${headers.authorization} ${headers['x-api-key']} ${JSON.stringify(PASSWORD)}.`;
      const body = CODINGS[coding](text);
      const fields = { 'content-encoding': coding, 'x-echo': headers['x-api-key'] };
      if (url === '/whole') return respond({ ...fields, 'content-length': body.length }).end(body);
      const stream = respond(fields);
      for (const byte of body) await new Promise((sent) => stream.write(Buffer.of(byte), sent));
      stream.end();
    });
    const proxy = await proxyFor(site);
    const words = ['--compressed', '-u', `alice:${P}`, '-H', `x-api-key: ${K}`];
    const urls = ['whole', 'bytes', 'whole'].map((path) => `${site.url}/${path}`);
    const echo = `Basic ${base64(`alice:${P}`)} ${K} "${P}".`;
    const after = ['-w', ' %header{x-echo} %{num_connects}\n'];
    expect(await fetched(proxy, ...words, ...after, ...urls)).toBe(
      `${echo} ${K} 1\n${echo} ${K} 0\n${echo} ${K} 0\n`,
    );
    await vi.waitFor(() => expect(proxy.captures).toHaveLength(3));
    for (const capture of proxy.captures) expect(capture).toContain(echo);
    expect(proxy.captures.join()).not.toMatch(/Tr0ub|planted|cutShort/);
  });

  test('a redirect carries only the placeholder elsewhere', async () => {
    const other = await siteOf();
    const own = await siteOf(({ url }, respond) =>
      respond({ status: 307, location: other.url + url }).end(),
    );
    const words = ['--location-trusted', '-H', `x-api-key: ${K}`, '-d', `p=${P}`];
    await fetched(await proxyFor(own), ...words, `${own.url}/?p=${P}`);
    expect(own.seen).toMatchObject([{ url: `/?p=${encodeURIComponent(PASSWORD)}` }]);
    expect(other.seen).toMatchObject([
      { url: `/?p=${P}`, body: `p=${P}`, headers: { 'x-api-key': K } },
    ]);
  });

  test('a request that also names another host gets no value, and none asks for a range', async () => {
    const site = await siteOf();
    const words = ['-H', `x-api-key: ${K}`, '-r', '0-3', site.url];
    await fetched(await proxyFor(site), '-H', `host: 127.0.0.2:${site.port}`, ...words);
    expect(site.seen[0].headers['x-api-key']).toBe(K);
    expect(site.seen[0].headers.range).toBeUndefined();
  });

  test('a large answer arrives whole', async () => {
    const page = (secret) => `${'Tr0 '.repeat(100_000)}${secret}`.repeat(8);
    const body = Buffer.from(page(PASSWORD));
    const site = await siteOf((_, respond) => respond({ 'content-length': body.length }).end(body));
    const saved = join(scratch(), 'page');
    await fetched(await proxyFor(site), '-o', saved, site.url);
    expect(readFileSync(saved, 'utf8') === page(P)).toBe(true);
  });

  test('each event passes before the next is written', async () => {
    const gzip = zlib.createGzip({ flush: zlib.constants.Z_SYNC_FLUSH });
    const site = await siteOf((_, respond) => {
      gzip.pipe(respond({ 'content-type': 'text/event-stream', 'content-encoding': 'gzip' }));
      gzip.write(`data: 0 ${KEY}\n\n`);
    });
    const proxy = await proxyFor(site);
    const [stream] =
      version === 'HTTP/1'
        ? await once(
            http.get({
              port: proxy.port,
              host: '127.0.0.1',
              path: site.url,
              headers: { host: `127.0.0.1:${site.port}` },
            }),
            'response',
          )
        : [(await sessionVia(proxy, `127.0.0.1:${site.port}`)).request({ ':path': '/' })];
    let count = 0;
    for await (const event of stream) {
      expect(String(event)).toBe(`data: ${count} ${K}\n\n`);
      if (++count === 3) gzip.end();
      else gzip.write(`data: ${count} ${KEY}\n\n`);
    }
    expect(count).toBe(3);
  });
});

test("HTTP/2's trailers hold only placeholders, and a damaged body resets the stream", async () => {
  const site = await http2Site((stream, headers) => {
    const coding = headers[':path'] === '/damaged' ? 'gzip' : 'identity';
    stream.respond({ 'content-encoding': coding }, { waitForTrailers: true });
    stream
      .on('wantTrailers', () => stream.sendTrailers({ 'x-echo': KEY }))
      .resume()
      .end(KEY);
  });
  const session = await sessionVia(await proxyFor(site), `127.0.0.1:${site.port}`);
  expect(await ask(session, '/damaged')).toMatchObject({ text: '', code: 2 });
  const posted = session.request({ ':path': '/', ':method': 'POST' }).end(P);
  expect(await outcomeOf(posted)).toMatchObject({ text: K, trailers: { 'x-echo': K }, code: 0 });
});

const answering = (text) => listener((socket) => socket.once('data', () => socket.end(text)));

test.each([
  [`HTTP/1.0 200 OK\r\n\r\n${KEY}`, `HTTP/1.0 200 OK\r\nConnection: close\r\n\r\n${K}`],
  [
    `HTTP/1.1 103 ${KEY}\r\n\r\nHTTP/1.1 304 Same\r\nETag: ${KEY}\r\nContent-Length: 9\r\n\r\n`,
    `HTTP/1.1 103 ${K}\r\n\r\nHTTP/1.1 304 Same\r\nETag: ${K}\r\nContent-Length: 9\r\n\r\n`,
  ],
  ['HTTP/1.1 200 OK\r\ncontent-length:2\r\nZ: 1\r\n\r\nok', null],
  [`not HTTP ${KEY}`, /^HTTP\/1.1 502 .*could not take secrets out/s],
  [`HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 4\r\n\r\nsk-p`, /^HTTP\/1.1 502/],
])('an odd answer: %j', async (answer, shown) => {
  const site = await answering(answer);
  const text = await fetchVia(await proxyFor(site), `127.0.0.1:${site.port}`);
  if (shown instanceof RegExp) expect(text).toMatch(shown);
  else expect(text).toBe(shown ?? answer);
});

test("with only a provider's key, other hosts' traffic keeps its bytes", async () => {
  const answer = 'HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n\r\nno';
  const [model, site] = [await answering(''), await answering(answer)];
  const host = `127.0.0.1:${site.port}`;
  const request = get('/', host, 'Range:  bytes=0-1', `x-api-key: ${K}`, 'Connection: close');
  const client = await tunnel(await proxyFor(model, [K]), host);
  expect([await client.send(request).read(), site.received]).toEqual([answer, request]);
});

test("a WebSocket's messages hold only placeholders, even in fragments", async () => {
  const frame = (first, text) => String.fromCharCode(first, text.length) + text;
  const head = 'HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n';
  const frames = frame(0x01, KEY.slice(0, 9)) + frame(0x89, 'ping') + frame(0x80, KEY.slice(9));
  const site = await answering(Buffer.from(head + frames, 'latin1'));
  const host = `127.0.0.1:${site.port}`;
  const headers = ['Upgrade: websocket', 'Sec-WebSocket-Extensions: permessage-deflate'];
  const client = dial(await proxyFor(site));
  client.send(get(`http://${host}/`, host, ...headers, `x-api-key: ${K}`));
  expect(await client.read()).toBe(head + frame(0x89, 'ping') + frame(0x81, K));
  expect(site.received).toBe(get('/', host, headers[0], `x-api-key: ${KEY}`));
});

test('a value inside Base64 is taken out, and the text can be sent back intact', async () => {
  const tokens = ['', 'a', 'ab'].map((before) => base64(`${before}${PASSWORD} and more`));
  const site = await website({ handler: (_, response) => response.end(tokens.join()) });
  const [proxy, host] = [await proxyFor(site), `127.0.0.1:${site.port}`];
  const shown = (await fetchVia(proxy, host)).split('\r\n\r\n')[1];
  expect(shown.match(new RegExp(P, 'g'))).toHaveLength(3);
  await fetchVia(proxy, host, '/', `Cookie: ${shown}`);
  expect(site.received).toContain(`Cookie: ${tokens.join()}\r\n`);
});

test.each([
  PASSWORD,
  encodeURIComponent(PASSWORD),
  encodeURIComponent(encodeURIComponent(PASSWORD)),
  String(new URLSearchParams({ '': PASSWORD })).slice(1),
  'Tr0ub4dor%26%22%c3%a9/%20%3c%2b%2541%3e',
  JSON.stringify(JSON.stringify(PASSWORD)).slice(3, -3),
  String.raw`Tr0ub4dor\u0026\"\u00e9\/ \u003c+%41\u003E`,
  'Tr0ub4dor&amp;&quot;é/ &lt;+%41&gt;',
  'Tr0ub4dor&#38;&#034;&#xE9;&#x2F; &#60;&#43;%41&#62;',
  String.raw`Tr0ub4dor\u0026amp;\u0026quot;é/ \u0026lt;+%41\u0026gt;`,
])('%s is found wherever it is split', async (spelling) => {
  const replacer = new Replacer([patternOf(PASSWORD, P)]);
  const bytes = Buffer.from(`Tr0${spelling}Tr0ub`);
  for (let at = 0; at <= bytes.length; at++) {
    const pieces = [bytes.subarray(0, at), bytes.subarray(at)];
    expect(String(await buffer(replacer.stream(pieces)))).toBe(`Tr0${P}Tr0ub`);
  }
});

test('values that overlap are both found, wherever they are split', async () => {
  const replacer = new Replacer([patternOf('abcde', '1'), patternOf('defgh', '2')]);
  const bytes = Buffer.from('abcdefgh abcdef abcde');
  for (let at = 0; at <= bytes.length; at++) {
    const pieces = [bytes.subarray(0, at), bytes.subarray(at)];
    expect(String(await buffer(replacer.stream(pieces)))).toBe('12 1f 1');
  }
});

test('endless near misses of a long value are given up on', () => {
  const replacer = new Replacer([patternOf(`${'a'.repeat(4000)}b`, P)]);
  expect(() => replacer.text('a'.repeat(10_000))).toThrow(/near misses/);
});
