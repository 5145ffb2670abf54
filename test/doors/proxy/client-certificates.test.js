import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openEngagement } from '../../../dist/index.js';
import { loadClientCertificates } from '../../../src/gate/network/client-certificates.js';
import { Prober } from '../../../src/monitor/distress/prober.js';
import { selfSigned } from '../../support/certificate.js';
import { Engagement, NO_DNS } from '../../support/engagement.js';
import { scratch } from '../../support/run.js';
import { curl } from './client.js';
import { certificate, http2Site } from './http2-site.js';
import { labWith, watchedProxyAt } from './in-process.js';
import { engage, proxyOf, website } from './site.js';

const folder = scratch();
const [ours, other] = [selfSigned(), selfSigned()];
const FINGERPRINT = new X509Certificate(ours.cert).fingerprint256.replaceAll(':', '').toLowerCase();
const file = (name, bytes) => {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
};
const PEM = file('client.pem', ours.cert);
const openssl = (line) => execFileSync('openssl', `${line} -in ${PEM}`.split(' '));
const p12 = (name, flags) => file(name, openssl(`pkcs12 -export ${flags}`));
const LOCKED = p12('locked.p12', '-passout pass:sesame');

const wanting = (more) => ({ ...certificate, ca: ours.cert, requestCert: true, ...more });
const sayWho = (request, response) =>
  response.end(request.socket.getPeerX509Certificate()?.subject ?? 'nobody');

async function proxyWith(...given) {
  const clientCertificates = await loadClientCertificates(given);
  return watchedProxyAt((await labWith()).at, { clientCertificates });
}
const fetch = async (proxy, { port }, ...flags) =>
  (await curl(proxy.url, '-k', ...flags, `https://127.0.0.1:${port}/`)).stdout;

afterEach(() => vi.unstubAllEnvs());

describe('the file', () => {
  test.each([
    ['PEM', () => PEM],
    [
      'PEM with a locked key',
      () => file('locked.pem', `${openssl('x509')}${openssl('pkey -aes128 -passout pass:sesame')}`),
    ],
    ['PKCS#12', () => LOCKED],
    ['PKCS#12 with no passphrase', () => p12('open.p12', '-passout pass:')],
    [
      'PKCS#12 with RC2, as Windows writes it',
      () => p12('old.pfx', '-legacy -passout pass:sesame'),
    ],
  ])('may be %s', async (_, path) => {
    const given = [`a.test=${path()}`];
    expect(await loadClientCertificates(given, async () => 'sesame')).toMatchObject([
      { fingerprint: FINGERPRINT },
    ]);
    vi.stubEnv('REMIT_CLIENT_CERT_PASSPHRASE', 'sesame');
    vi.stubEnv('REMIT_CLIENT_CERT', given[0]);
    expect(await loadClientCertificates()).toMatchObject([{ fingerprint: FINGERPRINT }]);
  });

  test.each([
    [() => PEM, /takes HOST=FILE/],
    [() => `*=${PEM}`, /takes HOST=FILE/],
    [() => `https://a.test/=${PEM}`, /takes HOST=FILE/],
    [() => `a.test=${LOCKED}`, /has a passphrase\. Set REMIT_CLIENT_CERT_PASSPHRASE/],
    [() => `a.test=${LOCKED}:sesame`, /^(?!.*sesame).*A passphrase goes in/],
    [() => `a.test=${file('half.pem', openssl('x509'))}`, /both the certificate and its key/],
    [() => `a.test=${file('mixed.pem', `${openssl('x509')}${other.key}`)}`, /key values mismatch/],
    [() => `a.test=${file('text', 'hello')}`, /cannot be used/],
  ])('is refused with the cause: %#', async (given, cause) => {
    await expect(loadClientCertificates([given()])).rejects.toThrow(cause);
  });
});

