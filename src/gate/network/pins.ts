// A packet names an address and no host. This keeps the names that a sandboxed tool looked up, and
// says under which of them a connection to an address is judged.
import { type Address, parseAddress } from '../../policy/scope/address.js';
import type { Protocol } from '../../policy/scope/ports.js';
import type { Answer, Request, Stage } from '../../policy/scope/request.js';
import { addressTarget, parseAuthority, type Target } from '../../policy/scope/target.js';
import type { GateState } from '../state.js';

const MAX_NAMES_PER_ADDRESS = 256;

interface Pin {
  readonly name: Target;
  readonly answer: Answer;
}

export class Pins {
  readonly #state: GateState;
  readonly #byAddress = new Map<string, Map<string, Pin>>();

  constructor(state: GateState) {
    this.#state = state;
    this.reset();
  }

  /** Forgets every lookup. */
  reset(): void {
    this.#byAddress.clear();
    // Tools find this name in /etc/hosts, or know it by heart, and never look it up.
    for (const text of ['127.0.0.1', '::1']) {
      this.add(parseAuthority('localhost', null) as Target, parseAddress(text) as Address, []);
    }
  }

  add(name: Target, address: Address, aliases: readonly string[]): void {
    const names = this.#byAddress.get(address.hex) ?? new Map<string, Pin>();
    this.#byAddress.set(address.hex, names);
    names.delete(name.host);
    names.set(name.host, { name, answer: { address, aliases } });
    if (names.size > MAX_NAMES_PER_ADDRESS) names.delete(names.keys().next().value as string);
  }

  namesAt(address: Address): string[] {
    return [...(this.#byAddress.get(address.hex)?.keys() ?? [])].reverse();
  }

  /** How `name` led to this address, if the tool looked it up. */
  answerFor(name: string, address: Address | null): Answer | undefined {
    return this.#byAddress.get(address?.hex ?? '')?.get(name)?.answer;
  }

  /**
   * The request that a packet stands for. An excluded name comes first, since an exclusion always
   * wins, then a target, then a supporting host, and failing those, the name that best explains the refusal.
   */
  requestFor(address: Address, port: number | null, stage: Stage, protocol?: Protocol): Request {
    const bare: Request = { target: { ...addressTarget(address, port), protocol }, stage };
    const named = this.#requestsAt(address, port, stage, protocol);
    if (named.length === 0) return bare;
    const lookedUp = named.filter(({ target }) => target.host !== 'localhost');
    // HTTP and TLS will say which name they mean. Until then, the latest lookup is the likeliest.
    const meant = stage === 'connect' ? lookedUp.slice(0, 1) : lookedUp;
    const excluded = meant.find((request) => this.#isExcluded(request));
    if (excluded) return excluded;
    const builtIn = named.filter((each) => !lookedUp.includes(each));
    let supporting: Request | undefined;
    for (const request of [...lookedUp, bare, ...builtIn]) {
      const decision = this.#state.review(request);
      if (decision.allowed && decision.role === 'target') return request;
      if (decision.allowed) supporting ??= request;
    }
    return supporting ?? lookedUp[0] ?? bare;
  }

  /** A name that led to this address, and for which this port is excluded. */
  excludedAt(address: Address, port: number): Target | undefined {
    return this.#requestsAt(address, port, 'connect').find((each) => this.#isExcluded(each))
      ?.target;
  }

  /** The latest lookup first. */
  #requestsAt(
    address: Address,
    port: number | null,
    stage: Stage,
    protocol?: Protocol,
  ): (Request & { target: Target })[] {
    return [...(this.#byAddress.get(address.hex)?.values() ?? [])]
      .reverse()
      .map(({ name, answer }) => ({ target: { ...name, port, protocol }, stage, answer }));
  }

  #isExcluded(request: Request): boolean {
    const { reason, rule } = this.#state.review(request);
    return reason === 'out_of_scope' && rule !== null;
  }
}
