// How this machine resolves names: resolv.conf(5) and hosts(5). Both are read again when they
// change, as when a VPN comes up.
import { Resolver as SystemResolver } from 'node:dns';
import { readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { isHostName } from '../../policy/scope/domain.js';
import { type Hosts, readHosts } from './hosts-file.js';

const RESOLV_CONF = '/etc/resolv.conf';
/** The files are looked at no more often than this. */
const FRESH_MS = 5;
const MAX_NDOTS = 15;

export interface NameSettings {
  readonly servers: readonly string[];
  readonly search: readonly string[];
  /** A name with fewer dots than this is tried under the search list first. */
  readonly ndots: number;
  readonly hosts: Hosts;
  /** When resolv.conf last changed, in milliseconds since 1970. */
  readonly since: number;
}

function attempt<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch {
    return otherwise;
  }
}

const hostsPath = (): string =>
  process.platform === 'win32'
    ? join(process.env.SystemRoot ?? 'C:\\Windows', 'System32/drivers/etc/hosts')
    : '/etc/hosts';

const statOf = (path: string) => attempt(() => statSync(path), undefined);

function stampOf(path: string): string {
  const stat = statOf(path);
  return `${stat?.dev} ${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
}

/** The last `search` or `domain` line counts. With neither, the machine's own domain is searched. */
export function searchIn(text: string, machine: string): Pick<NameSettings, 'search' | 'ndots'> {
  const line = [...text.matchAll(/^(?:search|domain)[ \t]+([^\n#;]*)/gm)].at(-1)?.[1];
  const domains = (line ?? machine.replace(/^[^.]*\.?/, '')).toLowerCase().split(/\s+/);
  const ndots = [...text.matchAll(/^options[ \t].*\bndots:(\d+)/gm)].at(-1)?.[1] ?? 1;
  return {
    search: [...new Set(domains.map((domain) => domain.replace(/\.$/, '')))].filter(isHostName),
    ndots: Math.min(Number(ndots), MAX_NDOTS),
  };
}

export class SystemNames {
  #stamps: readonly string[] = [];
  #looked = 0;
  #settings: NameSettings | undefined;

  /** The same object, until either file changes. */
  get settings(): NameSettings {
    const [last, now] = [this.#settings, performance.now()];
    if (last && now - this.#looked < FRESH_MS) return last;
    this.#looked = now;
    const [before, stamps] = [this.#stamps, [RESOLV_CONF, hostsPath()].map(stampOf)];
    const [sameServers, sameHosts] = stamps.map((stamp, at) => stamp === before[at]);
    if (last && sameServers && sameHosts) return last;
    this.#stamps = stamps;
    const text = attempt(() => readFileSync(RESOLV_CONF, 'utf8'), '');
    this.#settings = {
      // Only a new one reads the system's settings again.
      servers: new SystemResolver().getServers(),
      ...searchIn(text, hostname()),
      hosts:
        last && sameHosts ? last.hosts : attempt(() => readHosts(hostsPath(), true), new Map()),
      since: last && !sameServers ? Date.now() : (last?.since ?? statOf(RESOLV_CONF)?.ctimeMs ?? 0),
    };
    return this.#settings;
  }
}
