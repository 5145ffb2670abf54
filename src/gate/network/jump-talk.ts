// Asks a jump host for a connection: SOCKS5 (RFC 1928, 1929) or CONNECT (RFC 9110 section 9.3.6).
// It is given an address and a port, and never a name. None of its own words are repeated.
import type { Socket } from 'node:net';
import { type Address, isV6 } from '../../policy/scope/address.js';
import type { JumpHost, Login } from './jump-host.js';

/** What came of asking: a tunnel, the target's error as the system names it, or a fault. */
export type TunnelResult =
  | { readonly open: true }
  | { readonly code: 'ECONNREFUSED' | 'ETIMEDOUT' | 'EHOSTUNREACH' }
  | { readonly fault: string };

const MAX_HEAD_BYTES = 16_384;
const [SOCKS, NO_LOGIN, PASSWORD, CONNECT, IPV4, NAME, IPV6] = [5, 0, 2, 1, 1, 3, 4];

const WANTS_LOGIN = { fault: 'wants a login. Give USER:PASSWORD@ in REMIT_VIA' };
const BAD_LOGIN = { fault: 'did not accept the login' };
const NOT_ALLOWED = { fault: 'does not allow the connection. Check its own rules' };
const NO_ROUTE = { fault: 'has no route to that network' };
const notSpoken = (protocol: string): TunnelResult => ({
  fault: `does not speak ${protocol}. Check the scheme and port`,
});

const SOCKS_REPLIES: Record<number, TunnelResult> = {
  2: NOT_ALLOWED,
  3: NO_ROUTE,
  4: { code: 'EHOSTUNREACH' },
  5: { code: 'ECONNREFUSED' },
  6: { code: 'ETIMEDOUT' },
};

/** RFC 9209's error types, and Squid's error numbers on Linux and the BSDs. */
const HTTP_SIGNS: readonly [RegExp, TunnelResult][] = [
  [/^proxy-status:.*\berror=connection_refused\b/im, { code: 'ECONNREFUSED' }],
  [/^proxy-status:.*\berror=connection_timeout\b/im, { code: 'ETIMEDOUT' }],
  [/^x-squid-error: *ERR_CONNECT_FAIL (?:111|61)\b/im, { code: 'ECONNREFUSED' }],
  [/^x-squid-error: *ERR_CONNECT_FAIL (?:110|60)\b/im, { code: 'ETIMEDOUT' }],
  [/^x-squid-error: *ERR_CONNECT_FAIL (?:113|65)\b/im, { code: 'EHOSTUNREACH' }],
];

class HungUp extends Error {}

/**
 * Reads one message, whose length `measure` gives once enough of it is there. What follows is the
 * target's, and stays in the socket.
 */
function hear(socket: Socket, measure: (bytes: Buffer) => number | null): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let bytes = Buffer.alloc(0);
    const leave = (): void => {
      socket.off('readable', take).off('end', hungUp).off('close', hungUp);
    };
    function hungUp(): void {
      leave();
      reject(new HungUp());
    }
    function take(): void {
      for (let chunk = socket.read(); chunk !== null; chunk = socket.read()) {
        bytes = Buffer.concat([bytes, chunk]);
        const length = measure(bytes);
        if (length === null || length > bytes.length) continue;
        leave();
        if (length < bytes.length) socket.unshift(bytes.subarray(length));
        resolve(bytes.subarray(0, length));
        return;
      }
    }
    if (socket.destroyed || socket.readableEnded) hungUp();
    else socket.on('readable', take).on('end', hungUp).on('close', hungUp);
  });
}

const greeting = (login: Login | null): Buffer =>
  Buffer.from(login ? [SOCKS, 2, NO_LOGIN, PASSWORD] : [SOCKS, 1, NO_LOGIN]);

const counted = (bytes: Buffer): Buffer => Buffer.concat([Buffer.of(bytes.length), bytes]);

function socksReplyLength([version, reply, , kind, first]: Buffer): number | null {
  if (reply === undefined) return null;
  if (version !== SOCKS || reply !== 0) return 2;
  if (first === undefined) return null;
  return 6 + (kind === IPV6 ? 16 : kind === NAME ? 1 + first : 4);
}

async function askSocks(
  socket: Socket,
  login: Login | null,
  address: Address,
  port: number,
): Promise<TunnelResult> {
  socket.write(greeting(login));
  const [version, method] = await hear(socket, () => 2);
  if (version !== SOCKS) return notSpoken('SOCKS5');
  if (method === PASSWORD && login) {
    socket.write(Buffer.concat([Buffer.of(1), counted(login.user), counted(login.password)]));
    if ((await hear(socket, () => 2))[1] !== 0) return BAD_LOGIN;
  } else if (method !== NO_LOGIN) return login ? BAD_LOGIN : WANTS_LOGIN;
  const place = [...Buffer.from(address.hex, 'hex'), port >> 8, port & 255];
  socket.write(Buffer.from([SOCKS, CONNECT, 0, isV6(address) ? IPV6 : IPV4, ...place]));
  const [again, reply = 1, , kind = 0] = await hear(socket, socksReplyLength);
  if (again !== SOCKS || (reply === 0 && ![IPV4, NAME, IPV6].includes(kind)))
    return notSpoken('SOCKS5');
  if (reply === 0) return { open: true };
  return SOCKS_REPLIES[reply] ?? { fault: `could not connect, and gave SOCKS error ${reply}` };
}

function headLength(bytes: Buffer): number | null {
  const text = bytes.toString('latin1', 0, MAX_HEAD_BYTES);
  const end = /\n\r?\n/.exec(text);
  if (end) return end.index + end[0].length;
  return text.length === MAX_HEAD_BYTES || !'HTTP/'.startsWith(text.slice(0, 5)) ? 1 : null;
}

async function askHttp(
  socket: Socket,
  login: Login | null,
  address: Address,
  port: number,
): Promise<TunnelResult> {
  const place = `${isV6(address) ? `[${address.text}]` : address.text}:${port}`;
  const basic = login && Buffer.concat([login.user, Buffer.from(':'), login.password]);
  const credentials = basic ? `Proxy-Authorization: Basic ${basic.toString('base64')}\r\n` : '';
  socket.write(`CONNECT ${place} HTTP/1.1\r\nHost: ${place}\r\n${credentials}\r\n`);
  for (;;) {
    const head = (await hear(socket, headLength)).toString('latin1');
    const status = Number(/^HTTP\/1\.\d ([1-5]\d\d)\b/.exec(head)?.[1]);
    if (!status) return notSpoken('HTTP');
    if (status < 200) continue;
    if (status < 300) return { open: true };
    if (status === 407 || status === 401) return login ? BAD_LOGIN : WANTS_LOGIN;
    if (status === 403) return NOT_ALLOWED;
    const told = HTTP_SIGNS.find(([sign]) => sign.test(head))?.[1];
    return told ?? { fault: `could not connect, and gave status ${status} with no cause` };
  }
}

/** `socket` is connected to the jump host. */
export async function askFor(
  socket: Socket,
  { protocol, login }: JumpHost,
  address: Address,
  port: number,
): Promise<TunnelResult> {
  try {
    return await (protocol === 'socks5' ? askSocks : askHttp)(socket, login, address, port);
  } catch (error) {
    if (error instanceof HungUp) return { fault: 'hung up, and gave no cause' };
    throw error;
  }
}

/** Something that a live jump host answers by itself, connecting to nothing. */
export const hello = ({ protocol, login }: JumpHost): Buffer =>
  protocol === 'socks5' ? greeting(login) : Buffer.from('OPTIONS * HTTP/1.0\r\n\r\n');
