// Turns requests into permits and refusals. All that arrives in one turn of the event loop is decided
// in one transaction, which first reads the control records. So nothing is admitted after a stop
// record, and nothing is admitted unrecorded.
import type { Enclosure } from '../records/evidence-events.js';
import { refuse } from '../policy/scope/decide.js';
import { metersFor } from './budget/budget.js';
import { Holdings } from './budget/held-slots.js';
import { Purse } from './budget/rate-limiter.js';
import { type Applicant, WaitingRoom } from './budget/queue.js';
import { Enclosures, mayCapture } from './captures.js';
import { Sitting } from './decision-batch.js';
import type { Outcome } from './events.js';
import type { Warrant } from '../ledger/authority/policy-loader.js';
import { gateSays } from '../ledger/messages.js';
import type { Permit } from './permit.js';
import type { GateState } from './state.js';

const MAX_BATCH = 2000;
const MAX_SLEEP_MS = 1000;

export class Admissions {
  closing = false;
  readonly #state: GateState;
  readonly #arrivals: Applicant[] = [];
  readonly #queue = new WaitingRoom();
  readonly #holdings = new Holdings();
  readonly #enclosures = new Enclosures();
  /** The meters in which each unfinished request holds a slot. */
  readonly #slots = new Map<Permit, string[]>();
  #queuedUnder: Warrant | null = null;
  #running: Promise<void> | null = null;
  #wanted = false;
  #wake: NodeJS.Timeout | undefined;

  constructor(state: GateState) {
    this.#state = state;
  }

  /** Whether slots, captures or queued requests call for a batch that nothing else would start. */
  get due(): boolean {
    const outdated = this.#queue.size > 0 && this.#queuedUnder !== this.#state.warrant;
    return outdated || this.#holdings.unsaved || this.#enclosures.size > 0;
  }

  /** Whether other gates are about to take this one's concurrency slots for free. */
  get losingSlots(): boolean {
    return this.#holdings.lapsing();
  }

  add(applicant: Applicant): void {
    this.#arrivals.push(applicant);
    if (this.#state.cutOff) this.abandon();
    else void this.run();
  }

  release(permit: Permit): void {
    const meters = this.#slots.get(permit);
    if (!meters) return;
    this.#slots.delete(permit);
    this.#holdings.release(meters);
    if (!this.#state.cutOff) void this.run();
  }

  /** It goes with the next batch, which a run's watch brings about within a tick. */
  capture(enclosure: Enclosure): Promise<number | null> {
    const written = this.#enclosures.add(enclosure);
    if (this.#state.cutOff) this.#enclosures.postpone();
    else if (this.#state.run === undefined || this.closing) void this.run();
    return written;
  }

  /** Asks for a batch. Resolves when the one that is under way, or else that one, is over. */
  run(): Promise<void> {
    this.#wanted = true;
    this.#running ??= new Promise((resolve) => setImmediate(resolve)).then(async () => {
      this.#wanted = false;
      const arrivals = this.#arrivals.splice(0, MAX_BATCH);
      // Whatever goes wrong closes the gate until a later batch succeeds, and nobody is left waiting.
      await this.#runBatch(arrivals).catch((error: unknown) => {
        this.#state.fail(error);
        this.#refuseUnrecorded(arrivals);
      });
      this.#running = null;
      if (this.#wanted || this.#arrivals.length > 0) void this.run();
    });
    return this.#running;
  }

  /** Gives up every slot, and records what is left to record. */
  async finish(): Promise<void> {
    this.closing = true;
    this.#holdings.releaseAll();
    this.#slots.clear();
    if (this.due || this.#queue.size > 0) void this.run();
    while (this.#running) await this.#running;
  }

  /** Refuses, without a record, all who wait. */
  abandon(): void {
    this.#refuseUnrecorded(this.#arrivals.splice(0));
  }

  async #runBatch(arrivals: Applicant[]): Promise<void> {
    const state = this.#state;
    const { ledger, grants } = state;
    if (!ledger || !grants) return this.#refuseUnrecorded(arrivals);
    const origin = { door: state.caller.door, run: state.run, keys: ledger.keys };
    const released = this.#holdings.toSave();
    const proposedBefore = grants.asked.length;
    const began = performance.now();
    let batch = null as Sitting | null;
    let undoGrants = (): void => {};
    while (!batch) {
      // Under a new snapshot, those who wait may draw on other meters, so they queue afresh.
      if (this.#queuedUnder !== state.warrant) arrivals.unshift(...this.#queue.empty());
      this.#queuedUnder = state.warrant;
      const committed = await state.transact(
        [...released, ...this.#metersOf(arrivals)],
        (turn, warrant) => {
          if (warrant !== this.#queuedUnder) return;
          this.#enclosures.write(turn, ledger.keys, mayCapture(warrant, turn.now));
          undoGrants = grants.mark();
          grants.collect(turn, warrant);
          const purse = new Purse(turn, this.#holdings, released);
          batch = new Sitting({ state, turn, origin, purse, grants });
          batch.decideAll(this.#queue, arrivals);
        },
        !this.closing,
      );
      if (committed) continue;
      undoGrants();
      const decided = (batch as Sitting | null)?.outcomes.map(({ applicant }) => applicant) ?? [];
      return this.#refuseUnrecorded([...decided, ...arrivals]);
    }
    this.#holdings.saved();
    this.#enclosures.settle();
    state.events.emit('batch', performance.now() - began);
    for (const { id, wish } of grants.asked.slice(proposedBefore))
      state.events.emit('proposal', id, wish.targets.join());
    for (const outcome of batch.outcomes) this.#deliver(outcome);
    clearTimeout(this.#wake);
    if (this.#queue.size === 0) return;
    const ms = Math.min(batch.nextTurn, MAX_SLEEP_MS) - (performance.now() - batch.began);
    this.#wake = setTimeout(() => this.run(), Math.max(Math.ceil(ms), 0));
  }

  #metersOf(arrivals: readonly Applicant[]): string[] {
    const applicants = [...this.#queue.fronts(), ...arrivals];
    const requests = applicants.map(({ request }) => request);
    const meters = metersFor(requests, this.#state.warrant);
    for (const { once } of applicants) if (once) meters.push(once);
    return meters;
  }

  #deliver(outcome: Outcome): void {
    const { applicant, admission, charges } = outcome;
    const held = charges.flatMap(({ meter, slots }) => (Number.isFinite(slots) ? meter : []));
    if (admission.allowed && held.length > 0) {
      this.#holdings.take(held);
      this.#slots.set(admission, held);
    }
    applicant.settle(admission);
    this.#state.events.emit('outcome', outcome);
  }

  /** The ledger cannot be written, so these and all who are queued are refused. */
  #refuseUnrecorded(applicants: readonly Applicant[]): void {
    clearTimeout(this.#wake);
    this.#enclosures.postpone();
    for (const { request, settle } of new Set([...applicants, ...this.#queue.empty()])) {
      const decision = this.#state.review(request);
      const refused = decision.allowed
        ? refuse(['unrecordable', gateSays.closing], decision.action)
        : decision;
      settle({ ...refused, index: null });
    }
  }
}
