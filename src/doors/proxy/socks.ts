// The SOCKS5 greeting and request (RFC 1928).
import type { Connection } from '../../gate/network/network.js';
import { addressOf, parseAddress } from '../../policy/scope/address.js';
import {
  addressTarget,
  type Malformed,
  type Target,
  unreadable,
} from '../../policy/scope/target.js';
import { wireHost } from './outgoing.js';
import type { Reader } from './reader.js';

export const SOCKS_VERSION = 5;
const [NO_AUTHENTICATION, PASSWORD, NO_METHOD] = [0, 2, 255];
const CONNECT = 1;
const [IPV4, NAME, IPV6] = [1, 3, 4];

/** Takes a field that follows `skip` bytes and a length byte. Null at the end of the connection. */
async function counted(client: Reader, skip: number): Promise<Buffer | null> {
  if (!(await client.fill(skip + 1))) return null;
  const length = skip + 1 + (client.data[skip] as number);
  return (await client.fill(length)) ? client.take(length).subarray(skip + 1) : null;
}

/** With no `accepts`, no password is needed. Some tools insist on sending one all the same (RFC 1929). */
export async function greet(
  client: Reader,
  accepts: ((password: string) => boolean) | null,
): Promise<boolean> {
  const methods = await counted(client, 1);
  const wanted = accepts ? [PASSWORD] : [NO_AUTHENTICATION, PASSWORD];
  const method = wanted.find((each) => methods?.includes(each)) ?? NO_METHOD;
  client.socket.write(Buffer.from([SOCKS_VERSION, method]));
  if (method !== PASSWORD) return method === NO_AUTHENTICATION;
  const password = (await counted(client, 1)) && (await counted(client, 0));
  if (!password) return false;
  const accepted = accepts?.(String(password)) ?? true;
  client.socket.write(Buffer.from([1, accepted ? 0 : 1]));
  return accepted;
}

/** Where the client wants to go, once it is greeted. Null if it never says. */
export async function readSocksRequest(client: Reader): Promise<Target | Malformed | null> {
  if (!(await client.fill(4))) return null;
  const [version, command, , type] = client.take(4);
  if (version !== SOCKS_VERSION || (type !== IPV4 && type !== IPV6 && type !== NAME)) {
    return unreadable('its SOCKS request is not valid');
  }
  const size = type === IPV4 ? 4 : 16;
  const host =
    type === NAME ? await counted(client, 0) : (await client.fill(size)) ? client.take(size) : null;
  if (!host || !(await client.fill(2))) return null;
  const port = client.take(2).readUInt16BE();
  if (command !== CONNECT) return unreadable('it asks SOCKS for UDP or for a listener');
  if (type !== NAME) return addressTarget(addressOf(host.toString('hex')), port);
  const text = host.toString('latin1');
  const address = parseAddress(text);
  return address ? addressTarget(address, port) : wireHost(`${text}:${port}`, null);
}

export function socksReply(connection: Connection): Buffer {
  const [SUCCEEDED, FAILED, NOT_ALLOWED, HOST_UNREACHABLE, REFUSED] = [0, 1, 2, 4, 5];
  let code = 'socket' in connection ? SUCCEEDED : NOT_ALLOWED;
  if ('failed' in connection) code = connection.failed === 'closed' ? REFUSED : HOST_UNREACHABLE;
  if ('failed' in connection && connection.failed === 'jump_host') code = FAILED;
  return Buffer.from([SOCKS_VERSION, code, 0, IPV4, 0, 0, 0, 0, 0, 0]);
}