describe.each(['TLSv1', 'TLSv1.2', 'TLSv1.3'])('a %s site that requires one', (maxVersion) => {
  const old = { minVersion: 'TLSv1', maxVersion, ciphers: 'DEFAULT:@SECLEVEL=0' };
  const site = () => website({ handler: sayWho, secure: wanting(old) });

  test('gets the one that the gate was given', async () => {
    const proxy = await proxyWith(`127.0.0.1=${PEM}`);
    expect(await fetch(proxy, await site())).toBe('CN=lab');
    expect([proxy.decisions.at(-1), proxy.shortfalls]).toEqual(['request ok', []]);
  });

  test('gives a hint and a record where there is none', async () => {
    const proxy = await proxyWith();
    expect(await fetch(proxy, await site(), '-i')).toMatch(/502 Not delivered.*--client-cert/s);
    expect(proxy.shortfalls).toMatchObject([{ cause: 'client_certificate', host: '127.0.0.1' }]);
  });
});

test('where it is optional the request goes, with a hint, and is incomplete if the tool had its own', async () => {
  const proxy = await proxyWith();
  const site = await website({ handler: sayWho, secure: wanting({ rejectUnauthorized: false }) });
  expect(await fetch(proxy, site)).toBe('nobody');
  expect(proxy.notices).toEqual([expect.stringMatching(/asked for a client certificate/)]);
  expect([proxy.handshakes[0].client_certificate, proxy.shortfalls]).toEqual([null, []]);
  expect(await fetch(proxy, site, '--cert', PEM)).toBe('nobody');
  expect(proxy.shortfalls).toMatchObject([{ cause: 'client_certificate' }]);
});

test('an HTTP/2 site that requires one gives the hint too', async () => {
  const site = await http2Site(undefined, wanting());
  expect(await fetch(await proxyWith(), site)).toContain('--client-cert');
});

test('a health check presents it too, so the site is not taken for down', async () => {
  const { port } = await website({ handler: sayWho, secure: wanting() });
  const prober = new Prober((await proxyWith(`127.0.0.1=${PEM}`)).network, { gates: [] });
  onTestFinished(() => prober.close());
  const probe = { host: '127.0.0.1', port, url: `https://127.0.0.1:${port}/` };
  expect(await prober.send(probe, 10_000)).toMatchObject({ kind: 'answered', status: 200 });
});

test("the variable gives it to a program's requests", async () => {
  vi.stubEnv('REMIT_CLIENT_CERT', `127.0.0.1=${PEM}`);
  const { port } = await website({ handler: sayWho, secure: wanting() });
  const engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  const remit = await openEngagement(engagement.folder, { actor: 'person', resolver: NO_DNS[1] });
  onTestFinished(() => remit.close());
  expect(await (await remit.fetch(`https://127.0.0.1:${port}/`)).text()).toBe('CN=lab');
});

test('with the flag, it goes to its own host alone, which is judged and captured', async () => {
  const engagement = await engage();
  const optional = wanting({ rejectUnauthorized: false });
  const [one, two] = [
    await website({ handler: sayWho, secure: optional }),
    await http2Site(undefined, wanting()),
  ];
  const elsewhere = await website({ handler: sayWho, secure: optional });
  const flags = [one, two].flatMap(({ port }) => ['--client-cert', `api.lab.test:${port}=${PEM}`]);
  const proxy = await proxyOf(engagement, ...flags);
  const get = async (url, ...more) =>
    (await curl(proxy.url, '-k', ...more, `https://${url}`)).stdout;
  expect(await get(`api.lab.test:${one.port}/one`)).toBe('CN=lab');
  expect(await get(`api.lab.test:${two.port}/two`, '--http2')).toBe('saw /two;');
  expect(await get(`api.lab.test:${two.port}/admin`)).toContain('Refused by Remit');
  expect(await get(`api.lab.test:${elsewhere.port}/`)).toBe('nobody');
  expect(await get(`app.lab.test:${one.port}/`)).toBe('nobody');
  // A server name is the tool's word, and does not make this its host.
  expect(await get(`api.lab.test:${one.port}/`, '--connect-to', '::app.lab.test:')).toBe('nobody');
  await proxy.end();
  expect((await engagement.must('evidence', 'list')).stdout).toMatch(/\/one.*\/two|\/two.*\/one/s);
  expect(await engagement.log('--type', 'tls')).toContainEqual(
    expect.objectContaining({ port: two.port, client_certificate: FINGERPRINT }),
  );
});
