// Finds out where a name leads, with every alias on the way. It judges nothing: see network.ts.

import { setTimeout as sleep } from 'node:timers/promises';
import type { DecodedPacket, Answer as DnsRecord, RecordType } from 'dns-packet';
import { InputError } from '../../base/errors.js';
import { type Address, addressOf, isV6, parseAddress } from '../../policy/scope/address.js';
import { isHostName } from '../../policy/scope/domain.js';
import { quote } from '../../policy/scope/messages.js';
import { parseTarget } from '../../policy/scope/target.js';
import { type DnsServer, SILENT, TIMEOUT_MS } from './dns-client.js';
import { type Hosts, namesAt, readHosts } from './hosts-file.js';
import { type MayAsk, NameServers } from './name-servers.js';
import { type NameSettings, SystemNames } from './system-names.js';

export interface ResolverOptions {
  /** `ADDRESS` or `ADDRESS:PORT`. The system's servers by default. */
  readonly resolver?: string | undefined;
  /** A file in the form of /etc/hosts, asked before anything else. */
  readonly hosts?: string | undefined;
}

export interface Resolution {
  readonly status: 'NOERROR' | 'NXDOMAIN' | 'SERVFAIL';
  readonly aliases: readonly string[];
  /** The records of the name and its aliases, and no others. */
  readonly records: readonly DnsRecord[];
  readonly error?: string;
  /** Whether the DNS server says that DNSSEC vouches for it. Absent where no server answered. */
  readonly validated?: boolean;
}

export type { MayAsk };

interface Entry {
  until: number;
  readonly resolution: Promise<Resolution>;
  answer?: Resolution;
  /** Since when this AAAA answer is all that its name has lacked. */
  awaitedSince?: number;
}

interface Found {
  readonly addresses: readonly Address[];
  readonly error: string | undefined;
}

const LOOKUPS_AT_ONCE = 32;
/** How long a connection waits for AAAA, when it has an IPv4 address to go to. */
const DIAL_PATIENCE_MS = 250;
const MAX_CACHE_SECONDS = 60;
const MAX_CACHED = 10_000;
const LOCALHOST = ['127.0.0.1', '::1'].map((text) => parseAddress(text) as Address);

export const addressIn = (record: DnsRecord): Address | null =>
  record.type === 'A' || record.type === 'AAAA' ? parseAddress(record.data) : null;

/** RFC 6761 section 6.3. */
const isLocalhost = (name: string): boolean => /(?:^|\.)localhost$/.test(name);

/** The address that a name under in-addr.arpa or ip6.arpa stands for. */
export function addressReversedIn(name: string): Address | null {
  const labels = name.split('.').slice(0, -2).reverse();
  if (name.endsWith('.in-addr.arpa')) return parseAddress(labels.join('.'));
  return /^(?:[0-9a-f]\.){32}ip6\.arpa$/.test(name) ? addressOf(labels.join('')) : null;
}

function parseServer(text: string): DnsServer | null {
  const target = parseTarget(text);
  if (target.kind === 'malformed' || !target.address || target.path !== null) return null;
  return { address: target.address, port: target.port || 53 };
}

export class Resolver {
  /** The server that was named, which stands in for the system's. */
  readonly #server: DnsServer | null;
  /** Read once: a tool could write a file that has been replaced in its work folder. */
  readonly #ownHosts: Hosts;
  readonly #system = new SystemNames();
  #settings: NameSettings | undefined;
  #servers = new NameServers([]);
  readonly #cache = new Map<string, Entry>();

  constructor({ resolver, hosts }: ResolverOptions = {}) {
    this.#server = resolver === undefined ? null : parseServer(resolver);
    if (resolver !== undefined && !this.#server) {
      throw new InputError(
        `--resolver ${quote(resolver)} is not an address. Write 192.0.2.53 or 127.0.0.1:5353.`,
      );
    }
    this.#ownHosts = hosts === undefined ? new Map() : readHosts(hosts);
  }

