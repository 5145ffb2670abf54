// Loopback listeners that keep all that they receive, and an engagement whose names lead to them.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import tls from 'node:tls';
import { expect } from 'vitest';
import { endings } from '../../support/endings.js';
import { Engagement } from '../../support/engagement.js';

const NAMES = ['app', 'api', 'billing', 'other', 'readonly', 'sso', 'cdn'];

/** Listens until the file's tests end. `received` is every byte, after TLS where that is given. */
export async function listener(onConnection, secure, port = 0) {
  const site = { connections: 0, received: '' };
  const accept = (socket) => {
    socket.on('error', () => {});
    onConnection(socket);
    socket.on('data', (bytes) => {
      site.received += bytes.toString('latin1');
    });
  };
  const server = secure
    ? tls.createServer(secure, accept)
    : net.createServer({ allowHalfOpen: true, noDelay: true }, accept);
  server.on('connection', (socket) => {
    site.connections++;
    endings.push(() => socket.destroy());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  site.close = () => server.close();
  endings.push(site.close);
  return Object.assign(site, { port: server.address().port });
}

const sayPath = (request, response) =>
  request.resume().on('end', () => response.end(`saw ${request.url};`));

export async function website({ handler = sayPath, secure } = {}) {
  const server = http.createServer({ keepAliveTimeout: 0 }, handler);
  const site = await listener((socket) => server.emit('connection', socket), secure);
  return Object.assign(site, { server });
}

export const onLoopback = (host, more) => ({ host, resolves_to: ['127.0.0.1'], ...more });

/** `app` is wholly in scope, `api` but for /admin, `readonly` for GET. `billing` is excluded. */
export const engage = (fields) =>
  Engagement.authorized({
    in_scope_targets: [
      onLoopback('app.lab.test'),
      onLoopback('api.lab.test'),
      onLoopback('readonly.lab.test', { methods: ['GET'] }),
    ],
    out_of_scope_targets: ['billing.lab.test', 'api.lab.test/admin'],
    ...fields,
  });

/** Starts a proxy, which must end cleanly when the file's tests do. */
export async function proxyOf(engagement, ...flags) {
  const hosts = NAMES.map((name) => `127.0.0.1 ${name}.lab.test\n`).join('');
  const proxy = await engagement.proxy('--hosts', engagement.write('hosts', hosts), ...flags);
  endings.unshift(async () => {
    const { status, stderr } = await proxy.end();
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(status).toBe(0);
  });
  return { ...proxy, authority: readFileSync(proxy.ca, 'utf8') };
}
