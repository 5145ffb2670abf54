// The ports on which programs in the sandbox listen: for each other, as on a browser's debugging port,
// or for other machines. The messages are those of linux/inet_diag.h.
import { readSync, writeSync } from 'node:fs';
import { netlinkMessage, netlinkMessages, openNetlink } from './libc.js';
import { TCP, UDP } from './packet.js';
import { type Ends, isOwnAddress, REDIRECT_PORT, SANDBOX_PORTS } from './protocol.js';

const [NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP] = [4, 20, 0x300];
const [AF_INET, AF_INET6] = [2, 10];
const [UNCONNECTED, LISTENING, ANY_STATE] = [1 << 7, 1 << 10, -1];
const LOOPBACK = /^(?:(?:0{20}ffff)?7f.{6}|0{31}1)$/;
/** A UDP socket on a port that the kernel chose is a client's. A browser keeps mDNS's port open. */
const [FIRST_EPHEMERAL, MDNS] = [32_768, 5353];
const LOOK_EVERY_MS = 250;
/** A program that opened a port for its own use has used it by this look. */
const LOOKS_BEFORE_TELLING = 3;

export interface Bound {
  readonly protocol: number;
  readonly address: string;
  readonly port: number;
  readonly inode: number;
}

const keyOf = (protocol: number, port: number): string => `${protocol} ${port}`;

const awaitsOthers = ({ protocol, address, port }: Bound): boolean =>
  !LOOPBACK.test(address) &&
  !SANDBOX_PORTS.includes(port) &&
  (protocol === TCP || (port < FIRST_EPHEMERAL && port !== MDNS));

export class OwnSockets {
  readonly #fd = openNetlink(NETLINK_SOCK_DIAG);
  readonly #buffer = Buffer.alloc(65_536);
  /** How often each open port has been seen. One that the sandbox has used is past being told of. */
  #looks = new Map<string, number>();

  /** Whether a packet is for a program in the sandbox. */
  takes({ protocol, from, to: [address, port] }: Ends): boolean {
    if (protocol === UDP) this.#looks.set(keyOf(UDP, from[1]), LOOKS_BEFORE_TELLING);
    if (port === 0 || port === REDIRECT_PORT || !isOwnAddress(address)) return false;
    // A socket on the IPv6 wildcard takes IPv4 too.
    const families = address.length === 8 ? [AF_INET, AF_INET6] : [AF_INET6];
    const taken = this.#bound(protocol, protocol === TCP ? LISTENING : ANY_STATE, port, families)
      .map((socket) => socket.address)
      .some(
        (bound) =>
          /^0+$/.test(bound) || bound === address || bound === `${'0'.repeat(20)}ffff${address}`,
      );
    if (taken) this.#looks.set(keyOf(protocol, port), LOOKS_BEFORE_TELLING);
    return taken;
  }

  /** The inodes of the sockets that could take a callback to this port. */
  listeningAt(port: number): number[] {
    return this.#bound(TCP, LISTENING, port).map(({ inode }) => inode);
  }

  /** Tells once of each port that waits for other machines, and that nothing in the sandbox uses. */
  watch(onIdle: (socket: Bound) => void): void {
    setInterval(() => {
      const open = [...this.#bound(TCP, LISTENING), ...this.#bound(UDP, UNCONNECTED)];
      const before = this.#looks;
      this.#looks = new Map();
      for (const socket of open.filter(awaitsOthers)) {
        const key = keyOf(socket.protocol, socket.port);
        if (this.#looks.has(key)) continue;
        const looks = (before.get(key) ?? 0) + 1;
        this.#looks.set(key, looks);
        if (looks === LOOKS_BEFORE_TELLING) onIdle(socket);
      }
    }, LOOK_EVERY_MS);
  }

  /** Port 0 stands for all. */
  #bound(protocol: number, states: number, port = 0, families = [AF_INET, AF_INET6]): Bound[] {
    return families
      .flatMap((family) => [...this.#dump(family, protocol, states, port)])
      .filter((socket) => port === 0 || socket.port === port);
  }

  *#dump(family: number, protocol: number, states: number, port: number): Generator<Bound> {
    const request = Buffer.alloc(56);
    request.set([family, protocol]);
    request.writeInt32LE(states, 4);
    request.writeUInt16BE(port, 8);
    writeSync(this.#fd, netlinkMessage(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, request));
    for (;;) {
      const count = readSync(this.#fd, this.#buffer);
      for (const { type, payload } of netlinkMessages(this.#buffer.subarray(0, count))) {
        if (type !== SOCK_DIAG_BY_FAMILY) return;
        yield {
          protocol,
          address: payload.toString('hex', 8, family === AF_INET ? 12 : 24),
          port: payload.readUInt16BE(4),
          inode: payload.readUInt32LE(68),
        };
      }
    }
  }
}