  /** The system's settings as they are now. What was learnt under others is forgotten. */
  get settings(): NameSettings {
    const { settings } = this.#system;
    if (settings === this.#settings) return settings;
    this.#settings = settings;
    this.#cache.clear();
    this.#servers = new NameServers(
      this.#server ? [this.#server] : settings.servers.flatMap((text) => parseServer(text) ?? []),
    );
    return settings;
  }

  /** When the servers that are asked last changed, in milliseconds since 1970. */
  get since(): number {
    return this.#server ? 0 : this.settings.since;
  }

  /** The names that DNS is asked for when `name` is typed, in the order of resolv.conf(5). */
  searchOrder(name: string): string[] {
    const { search, ndots } = this.settings;
    if (search.length === 0) return [name];
    const longer = search.map((domain) => `${name}.${domain}`).filter(isHostName);
    return name.split('.').length > ndots ? [name, ...longer] : [...longer, name];
  }

  /** What `name` may stand for. In a hosts file, `dc1` is short for a `dc1.…` at its address. */
  candidates(name: string): string[] {
    const [address] = this.#listed(name) ?? [];
    if (!address) return this.searchOrder(name);
    if (name.includes('.')) return [name];
    return [name, ...this.#namesAt(address).filter((other) => other.startsWith(`${name}.`))];
  }

  /** Whether a hosts file has the name. */
  lists(name: string): boolean {
    return this.#listed(name) !== undefined;
  }

  /** Whether `resolve` would answer without sending anything. */
  knows(name: string, type: RecordType): boolean {
    return this.#fromHosts(name, type) !== null || this.#cached(`${type} ${name}`) !== undefined;
  }

  /**
   * `mayAsk` is called before each query, since a second try comes seconds after the first. Some
   * servers never answer AAAA, so once a name's IPv4 address is known, that has `patienceMs` left.
   */
  resolve(
    name: string,
    type: RecordType,
    mayAsk?: MayAsk,
    patienceMs = TIMEOUT_MS,
  ): Promise<Resolution> {
    const records = this.#fromHosts(name, type);
    if (records) return Promise.resolve({ status: 'NOERROR', aliases: [], records });
    const entry = this.#cached(`${type} ${name}`) ?? this.#start(name, type, mayAsk);
    if (type !== 'AAAA' || entry.answer) return entry.resolution;
    return Promise.race([entry.resolution, this.#giveUp(name, entry, patienceMs)]);
  }

  /** Both families together, IPv4 first. */
  async addresses(
    name: string,
    onEach?: (type: RecordType, family: Resolution) => void,
    mayAsk?: MayAsk,
    patienceMs = DIAL_PATIENCE_MS,
  ): Promise<Resolution> {
    const family = async (type: RecordType): Promise<Resolution> => {
      const resolution = await this.resolve(name, type, mayAsk, patienceMs);
      onEach?.(type, resolution);
      return resolution;
    };
    const both = await Promise.all([family('A'), family('AAAA')]);
    const records = both.flatMap((each) => each.records);
    const aliases = [...new Set(both.flatMap((each) => each.aliases))];
    return { ...both[0], ...(records.some(addressIn) && { status: 'NOERROR' }), records, aliases };
  }

  /** Whether this answer, with what is already known, shows a name to have no address. It sends nothing. */
  async showsNoAddress(name: string, type: RecordType, answer: Resolution): Promise<boolean> {
    if ((type !== 'A' && type !== 'AAAA') || answer.records.some(addressIn)) return false;
    if (this.#cache.get(`A ${name}`)?.answer?.records.some(addressIn)) return false;
    if (!this.knows(name, 'A') || !this.knows(name, 'AAAA')) return answer.status !== 'NOERROR';
    return !(await this.addresses(name)).records.some(addressIn);
  }

  /** For names that the ROE spells out, a few at a time. */
  async addressesOfAll(names: readonly string[]): Promise<Map<string, Found>> {
    const found = new Map<string, Found>();
    const queue = names.values();
    const worker = async (): Promise<void> => {
      for (const name of queue) {
        // An exclusion needs every address of its name, however long that takes.
        const { records, error } = await this.addresses(name, undefined, undefined, 60_000);
        found.set(name, { addresses: records.flatMap((record) => addressIn(record) ?? []), error });
      }
    };
    await Promise.all(Array.from({ length: LOOKUPS_AT_ONCE }, worker));
    return found;
  }

  #cached(key: string): Entry | undefined {
    const entry = this.#cache.get(key);
    return entry && entry.until > performance.now() ? entry : undefined;
  }

  #start(name: string, type: RecordType, mayAsk?: MayAsk): Entry {
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    const resolution = this.#servers.ask(name, type, mayAsk).then((reply) => {
      const answer: Resolution =
        typeof reply === 'string'
          ? failed(reply)
          : { status: reply.rcode, validated: reply.flag_ad, ...chainOf(name, reply) };
      const dropped = reply === SILENT && entry.awaitedSince !== undefined;
      entry.until =
        performance.now() + (dropped ? MAX_CACHE_SECONDS : secondsToKeep(answer)) * 1000;
      entry.answer = answer;
      return answer;
    });
    const entry: Entry = { until: Number.POSITIVE_INFINITY, resolution };
    this.#cache.set(`${type} ${name}`, entry);
    return entry;
  }

