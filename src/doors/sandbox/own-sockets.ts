// Whether the tool itself listens where a packet is going, such as on a browser's debugging port.
// The messages are those of linux/inet_diag.h.
import { readSync, writeSync } from 'node:fs';
import { netlinkMessage, netlinkMessages, openNetlink } from './libc.js';
import { TCP } from './packet.js';
import { type Ends, isOwnAddress, REDIRECT_PORT } from './protocol.js';

const [NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP] = [4, 20, 0x300];
const [AF_INET, AF_INET6] = [2, 10];
const TCP_LISTEN = 1 << 10;

export class OwnSockets {
  readonly #fd = openNetlink(NETLINK_SOCK_DIAG);
  readonly #buffer = Buffer.alloc(65_536);

  takes({ protocol, to: [address, port] }: Ends): boolean {
    if (port === 0 || port === REDIRECT_PORT || !isOwnAddress(address)) return false;
    // A socket on the IPv6 wildcard takes IPv4 too.
    const families = address.length === 8 ? [AF_INET, AF_INET6] : [AF_INET6];
    return families
      .flatMap((family) => this.#bound(family, protocol, port))
      .some(
        (bound) =>
          /^0+$/.test(bound) || bound === address || bound === `${'0'.repeat(20)}ffff${address}`,
      );
  }

  /** The addresses on which a socket of this namespace waits on `port`. */
  #bound(family: number, protocol: number, port: number): string[] {
    const request = Buffer.alloc(56);
    request.set([family, protocol]);
    request.writeInt32LE(protocol === TCP ? TCP_LISTEN : -1, 4);
    request.writeUInt16BE(port, 8);
    writeSync(this.#fd, netlinkMessage(SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, request));
    const addresses: string[] = [];
    for (;;) {
      const count = readSync(this.#fd, this.#buffer);
      for (const { type, payload } of netlinkMessages(this.#buffer.subarray(0, count))) {
        if (type !== SOCK_DIAG_BY_FAMILY) return addresses;
        if (payload.readUInt16BE(4) === port)
          addresses.push(payload.toString('hex', 8, family === AF_INET ? 12 : 24));
      }
    }
  }
}
