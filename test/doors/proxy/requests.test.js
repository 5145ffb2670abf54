import { beforeAll, describe, expect, test } from 'vitest';
import { selfSigned } from '../../support/certificate.js';
import { dial, get, opened, refusalIn, tunnel } from './client.js';
import { engage, proxyOf, website } from './site.js';

let engagement, proxy, certificate;
beforeAll(async () => {
  engagement = await engage();
  proxy = await proxyOf(engagement);
  certificate = selfSigned();
});

const WAYS = {
  'absolute form': { open: () => dial(proxy), prefix: (host) => `http://${host}` },
  CONNECT: { open: (host) => tunnel(proxy, host) },
  'opened HTTPS': { open: (host) => opened(proxy, host), secure: true },
};

describe.each(Object.entries(WAYS))('by %s', (_, { open, prefix = () => '', secure }) => {
  async function visit(name, handler) {
    const site = await website({ handler, secure: secure && certificate });
    const host = `${name}.lab.test:${site.port}`;
    return { site, host, client: await open(host), at: prefix(host) };
  }

  test('header order, case, spacing, repeats and the raw path arrive as written', async () => {
    const { site, host, client, at } = await visit('app');
    const rest = `/a/../b//%2e%2E;x=1/%zz?q=%41&q=' HTTP/1.1\r\nzEBRA:  1 \r\nhOsT: ${host}\r\nx-a:\t\xe9\r\nX-A:2\r\ncontent-LENGTH: 03\r\n\r\n\0\xff\n`;
    await client.send(`POST ${at}${rest}`).read(/saw /);
    expect(site.received).toBe(`POST ${rest}`);
  });

  test('chunks, their extensions and trailers arrive as written', async () => {
    const { site, host, client, at } = await visit('app');
    const rest = `/ HTTP/1.1\r\nHost: ${host}\r\nTransfer-Encoding: chunked\r\n\r\n0A;a=b\r\n0123456789\r\n0\r\nSum: 1\r\n\r\n`;
    await client.send(`POST ${at}${rest}`).read(/saw /);
    expect(site.received).toBe(`POST ${rest}`);
  });

  test('each request on one connection is judged and recorded, pipelined or not', async () => {
    const { site, host, client, at } = await visit('api');
    const ask = (path, name = host) => get(at + path, name);
    await client.send(ask('/one')).read(/saw \/one;/);
    const refused = [
      ask('/admin'),
      ask('/x/..%2fADMIN/users'),
      ask('/', `billing.lab.test:${site.port}`),
      get(`http://other.lab.test:${site.port}/`, host),
    ];
    const answers = await client.send(refused.join('') + ask('/two')).read(/saw \/two;/);
    expect(answers.match(/Remit-Refusal: out_of_scope/g)).toHaveLength(4);
    expect(site.received).toBe(get('/one', host) + get('/two', host));
    const records = (await engagement.log()).filter(
      ({ stage, port }) => stage === 'request' && port === site.port,
    );
    expect(records.map(({ reason }) => reason)).toEqual([
      'ok',
      ...refused.map(() => 'out_of_scope'),
      'ok',
    ]);
  });

  test("a refused request's body is dropped, and never read as a request", async () => {
    const { site, host, client, at } = await visit('readonly');
    const body = get(`${at}/inner`, host);
    client.send(`POST ${at}/ HTTP/1.1\r\nHost: ${host}\r\nContent-Length: ${body.length}\r\n\r\n`);
    const answers = await client.send(body + get(`${at}/next`, host)).read(/saw \/next;/);
    expect(refusalIn(answers)).toBe('forbidden');
    expect(site.received).toBe(get('/next', host));
  });

  test.each([
    ['Content-Length: 8', 'ping', 'pong'],
    ['Transfer-Encoding: chunked', '4\r\nping\r\n', '4\r\npong\r\n0\r\n\r\n'],
  ])('a body is echoed before it has ended, with %s', async (framing, first, second) => {
    const { host, client, at } = await visit('app', (request, response) => request.pipe(response));
    client.send(`POST ${at}/ HTTP/1.1\r\nHost: ${host}\r\n${framing}\r\n\r\n${first}`);
    expect(await client.read(/ping\r\n/)).toMatch(/^HTTP\/1.1 200/);
    expect(await client.send(second).read(/0\r\n\r\n$/)).toBe('4\r\npong\r\n0\r\n\r\n');
  });

  test('100 Continue comes from the target', async () => {
    const { host, client, at } = await visit('app');
    client.send(
      `PUT ${at}/f HTTP/1.1\r\nHost: ${host}\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n`,
    );
    expect(await client.read(/\r\n\r\n/)).toBe('HTTP/1.1 100 Continue\r\n\r\n');
    expect(await client.send('x').read(/saw /)).toContain('saw /f;');
  });

  test('an upgrade to h2c is stripped', async () => {
    const { site, host, client, at } = await visit('app');
    await client.send(get(`${at}/`, host, 'Upgrade: h2c')).read(/saw /);
    expect(site.received).toBe(get('/', host));
  });

  test.each([
    ['both framings', 'Content-Length: 4\r\nTransfer-Encoding: chunked\r\n'],
    ['two lengths', 'Content-Length: 0\r\nContent-Length: 5\r\n'],
    ['a signed length', 'Content-Length: +5\r\n'],
    ['a list of lengths', 'Content-Length: 5, 5\r\n'],
    ['an unknown coding', 'Transfer-Encoding: xchunked\r\n'],
    ['a space before the colon', 'Transfer-Encoding : chunked\r\n'],
    ['a folded line', 'A: b\r\n Content-Length: 5\r\n'],
    ['a bare LF', 'A: b\nContent-Length: 5\r\n'],
    ['a bare CR', 'A: b\rContent-Length: 5\r\n'],
    ['two hosts', 'Host: billing.lab.test\r\n'],
    ['a head over the limit', `A: ${'a'.repeat(70_000)}\r\n`],
  ])('a request with %s is refused, and none of it is sent', async (_, headers) => {
    const { site, host, client, at } = await visit('app');
    await client.send(get(`${at}/control`, host)).read(/saw /);
    client.send(`POST ${at}/ HTTP/1.1\r\nHost: ${host}\r\n${headers}\r\n0\r\n\r\n`);
    expect(refusalIn(await client.read())).toBe('malformed_target');
    expect(site.received).toBe(get('/control', host));
  });

  test.each(['zz\r\n', '0x1\r\n', '1\nzz\r\n', '1\r\nazz\r\n', '0\r\nHost: zz\r\n\r\n'])(
    'the chunked body %j is stopped at its fault',
    async (body) => {
      const { site, host, client, at } = await visit('app');
      client.send(`POST ${at}/ HTTP/1.1\r\nHost: ${host}\r\nTransfer-Encoding: chunked\r\n\r\n`);
      await expect.poll(() => site.received).toContain('chunked');
      expect(refusalIn(await client.send(body).read())).toBe('malformed_target');
      expect(site.received).not.toMatch(/zz|0x/);
    },
  );
});

test('headers meant for the proxy stop there, and a missing Host is supplied', async () => {
  const site = await website();
  const host = `app.lab.test:${site.port}`;
  const headers = 'Proxy-Authorization: Basic eDp5\r\nA: b\r\nProxy-Connection: close';
  await dial(proxy).send(`GET http://${host}?q HTTP/1.0\r\n${headers}\r\n\r\n`).read();
  expect(site.received).toBe(`GET /?q HTTP/1.0\r\nHost: ${host}\r\nA: b\r\n\r\n`);
});