  async #giveUp(name: string, six: Entry, patienceMs: number): Promise<Resolution> {
    // A tool asks for both at once, in either order.
    if (!this.#cache.has(`A ${name}`)) await sleep(DIAL_PATIENCE_MS, null, { ref: false });
    const four = await this.#cache.get(`A ${name}`)?.resolution;
    if (six.answer || !four?.records.some(addressIn)) return six.resolution;
    six.awaitedSince ??= performance.now();
    const left = Math.max(0, six.awaitedSince + patienceMs - performance.now());
    return sleep(left, failed(SILENT), { ref: false });
  }

  /** A hosts file has addresses and their names. Other records are still asked of DNS. */
  #fromHosts(name: string, type: RecordType): DnsRecord[] | null {
    const listed = this.#listed(name);
    if (listed && (type === 'A' || type === 'AAAA')) {
      const family = listed.filter((address) => isV6(address) === (type === 'AAAA'));
      return family.map(({ text }) => ({ type, name, ttl: 60, data: text }));
    }
    const address = type === 'PTR' && addressReversedIn(name);
    const [data] = address ? this.#namesAt(address) : [];
    if (data !== undefined) return [{ type: 'PTR', name, ttl: 60, data }];
    return isLocalhost(name) ? [] : null;
  }

  #listed(name: string): readonly Address[] | undefined {
    const { hosts } = this.settings;
    return (
      this.#ownHosts.get(name) ?? hosts.get(name) ?? (isLocalhost(name) ? LOCALHOST : undefined)
    );
  }

  #namesAt(address: Address): string[] {
    return [this.#ownHosts, this.settings.hosts].flatMap((hosts) => namesAt(hosts, address));
  }
}

const failed = (error: string): Resolution => ({
  status: 'SERVFAIL',
  aliases: [],
  records: [],
  error,
});

function chainOf(
  name: string,
  { answers = [] }: DecodedPacket,
): Pick<Resolution, 'aliases' | 'records'> {
  const names = new Set([name]);
  for (const owner of names) {
    for (const record of answers) {
      if (record.type === 'CNAME' && record.name.toLowerCase() === owner) {
        names.add(record.data.toLowerCase().replace(/\.+$/, ''));
      }
    }
  }
  const records = answers.filter((record) => names.has(record.name.toLowerCase()));
  return { aliases: [...names].slice(1), records };
}

function secondsToKeep({ status, records }: Resolution): number {
  if (status === 'SERVFAIL') return 0;
  const lives = records.map((record) => ('ttl' in record && record.ttl) || 0);
  return Math.min(lives.length > 0 ? MAX_CACHE_SECONDS : 5, ...lives);
}
