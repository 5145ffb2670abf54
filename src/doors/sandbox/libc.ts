// The few socket calls that Node does not offer.
import type { Server, Socket } from 'node:net';
import { endianness } from 'node:os';
import { cFunction, errno } from '../../base/native.js';

const socket = cFunction('int socket(int, int, int)');
const setsockopt = cFunction('int setsockopt(int, int, int, const void *, uint32_t)');
const listen = cFunction('int listen(int, int)');
const recv = cFunction('int recv(int, void *, size_t, int)');
const getsockopt = cFunction('int getsockopt(int, int, int, void *, void *)');

const [AF_NETLINK, SOCK_RAW, SOCK_CLOEXEC] = [16, 3, 0x80000];
const [SOL_SOCKET, SO_RCVBUF] = [1, 8];
const [SOL_IP, SOL_IPV6, SO_ORIGINAL_DST] = [0, 41, 80];

const int = (value: number): Buffer => Buffer.from(Int32Array.of(value).buffer);

export function openNetlink(protocol: number): number {
  if (endianness() !== 'LE') throw new Error('the sandbox needs a little-endian machine');
  const fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol) as number;
  if (fd < 0) throw new Error(`a netlink socket could not be opened (errno ${errno()})`);
  setsockopt(fd, SOL_SOCKET, SO_RCVBUF, int(8 << 20), 4);
  return fd;
}

/** Reads what is waiting, and gives its length: 0 or less where nothing is. */
export function readNow(fd: number, buffer: Buffer): number {
  const MSG_DONTWAIT = 0x40;
  return recv(fd, buffer, buffer.length, MSG_DONTWAIT) as number;
}

/** A netlink request: `struct nlmsghdr` and its payload. */
export function netlinkMessage(type: number, flags: number, payload: Buffer): Buffer {
  const NLM_F_REQUEST = 1;
  const header = Buffer.alloc(16);
  header.writeUInt32LE(16 + payload.length);
  header.writeUInt16LE(type, 4);
  header.writeUInt16LE(NLM_F_REQUEST | flags, 6);
  return Buffer.concat([header, payload]);
}

export function* netlinkMessages(bytes: Buffer): Generator<{ type: number; payload: Buffer }> {
  for (let at = 0; at + 16 <= bytes.length; ) {
    const length = Math.max(16, bytes.readUInt32LE(at));
    yield { type: bytes.readUInt16LE(at + 4), payload: bytes.subarray(at + 16, at + length) };
    at += (length + 3) & ~3;
  }
}

const fdOf = (socket: Server | Socket): number =>
  (socket as unknown as { _handle: { fd: number } | null })._handle?.fd ?? -1;

/** Node cuts the backlog of a listener that another process hands it to 511. */
export function setBacklog(server: Server, backlog: number): void {
  listen(fdOf(server), backlog);
}

/** Where a redirected connection was going: `Address.hex` and port. */
export function originalDestination(connection: Socket): { address: string; port: number } | null {
  const fd = fdOf(connection);
  const name = Buffer.alloc(28);
  for (const level of [SOL_IP, SOL_IPV6]) {
    if (getsockopt(fd, level, SO_ORIGINAL_DST, name, int(level === SOL_IP ? 16 : 28)) !== 0)
      continue;
    const address = level === SOL_IP ? name.subarray(4, 8) : name.subarray(8, 24);
    return { address: address.toString('hex'), port: name.readUInt16BE(2) };
  }
  return null;
}
