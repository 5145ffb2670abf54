// The names that a caller's address stands for. Only names in the ROE's scope are ever looked up, so a
// stranger who connects makes Remit ask nobody about it.
import type { Address } from '../../policy/scope/address.js';
import { reachCaller } from '../../policy/scope/callbacks.js';
import type { Answer, Request } from '../../policy/scope/request.js';
import type { Scope } from '../../policy/scope/scope.js';
import { addressTarget, parseAuthority, type Target } from '../../policy/scope/target.js';
import type { LedgerRecord } from '../../records/events.js';
import type { ResolutionEvent } from '../../records/target-events.js';
import type { GateState } from '../state.js';
import { addressIn, type Resolver } from './resolver.js';

const FRESH_MS = 600_000;
const LOOKUPS_AT_ONCE = 32;

interface Located {
  readonly until: number;
  readonly answers: readonly Answer[];
}

const exactNames = ({ included, callbackSources }: Scope): string[] =>
  [...included.rules, ...callbackSources.rules].flatMap(({ hosts }) =>
    hosts.kind === 'name' && hosts.self && !hosts.name.includes('*') ? hosts.name : [],
  );

export class Callers {
  readonly #state: GateState;
  readonly #resolver: Resolver;
  readonly #located = new Map<string, Located>();
  /** The names that any run has found at each address. They are how a wildcard's hosts are known. */
  readonly #found = new Map<string, Set<string>>();
  #nextRecord = 0;
  #busy: Promise<unknown> = Promise.resolve();

  constructor(state: GateState, resolver: Resolver) {
    this.#state = state;
    this.#resolver = resolver;
  }

  /** The request that a call stands for: from its address, or else from a name in scope that is there. */
  async requestFor(address: Address, port: number, lookedUp: readonly string[]): Promise<Request> {
    const bare: Request = { target: addressTarget(address, port), stage: 'callback' };
    const { reason, rule } = this.#state.review(bare);
    if (reason !== 'out_of_scope' || rule !== null) return bare;
    const finding = this.#busy.then(() => this.#namesAt(address, lookedUp));
    this.#busy = finding.catch(() => {});
    const named = (await finding).map(([name, answer]): Request => {
      return { target: parseAuthority(name, port), stage: 'callback', answer };
    });
    return (
      named.find((each) => this.#state.review(each).reason !== 'out_of_scope') ?? named[0] ?? bare
    );
  }

  async #namesAt(address: Address, lookedUp: readonly string[]): Promise<[string, Answer][]> {
    const state = this.#state;
    for (let wait = state.hold(); wait; wait = state.hold()) await wait;
    const { terms, authorization } = state.snapshot;
    if (!authorization || !('scope' in terms) || state.closure) return [];
    await this.#readResolutions();
    const seen = [...lookedUp, ...(this.#found.get(address.text) ?? [])].filter((name) => {
      const target = parseAuthority(name, null);
      return target.kind === 'name' && reachCaller(terms.scope, target as Target).role !== null;
    });
    const names = [...new Set([...seen, ...exactNames(terms.scope)])];
    const due = names.filter((name) => (this.#located.get(name)?.until ?? 0) <= performance.now());
    if (due.length > 0) await this.#locate(due, authorization.digest);
    return names.flatMap((name): [string, Answer][] => {
      const answer = this.#located
        .get(name)
        ?.answers.find((each) => each.address?.hex === address.hex);
      return answer ? [[name, answer]] : [];
    });
  }

  async #readResolutions(): Promise<void> {
    const pages = this.#state.usableLedger?.scan(this.#nextRecord, { type: 'resolution' }) ?? [];
    for await (const rows of pages) {
      for (const { leaf } of rows) {
        const { index, host, addresses } = JSON.parse(leaf) as LedgerRecord<ResolutionEvent>;
        this.#nextRecord = index + 1;
        for (const text of addresses) {
          this.#found.set(text, (this.#found.get(text) ?? new Set()).add(host));
          // The name may have moved since this looked it up.
          const known = this.#located
            .get(host)
            ?.answers.some((each) => each.address?.text === text);
          if (!known) this.#located.delete(host);
        }
      }
    }
  }

  async #locate(names: string[], roe: string): Promise<void> {
    if ((await this.#state.record({ type: 'exclusion_lookup', roe, names })) === null) return;
    const queue = names.values();
    const worker = async (): Promise<void> => {
      for (const name of queue) {
        if (this.#state.closure) return;
        const { records, aliases, status } = await this.#resolver.addresses(name);
        const answers = records
          .flatMap((record) => addressIn(record) ?? [])
          .map((address) => ({ address, aliases }));
        const until = performance.now() + (status === 'SERVFAIL' ? FRESH_MS / 60 : FRESH_MS);
        this.#located.set(name, { until, answers });
      }
    };
    await Promise.all(Array.from({ length: LOOKUPS_AT_ONCE }, worker));
  }
}
