// Which user's program is at the other end of a loopback connection. Only Linux can say.
// The messages are those of linux/inet_diag.h.
import { closeSync, writeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { netlinkMessage, netlinkMessages, openNetlink, readNow } from '../sandbox/libc.js';

const [NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY] = [4, 20];
const [AF_INET, TCP] = [2, 6];
/** Where `struct inet_diag_msg` has each. */
const [PEER_PORT, UID, INODE] = [6, 64, 68];

type Ends = Pick<Socket, 'remoteAddress' | 'remotePort' | 'localAddress' | 'localPort'>;

export class SocketOwners {
  readonly #fd = openNetlink(NETLINK_SOCK_DIAG);
  readonly #buffer = Buffer.alloc(4096);

  /** Null where this system cannot say who owns the socket that listens on `port` of loopback. */
  static open(port: number): SocketOwners | null {
    if (process.platform !== 'linux') return null;
    let owners: SocketOwners | undefined;
    try {
      owners = new SocketOwners();
      const listener = { remoteAddress: '127.0.0.1', remotePort: port };
      const uid = owners.of({ ...listener, localAddress: '0.0.0.0', localPort: 0 });
      if (uid === process.geteuid?.()) return owners;
    } catch {
      // It has no glibc, or no netlink.
    }
    owners?.close();
    return null;
  }

  /** The caller's user ID. An IPv6 socket that speaks IPv4, as Java's do, is found too. */
  of(ends: Ends): number | null {
    return this.#lookUp(ends)?.readUInt32LE(UID) ?? null;
  }

  inodeOf(ends: Ends): number | undefined {
    return this.#lookUp(ends)?.readUInt32LE(INODE);
  }

  #lookUp({ remoteAddress, remotePort, localAddress, localPort }: Ends): Buffer | null {
    if (!remoteAddress || !remotePort || !localAddress || localPort === undefined) return null;
    const query = Buffer.alloc(56).fill(0xff, 4, 8).fill(0xff, 48);
    query.set([AF_INET, TCP]);
    query.writeUInt16BE(remotePort, 8);
    query.writeUInt16BE(localPort, 10);
    query.set(remoteAddress.split('.').map(Number), 12);
    query.set(localAddress.split('.').map(Number), 28);
    writeSync(this.#fd, netlinkMessage(SOCK_DIAG_BY_FAMILY, 0, query));
    const length = Math.max(0, readNow(this.#fd, this.#buffer));
    const [answer] = netlinkMessages(this.#buffer.subarray(0, length));
    if (answer?.type !== SOCK_DIAG_BY_FAMILY) return null;
    const { payload } = answer;
    // For a connection that has gone, the kernel gives a listener on its port. A socket that its
    // program has closed has no inode, and may be given as root's.
    const isCaller = payload.readUInt16BE(PEER_PORT) === localPort && payload.readUInt32LE(INODE);
    return isCaller ? payload : null;
  }

  close(): void {
    closeSync(this.#fd);
  }
}
