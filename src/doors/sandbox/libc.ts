// The few socket calls that Node does not offer.
import { closeSync, read, readdirSync } from 'node:fs';
import type { Server, Socket } from 'node:net';
import { endianness } from 'node:os';
import {
  bind,
  cFunction,
  errno,
  getsockopt,
  sendto,
  setsockopt,
  socket,
  socketAddress,
} from '../../base/native.js';

const listen = cFunction('int listen(int, int)');
const recv = cFunction('int recv(int, void *, size_t, int)');
const deviceIndex = cFunction('uint32_t if_nametoindex(const char *)');
const fcntl = cFunction('int fcntl(int, int, int)');
const readlinkat = cFunction('int readlinkat(int, const char *, void *, size_t)');
const syscall = cFunction('long syscall(long, long, long, long)');

const [AF_NETLINK, AF_PACKET] = [16, 17];
const [SOCK_RAW, SOCK_CLOEXEC] = [3, 0x80000];
const [SOL_SOCKET, SO_SNDBUF, SO_RCVBUF, SO_MARK] = [1, 7, 8, 36];
const MSG_DONTWAIT = 0x40;
/** So that answers still go out during a flood. */
const MAX_READ_AT_ONCE = 64;
/** The largest packet, with room for what comes before it. */
const MAX_MESSAGE_BYTES = 66 * 1024;
const [SOL_IP, SOL_IPV6, SO_ORIGINAL_DST] = [0, 41, 80];

const int = (value: number): Buffer => Buffer.from(Int32Array.of(value).buffer);

/** Node does this only up to the first gap, so a shell's `exec 200<>…` would pass to every child. */
export function closeAllOnExec(): void {
  const [F_SETFD, FD_CLOEXEC] = [2, 1];
  for (const fd of readdirSync('/proc/self/fd')) fcntl(Number(fd), F_SETFD, FD_CLOEXEC);
}

function openRaw(family: number, protocol: number): number {
  if (endianness() !== 'LE') throw new Error('the sandbox needs a little-endian machine');
  const fd = socket(family, SOCK_RAW | SOCK_CLOEXEC, protocol) as number;
  const kind = family === AF_NETLINK ? 'netlink' : 'raw';
  if (fd < 0) throw new Error(`a ${kind} socket could not be opened (errno ${errno()})`);
  setsockopt(fd, SOL_SOCKET, SO_RCVBUF, int(8 << 20), 4);
  return fd;
}

export const openNetlink = (protocol: number): number => openRaw(AF_NETLINK, protocol);

/** Reads and writes a device's whole frames: see packet(7). */
export function openDevice(name: string): number {
  const ETH_P_ALL = 3;
  const fd = openRaw(AF_PACKET, 0);
  const address = Buffer.alloc(20);
  address.set([AF_PACKET, 0, 0, ETH_P_ALL, ...int(deviceIndex(name) as number)]);
  if (bind(fd, address, address.length) !== 0)
    throw new Error(`the device ${name} could not be opened (errno ${errno()})`);
  return fd;
}

/** Sends a whole IP packet, with a firewall mark, to an `Address.hex` of this namespace. */
export function sendOverLoopback(packet: Buffer, to: string, mark: number): void {
  const IPPROTO_RAW = 255;
  const address = socketAddress(to, 0);
  const fd = openRaw(address.readUInt8(), IPPROTO_RAW);
  setsockopt(fd, SOL_SOCKET, SO_MARK, int(mark), 4);
  sendto(fd, packet, packet.length, MSG_DONTWAIT, address, address.length);
  closeSync(fd);
}

/** Of another process's socket. Before Linux 5.6, or where a container forbids it, nothing changes. */
export function setSendBuffer(pid: number, fd: number, bytes: number): void {
  const [PIDFD_OPEN, PIDFD_GETFD] = [434, 438];
  const owner = Number(syscall(PIDFD_OPEN, pid, 0, 0));
  const copy = owner < 0 ? -1 : Number(syscall(PIDFD_GETFD, owner, fd, 0));
  if (copy >= 0) setsockopt(copy, SOL_SOCKET, SO_SNDBUF, int(bytes), 4);
  for (const each of [owner, copy]) if (each >= 0) closeSync(each);
}

const link = Buffer.alloc(64);

/** The start of a symbolic link in an open folder. Node would walk the whole path, and throw for a missing one. */
export function shortLinkAt(folder: number, name: string): string | undefined {
  const length = readlinkat(folder, name, link, link.length) as number;
  return length < 0 ? undefined : link.toString('latin1', 0, length);
}

/** Reads what is waiting, and gives its length: 0 or less where nothing is. */
export function readNow(fd: number, buffer: Buffer): number {
  return recv(fd, buffer, buffer.length, MSG_DONTWAIT) as number;
}

/** Calls back with each burst of a socket's messages, whose bytes are good only during the call. It blocks one thread. */
export function readBursts(
  fd: number,
  onBurst: (messages: Buffer[]) => void,
  onLoss = (): void => {},
): void {
  const buffer = Buffer.alloc(2 * MAX_MESSAGE_BYTES);
  const next = (): void =>
    read(fd, buffer, 0, MAX_MESSAGE_BYTES, null, (error, count) => {
      if (error?.code === 'ENOBUFS') onLoss();
      else if (error && error.code !== 'EINTR') throw error;
      // A read gives one message. The rest of a burst is taken without a trip to another thread.
      const messages: Buffer[] = [];
      for (let at = 0, length = error ? 0 : count; length > 0; ) {
        messages.push(buffer.subarray(at, at + length));
        at += length;
        const hasRoom = messages.length < MAX_READ_AT_ONCE && at <= MAX_MESSAGE_BYTES;
        length = hasRoom ? readNow(fd, buffer.subarray(at)) : 0;
      }
      onBurst(messages);
      next();
    });
  next();
}

/** How many frames `openDevice`'s socket has had no room for, since the last call. */
export function takeLostFrames(fd: number): number {
  const [SOL_PACKET, PACKET_STATISTICS] = [263, 6];
  const counts = Buffer.alloc(8);
  getsockopt(fd, SOL_PACKET, PACKET_STATISTICS, counts, int(counts.length));
  return counts.readUInt32LE(4);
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
