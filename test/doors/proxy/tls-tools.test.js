// Real programs through the proxy. The sandbox shares all of this but for how a program is found.
import { spawn } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { selfSigned } from '../../support/certificate.js';
import { freePort } from '../../support/free-port.js';
import { run, scratch } from '../../support/run.js';
import { get, opened, tunnel } from './client.js';
import { labWith, watchedProxyAt } from './in-process.js';
import { listener, website } from './site.js';

const certificate = selfSigned();
const THEIRS = new X509Certificate(certificate.cert).raw.toString('base64').slice(-64);
const HEADERS = { required_headers: { 'X-Pentest': 'ACME' } };
const folder = scratch();
const file = (name, text) => {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
};
const renamed = join(folder, 'look');
copyFileSync('/usr/bin/openssl', renamed);

/** Whether `command`'s output holds the target's own certificate. */
const seesTheirs = async (command) =>
  (await run(command, { input: '' })).stdout.replace(/\s/g, '').includes(THEIRS);

async function setting({ rules = HEADERS, fields, caller } = {}) {
  const proxy = await watchedProxyAt((await labWith(rules, fields)).at, caller);
  const site = await website({ secure: certificate });
  return { proxy, site, place: `127.0.0.1:${site.port}`, via: `127.0.0.1:${proxy.port}` };
}

const PYTHON_TUNNEL = `import base64, socket, ssl, sys
raw = socket.create_connection(sys.argv[1].split(':'))
raw.sendall(b'CONNECT %s HTTP/1' % sys.argv[2].encode() + b'.1\\r\\n\\r\\n'); raw.recv(99)
secure = ssl._create_unverified_context().wrap_socket(raw)
`;
const PYTHON_CERTIFICATE = `${PYTHON_TUNNEL}print(base64.b64encode(secure.getpeercert(True)).decode())`;
const NODE_CERTIFICATE = `const [port, path] = [process.argv[2].split(':')[1], process.argv[3]];
require('http').request({ host: '127.0.0.1', port, path, method: 'CONNECT' }).end().on('connect', (_, socket) => {
  const secure = require('tls').connect({ socket, rejectUnauthorized: false }, () => {
    console.log(secure.getPeerCertificate().raw.toString('base64'));
    secure.end();
  });
});`;
const sClient = (program, { via, place }, ...more) => [
  program,
  's_client',
  '-proxy',
  via,
  '-connect',
  place,
  ...more,
];

