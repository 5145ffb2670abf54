import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { selfSigned } from '../../support/certificate.js';
import { connectTo, curl, dial, get, opened, refusalIn, tunnel } from './client.js';
import { engage, listener, proxyOf, website } from './site.js';

let engagement, proxy, certificate;
beforeAll(async () => {
  engagement = await engage();
  proxy = await proxyOf(engagement);
  certificate = selfSigned();
});

const echo = (socket) => socket.pipe(socket);
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

describe('CONNECT', () => {
  test('to an excluded or unlisted host makes no connection', async () => {
    const site = await listener(echo);
    for (const host of ['billing.lab.test', 'other.lab.test', '127.0.0.1']) {
      expect(refusalIn(await connectTo(proxy, `${host}:${site.port}`).read())).toBe('out_of_scope');
    }
    await (await tunnel(proxy, `app.lab.test:${site.port}`)).send('hi\n').read(/hi/);
    expect(site.connections).toBe(1);
  });

  test('carries a service that speaks first, and passes a half-close on', async () => {
    const site = await listener((socket) => {
      socket.on('end', () => socket.end('221 bye\r\n')).write('220 mail\r\n');
    });
    const client = await tunnel(proxy, `app.lab.test:${site.port}`);
    await client.read(/220 mail/);
    client.socket.end('QUIT\r\n');
    expect(await client.read()).toBe('221 bye\r\n');
    expect(site.received).toBe('QUIT\r\n');
  });

  test.each(['api', 'readonly'])('carries only HTTP to %s, which has rules', async (name) => {
    const site = await listener(echo);
    const client = await tunnel(proxy, `${name}.lab.test:${site.port}`);
    expect(await client.send('\0\x01binary\n').read()).toBe('');
    expect(site.received).toBe('');
  });

  test('cuts a stream whose first line turns out to be HTTP', async () => {
    const site = await listener(echo);
    const client = await tunnel(proxy, `app.lab.test:${site.port}`);
    await client.send('GET ').read(/GET /);
    await client.send('/ HTTP/1.1\r\nHost: billing.lab.test\r\n\r\n').read();
    expect(site.received).toBe('GET ');
    const marks = async () => (await engagement.remit('log', '--type', 'incomplete')).stdout;
    await expect.poll(marks).toMatch(/turned to HTTP/);
  });
});

describe('SOCKS5', () => {
  const socks = (user = '') => `socks5h://${user}127.0.0.1:${proxy.port}`;

  test.each(['', 'any:thing@'])('carries HTTPS, judged by path, with login %j', async (user) => {
    const site = await website({ secure: certificate });
    const url = `https://api.lab.test:${site.port}`;
    const args = ['-i', '--cacert', proxy.ca, `${url}/open`, `${url}/admin`];
    const { stdout } = await curl(socks(user), ...args);
    expect(stdout).toContain('saw /open;');
    expect(refusalIn(stdout)).toBe('out_of_scope');
    expect(site.received).not.toContain('/admin');
  });

  test('tells a refusal, a closed port and success apart', async () => {
    const [site, closed] = [await listener(echo), await listener(echo)];
    closed.close();
    const reply = async (command, address, { port }) => {
      const client = dial(proxy);
      expect(await client.send('\x05\x01\0').read(/../s)).toBe('\x05\0');
      const request = `\x05${command}\0${address}${String.fromCharCode(port >> 8, port & 255)}`;
      return (await client.send(request).read(/.{10}/s)).charCodeAt(1);
    };
    const name = (text) => `\x03${String.fromCharCode(text.length)}${text}`;
    expect(await reply('\x01', name('billing.lab.test'), site)).toBe(2);
    expect(await reply('\x01', '\x01\x7f\0\0\x01', site)).toBe(2);
    expect(await reply('\x02', name('app.lab.test'), site)).toBe(2);
    expect(await reply('\x03', name('app.lab.test'), site)).toBe(2);
    expect(await reply('\x01', name('app.lab.test'), closed)).toBe(5);
    expect(await reply('\x01', name('app.lab.test'), site)).toBe(0);
    await expect.poll(() => site.connections).toBe(1);
  });
});

