// The TCP ports on which programs in the sandbox listen, as the keeper sees them. The messages are
// those of linux/inet_diag.h.
import { readSync, writeSync } from 'node:fs';
import { netlinkMessage, netlinkMessages, openNetlink } from './libc.js';
import { SANDBOX_PORTS } from './protocol.js';

const [NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP] = [4, 20, 0x300];
const [AF_INET, AF_INET6, TCP] = [2, 10, 6];
const LISTENING = 1 << 10;
const LOOPBACK = /^(?:(?:0{20}ffff)?7f.{6}|0{31}1)$/;
const LOOK_EVERY_MS = 250;
/** A program that opened a port for its own use has connected to it by this look. */
const LOOKS_BEFORE_TELLING = 3;

interface TcpSocket {
  readonly address: string;
  readonly port: number;
  readonly peer: string;
  readonly peerPort: number;
  readonly inode: number;
}

export class Listeners {
  #fd: number | undefined;
  readonly #buffer = Buffer.alloc(65_536);
  /** How often each listener has been seen, by its inode. */
  #looks = new Map<number, number>();

  /** The sockets that could take a call to this port. */
  at(port: number): number[] {
    return this.#sockets(LISTENING).flatMap((each) => (each.port === port ? each.inode : []));
  }

  /** Tells once of each listener that waits for other machines, and that nothing in the sandbox uses. */
  watch(onIdle: (port: number, inode: number) => void): void {
    const look = (): void => {
      const open = this.#sockets(LISTENING).filter(
        ({ address, port }) => !LOOPBACK.test(address) && !SANDBOX_PORTS.includes(port),
      );
      this.#looks = new Map(open.map(({ inode }) => [inode, (this.#looks.get(inode) ?? 0) + 1]));
      const due = open.filter(({ inode }) => this.#looks.get(inode) === LOOKS_BEFORE_TELLING);
      if (due.length === 0) return;
      // A connection that has ended is still there for a minute, at one of its ends.
      const inner = this.#sockets(~LISTENING).filter(
        ({ address, peer }) => address === peer || LOOPBACK.test(peer),
      );
      const used = new Set(inner.flatMap(({ port, peerPort }) => [port, peerPort]));
      for (const { port, inode } of due) {
        if (!used.has(port)) onIdle(port, inode);
        used.add(port);
      }
    };
    setInterval(look, LOOK_EVERY_MS);
  }

  #sockets(states: number): TcpSocket[] {
    return [AF_INET, AF_INET6].flatMap((family) => [...this.#dump(family, states)]);
  }

  *#dump(family: number, states: number): Generator<TcpSocket> {
    this.#fd ??= openNetlink(NETLINK_SOCK_DIAG);
    const request = Buffer.alloc(56);
    request.set([family, TCP]);
    request.writeInt32LE(states, 4);
    writeSync(this.#fd, netlinkMessage(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, request));
    const size = family === AF_INET ? 4 : 16;
    for (;;) {
      const count = readSync(this.#fd, this.#buffer);
      for (const { type, payload } of netlinkMessages(this.#buffer.subarray(0, count))) {
        if (type !== SOCK_DIAG_BY_FAMILY) return;
        yield {
          port: payload.readUInt16BE(4),
          peerPort: payload.readUInt16BE(6),
          address: payload.toString('hex', 8, 8 + size),
          peer: payload.toString('hex', 24, 24 + size),
          inode: payload.readUInt32LE(68),
        };
      }
    }
  }
}
