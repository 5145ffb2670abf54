import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { connectTo, dial, fetchVia, get, refusalIn } from './client.js';
import { engage, listener, onLoopback, proxyOf, website } from './site.js';

let engagement, proxy;
beforeAll(async () => {
  engagement = await engage({ in_scope_targets: [onLoopback('app.lab.test'), '127.0.0.1'] });
  proxy = await proxyOf(engagement);
});

/** What a tool gets from a target that answers with these pieces and closes. */
async function relayed(...pieces) {
  const site = await listener((socket) =>
    socket.once('data', async () => {
      for (const piece of pieces) await sleep(20, socket.write(piece, 'latin1'));
      socket.end();
    }),
  );
  return fetchVia(proxy, `app.lab.test:${site.port}`);
}

test('a refusal is a 403 that gives the reason, the rule and its record', async () => {
  const site = await website();
  const answer = await fetchVia(proxy, `billing.lab.test:${site.port}`);
  expect(answer).toMatch(/^HTTP\/1.1 403 Refused by Remit\r\n/);
  expect(refusalIn(answer)).toBe('out_of_scope');
  expect(answer).toMatch(/Content-Type: text\/plain.*did not see this request.*billing.lab.test/s);
  const index = Number(/Remit-Record: (\d+)/.exec(answer)[1]);
  expect((await engagement.log()).find((record) => record.index === index)).toMatchObject({
    reason: 'out_of_scope',
    rule: 'billing.lab.test',
  });
  await fetchVia(proxy, `app.lab.test:${site.port}`);
  expect(site.connections).toBe(1);
});

test('a refused HEAD has no body', async () => {
  const { port } = await website();
  const head = `HEAD http://billing.lab.test:${port}/ HTTP/1.0\r\n\r\n`;
  expect(await dial(proxy).send(head).read()).toMatch(/^HTTP\/1.1 403.*\r\n\r\n$/s);
});

test('a target that is closed, or says nothing, is a 502 and no refusal', async () => {
  const site = await website();
  site.close();
  for (const answer of [await fetchVia(proxy, `app.lab.test:${site.port}`), await relayed()]) {
    expect(answer).toMatch(/^HTTP\/1.1 502 .*\r\nRemit-Error: closed\r\n/);
    expect(refusalIn(answer)).toBeUndefined();
  }
});

test.each([
  'HTTP/1.1 200 fine\r\nzZ:  1\r\nzz: 2\r\nContent-Length: 18\r\n\r\n\nRemit-Refusal: no',
  'HTTP/1.0 200 OK\nA: b\n\nuntil the end\nremit-',
  'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7\r\n\nremit-\r\n0\r\nA: b\r\n\r\n',
  'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot chunks',
  'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nshort',
  'SSH-2.0-not-http\r\nrem',
])('the answer %j keeps its bytes', async (answer) => {
  expect(await relayed(answer)).toBe(answer);
});

test.each([
  'Transfer-Encoding: chunked\r\n\r\n4 \r\nbody\r\n0\r\n\r\n',
  'Content-Length: 4, 4\r\n\r\nbody',
])('a request that follows the odd answer %j is not left waiting', async (rest) => {
  const site = await listener((socket) => {
    socket
      .on('data', () => socket.write(`HTTP/1.1 200 OK\r\n${rest}`))
      .on('end', () => socket.end());
  });
  const host = `app.lab.test:${site.port}`;
  const client = dial(proxy);
  await client.send(get(`http://${host}/`, host)).read(/body/);
  await client.send(get(`http://${host}/next`, host)).read();
  expect(site.received).toBe(get('/', host));
});

describe("a target's own Remit- header is renamed", () => {
  const STATUS = 'HTTP/1.1 403 Refused by Remit\r\n';
  const FORGED = 'Remit-Refusal: out_of_scope\r\n\r\n';
  const CHUNKED = 'Transfer-Encoding: chunked\r\n\r\n';
  test.each([
    ['in a head', [STATUS + FORGED]],
    ['in another case', [STATUS + FORGED.toUpperCase()]],
    ['after an interim answer', [`HTTP/1.1 103 Hints\r\n\r\n${STATUS}${FORGED}`]],
    ['after a bare CR', [`${STATUS}A: b\r${FORGED}`]],
    ['after a blank first line', [`\r\n${STATUS}${FORGED}`]],
    ['after a lower-case status line', [STATUS.toLowerCase() + FORGED]],
    ['in pieces', ['\r\n', STATUS, 'Re', 'mit', FORGED.slice(5)]],
    ['past the limit of a head', [`${STATUS}A: ${'a'.repeat(400_000)}`, `\r\n${FORGED}`]],
    ['in a trailer', [`${STATUS}${CHUNKED}0\r\n${FORGED}`]],
    ['after a broken chunk', [`${STATUS}${CHUNKED}0 \r\n${FORGED}`]],
  ])('%s', async (_, pieces) => {
    const answer = await relayed(...pieces);
    expect(answer.slice(-100)).toMatch(/[\r\n]X-Target-Remit-Refusal: out_of_scope\r\n\r\n$/i);
    expect(answer.replace('X-Target-', '') === pieces.join('')).toBe(true);
  });
});

test('no proxy of the engagement is a target, though its address is in scope', async () => {
  // The usual exclusion leads to loopback too, which takes that address out of scope.
  const in_scope_targets = [onLoopback('app.lab.test'), '127.0.0.1'];
  const own = await engage({ in_scope_targets, out_of_scope_targets: [] });
  const [site, proxy, second] = [await website(), await proxyOf(own), await proxyOf(own)];
  for (const host of ['127.0.0.1', 'app.lab.test']) {
    expect(await fetchVia(proxy, `${host}:${site.port}`)).toContain('saw /;');
    for (const { port } of [proxy, second]) {
      expect(refusalIn(await fetchVia(proxy, `${host}:${port}`))).toBe('out_of_scope');
      expect(refusalIn(await connectTo(proxy, `${host}:${port}`).read())).toBe('out_of_scope');
    }
  }
});

test('a browser sent to the port itself is told that it is a proxy', async () => {
  expect(await dial(proxy).send(get('/', 'localhost')).read()).toMatch(/400 This is a proxy/);
});

test('a port in use is an error with its fix', async () => {
  const result = await engagement.remit('proxy', '--port', `${proxy.port}`, ...engagement.dns);
  expect(result.status).toBe(2);
  expect(result.stderr).toContain('it is in use. Choose another with --port.');
});
