// An excluded name can move to another address inside an included range. So a run looks those names
// up before it connects to a bare address, and records each new address, which all gates then refuse.
import type { Scope } from '../../policy/scope/scope.js';
import type { GateState } from '../state.js';
import type { Resolver } from './resolver.js';

const FRESH_MS = 60_000;

/** The exactly named exclusions, where the scope lists addresses at which they could be reached. */
export function excludedNamesIn({ included, excluded }: Scope): string[] {
  if (!included.rules.some(({ hosts }) => hosts.kind === 'addresses')) return [];
  const names = excluded.rules.flatMap(({ hosts }) =>
    hosts.kind === 'name' && hosts.self && !hosts.name.includes('*') ? hosts.name : [],
  );
  return [...new Set(names)];
}

export class ExcludedNames {
  readonly #state: GateState;
  readonly #resolver: Resolver;
  #last: { readonly roe: string; until: number; readonly done: Promise<void> } | null = null;

  constructor(state: GateState, resolver: Resolver) {
    this.#state = state;
    this.#resolver = resolver;
  }

  /** Resolves when their addresses on record are no more than a minute old. */
  async refresh(): Promise<void> {
    const { authorization } = this.#state.snapshot;
    if (!authorization || this.#state.closure) return;
    const { digest: roe, terms } = authorization;
    if (this.#last?.roe !== roe || performance.now() > this.#last.until) {
      const done = this.#lookUp(roe, excludedNamesIn(terms.scope)).then(() => {
        last.until = performance.now() + FRESH_MS;
      });
      const last = { roe, until: Number.POSITIVE_INFINITY, done };
      this.#last = last;
    }
    await this.#last.done;
  }

  async #lookUp(roe: string, names: string[]): Promise<void> {
    const state = this.#state;
    // A failure to record closes the gate, which then refuses the connection.
    if (!names[0] || (await state.record({ type: 'exclusion_lookup', roe, names })) === null)
      return;
    const found = await this.#resolver.addressesOfAll(names);
    await state.transact([], (tx, { controlState }) => {
      for (const [name, { addresses: now }] of found) {
        const known = controlState.excludedAddresses.get(name) ?? [];
        const addresses = now.map(({ text }) => text).filter((text) => !known.includes(text));
        if (addresses.length > 0) tx.append({ type: 'exclusion_moved', name, addresses });
      }
    });
  }
}
