// Asks a list of DNS servers in turn. Their order is kept, since the first may know names that the
// others deny, but one that has gone silent is not waited for.
import { setTimeout as sleep } from 'node:timers/promises';
import type { DecodedPacket, RecordType } from 'dns-packet';
import { messageOf } from '../../base/errors.js';
import { ask, type DnsServer, SILENT } from './dns-client.js';

export type MayAsk = () => Promise<boolean>;

type Reply<Code = string> = DecodedPacket & { readonly rcode: Code };
type Answer = Reply<'NOERROR' | 'NXDOMAIN'>;

const ATTEMPTS = 2;
/** How long a silent server has before the next is asked. Any answer, even a late one, restores it. */
const HEAD_START_MS = 100;

const isAnswer = (reply: Reply): reply is Answer =>
  reply.rcode === 'NOERROR' || reply.rcode === 'NXDOMAIN';

export class NameServers {
  readonly #servers: readonly DnsServer[];
  readonly #silent = new Set<DnsServer>();
  /** When each last answered. One that drops only some questions is not silent. */
  readonly #heard = new Map<DnsServer, number>();

  constructor(servers: readonly DnsServer[]) {
    this.#servers = servers;
  }

  /** The answer, or why there is none. */
  async ask(name: string, type: RecordType, mayAsk?: MayAsk): Promise<Answer | string> {
    let error = 'no DNS server is set up';
    let servers = this.#servers;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      for (const [at, server] of servers.entries()) {
        if (mayAsk && !(await mayAsk())) return 'the lookup is no longer allowed';
        const others = servers.slice(at + 1).some((next) => !this.#silent.has(next));
        const asked = this.#askOne(server, name, type);
        const reply = await (others && this.#silent.has(server)
          ? Promise.race([asked, sleep(HEAD_START_MS, SILENT)])
          : asked);
        if (typeof reply !== 'string' && isAnswer(reply)) return reply;
        error = typeof reply === 'string' ? reply : `the DNS server answered ${reply.rcode}`;
        if (typeof reply === 'string' || reply.rcode !== 'SERVFAIL') continue;
        // That is how a forged answer to a signed zone ends, and the next server may not check.
        servers = [server];
        break;
      }
    }
    return error;
  }

  async #askOne(server: DnsServer, name: string, type: RecordType): Promise<Reply | string> {
    const began = performance.now();
    try {
      const reply = await ask(server, name, type);
      this.#heard.set(server, performance.now());
      this.#silent.delete(server);
      return reply as Reply;
    } catch (failure) {
      if (type !== 'AAAA' && (this.#heard.get(server) ?? -1) < began) this.#silent.add(server);
      return messageOf(failure);
    }
  }
}
