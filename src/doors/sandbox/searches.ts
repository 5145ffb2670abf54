// A tool's own resolver goes through the search list, and asks for each candidate as a name by
// itself. This tells the steps of one search from names that the tool meant, so that a candidate that
// is out of scope neither ends the search nor counts as an attempt. None of those is ever forwarded.
import type { Network } from '../../gate/network/network.js';
import type { Request } from '../../policy/scope/request.js';
import type { Target } from '../../policy/scope/target.js';

/** A resolver asks for the next candidate at once. */
const STEP_MS = 2000;
const MAX_OPEN = 10_000;

/** The latest step of the search for one typed name. */
interface Step {
  readonly name: string;
  readonly outcome: 'passed over' | 'not found' | 'refused';
  readonly timer: NodeJS.Timeout;
}

export class Searches {
  readonly #network: Network;
  readonly #steps = new Map<string, Step>();
  /** Names that were passed over. Each is recorded as refused unless the search goes on. */
  readonly #owed = new Map<string, Request>();

  constructor(network: Network) {
    this.#network = network;
    network.gate.state.events.once('closing', () => {
      for (const typed of this.#steps.keys()) this.#end(typed);
    });
  }

  /** The answer to a step that is not to be put to the gate, or null. */
  answer(lookup: Request & { readonly target: Target }): 'NXDOMAIN' | 'REFUSED' | null {
    const { resolver, search } = this.#network;
    const name = lookup.target.host;
    const readings = this.#readingsOf(name);
    const covered = readings.length > 0 && search.covers(name);
    let answer: 'NXDOMAIN' | 'REFUSED' | null = null;
    let wanted = covered;
    let goesOn = false;
    for (const { typed, order } of readings) {
      const names = search.namesFor(typed);
      let step = this.#steps.get(typed);
      const follows = step && order.indexOf(step.name) < order.indexOf(name);
      // Search domains are being put behind what was passed over, so the tool meant that very name.
      if (follows && step?.name === typed && this.#owed.has(typed) && names.join() === typed) {
        this.#end(typed);
        this.note(typed, 'refused');
        step = this.#steps.get(typed);
      }
      if (follows && step) this.#owed.delete(step.name);
      if (name !== typed && names.includes(name)) wanted = true;
      else if (follows && step?.outcome === 'refused' && (!covered || step.name === typed))
        answer = 'REFUSED';
      else if (follows && step?.outcome === 'not found' && !covered) answer ??= 'NXDOMAIN';
      else if (resolver.lists(typed))
        goesOn ||= name !== typed && names.some((next) => search.covers(next));
      else
        goesOn ||= names.some(
          (next) =>
            order.indexOf(next) > order.indexOf(name) && (next !== typed || search.covers(next)),
        );
    }
    if (answer === 'REFUSED' && (covered || !wanted)) return answer;
    if (wanted) return null;
    if (answer || !goesOn || this.#steps.size >= MAX_OPEN) return answer;
    this.#owed.set(name, lookup);
    this.note(name, 'passed over');
    return 'NXDOMAIN';
  }

  note(name: string, outcome: Step['outcome']): void {
    if (this.#steps.size >= MAX_OPEN) return;
    for (const { typed } of this.#readingsOf(name)) {
      if (this.#steps.get(typed)?.name === name) clearTimeout(this.#steps.get(typed)?.timer);
      else this.#end(typed);
      const timer = setTimeout(() => this.#end(typed), STEP_MS).unref();
      this.#steps.set(typed, { name, outcome, timer });
    }
  }

  #end(typed: string): void {
    const step = this.#steps.get(typed);
    if (!step) return;
    clearTimeout(step.timer);
    this.#steps.delete(typed);
    const lookup = this.#owed.get(step.name);
    this.#owed.delete(step.name);
    if (lookup) void this.#network.gate.refusalOf(lookup);
  }

  /** What may have been typed for `name` to be asked, each with the order of its candidates. */
  #readingsOf(name: string): { typed: string; order: string[] }[] {
    const { resolver } = this.#network;
    const { search } = resolver.settings;
    if (search.length === 0) return [];
    const shorter = search.flatMap((domain) =>
      name.endsWith(`.${domain}`) ? name.slice(0, -domain.length - 1) : [],
    );
    return [name, ...shorter].map((typed) => ({ typed, order: resolver.searchOrder(typed) }));
  }
}