describe("the target's own TLS", () => {
  test.each([
    ['openssl', (at) => sClient('openssl', at)],
    ['a renamed openssl that offers HTTP/2', (at) => sClient(renamed, at, '-alpn', 'h2')],
    [
      'a Python script',
      ({ via, place }) => ['/usr/bin/python3', file('a.py', PYTHON_CERTIFICATE), via, place],
    ],
    [
      'Python with -c',
      ({ via, place }) => ['/usr/bin/python3', '-c', PYTHON_CERTIFICATE, via, place],
    ],
    [
      'a Node script',
      ({ via, place }) => [process.execPath, file('a.cjs', NODE_CERTIFICATE), via, place],
    ],
  ])('is seen by %s, and the run and the record say so', async (_, command) => {
    const at = await setting();
    expect(await seesTheirs(command(at))).toBe(true);
    expect(at.proxy.decisions).toEqual(['connect ok', 'passthrough ok']);
    expect(at.proxy.notices).toEqual([
      expect.stringMatching(/left unopened for .* required headers/),
    ]);
    expect(at.proxy.shortfalls).toEqual([]);
  });

  test.each([
    ['on the port of LDAPS', 3269, {}],
    ['that asks for IMAP', 0, { ALPNProtocols: ['imap'] }],
  ])('is seen by any client %s', async (_, port, options) => {
    const { proxy } = await setting();
    const site = await listener(() => {}, certificate, port);
    const client = await tunnel(proxy, `127.0.0.1:${site.port}`);
    const { socket } = await client.secure({ rejectUnauthorized: false, ...options });
    expect(socket.getPeerX509Certificate().subject).toBe('CN=lab');
  });

  const SSLV2 = `\x80\x1c\x01\0\x02\0\x03\0\0\0\x10\x01\0\x80${'r'.repeat(16)}`;
  const SSLV3 = `\x16\x03\0\0\x2d\x01\0\0\x29\x03\0${'r'.repeat(32)}\0\0\x02\0\x0a\x01\0`;

  test.each([
    ['SSLv2', SSLV2],
    ['SSLv3', SSLV3],
  ])("an %s hello arrives as written, but not an agent's", async (_, hello) => {
    const [site, rules] = [await listener(() => {}), { max_autonomy: 'L4' }];
    const agents = (await setting({ rules, caller: { actor: 'agent' } })).proxy;
    const refused = await tunnel(agents, `127.0.0.1:${site.port}`);
    expect(await refused.send(hello).read()).toBe('\x15\x03\x01\0\x02\x02\x31');
    expect([site.received, agents.decisions.at(-1)]).toEqual(['', 'passthrough forbidden']);
    (await tunnel((await setting()).proxy, `127.0.0.1:${site.port}`)).send(hello);
    await expect.poll(() => site.received).toBe(hello);
  });

  test.each([
    [
      'a host with path rules',
      { fields: { out_of_scope_targets: ['127.0.0.1/admin'] } },
      /path or method rules/,
    ],
    [
      'an agent',
      { rules: { max_autonomy: 'L4' }, caller: { actor: 'agent' } },
      /agent's connections/,
    ],
  ])('is refused with the reason for %s', async (_, how, reason) => {
    const at = await setting(how);
    const raw = await listener(() => {});
    const { output } = await run(sClient('openssl', { ...at, place: `127.0.0.1:${raw.port}` }), {
      input: '',
    });
    expect(output).toMatch(/access denied/);
    expect(output).not.toContain('BEGIN CERTIFICATE');
    expect(raw.received).toBe('');
    expect(at.proxy.shortfalls).toMatchObject([{ cause: 'tls_refused' }]);
    expect(at.proxy.shortfalls[0].message).toMatch(reason);
  });

  test('is no way past the request rate', async () => {
    const { proxy } = await setting({ rules: { rate: { per_host: '1/h', burst: 4 } } });
    const site = await website({ secure: { ...certificate, maxVersion: 'TLSv1.2' } });
    const raw = await tunnel(proxy, `127.0.0.1:${site.port}`);
    const client = await raw.secure({ rejectUnauthorized: false, ALPNProtocols: ['imap'] });
    for (const path of ['/1', '/2', '/3', '/4']) await client.send(get(path, 'a')).read(/saw /);
    client.send(get('/5', 'a'));
    // A connection that is made later is decided later.
    await tunnel(proxy, `127.0.0.1:${site.port}`);
    await tunnel(proxy, `127.0.0.1:${site.port}`);
    expect(site.received.match(/GET \S+/g)).toEqual(['GET /1', 'GET /2', 'GET /3', 'GET /4']);
  });
});

describe('HTTP clients that offer no ALPN', () => {
  const URLOPEN = `import ssl, sys, urllib.request as r
r.urlopen(sys.argv[1], context=ssl._create_unverified_context())`;

  test.each([
    ['wget', (url) => ['wget', '-qO-', '--no-check-certificate', url]],
    [
      'ffuf',
      (url, via) => [
        'ffuf',
        '-s',
        '-x',
        `http://${via}`,
        '-w',
        file('words', 'a\n'),
        '-u',
        `${url}FUZZ`,
      ],
    ],
    ['a Python script', (url) => ['/usr/bin/python3', file('b.py', URLOPEN), url]],
  ])('%s is opened, judged and given the required headers', async (_, command) => {
    const { proxy, site, place, via } = await setting();
    const env = { PATH: process.env.PATH, HOME: folder, https_proxy: proxy.url };
    await run(command(`https://${place}/`, via), { env });
    expect(site.received).toContain('X-Pentest: ACME');
    expect([proxy.decisions, proxy.shortfalls]).toEqual([['connect ok', 'request ok'], []]);
  });

  test('one that has spoken HTTP may leave a spare connection unused', async () => {
    const { proxy, place } = await setting();
    const connect = () => opened(proxy, place, { servername: '', host: '127.0.0.1' });
    await (await connect()).send(get('/', place)).read(/saw /);
    const spare = await connect();
    spare.socket.end();
    await spare.read();
    await (await connect()).send(get('/', place)).read(/saw /);
    expect(proxy.shortfalls).toEqual([]);
  });
});

