import { beforeAll, expect, test } from 'vitest';
import { selfSigned } from '../../support/certificate.js';
import { curl, dial, fetchVia, get, opened, refusalIn, tunnel } from './client.js';
import { engage, onLoopback, proxyOf, website } from './site.js';

let engagement, proxy, sso;
beforeAll(async () => {
  sso = await website();
  engagement = await engage({
    supporting_hosts: [onLoopback(`sso.lab.test:${sso.port}`)],
    rules_of_engagement: { required_headers: { 'X-Pentest': 'ACME' } },
  });
  proxy = await proxyOf(engagement);
});

const support = (host) =>
  engagement.remit('support', 'add', host, '--reason', 'fonts', '--resolves-to', '127.0.0.1');

test("every in-scope request has the required header once, in place of the tool's", async () => {
  const site = await website({ secure: selfSigned() });
  const host = `app.lab.test:${site.port}`;
  const client = await opened(proxy, host);
  await client.send(get('/1', host) + get('/2', host, 'x-pentest: no', 'A: b')).read(/saw \/2/);
  expect(site.received).toBe(
    get('/1', host, 'X-Pentest: ACME') + get('/2', host, 'A: b', 'X-Pentest: ACME'),
  );
});

test('a supporting host gets web requests without the header, and no other protocol', async () => {
  const host = `sso.lab.test:${sso.port}`;
  await fetchVia(proxy, host);
  await (await tunnel(proxy, host)).send('\0binary\n').read();
  expect(sso.received).toBe(get('/', host, 'Connection: close'));
  expect(await engagement.log()).toContainEqual(
    expect.objectContaining({ host: 'sso.lab.test', stage: 'request', role: 'supporting' }),
  );
});

test('a running proxy takes up a host that the operator adds, on that port alone', async () => {
  const [site, beside] = [await website(), await website()];
  const host = `cdn.lab.test:${site.port}`;
  expect(refusalIn(await fetchVia(proxy, host))).toBe('out_of_scope');
  expect(await support(host)).toMatchObject({ status: 0 });
  await expect.poll(() => fetchVia(proxy, host)).toContain('saw /;');
  expect(site.received).toBe(get('/', host, 'Connection: close'));
  expect(refusalIn(await fetchVia(proxy, `cdn.lab.test:${beside.port}`))).toBe('out_of_scope');
  expect(beside.connections).toBe(0);
});

test('a login goes to no supporting host whose certificate does not verify', async () => {
  const site = await website({ secure: selfSigned('cdn.lab.test') });
  const host = `cdn.lab.test:${site.port}`;
  await support(host);
  const absolute = () =>
    dial(proxy)
      .send(get(`https://${host}/`, host, 'Connection: close', 'Cookie: login'))
      .read();
  await expect.poll(absolute).toMatch(/certificate does not verify.*NODE_EXTRA_CA_CERTS/);
  const tunnelled = (name) =>
    curl(proxy.url, '--cacert', proxy.ca, '-u', 'tester:login', `https://${name}:${site.port}/`);
  expect((await tunnelled('cdn.lab.test')).status).not.toBe(0);
  expect(site.received).toBe('');
  expect(await engagement.log('--type', 'tls')).toContainEqual(
    expect.objectContaining({ host: 'cdn.lab.test', untrusted: 'DEPTH_ZERO_SELF_SIGNED_CERT' }),
  );
  expect((await tunnelled('app.lab.test')).stdout).toBe('saw /;');
});

test('an excluded host cannot be added', async () => {
  const site = await website();
  const host = `billing.lab.test:${site.port}`;
  expect((await support(host)).status).not.toBe(0);
  expect(refusalIn(await fetchVia(proxy, host))).toBe('out_of_scope');
  expect(site.connections).toBe(0);
});
