// Finds out where a name leads, with every alias on the way. It judges nothing: see network.ts.

import { getServers } from 'node:dns';
import { join } from 'node:path';
import type { DecodedPacket, Answer as DnsRecord, RecordType } from 'dns-packet';
import { InputError, messageOf } from '../../base/errors.js';
import { type Address, isV6, parseAddress } from '../../policy/scope/address.js';
import { quote } from '../../policy/scope/messages.js';
import { parseTarget } from '../../policy/scope/target.js';
import { ask, type DnsServer } from './dns-client.js';
import { type Hosts, readHosts } from './hosts-file.js';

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

export type MayAsk = () => Promise<boolean>;

interface Found {
  readonly addresses: readonly Address[];
  readonly error: string | undefined;
}

const LOOKUPS_AT_ONCE = 32;
const ATTEMPTS = 2;
const MAX_CACHE_SECONDS = 60;
const MAX_CACHED = 10_000;
const LOCALHOST = ['127.0.0.1', '::1'].map((text) => parseAddress(text) as Address);

export const addressIn = (record: DnsRecord): Address | null =>
  record.type === 'A' || record.type === 'AAAA' ? parseAddress(record.data) : null;

function parseServer(text: string): DnsServer | null {
  const target = parseTarget(text);
  if (target.kind === 'malformed' || !target.address || target.path !== null) return null;
  return { address: target.address, port: target.port || 53 };
}

function systemHosts(): Hosts {
  try {
    if (process.platform !== 'win32') return readHosts('/etc/hosts', true);
    return readHosts(
      join(process.env.SystemRoot ?? 'C:\\Windows', 'System32/drivers/etc/hosts'),
      true,
    );
  } catch {
    return new Map();
  }
}

export class Resolver {
  readonly #servers: DnsServer[];
  readonly #hosts: Hosts[];
  readonly #cache = new Map<string, { until: number; resolution: Promise<Resolution> }>();

  constructor({ resolver, hosts }: ResolverOptions = {}) {
    this.#servers = (resolver === undefined ? getServers() : [resolver]).flatMap(
      (text) => parseServer(text) ?? [],
    );
    if (resolver !== undefined && this.#servers.length === 0) {
      throw new InputError(
        `--resolver ${quote(resolver)} is not an address. Write 192.0.2.53 or 127.0.0.1:5353.`,
      );
    }
    this.#hosts = [...(hosts === undefined ? [] : [readHosts(hosts)]), systemHosts()];
  }

  /** Whether a hosts file has the name. */
  lists(name: string): boolean {
    return this.#listed(name) !== undefined;
  }

  /** Whether `resolve` would answer without sending anything. */
  knows(name: string, type: RecordType): boolean {
    return this.#listed(name) !== undefined || this.#cached(`${type} ${name}`) !== undefined;
  }

  /** `mayAsk` is called before each query, since a second try comes seconds after the first. */
  resolve(name: string, type: RecordType, mayAsk?: MayAsk): Promise<Resolution> {
    const listed = this.#listed(name);
    if (listed) {
      const records = listed
        .map(
          (address) =>
            ({ type: isV6(address) ? 'AAAA' : 'A', name, ttl: 60, data: address.text }) as const,
        )
        .filter((record) => record.type === type);
      return Promise.resolve({ status: 'NOERROR', aliases: [], records });
    }
    const key = `${type} ${name}`;
    const cached = this.#cached(key);
    if (cached) return cached;
    if (this.#cache.size >= MAX_CACHED) this.#cache.clear();
    const entry = { until: Number.POSITIVE_INFINITY, resolution: this.#query(name, type, mayAsk) };
    this.#cache.set(key, entry);
    return entry.resolution.then((resolution) => {
      entry.until = performance.now() + secondsToKeep(resolution) * 1000;
      return resolution;
    });
  }

  /** Both families together, IPv4 first. */
  async addresses(
    name: string,
    onEach?: (type: RecordType, family: Resolution) => void,
    mayAsk?: MayAsk,
  ): Promise<Resolution> {
    const family = async (type: RecordType): Promise<Resolution> => {
      const resolution = await this.resolve(name, type, mayAsk);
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
    if (!this.knows(name, 'A') || !this.knows(name, 'AAAA')) return answer.status !== 'NOERROR';
    return !(await this.addresses(name)).records.some(addressIn);
  }

  /** For names that the ROE spells out, a few at a time. */
  async addressesOfAll(names: readonly string[]): Promise<Map<string, Found>> {
    const found = new Map<string, Found>();
    const queue = names.values();
    const worker = async (): Promise<void> => {
      for (const name of queue) {
        const { records, error } = await this.addresses(name);
        found.set(name, { addresses: records.flatMap((record) => addressIn(record) ?? []), error });
      }
    };
    await Promise.all(Array.from({ length: LOOKUPS_AT_ONCE }, worker));
    return found;
  }

  #cached(key: string): Promise<Resolution> | undefined {
    const entry = this.#cache.get(key);
    return entry && entry.until > performance.now() ? entry.resolution : undefined;
  }

  #listed(name: string): readonly Address[] | undefined {
    const listed = this.#hosts.find((hosts) => hosts.has(name))?.get(name);
    // RFC 6761 section 6.3.
    return listed ?? (/(?:^|\.)localhost$/.test(name) ? LOCALHOST : undefined);
  }

  async #query(name: string, type: RecordType, mayAsk?: MayAsk): Promise<Resolution> {
    let error = 'no DNS server is set up';
    let servers = this.#servers;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      for (const server of servers) {
        if (mayAsk && !(await mayAsk())) return failed('the lookup is no longer allowed');
        try {
          const reply = await ask(server, name, type);
          const { rcode } = reply as DecodedPacket & { rcode: string };
          if (rcode === 'NOERROR' || rcode === 'NXDOMAIN')
            return { status: rcode, validated: reply.flag_ad, ...chainOf(name, reply) };
          error = `the DNS server answered ${rcode}`;
          if (rcode !== 'SERVFAIL') continue;
          // That is how a forged answer to a signed zone ends, and the next server may not check.
          servers = [server];
          break;
        } catch (failure) {
          error = messageOf(failure);
        }
      }
    }
    return failed(error);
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
