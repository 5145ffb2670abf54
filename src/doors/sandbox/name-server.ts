// The sandbox's DNS server. A name that is refused is answered REFUSED, and is never forwarded.
import type { Socket as UdpSocket } from 'node:dgram';
import type { Server } from 'node:net';
import dns, { type DecodedPacket, type Answer as DnsRecord, type RecordType } from 'dns-packet';
import type { Network } from '../../gate/network/network.js';
import type { Pins } from '../../gate/network/pins.js';
import { addressIn, addressReversedIn } from '../../gate/network/resolver.js';
import { parseAddress } from '../../policy/scope/address.js';
import { type Target, unreadable } from '../../policy/scope/target.js';
import { wireHost } from '../proxy/outgoing.js';
import { Reader } from '../proxy/reader.js';
import { TCP, UDP } from './packet.js';
import { type Ends, OWN_V4, type Sender } from './protocol.js';
import { Searches } from './searches.js';

const CODES = { NOERROR: 0, FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, REFUSED: 5 } as const;
/** SVCB and HTTPS records carry unchecked addresses, and keys that hide the server name. */
const NOT_FORWARDED = new Set(['UNKNOWN_64', 'UNKNOWN_65', 'SVCB', 'HTTPS', 'AXFR', 'IXFR']);
const MAX_UDP_REPLY = 512;

const hexOf = (address: string): string => parseAddress(address)?.hex ?? '00000000';

const queryFrom = (protocol: number, address = '', port = 0): Ends => ({
  protocol,
  from: [hexOf(address), port],
  to: [hexOf(OWN_V4), 53],
});

type Reply = [keyof typeof CODES, readonly DnsRecord[]];
type Programs = Sender['programs'];

export class NameServer {
  readonly #network: Network;
  readonly #pins: Pins;
  readonly #searches: Searches;
  readonly #senderAt: (ends: Ends) => Promise<Sender>;

  constructor(network: Network, pins: Pins, senderAt: (ends: Ends) => Promise<Sender>) {
    this.#senderAt = senderAt;
    this.#network = network;
    this.#pins = pins;
    this.#searches = new Searches(network);
  }

  serveUdp(socket: UdpSocket): void {
    socket.on('error', () => {});
    socket.on('message', async (bytes, { address, port }) => {
      const reply = await this.#reply(bytes, MAX_UDP_REPLY, queryFrom(UDP, address, port));
      try {
        if (reply) socket.send(reply, port, address, () => {});
      } catch {
        // The sandbox has closed meanwhile.
      }
    });
  }

  serveTcp(server: Server): void {
    server.on('connection', async (socket) => {
      const client = new Reader(socket);
      while ((await client.fill(2)) && (await client.fill(2 + client.data.readUInt16BE()))) {
        const reply = await this.#reply(
          client.take(2 + client.data.readUInt16BE()).subarray(2),
          65_535,
          queryFrom(TCP, socket.remoteAddress, socket.remotePort),
        );
        if (!reply) break;
        socket.write(Buffer.concat([Buffer.from([reply.length >> 8, reply.length & 255]), reply]));
      }
      client.finish();
    });
  }

  /** Null for bytes that are no DNS query. */
  async #reply(bytes: Buffer, limit: number, ends: Ends): Promise<Buffer | null> {
    let query: DecodedPacket;
    try {
      query = dns.decode(bytes);
    } catch {
      return null;
    }
    if (query.type !== 'query') return null;
    const [code, answers] = await this.#answer(query, await this.#senderAt(ends)).catch(
      () => ['SERVFAIL', []] as const,
    );
    const flags = dns.RECURSION_AVAILABLE | ((query.flags ?? 0) & dns.RECURSION_DESIRED);
    const head = { type: 'response', id: query.id, questions: query.questions } as const;
    try {
      const reply = dns.encode({ ...head, flags: flags | CODES[code], answers: [...answers] });
      return reply.length <= limit
        ? reply
        : dns.encode({ ...head, flags: flags | dns.TRUNCATED_RESPONSE });
    } catch {
      return dns.encode({ type: 'response', id: query.id, flags: flags | CODES.SERVFAIL });
    }
  }

  async #answer({ questions = [] }: DecodedPacket, { programs }: Sender): Promise<Reply> {
    const [question] = questions;
    if (!question || questions.length > 1) return ['FORMERR', []];
    const parsed = wireHost(question.name, null);
    const sound = parsed.kind === 'malformed' || (parsed.kind === 'name' && parsed.port === null);
    const name = sound ? parsed : unreadable('it looks up something that is not a host name');
    const type: RecordType | null = NOT_FORWARDED.has(question.type) ? null : question.type;
    if (name.kind === 'malformed') {
      await this.#network.lookup(name, type, programs);
      return ['REFUSED', []];
    }
    return question.type === 'PTR' && name.host.endsWith('.arpa')
      ? this.#reverse(name, programs)
      : this.#forward(name, type, programs);
  }

  async #forward(asked: Target, type: RecordType | null, programs: Programs): Promise<Reply> {
    const { resolver, search } = this.#network;
    // The tool has no hosts file of this machine's, in which to find what a short name stands for.
    const [host = asked.host] = resolver.lists(asked.host) ? search.namesFor(asked.host) : [];
    const name = { ...asked, host };
    const passed = this.#searches.answer({ target: asked, stage: 'lookup', programs });
    if (passed && host === asked.host) return [passed, []];
    const resolution = await this.#network.lookup(name, type, programs);
    if ('allowed' in resolution) {
      this.#searches.note(host, 'refused');
      return ['REFUSED', []];
    }
    const { status, records, aliases } = resolution;
    if (!records.some((record) => record.type === type)) this.#searches.note(host, 'not found');
    for (const address of records.flatMap((record) => addressIn(record) ?? []))
      this.#pins.add(name, address, aliases);
    if (host === asked.host) return [status, records];
    return [status, [{ type: 'CNAME', name: asked.host, ttl: 0, data: host }, ...records]];
  }

  /** The name that comes back is pinned to nothing, so it allows nothing. */
  async #reverse(name: Target, programs: Programs): Promise<Reply> {
    const address = addressReversedIn(name.host);
    const about = address && { ...this.#pins.requestFor(address, null, 'lookup'), programs };
    const resolution =
      (about && (await this.#network.reverse(name, about))) ??
      (await this.#network.lookup(name, 'PTR', programs));
    // nmap asks for the name of every address, and retries a REFUSED for 13 seconds.
    return 'allowed' in resolution ? ['NXDOMAIN', []] : [resolution.status, resolution.records];
  }
}