describe('a program that gave no sign', () => {
  const SHOW = `${PYTHON_TUNNEL}print(base64.b64encode(getattr(secure, 'getpeer' + 'cert')(True)).decode())\n`;
  const GET = `secure.sendall(b'GET / HTTP/1' + b'.1\\r\\nHost: %s\\r\\n\\r\\n' % sys.argv[2].encode()); secure.recv(99)\n`;
  const PROBE = `${SHOW}secure.shutdown(1); raw = secure.recv(1)\n`;
  const python = (name, code, { via, place }) => ['/usr/bin/python3', file(name, code), via, place];

  test.each([
    ['hangs up', SHOW, /sent nothing/],
    ['speaks no HTTP', `${SHOW}secure.sendall(b'a LOGIN\\n')`, /spoke no HTTP/],
  ])('and %s is told so, and is right when it is run again', async (_, code, said) => {
    const at = await setting();
    const { shortfalls } = at.proxy;
    expect(await seesTheirs(python('d.py', code, at))).toBe(false);
    await expect.poll(() => shortfalls.map(({ cause }) => cause)).toEqual(['tls_opened']);
    expect(shortfalls[0].message).toMatch(said);
    expect(await seesTheirs(python('d.py', code, at))).toBe(true);
  });

  test('and speaks HTTP after a bare handshake keeps the required headers, each time', async () => {
    const at = await setting();
    for (const count of [1, 2]) {
      await run(python('e.py', `${PROBE}${PYTHON_TUNNEL}${GET}`, at));
      expect(at.site.received.match(/X-Pentest: ACME/g)).toHaveLength(count);
    }
  });

  test("but has a mixed scanner's name is told of a bare handshake after its HTTP", async () => {
    const at = await setting();
    await run(python('nuclei', `${PYTHON_TUNNEL}${GET}${PROBE}`, at));
    expect(at.site.received).toContain('X-Pentest: ACME');
    await expect.poll(() => at.proxy.shortfalls[0]?.message).toMatch(/sent nothing.*--passthrough/);
  });

  test('and does not trust the CA is told so, and stays opened', async () => {
    const { proxy, place, via } = await setting();
    const wary = PYTHON_TUNNEL.replace(
      '_create_unverified_context()',
      'create_default_context()',
    ).replace('(raw)', "(raw, server_hostname='127.0.0.1')");
    for (const count of [1, 2]) {
      await run(['/usr/bin/python3', file('c.py', wary), via, place]);
      await expect.poll(() => proxy.shortfalls.length).toBe(count);
    }
    expect(proxy.shortfalls[1].message).toMatch(/broke off.*trust the CA/);
  });

  test('but offers HTTP is told so, and stays opened', async () => {
    const { proxy, place } = await setting();
    const options = { servername: '', host: '127.0.0.1', ALPNProtocols: ['http/1.1'] };
    (await opened(proxy, place, options)).socket.end();
    await expect.poll(() => proxy.shortfalls.length).toBe(1);
    await (await opened(proxy, place, options)).send(get('/', place)).read(/saw /);
    expect(proxy.decisions.at(-1)).toBe('request ok');
  });
});

describe('a target with weak TLS', () => {
  test.each([
    { ciphers: 'CAMELLIA128-SHA' },
    { ciphers: 'NULL-SHA:@SECLEVEL=0' },
    { ciphers: 'AECDH-AES128-SHA:@SECLEVEL=0' },
    { ciphers: 'ECDHE-RSA-AES128-SHA', ecdhCurve: 'secp256k1' },
  ])('is still opened: %j', async (weak) => {
    const { proxy } = await setting();
    const site = await website({ secure: { ...certificate, maxVersion: 'TLSv1.2', ...weak } });
    const place = `127.0.0.1:${site.port}`;
    const client = await opened(proxy, place, { servername: '', host: '127.0.0.1' });
    await client.send(get('/', place)).read(/saw /);
    expect(site.received).toContain('X-Pentest: ACME');
  });

  test('is offered no newer version than the tool offered', async () => {
    const { proxy, place } = await setting();
    await opened(proxy, place, { servername: '', host: '127.0.0.1', maxVersion: 'TLSv1.2' });
    expect(proxy.handshakes).toMatchObject([{ version: 'TLSv1.2' }]);
  });

  test('that has only 3DES is left to the tool, unless the ROE requires headers', async () => {
    const [port, pem] = [await freePort(), file('server.pem', certificate.cert)];
    const only = 'NORMAL:-VERS-TLS1.3:-CIPHER-ALL:+3DES-CBC';
    const flags = `--http -a -p ${port} --priority ${only} --x509certfile ${pem} --x509keyfile ${pem}`;
    const server = spawn('gnutls-serv', flags.split(' '));
    onTestFinished(() => server.kill());
    await once(server.stderr, 'data');
    const fetch = async (rules) => {
      const { proxy } = await setting({ rules });
      const wget = ['wget', '-qO-', '-t1', '--no-check-certificate', '--ciphers', only];
      const env = { PATH: process.env.PATH, https_proxy: proxy.url };
      const { stdout } = await run([...wget, `https://127.0.0.1:${port}/`], { env });
      return [stdout.includes('3DES'), proxy.shortfalls.map(({ cause }) => cause)];
    };
    expect(await fetch({})).toEqual([true, []]);
    expect(await fetch(HEADERS)).toEqual([false, ['tls_too_old']]);
  });
});
