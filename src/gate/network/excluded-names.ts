// An excluded name can move to another address inside an included range. So before a run connects to
// a bare address, it sees that those names were lately looked up. All gates refuse each new address.
import type { Scope } from '../../policy/scope/scope.js';
import type { GateState } from '../state.js';
import type { Resolver } from './resolver.js';

/** How often DNS is asked, by all gates together. */
const ASK_EVERY_MS = 600_000;
/** How often a run sees whether that is due. */
const FRESH_MS = 60_000;
const METER = 'exclusion lookup';

/** The exactly named exclusions, where the scope lists addresses at which they could be reached. */
function excludedNamesIn({ included, excluded }: Scope): string[] {
  if (!included.rules.some(({ hosts }) => hosts.kind === 'addresses')) return [];
  const names = excluded.rules.flatMap(({ hosts }) =>
    hosts.kind === 'name' && hosts.self && !hosts.name.includes('*') ? hosts.name : [],
  );
  return [...new Set(names)];
}

interface Look {
  readonly roe: string;
  readonly settings: Resolver['settings'];
  until: number;
  readonly done: Promise<boolean>;
}

export class ExcludedNames {
  readonly #state: GateState;
  readonly #resolver: Resolver;
  #last: Look | null = null;

  constructor(state: GateState, resolver: Resolver) {
    this.#state = state;
    this.#resolver = resolver;
  }

  /** False if what was found could not be recorded. The next call then tries again. */
  async refresh(): Promise<boolean> {
    const { authorization } = this.#state.snapshot;
    if (!authorization || this.#state.closure) return true;
    const { digest: roe, terms } = authorization;
    const { settings } = this.#resolver;
    if (
      this.#last?.roe !== roe ||
      this.#last.settings !== settings ||
      performance.now() > this.#last.until
    ) {
      const done = this.#lookUp(roe, excludedNamesIn(terms.scope)).then((recorded) => {
        last.until = recorded ? performance.now() + FRESH_MS : 0;
        return recorded;
      });
      const last = { roe, settings, until: Number.POSITIVE_INFINITY, done };
      this.#last = last;
    }
    return this.#last.done;
  }

  async #lookUp(roe: string, names: string[]): Promise<boolean> {
    const state = this.#state;
    if (names.length === 0) return true;
    let due = false;
    const recorded = await state.transact([METER], (tx, { controlState }) => {
      const authorized = Date.parse(controlState.authorized.at(-1)?.time ?? '') || 0;
      const asked = Math.max(authorized, Number(tx.meter(METER) ?? 0));
      // A VPN's servers may know names that the ones before did not.
      const { since } = this.#resolver;
      due = tx.now - asked >= ASK_EVERY_MS || (asked < since && since <= Date.now());
      if (!due) return;
      tx.append({ type: 'exclusion_lookup', roe, names });
    });
    // A hosts file answers with no query, so it is read for every run.
    const wanted = due ? names : names.filter((name) => this.#resolver.lists(name));
    if (!recorded || wanted.length === 0) return recorded;
    const found = await this.#resolver.addressesOfAll(wanted);
    return state.transact([], (tx, { controlState }) => {
      if (due) tx.setMeter(METER, String(tx.now));
      for (const [name, { addresses: now }] of found) {
        const known = controlState.excludedAddresses.get(name) ?? [];
        const addresses = now.map(({ text }) => text).filter((text) => !known.includes(text));
        if (addresses.length > 0) tx.append({ type: 'exclusion_moved', name, addresses });
      }
    });
  }
}
