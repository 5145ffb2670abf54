import { beforeAll, expect, test } from 'vitest';
import { selfSigned } from '../../support/certificate.js';
import { connectTo, fetchVia, get, refusalIn, tunnel } from './client.js';
import { engage, listener, proxyOf, website } from './site.js';

let engagement, proxy;
beforeAll(async () => {
  engagement = await engage({
    rules_of_engagement: { max_autonomy: 'L3' },
  });
  proxy = await proxyOf(engagement, '--passthrough');
});

test("the target's and the tool's own certificates meet, and that is recorded", async () => {
  const [theirs, ours] = [selfSigned(), selfSigned()];
  const site = await website({ secure: { ...theirs, requestCert: true, ca: ours.cert } });
  const host = `app.lab.test:${site.port}`;
  const options = { ...ours, ca: theirs.cert, checkServerIdentity: () => {} };
  const client = await (await tunnel(proxy, host)).secure({
    ...options,
    servername: 'app.lab.test',
  });
  await client.send(get('/', host)).read(/saw /);
  const records = (await engagement.log()).filter(({ port }) => port === site.port);
  expect(records).toMatchObject([{ stage: 'passthrough', reason: 'ok', host: 'app.lab.test' }]);
});

test('malformed HTTP arrives as written', async () => {
  const site = await listener(() => {});
  const text = 'POST  / HTTP/1.1\nContent-Length: 1\r\nTransfer-Encoding : chunked\r\n\r\n';
  (await tunnel(proxy, `app.lab.test:${site.port}`)).send(text);
  await expect.poll(() => site.received).toBe(text);
});

test.each(['billing', 'api'])('the server name %s is judged before it is sent', async (name) => {
  const site = await listener(() => {});
  const client = await tunnel(proxy, `app.lab.test:${site.port}`);
  await expect(client.secure({ servername: `${name}.lab.test` })).rejects.toThrow();
  expect(site.received).toBe('');
});

test.each(['api', 'readonly'])('it is refused on %s, which has rules', async (name) => {
  const site = await website();
  const host = `${name}.lab.test:${site.port}`;
  expect(refusalIn(await connectTo(proxy, host).read())).toBe('out_of_scope');
  expect(await fetchVia(proxy, host)).toContain('saw /;');
  expect(site.connections).toBe(1);
});

test('it is refused to an agent', async () => {
  const { status, stderr } = await engagement.remit(
    'proxy',
    '--port',
    '0',
    '--passthrough',
    '--agent',
  );
  expect(status).not.toBe(0);
  expect(stderr).toMatch(/Nothing was started \[forbidden\].*always opened/);
});
