// A datagram socket of Linux, for what Node does not offer: ICMP, and the errors that come back.
// The structures are laid out as on x86-64 and ARM64, which are what the sandbox runs on.
import { closeSync } from 'node:fs';
import { getSystemErrorName } from 'node:util';
import {
  cFunction,
  errno,
  pointerTo,
  sendto,
  setsockopt,
  socket,
  socketAddress,
} from '../../../base/native.js';
import type { Address } from '../../../policy/scope/address.js';

const recvmsg = cFunction('int recvmsg(int, void *, int)');

const V4 = { family: 2, level: 0, icmp: 1, RECVERR: 11, RECVTTL: 12, TTL: 2 };
const V6 = { family: 10, level: 41, icmp: 58, RECVERR: 25, RECVTTL: 51, TTL: 52 };
const [SOCK_DGRAM, SOCK_RAW, NONBLOCK_CLOEXEC] = [2, 3, 0x80800];
const [SOL_SOCKET, SO_REUSEADDR, SO_SNDBUF, SO_RCVBUF] = [1, 2, 7, 8];
const MSG_ERRQUEUE = 0x2000;
const BUFFER_BYTES = 2 << 20;
/** A redirect, a smaller MTU, and a queue that is full here. None says that a host is out of reach. */
const ADVICE = new Set(['EREMOTEIO', 'EMSGSIZE', 'ENOBUFS']);

export interface Message {
  /** `Address.hex` of the sender, or for an error, of where the datagram was going. */
  readonly address: string;
  readonly port: number;
  readonly data: Buffer;
  readonly ttl?: number | undefined;
  readonly error?: string | undefined;
}

const lastError = (): string => getSystemErrorName(-errno());

export class IpSocket {
  readonly fd: number;
  readonly raw: boolean;
  readonly v6: boolean;

  private constructor(fd: number, raw: boolean, v6: boolean) {
    this.fd = fd;
    this.raw = raw;
    this.v6 = v6;
    const { level, RECVERR, RECVTTL } = v6 ? V6 : V4;
    this.#set(level, RECVERR, 1);
    this.#set(level, RECVTTL, 1);
    for (const name of [SO_SNDBUF, SO_RCVBUF]) this.#set(SOL_SOCKET, name, BUFFER_BYTES);
  }

  /** Gives the system's error if there is no socket to be had. None can broadcast. */
  static open(kind: 'udp' | 'ping' | 'raw', v6: boolean): IpSocket | string {
    const { family, icmp } = v6 ? V6 : V4;
    const type = (kind === 'raw' ? SOCK_RAW : SOCK_DGRAM) | NONBLOCK_CLOEXEC;
    const fd = socket(family, type, kind === 'udp' ? 0 : icmp) as number;
    return fd < 0 ? lastError() : new IpSocket(fd, kind === 'raw', v6);
  }

  /** Node lets a socket that it is given share its port, and so get another's replies. */
  keepPortToItself(): void {
    this.#set(SOL_SOCKET, SO_REUSEADDR, 0);
  }

  /**
   * Gives the system's error, or null. An error for an earlier datagram fails the next call, so
   * `onError` is given those, and the call is made again.
   */
  send(data: Buffer, to: Address, port: number, onError: (error: Message) => void): string | null {
    const name = socketAddress(to.hex, port);
    const earlier: Message[] = [];
    let code: string | null = null;
    for (let known = -1; known < earlier.length; ) {
      known = earlier.length;
      const sent = sendto(this.fd, data, data.length, 0, name, name.length) as number;
      code = sent < 0 ? lastError() : null;
      if (code) earlier.push(...this.errors());
    }
    for (const error of earlier) onError(error);
    return code;
  }

  /** What ICMP has said of the datagrams that were sent. `data` is the start of each. */
  errors(): Message[] {
    const found: Message[] = [];
    for (let next = this.read(MSG_ERRQUEUE); next; next = this.read(MSG_ERRQUEUE))
      if (next.error && !ADVICE.has(next.error)) found.push(next);
    return found;
  }

  /** Null if nothing waits. */
  read(flags = 0): Message | null {
    const { header, name, data, control } = receiving();
    header.writeUInt32LE(name.length, 8);
    header.writeUInt32LE(control.length, 40);
    const length = recvmsg(this.fd, header, flags) as number;
    if (length < 0) return null;
    const { level, TTL, RECVERR } = this.v6 ? V6 : V4;
    const notes = new Map<number, number>();
    // Each is a `struct cmsghdr`, and both that are wanted begin with a number.
    for (let at = 0; at + 20 <= header.readUInt32LE(40); at += (control.readUInt32LE(at) + 7) & ~7)
      if (control.readInt32LE(at + 8) === level)
        notes.set(control.readInt32LE(at + 12), control.readInt32LE(at + 16));
    const error = notes.get(RECVERR);
    return {
      address: this.v6 ? name.toString('hex', 8, 24) : name.toString('hex', 4, 8),
      port: name.readUInt16BE(2),
      data: Buffer.from(data.subarray(0, length)),
      ttl: notes.get(TTL),
      error: error ? getSystemErrorName(-error) : undefined,
    };
  }

  close(): void {
    closeSync(this.fd);
  }

  #set(level: number, name: number, value: number): void {
    setsockopt(this.fd, level, name, Int32Array.of(value), 4);
  }
}

let buffers: Record<'header' | 'name' | 'vector' | 'data' | 'control', Buffer> | undefined;

/** One `struct msghdr` and all that it points to, for every socket. */
function receiving(): NonNullable<typeof buffers> {
  if (buffers) return buffers;
  const [header, name, vector] = [Buffer.alloc(56), Buffer.alloc(28), Buffer.alloc(16)];
  const [data, control] = [Buffer.alloc(65_536), Buffer.alloc(256)];
  vector.writeBigUInt64LE(pointerTo(data));
  vector.writeUInt32LE(data.length, 8);
  header.writeBigUInt64LE(pointerTo(name));
  header.writeBigUInt64LE(pointerTo(vector), 16);
  header.writeUInt32LE(1, 24);
  header.writeBigUInt64LE(pointerTo(control), 32);
  buffers = { header, name, vector, data, control };
  return buffers;
}
