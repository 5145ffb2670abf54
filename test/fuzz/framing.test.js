// Mutated, pipelined requests go through the proxy to real servers, which say what they parsed.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { LedgerKeys } from '../../src/ledger/keys.js';
import { dial, tunnel } from '../doors/proxy/client.js';
import { engage, listener, proxyOf, website } from '../doors/proxy/site.js';
import { UNLIMITED } from '../support/engagement.js';
import { scratch, start } from '../support/run.js';
import { fuzz, mutate, PATIENCE } from './fuzz.js';
import { HTTP_PIECES } from './spellings.js';

let engagement, proxy;
beforeAll(async () => {
  engagement = await engage(UNLIMITED);
  proxy = await proxyOf(engagement);
});

async function node() {
  const parsed = [];
  const note = ({ method, url, headers }) => parsed.push({ method, url, host: headers.host });
  const { port } = await website({
    handler(request, response) {
      note(request);
      request.resume().on('end', () => response.end('ok'));
    },
  });
  return { port, parsed: async () => parsed };
}

async function nginx() {
  const folder = scratch();
  const { port, close } = await listener(() => {});
  await once(close(), 'close');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid pid; error_log stderr notice; events {}
    http {
      ${temporary.map((name) => `${name}_temp_path .;`).join(' ')}
      log_format parsed escape=none '$status $request_method $request_uri $host';
      access_log parsed.log parsed;
      server { listen 127.0.0.1:${port}; return 200 ok; }
    }`,
  );
  const server = start(['nginx', '-e', 'stderr', '-p', folder, '-c', 'nginx.conf']);
  onTestFinished(() => server.child.kill());
  await server.says(/getrlimit/);
  const parsed = async () => {
    server.child.kill();
    await server.done;
    const lines = readFileSync(join(folder, 'parsed.log'), 'latin1').matchAll(/^200 (.*)$/gm);
    return [...lines].map(([, line]) => {
      const [method, url, host] = line.split(' ');
      return { method, url, host };
    });
  };
  return { port, parsed };
}

/** `§` stands for the scheme and host, in a request that is sent to the proxy as a proxy. */
const head = (line, ...fields) => [`${line} HTTP/1.1`, 'Host: ¤', ...fields, '', ''].join('\r\n');
const INNER = 'GET /admin HTTP/1.1\r\nHost: billing.lab.test\r\n\r\n';
const LENGTH = `Content-Length: ${INNER.length}`;
const CHUNKED = 'Transfer-Encoding: chunked';
const CHUNKS = `${INNER.length.toString(16)};a=b\r\n${INNER}\r\n0\r\nSum: 1\r\n\r\n`;
const SEEDS = [
  head('GET §/a?b'),
  head('GET http://¤/absolute'),
  head('GET §/admin'),
  head('POST §/length', LENGTH) + INNER,
  head('GET §/body', LENGTH) + INNER,
  head('HEAD §/body', CHUNKED) + CHUNKS,
  head('POST §/chunks', CHUNKED) + CHUNKS,
  head('PUT §/expect', 'Expect: 100-continue', LENGTH) + INNER,
  head('GET §/socket', 'Connection: upgrade', 'Upgrade: websocket') + INNER,
  head('POST §/socket', 'Connection: upgrade', 'Upgrade: websocket', LENGTH) + INNER,
  head('POST §/h2c', 'Connection: upgrade', 'Upgrade: h2c', CHUNKED) + CHUNKS,
  `POST §/old HTTP/1.0\r\nConnection: keep-alive\r\n${LENGTH}\r\n\r\n${INNER}`,
];
const FIELDS = [LENGTH, CHUNKED, 'Content-Length: 0', 'Host: billing.lab.test', 'Host: ¤'];
const WORDS = [...HTTP_PIECES, 'billing.lab.test', 'app.lab.test', '/admin'];

/** Half of the edits add a header, which random places would seldom do. */
function change(random, seed) {
  const field = random.pick([...FIELDS, 'Connection: content-length', 'Connection: close']);
  if (random.below(2)) return mutate(random, seed, WORDS, 20);
  const added = random.below(2) ? field : mutate(random, field, WORDS, 3);
  return seed.replace(random.pick(['\r\n', '\r\n\r\n']), (end) => `\r\n${added}${end}`);
}

test.each([
  ["Node's server", node],
  ['nginx', nginx],
])('each request that %s parsed has an allowed record of its own', PATIENCE, async (_, serve) => {
  const { port, parsed } = await serve();
  const earlier = new Set((await engagement.log()).map(({ index }) => index));
  // This host has a path rule, so nothing reaches it as an unread stream.
  const host = `api.lab.test:${port}`;
  const outcomes = ['answered', 'refused'];
  await fuzz({ seeds: SEEDS, change, rounds: 150, outcomes }, async (text, _, random) => {
    const inTunnel = random.below(2) === 0;
    const client = inTunnel ? await tunnel(proxy, host) : dial(proxy);
    const all = head('GET §/first') + text + random.pick(SEEDS) + head('GET §/last');
    client.send(all.replaceAll('§', inTunnel ? '' : 'http://¤').replaceAll('¤', host));
    // The end of the input frees whoever waits for more of it.
    await client.read(/\r\n\r\n/);
    client.socket.end();
    return /Remit-Refusal/.test(await client.read()) ? 'refused' : 'answered';
  });

  const requests = await parsed();
  const keys = new LedgerKeys(engagement.path('.remit/keys'), false);
  const records = (await engagement.log()).filter(
    (record) => record.stage === 'request' && record.reason === 'ok' && !earlier.has(record.index),
  );
  const unrecorded = requests.filter(({ method, url, host: field }) => {
    const [, authority, rest] = /^(?:\w+:\/\/([^/?#]*))?([^?]*)/.exec(url);
    const path = Buffer.from(rest === '*' ? '/' : rest || '/', 'latin1').toString();
    const names = [authority, field].filter(Boolean);
    const at = records.findIndex(
      (record) =>
        record.method === method &&
        record.path_digest === keys.digest(record.index, path) &&
        names.every((name) =>
          [record.host, ...(record.also ?? [])].map(hostIn).includes(hostIn(name)),
        ),
    );
    return at < 0 || !records.splice(at, 1);
  });
  expect(requests.filter(({ url }) => url === '/last').length).toBeGreaterThan(10);
  expect(unrecorded).toEqual([]);
  if (process.env.FUZZ_SECONDS) console.log(`${requests.length} requests parsed`);
});

const hostIn = (authority) => authority.toLowerCase().replace(/\.?(?::\d*)?$/, '');
