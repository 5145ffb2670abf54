// What is allowed close to a refused target. This only proposes targets: `decide` judges each.
import { addressOf, hostOf } from './address.js';
import { decide, type Policy } from './decide.js';
import { registrableDomain } from './domain.js';
import { isOneLevel } from './pattern.js';
import { describePorts, hasPort, portAt, portKey, portSuffix } from './ports.js';
import type { Rule } from './rule.js';
import { parseTarget, type Target } from './target.js';

/** The closest first. */
const KINDS = ['port', 'path', 'subdomain', 'apex', 'parent', 'sibling', 'address'] as const;
const MAX_SHOWN = 5;
const MAX_TRIED = 200;
/** Stands for whatever a wildcard matches. */
const ANY = 'any';

export interface NearMiss {
  readonly kind: (typeof KINDS)[number];
  /** The inclusion that allows it. */
  readonly rule: Rule;
  readonly message: string;
}

/** Whether scope alone lets `text` through, whatever the time. */
function reaches(policy: Policy, text: string): boolean {
  const { reason } = decide(policy, { target: parseTarget(text) }, { now: policy.window.start });
  return reason !== 'out_of_scope' && reason !== 'malformed_target';
}

/** A registrable domain, an IPv4 /24 or an IPv6 /64. */
const blockOf = (hex: string): string => `/${hex.slice(0, hex.length === 8 ? 6 : 16)}`;
const zoneOf = (name: string): string => registrableDomain(name) ?? name;

export class NearMisses {
  readonly #policy: Policy;
  readonly #neighbours = new Map<string, Rule[]>();

  constructor(policy: Policy) {
    this.#policy = policy;
    for (const rule of policy.scope.included.rules) {
      const { hosts } = rule;
      if (hosts.kind === 'name') this.#file(zoneOf(hosts.name), rule);
      if (hosts.kind !== 'addresses') continue;
      const { first, last } = hosts.range;
      for (const block of new Set([first, last].map(blockOf))) this.#file(block, rule);
    }
  }

  #file(key: string, rule: Rule): void {
    const rules = this.#neighbours.get(key) ?? [];
    this.#neighbours.set(key, rules);
    rules.push(rule);
  }

  of(target: Target): NearMiss[] {
    const hex = target.address?.hex ?? target.network?.first;
    if (target.kind === 'identifier') return [];
    const own = this.#policy.scope.included.find(
      hex ? { kind: 'address', value: hex } : { kind: 'name', value: target.host },
    );
    const found = new Map<Rule, NearMiss>();
    for (const rule of target.network ? [] : own.slice(0, MAX_TRIED)) {
      const miss = this.#onSameHost(target, rule);
      if (miss) found.set(rule, miss);
    }
    const neighbours = this.#neighbours.get(hex ? blockOf(hex) : zoneOf(target.host)) ?? [];
    const others = neighbours
      .filter((rule) => !found.has(rule))
      .map((rule) => ({ rule, kind: kinOf(target, rule) }))
      .sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
    for (const { rule, kind } of others.slice(0, MAX_TRIED)) {
      if (found.size >= MAX_SHOWN) break;
      if (!samplesOf(rule).some((host) => reaches(this.#policy, within(rule, host)))) continue;
      const kin = isOneLevel(rule.hosts) ? 'names one level below, and no others' : KIN[kind];
      const message = own.includes(rule) ? 'other hosts of this entry' : kin;
      found.set(rule, { kind, rule, message });
    }
    return [...found.values()].slice(0, MAX_SHOWN);
  }

  #onSameHost(target: Target, rule: Rule): NearMiss | null {
    const [{ host, path }, port] = [target, portKey(target)];
    if (rule.ports && (port === null || !hasPort(rule.ports, port))) {
      if (!reaches(this.#policy, within(rule, host))) return null;
      const under = rule.path ? ` under ${rule.path.text}` : '';
      const kind = under && port === null ? 'path' : 'port';
      return { kind, rule, message: `this host${under} on ${describePorts(rule.ports)}` };
    }
    if (path !== null || rule.path) {
      const place = `https://${host}:${target.port ?? 443}${rule.path?.text ?? '/'}`;
      const message = rule.path ? `this host under ${rule.path.text}` : 'other paths of this host';
      if (reaches(this.#policy, place)) return { kind: 'path', rule, message };
    }
    const ports = (rule.ports?.flat() ?? [443, 80, 1]).filter((other) => other !== port);
    return ports.some((other) => reaches(this.#policy, within(rule, host, other)))
      ? { kind: 'port', rule, message: 'other ports of this host' }
      : null;
  }
}

const KIN: Record<NearMiss['kind'], string> = {
  port: 'another port',
  path: 'another path',
  subdomain: 'below this name, which does not include the name itself',
  apex: 'the apex, which does not include its subdomains',
  parent: 'a name above this one, which does not include its subdomains',
  sibling: 'a sibling host',
  address: 'nearby addresses',
};

function kinOf({ host }: Target, { hosts }: Rule): NearMiss['kind'] {
  if (hosts.kind !== 'name') return 'address';
  if (hosts.name.endsWith(`.${host}`) || (hosts.name === host && !hosts.self)) return 'subdomain';
  if (hosts.below || !host.endsWith(`.${hosts.name}`)) return 'sibling';
  return hosts.name === zoneOf(host) ? 'apex' : 'parent';
}

/** Hosts that an entry covers. */
function samplesOf({ hosts }: Rule): string[] {
  if (hosts.kind === 'name') return [`${hosts.self ? '' : '*.'}${hosts.name}`.replaceAll('*', ANY)];
  return hosts.kind === 'addresses'
    ? [hosts.range.first, hosts.range.last].map((hex) => hostOf(addressOf(hex)))
    : [];
}

/** A target on `host` that keeps to the entry's ports and path. */
function within({ ports, path }: Rule, host: string, port = ports?.[0]?.[0]): string {
  if (port === undefined) return host;
  return path ? `https://${host}:${port}${path.text}` : host + portSuffix(portAt(port));
}
