// Which full names a short one such as `db` may stand for. This only chooses what to put to the gate,
// so that a search passes over what is out of scope without sending it.
import { parse } from 'tldts';
import { type Reach, reach } from '../../policy/scope/reach.js';
import type { Request } from '../../policy/scope/request.js';
import { type Malformed, parseAuthority, type Target } from '../../policy/scope/target.js';
import type { GateState } from '../state.js';
import type { Resolver } from './resolver.js';

type Name = Target | Malformed;

/** Endings that are reserved or customary for private networks. */
const PRIVATE_ENDING = /\.(?:test|example|invalid|local|localhost|localdomain|internal|lan)$/;

const looksFull = (name: string): boolean =>
  name.includes('.') &&
  (PRIVATE_ENDING.test(name) || parse(name, { extractHostname: false }).isIcann === true);

const spells = ({ rule }: Reach, name: string): boolean =>
  rule?.hosts.kind === 'name' && rule.hosts.name === name;

export class Search {
  readonly #state: GateState;
  readonly #resolver: Resolver;

  constructor(state: GateState, resolver: Resolver) {
    this.#state = state;
    this.#resolver = resolver;
  }

  /** Whether the scope lets this name be looked up. */
  covers(name: string): boolean {
    return Boolean(this.#reach(name)?.role);
  }

  /** Whether only its address can tell if this name may be reached. */
  isInZone(name: Name): boolean {
    return name.kind === 'name' && this.#reach(name.host)?.role === 'zone';
  }

  /**
   * The names to ask for, in this machine's order. An exclusion that spells one out ends the list,
   * since that host is the one that was meant. Where none is in scope, it is `typed` alone.
   */
  namesFor(typed: string): string[] {
    const candidates = this.#resolver.candidates(typed);
    const own = candidates.length > 1 && this.#reach(typed);
    if (!own || (!own.role && own.why === 'excluded')) return [typed];
    // A full name that is out of scope must not go out with a search domain behind it.
    const foreign = !own.role && candidates[0] === typed && looksFull(typed);
    const names: string[] = [];
    for (const name of candidates) {
      const reached = this.#reach(name);
      if (!reached || !(spells(reached, name) || (reached.role && !foreign))) continue;
      names.push(name);
      if (!reached.role) break;
    }
    return names.length > 0 ? names : [typed];
  }

  /** `request` for each name that its target may stand for. */
  requestsFor(request: Request): Request[] {
    const { target } = request;
    if (target.kind !== 'name') return [request];
    return this.namesFor(target.host).map((host) => this.requestAs(request, host));
  }

  /** `request`, whose target has turned out to stand for `host`. */
  requestAs(request: Request, host: string): Request {
    const { target, also } = request;
    if (target.kind !== 'name' || target.host === host) return request;
    const full = (name: Name): Name =>
      name.kind === 'name' && name.host === target.host ? this.#renamed(name, host) : name;
    return { ...request, target: full(target), also: also?.map(full) };
  }

  /** A name from a `Host` header or the like, in full if it is short for one that `ledHere`. */
  inFull(name: Name, ledHere: (host: string) => boolean): Name {
    if (name.kind !== 'name' || ledHere(name.host)) return name;
    const host = this.namesFor(name.host).find(ledHere);
    return host === undefined ? name : this.#renamed(name, host);
  }

  /** An exclusion of a port or path that is written with the short name still applies. */
  #renamed(name: Target, host: string): Target {
    const scope = this.#state.snapshot.authorization?.terms.scope;
    const reached = scope && reach(scope, name, 'connect');
    return reached && !reached.role && reached.why === 'excluded' ? name : { ...name, host };
  }

  #reach(name: string): Reach | undefined {
    const scope = this.#state.snapshot.authorization?.terms.scope;
    const target = parseAuthority(name, null);
    return scope && target.kind === 'name' ? reach(scope, target, 'lookup') : undefined;
  }
}
