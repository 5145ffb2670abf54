// ICMP echo, by the first way that this user has: a ping socket, a raw socket, or the system's ping.
// A tool gives and gets whole ICMP messages, of which only the data reaches the target.
import { randomInt } from 'node:crypto';
import { type Address, hostOf, isV6 } from '../../../policy/scope/address.js';
import { IpSocket, type Message } from './ip-socket.js';
import { PingProgram } from './ping-program.js';
import { failureOf, type Listener, reportUnsent, startOf, type Wire } from './wire.js';

const HEADER = 8;
const REPLY_WAIT_MS = 30_000;
/** Node cannot wait for such a socket, so it is read often while a reply is likely, and then less. */
const POLL = { soonMs: 1, laterMs: 20, soonForMs: 300 };
const MAX_READS_AT_ONCE = 1000;

const TYPES = { v4: { request: 8, reply: 0 }, v6: { request: 128, reply: 129 } };
const typesOf = (v6: boolean) => (v6 ? TYPES.v6 : TYPES.v4);

/** `head` is the identifier and the sequence number. Only the kernel can sum an ICMPv6 message. */
function icmpMessage(type: number, head: Buffer, data: Buffer): Buffer {
  const message = Buffer.concat([Buffer.of(type, 0, 0, 0), head, data]);
  if (type >= 128) return message;
  let sum = message.reduce((total, byte, at) => total + (at % 2 ? byte : byte << 8), 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >>> 16);
  message.writeUInt16BE(~sum & 0xffff, 2);
  return message;
}

/** One request that awaits its reply. */
interface Echo {
  readonly address: Address;
  readonly since: number;
  answered(data: Buffer, ttl: number | undefined): void;
  failed(code: string): void;
}

class EchoSocket {
  readonly #socket: IpSocket;
  /** A ping socket gets one from the kernel in its place. */
  readonly #identifier = randomInt(0x10000);
  /** By sequence number, the oldest first. */
  readonly #waiting = new Map<number, Echo>();
  #sequence = 0;
  #sentAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(socket: IpSocket) {
    this.#socket = socket;
  }

  /** Gives the system's error, or null. */
  send(data: Buffer, echo: Echo): string | null {
    this.#sequence = (this.#sequence + 1) & 0xffff;
    const head = Buffer.alloc(4);
    head.writeUInt16BE(this.#identifier);
    head.writeUInt16BE(this.#sequence, 2);
    const message = icmpMessage(typesOf(this.#socket.v6).request, head, data);
    const code = this.#socket.send(message, echo.address, 0, this.#bounced);
    if (code) return code;
    this.#waiting.delete(this.#sequence);
    this.#waiting.set(this.#sequence, echo);
    this.#sentAt = performance.now();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#poll, 0);
    return null;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#waiting.clear();
    this.#socket.close();
  }

  readonly #poll = (): void => {
    const socket = this.#socket;
    socket.errors().forEach(this.#bounced);
    for (let reads = 0; reads < MAX_READS_AT_ONCE && this.#waiting.size > 0; reads++) {
      const next = socket.read();
      if (!next) break;
      const ipHeader = socket.raw && !socket.v6 ? ((next.data[0] ?? 0) & 15) * 4 : 0;
      const message = next.data.subarray(ipHeader);
      const echo = this.#take(message, typesOf(socket.v6).reply, next.address);
      echo?.answered(message.subarray(HEADER), next.ttl);
    }
    const now = performance.now();
    for (const [sequence, { since }] of this.#waiting) {
      if (now - since < REPLY_WAIT_MS) break;
      this.#waiting.delete(sequence);
    }
    const ms = now - this.#sentAt < POLL.soonForMs ? POLL.soonMs : POLL.laterMs;
    clearTimeout(this.#timer);
    if (this.#waiting.size > 0) this.#timer = setTimeout(this.#poll, ms);
  };

  readonly #bounced = ({ data, address, error }: Message): void =>
    this.#take(data, typesOf(this.#socket.v6).request, address)?.failed(error as string);

  /** A raw socket hears all of this machine's ICMP. */
  #take(message: Buffer, type: number, address: string): Echo | undefined {
    if (message.length < HEADER || message[0] !== type) return undefined;
    if (this.#socket.raw && message.readUInt16BE(4) !== this.#identifier) return undefined;
    const sequence = message.readUInt16BE(6);
    const echo = this.#waiting.get(sequence);
    return echo?.address.hex === address && this.#waiting.delete(sequence) ? echo : undefined;
  }
}

export class Echoes {
  /** By whether it is for IPv6. */
  readonly #sockets = new Map<boolean, EchoSocket>();
  readonly #program = new PingProgram();

  wireTo(address: Address, listener: Listener): Wire {
    const [v6, place, closed] = [isV6(address), hostOf(address), new AbortController()];
    const send = (request: Buffer): boolean => {
      if (request.length < HEADER || request[0] !== typesOf(v6).request) return false;
      const about = startOf(request);
      const answered: Echo['answered'] = (data, ttl) => {
        const reply = icmpMessage(typesOf(v6).reply, about.subarray(4, HEADER), data);
        listener.reply(reply, { port: null, ttl });
      };
      const failed = (code: string): void => listener.failure(failureOf(code, place), about);
      const [socket, data] = [this.#socketFor(v6), request.subarray(HEADER)];
      if (!socket) {
        const told = { answered, failed, lost: listener.lost };
        return this.#program.send(address, data, told, closed.signal);
      }
      const code = socket.send(data, { address, since: performance.now(), answered, failed });
      if (code) reportUnsent(listener, code, place, about);
      return code === null;
    };
    return { send, close: () => closed.abort() };
  }

  close(): void {
    for (const socket of this.#sockets.values()) socket.close();
    this.#sockets.clear();
  }

  #socketFor(v6: boolean): EchoSocket | undefined {
    for (const kind of ['ping', 'raw'] as const) {
      if (this.#sockets.has(v6)) break;
      const socket = IpSocket.open(kind, v6);
      if (typeof socket !== 'string') this.#sockets.set(v6, new EchoSocket(socket));
    }
    return this.#sockets.get(v6);
  }
}
