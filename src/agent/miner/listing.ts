// The endpoints found so far, each with the gate's answer. It records each host as discovered.
import type { Gate } from '../../gate/gate.js';
import { recordDiscovery } from '../../monitor/skips.js';
import type { Decision } from '../../policy/scope/decide.js';
import { registrableDomain } from '../../policy/scope/domain.js';
import { parseTarget } from '../../policy/scope/target.js';
import type { Place } from './attribute.js';
import { LIMITS } from './limits.js';
import type { Sighting } from './requests.js';

export interface Endpoint extends Place {
  readonly method: string | null;
  /** `refused` is on a target's host, but the ROE leaves out its port or path. */
  readonly standing: 'in_scope' | 'refused' | 'supporting' | 'sibling' | 'other' | 'unknown';
  /** Why the gate refuses it. */
  readonly reason: string | null;
  readonly via: string;
  readonly source: string;
}

const asHttp = (url: string): string =>
  url.replace(/^ws/, 'http').replace(/\?.*/s, '').replaceAll('{}', '_');

export class Listing {
  full = false;
  readonly #gate: Gate;
  readonly #hosts: ReadonlySet<string>;
  readonly #domains: ReadonlySet<string | null>;
  readonly #endpoints = new Map<string, Endpoint>();
  readonly #recorded = new Set<string>();

  constructor(gate: Gate, hosts: readonly string[]) {
    this.#gate = gate;
    this.#hosts = new Set(hosts);
    this.#domains = new Set(hosts.map(registrableDomain).filter(Boolean));
  }

  #review(url: string): Decision {
    return this.#gate.state.review({ target: parseTarget(asHttp(url)) });
  }

  /** Why the gate would refuse it, or null. To need approval is to be in scope. */
  cause(url: string): string | null {
    const { allowed, reason } = this.#review(url);
    return allowed || reason === 'needs_approval' ? null : reason;
  }

  async add({ url, host }: Place, { method, via, source }: Omit<Sighting, 'text'>): Promise<void> {
    const key = `${method} ${url}`;
    if (this.#endpoints.has(key)) return;
    this.full = this.#endpoints.size >= LIMITS.endpoints;
    if (this.full) return;
    const reason = host === null ? null : this.cause(url);
    const standing = this.#standing({ url, host }, reason);
    this.#endpoints.set(key, { url, host, method, standing, reason, via, source });
    if (host !== null && this.#recorded.size < this.#recorded.add(`${host} ${reason}`).size)
      await recordDiscovery(this.#gate, asHttp(url));
  }

  #standing({ url, host }: Place, reason: string | null): Endpoint['standing'] {
    if (host === null) return 'unknown';
    const decision = this.#review(url);
    if (decision.allowed && decision.role === 'supporting') return 'supporting';
    if (reason === null) return 'in_scope';
    if (this.#hosts.has(host)) return 'refused';
    // What the ROE excludes is settled, and nothing to ask about.
    const unnamed = reason === 'out_of_scope' && decision.rule === null;
    return unnamed && this.#domains.has(registrableDomain(host)) ? 'sibling' : 'other';
  }

  /** Without a bare string that only repeats a request. */
  get endpoints(): Endpoint[] {
    const all = [...this.#endpoints.values()];
    const used = new Set(all.filter(({ via }) => via !== 'string').map(({ url }) => url));
    return all.filter(({ via, url }) => via !== 'string' || !used.has(url));
  }
}
