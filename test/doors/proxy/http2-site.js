// An HTTP/2 target that keeps each stream it is sent, and an HTTP/2 client that goes through a proxy.
import { once } from 'node:events';
import http2 from 'node:http2';
import { isIP } from 'node:net';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { send } from '../../../src/doors/proxy/reader.js';
import { bridge } from '../../../src/gate/network/http2-bridge.js';
import { selfSigned } from '../../support/certificate.js';
import { tunnel } from './client.js';

export const certificate = selfSigned();

const sayPath = (stream, headers) => {
  stream.respond();
  stream.resume().on('end', () => stream.end(`saw ${headers[':path']};`));
};

/** It listens until the test ends. */
export async function http2Site(handle = sayPath, options = {}) {
  const server = http2.createSecureServer({ ...certificate, ...options });
  const site = { streams: [], sessions: [], sockets: [] };
  server.on('connection', (socket) => site.sockets.push(socket));
  server.on('session', (session) => site.sessions.push(session));
  server.on('stream', (stream, headers, _, raw) => {
    const closed = new Promise((resolve) => stream.on('close', () => resolve(stream.rstCode)));
    site.streams.push({ path: headers[':path'], headers, raw, closed });
    handle(
      stream.on('error', () => {}),
      headers,
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const session of site.sessions) session.destroy();
  });
  const paths = () => site.streams.map(({ path }) => path);
  return Object.assign(site, { port: server.address().port, paths });
}

/** A session that trusts the engagement's CA alone. */
export async function sessionVia(proxy, authority, options) {
  const { socket } = await tunnel(proxy, authority);
  socket.removeAllListeners('data');
  const host = authority.split(':')[0];
  const servername = options?.servername ?? (isIP(host) ? '' : host);
  const secure = tls.connect({
    socket,
    host,
    servername,
    ca: proxy.authority,
    ALPNProtocols: ['h2'],
  });
  await once(secure, 'secureConnect');
  const { stream } = bridge(
    secure.on('error', () => {}),
    { lingerMs: 0, readAhead: 1 << 24, send },
  );
  const session = http2.connect(`https://${authority}`, {
    createConnection: () => stream,
    ...options,
  });
  onTestFinished(() => session.destroy());
  await once(
    session.on('error', () => {}),
    'remoteSettings',
  );
  return session;
}

/** All that a stream receives, once it has closed. */
export function outcomeOf(stream) {
  const outcome = {};
  const chunks = [];
  stream.on('error', () => {}).on('data', (chunk) => chunks.push(chunk));
  stream.on('response', (headers) =>
    Object.assign(outcome, { headers, status: headers[':status'] }),
  );
  stream.on('trailers', (trailers) => Object.assign(outcome, { trailers }));
  return new Promise((resolve) => {
    stream.on('close', () => {
      const bytes = Buffer.concat(chunks);
      resolve({ ...outcome, bytes, text: bytes.toString(), code: stream.rstCode });
    });
  });
}

export const ask = (session, path, headers) =>
  outcomeOf(session.request({ ':path': path, ...headers }, { endStream: true }));