describe.each(['ws', 'wss'])('%s', (scheme) => {
  async function chat(path) {
    const site = await website({ secure: scheme === 'wss' && certificate });
    new WebSocketServer({ server: site.server }).on('connection', (peer) => {
      peer.on('error', () => {}).on('message', (data) => peer.send(data));
    });
    const host = `api.lab.test:${site.port}`;
    const { socket } = await (scheme === 'wss' ? opened : tunnel)(proxy, host);
    const createConnection = () => socket;
    return { site, peer: new WebSocket(`${scheme}://${host}${path}`, { createConnection }) };
  }

  test('carries messages both ways, and closes cleanly', async () => {
    const { peer } = await chat('/chat');
    await once(peer, 'open');
    for (const message of [Buffer.from('hello'), randomBytes(500_000)]) {
      peer.send(message);
      expect(sha256((await once(peer, 'message'))[0])).toBe(sha256(message));
    }
    peer.close(1000);
    expect((await once(peer, 'close'))[0]).toBe(1000);
  });

  test('is refused on an excluded path', async () => {
    const { site, peer } = await chat('/admin/chat');
    const [, response] = await once(peer, 'unexpected-response');
    expect(response.headers['remit-refusal']).toBe('out_of_scope');
    expect(site.received).toBe('');
  });
});

describe('opened HTTPS', () => {
  test('is trusted only by a tool that has the CA', async () => {
    const site = await website({ secure: certificate });
    const url = `https://app.lab.test:${site.port}/`;
    expect((await curl(proxy.url, url)).status).toBe(60);
    expect(site.received).toBe('');
    expect((await curl(proxy.url, '--cacert', proxy.ca, url)).stdout).toBe('saw /;');
    expect(proxy.authority).not.toContain('PRIVATE');
    expect((await engagement.must('ca')).stdout.trim()).toBe(proxy.authority.trim());
  });

  test('carries 20 MB each way unchanged', async () => {
    const handler = (request, response) => request.pipe(response);
    const site = await website({ handler, secure: certificate });
    const bytes = randomBytes(20_000_000);
    const [up, down] = [engagement.write('up', bytes), engagement.path('down')];
    const url = `https://app.lab.test:${site.port}/`;
    await curl(proxy.url, '--cacert', proxy.ca, '-T', up, '-o', down, url);
    expect(sha256(readFileSync(down))).toBe(sha256(bytes));
  });

  test.each(['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'])(
    'works with a self-signed %s target, and records both',
    async (version) => {
      const only = { minVersion: version, maxVersion: version, ciphers: 'DEFAULT:@SECLEVEL=0' };
      const site = await website({ secure: { ...certificate, ...only } });
      const host = `app.lab.test:${site.port}`;
      await (await opened(proxy, host)).send(get('/', host)).read(/saw /);
      const der = /BEGIN CERTIFICATE-+([^-]+)/.exec(certificate.cert)[1];
      const records = await engagement.log();
      expect(records.filter(({ type, port }) => type === 'tls' && port === site.port)).toEqual([
        expect.objectContaining({
          host: 'app.lab.test',
          version,
          certificate: sha256(Buffer.from(der, 'base64')),
          untrusted: 'DEPTH_ZERO_SELF_SIGNED_CERT',
        }),
      ]);
    },
  );

  test('refuses another server name before the target hears it', async () => {
    const site = await listener(() => {});
    const host = `app.lab.test:${site.port}`;
    const client = await opened(proxy, host, { servername: 'billing.lab.test' });
    expect(refusalIn(await client.send(get('/', host)).read())).toBe('out_of_scope');
    expect(site.received).toBe('');
  });

  test("follows the target's choice of protocol, and fails where the two share none", async () => {
    const speaking = async (...ALPNProtocols) =>
      `app.lab.test:${(await website({ secure: { ...certificate, ALPNProtocols } })).port}`;
    const chosen = async (host, ...ALPNProtocols) =>
      (await opened(proxy, host, { ALPNProtocols })).socket.alpnProtocol;
    const [modern, old] = [await speaking('h2', 'http/1.1'), await speaking('http/1.1')];
    expect(await chosen(modern, 'h2', 'http/1.1')).toBe('h2');
    expect(await chosen(modern, 'http/1.1')).toBe('http/1.1');
    expect(await chosen(old, 'h2', 'http/1.1')).toBe('http/1.1');
    await expect(chosen(old, 'h2')).rejects.toThrow(/disconnected/);
    await expect(chosen(await speaking('h2-14'), 'h2-14')).rejects.toThrow(/disconnected/);
  });

  test('serves an https URL in absolute form', async () => {
    const site = await website({ secure: certificate });
    const host = `app.lab.test:${site.port}`;
    await dial(proxy)
      .send(get(`https://${host}/a`, host))
      .read(/saw /);
    expect(site.received).toBe(get('/a', host));
  });
});
