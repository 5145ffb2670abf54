// What wrk and h2load cannot do: HTTPS through a proxy's CONNECT. Each answer's body is checked.
import { once } from 'node:events';
import { connect } from 'node:net';
import { createSecureContext, connect as secure } from 'node:tls';
import { literals } from '../dist/doors/proxy/hpack.js';

// What browsers and stock OpenSSL offer first. A machine's own settings may name a slower curve.
const secureContext = createSecureContext({ ecdhCurve: 'X25519:P-256' });

/** With a full handshake: no session is resumed. */
async function tunnel(proxyPort, origin, protocol) {
  const socket = connect({ host: '127.0.0.1', port: proxyPort, noDelay: true });
  socket.write(`CONNECT ${origin} HTTP/1.1\r\nHost: ${origin}\r\n\r\n`);
  await once(socket, 'data');
  const options = { socket, secureContext, rejectUnauthorized: false, ALPNProtocols: [protocol] };
  const tls = secure(options);
  await once(tls, 'secureConnect');
  if (tls.alpnProtocol !== protocol) throw new Error(`the proxy did not choose ${protocol}`);
  return tls;
}

/** Gives `read` all that arrives, until it returns true. */
const converse = (socket, first, read) =>
  new Promise((resolve, reject) => {
    socket.on('error', reject).on('end', () => reject(new Error('the proxy closed a tunnel')));
    socket.on('data', (piece) => read(piece, reject) && resolve()).write(first);
  }).finally(() => socket.destroy());

/** Asks once, and again for as long as `again` says so after an answer. */
function http1(socket, origin, body, again) {
  const request = `GET / HTTP/1.1\r\nHost: ${origin}\r\n\r\n`;
  let text = '';
  return converse(socket.setEncoding('latin1'), request, (piece, fail) => {
    text += piece;
    if (text.length >= 12 && !text.startsWith('HTTP/1.1 200')) fail(new Error(text));
    if (!text.endsWith(body)) return false;
    text = '';
    if (!again()) return true;
    socket.write(request);
    return false;
  });
}

// RFC 9113 section 6.
const [DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY, WINDOW_UPDATE] = [0, 1, 3, 4, 7, 8];
const [END_STREAM, ACK, END_HEADERS] = [1, 1, 4];
const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');

function frame(type, flags, id, payload = []) {
  const bytes = Buffer.alloc(9 + payload.length);
  bytes.writeUIntBE(payload.length, 0, 3);
  bytes.set([type, flags], 3);
  bytes.writeUInt32BE(id, 5);
  bytes.set(payload, 9);
  return bytes;
}

/** The same on several streams. It writes frames, since node:http2 would cost as much as a proxy. */
function http2(socket, origin, body, again, streams) {
  const fields = { ':method': 'GET', ':scheme': 'https', ':authority': origin, ':path': '/' };
  const head = literals(Object.entries(fields));
  const open = new Map();
  let [id, held] = [-1, Buffer.alloc(0)];
  const ask = () => {
    id += 2;
    open.set(id, '');
    return frame(HEADERS, END_STREAM | END_HEADERS, id, head);
  };
  const first = [PREFACE, frame(SETTINGS, 0, 0), frame(WINDOW_UPDATE, 0, 0, [0x7f, 0, 0, 0])];
  first.push(...Array.from({ length: streams }, ask));
  return converse(socket, Buffer.concat(first), (piece, fail) => {
    const replies = [];
    held = Buffer.concat([held, piece]);
    while (held.length >= 9 && held.length >= 9 + held.readUIntBE(0, 3)) {
      const [end, type, flags] = [9 + held.readUIntBE(0, 3), held[3], held[4]];
      const stream = held.readUInt32BE(5);
      if (type === RST_STREAM || type === GOAWAY) fail(new Error('the proxy reset a stream'));
      if (type === SETTINGS && !(flags & ACK)) replies.push(frame(SETTINGS, ACK, 0));
      if (type === DATA) open.set(stream, open.get(stream) + held.toString('latin1', 9, end));
      if (type <= HEADERS && flags & END_STREAM) {
        if (open.get(stream) !== body) fail(new Error(`the answer was ${open.get(stream)}`));
        open.delete(stream);
        if (again()) replies.push(ask());
      }
      held = held.subarray(end);
    }
    if (replies.length > 0) socket.write(Buffer.concat(replies));
    return open.size === 0;
  });
}

/** Runs `work` on each client. It calls `again` after each answer, which says if there is time left. */
async function count(clients, seconds, work) {
  const began = performance.now();
  let requests = 0;
  const again = () => {
    requests++;
    return performance.now() - began < seconds * 1000;
  };
  await Promise.all(clients.map((client) => work(client, again)));
  return { requests, rate: (requests * 1000) / (performance.now() - began) };
}

/** Kept-alive connections, in HTTP/2 if `streams` is given. Handshakes are not timed. */
export async function tunnelLoad(proxyPort, origin, body, { connections, streams, seconds }) {
  const [protocol, speak] = streams ? ['h2', http2] : ['http/1.1', http1];
  const sockets = await Promise.all(
    Array.from({ length: connections }, () => tunnel(proxyPort, origin, protocol)),
  );
  return count(sockets, seconds, (socket, again) => speak(socket, origin, body, again, streams));
}

/** A new tunnel and handshake for each request. */
export const handshakeLoad = (proxyPort, origin, body, { connections, seconds }) =>
  count(Array.from({ length: connections }), seconds, async (_, again) => {
    do await http1(await tunnel(proxyPort, origin, 'http/1.1'), origin, body, () => false);
    while (again());
  });
