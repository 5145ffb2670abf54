// Which names at an address bar QUIC, which is left unopened and could reach any of them.
import type { Address } from '../../policy/scope/address.js';
import { type Reach, reach } from '../../policy/scope/reach.js';
import type { Scope } from '../../policy/scope/scope.js';
import {
  addressTarget,
  type Malformed,
  parseAuthority,
  type Target,
  unreadable,
} from '../../policy/scope/target.js';
import type { GateState } from '../state.js';
import type { Resolver } from './resolver.js';

/** Of the exclusions, and of the targets. */
const MAX_NAMES = 250;
const FRESH_MS = 600_000;
/** One is enough to refuse by. */
const MAX_GIVEN = 5;

type NamesByAddress = Map<string, string[]>;

interface Survey {
  readonly scope: Scope;
  readonly settings: Resolver['settings'];
  readonly until: number;
  readonly names: Promise<NamesByAddress | null>;
}

const exactNames = ({ rules }: Scope['included']): string[] =>
  rules
    .flatMap(({ hosts }) =>
      hosts.kind === 'name' && hosts.self && !hosts.name.includes('*') ? hosts.name : [],
    )
    .slice(0, MAX_NAMES);

const barsQuic = (reached: Reach): boolean =>
  !reached.role && ['excluded', 'must_be_opened', 'partly_listed'].includes(reached.why);

export class Neighbours {
  readonly #state: GateState;
  readonly #resolver: Resolver;
  #survey: Survey | null = null;

  constructor(state: GateState, resolver: Resolver) {
    this.#state = state;
    this.#resolver = resolver;
  }

  /** `lookedUp` are the names that have led a tool there, which covers wildcard entries. */
  async at(
    address: Address,
    port: number,
    lookedUp: readonly string[],
  ): Promise<(Target | Malformed)[]> {
    const { authorization } = this.#state.snapshot;
    if (!authorization) return [];
    const { scope } = authorization.terms;
    const now = performance.now();
    const { settings } = this.#resolver;
    if (
      this.#survey?.scope !== scope ||
      this.#survey.settings !== settings ||
      now > this.#survey.until
    ) {
      const names = this.#resolve(scope, authorization.digest);
      this.#survey = { scope, settings, until: now + FRESH_MS, names };
    }
    const survey = await this.#survey.names;
    if (!survey) return [unreadable('the other names at its address could not be looked up')];
    const listed = survey.get(address.hex) ?? [];
    const names = [...new Set([...listed, ...lookedUp])].map((name) => parseAuthority(name, port));
    return [...names, addressTarget(address, port)]
      .flatMap((name) => (name.kind === 'malformed' ? [] : { ...name, protocol: 'udp' as const }))
      .filter((name) => barsQuic(reach(scope, name, 'passthrough')))
      .slice(0, MAX_GIVEN);
  }

  /** Only names that the ROE spells out are asked for, so no tool's data leaves this way. */
  async #resolve(scope: Scope, roe: string): Promise<NamesByAddress | null> {
    const found: NamesByAddress = new Map();
    const names = [...new Set([scope.excluded, scope.included].flatMap(exactNames))];
    if (!names[0]) return found;
    if ((await this.#state.record({ type: 'exclusion_lookup', roe, names })) === null) {
      this.#survey = null;
      return null;
    }
    for (const [name, { addresses }] of await this.#resolver.addressesOfAll(names))
      for (const { hex } of addresses) found.set(hex, [...(found.get(hex) ?? []), name]);
    return found;
  }
}
