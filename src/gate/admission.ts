// Turns requests into permits and refusals. All that arrives together is decided
// in one transaction, which first reads the control records. So nothing is admitted after a stop
// record, and nothing is admitted unrecorded.

import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import { refuse } from '../policy/scope/decide.js';
import type { Capture } from '../records/evidence-events.js';
import { metersFor } from './budget/budget.js';
import { HeldSlots } from './budget/held-slots.js';
import { BudgetQueue, type QueuedRequest } from './budget/queue.js';
import { RateLimiter } from './budget/rate-limiter.js';
import { mayCapture, PendingCaptures } from './captures.js';
import { DecisionBatch } from './decision-batch.js';
import type { Outcome } from './events.js';
import type { Grants } from './grants.js';
import { gateSays } from './messages.js';
import type { Permit } from './permit.js';
import type { GateState } from './state.js';

const MAX_BATCH = 2000;
const MAX_SLEEP_MS = 1000;
/** Turns of the event loop. An idle one takes microseconds, and a busy one lets more share the sync. */
const GATHER_TURNS = 3;

async function gather(): Promise<void> {
  for (let turn = 0; turn < GATHER_TURNS; turn++) await new Promise((go) => setImmediate(go));
}

export class Admissions {
  closing = false;
  readonly #state: GateState;
  readonly #arrivals: QueuedRequest[] = [];
  readonly #queue = new BudgetQueue();
  readonly #heldSlots = new HeldSlots();
  readonly #captures = new PendingCaptures();
  /** The meters in which each unfinished request holds a slot. */
  readonly #slots = new Map<Permit, string[]>();
  #queuedUnder: PolicySnapshot | null = null;
  #running: Promise<void> | null = null;
  #wanted = false;
  #capturesWanted = false;
  #wake: NodeJS.Timeout | undefined;

  constructor(state: GateState) {
    this.#state = state;
  }

  /** Whether slots, captures or queued requests call for a batch that nothing else would start. */
  get due(): boolean {
    const outdated = this.#queue.size > 0 && this.#queuedUnder !== this.#state.snapshot;
    return outdated || this.#heldSlots.unsaved || this.#captures.size > 0;
  }

  /** Whether other gates are about to take this one's concurrency slots for free. */
  get losingSlots(): boolean {
    return this.#heldSlots.lapsing();
  }

  add(queued: QueuedRequest): void {
    this.#arrivals.push(queued);
    if (this.#state.storeLost) this.abandon();
    else void this.#decideSoon();
  }

  release(permit: Permit): void {
    const meters = this.#slots.get(permit);
    if (!meters) return;
    this.#slots.delete(permit);
    this.#heldSlots.release(meters);
    if (!this.#state.storeLost) void this.#decideSoon();
  }

  /** A run's watch has it written within a tick, with all the others of that tick. */
  capture(capture: Capture): Promise<number | null> {
    const written = this.#captures.add(capture);
    if (this.#state.storeLost) this.#captures.postpone();
    else if (this.#state.run === undefined || this.closing) void this.run();
    return written;
  }

  /** Asks for a batch. Resolves when the one that is under way, or else that one, is over. */
  run(): Promise<void> {
    this.#capturesWanted = true;
    return this.#decideSoon();
  }

  /** Leaves the captures for later, so that no request waits for the sealing of the one before it. */
  #decideSoon(): Promise<void> {
    this.#wanted = true;
    this.#running ??= gather().then(async () => {
      this.#wanted = false;
      const arrivals = this.#arrivals.splice(0, MAX_BATCH);
      // Whatever goes wrong closes the gate until a later batch succeeds, and nobody is left waiting.
      await this.#runBatch(arrivals).catch((error: unknown) => {
        this.#state.fail(error);
        this.#refuseUnrecorded(arrivals);
      });
      this.#running = null;
      if (this.#wanted || this.#arrivals.length > 0) void this.#decideSoon();
    });
    return this.#running;
  }

  /** Gives up every slot, and records what is left to record. */
  async finish(): Promise<void> {
    this.closing = true;
    this.#heldSlots.releaseAll();
    this.#slots.clear();
    if (this.due || this.#queue.size > 0) void this.run();
    while (this.#running) await this.#running;
  }

  /** Refuses, without a record, all who wait. */
  abandon(): void {
    this.#refuseUnrecorded(this.#arrivals.splice(0));
  }

  async #runBatch(arrivals: QueuedRequest[]): Promise<void> {
    const state = this.#state;
    const { ledger } = state;
    if (!ledger) return this.#refuseUnrecorded(arrivals);
    const origin = { door: state.caller.door, keys: ledger.keys };
    const released = this.#heldSlots.toSave();
    /** Each run's approvals, with how many proposals it had made before this batch. */
    let granting: (readonly [Grants, number])[] = [];
    const began = performance.now();
    let batch = null as DecisionBatch | null;
    let undoGrants: (() => void)[] = [];
    while (!batch) {
      // Under a new snapshot, those who wait may draw on other meters, so they queue afresh.
      if (this.#queuedUnder !== state.snapshot) arrivals.unshift(...this.#queue.empty());
      this.#queuedUnder = state.snapshot;
      const committed = await state.transact(
        [...released, ...this.#metersOf(arrivals)],
        (tx, snapshot) => {
          if (snapshot !== this.#queuedUnder) return;
          if (this.#capturesWanted || state.fault)
            this.#captures.write(tx, ledger.keys, mayCapture(snapshot, tx.now));
          this.#capturesWanted = false;
          const all = [state, ...(state.inner?.all ?? [])].flatMap(({ grants }) => grants ?? []);
          granting = all.map((grants) => [grants, grants.asked.length]);
          undoGrants = all.map((grants) => grants.mark());
          for (const grants of all) grants.collect(tx, snapshot);
          const limiter = new RateLimiter(tx, this.#heldSlots, released);
          batch = new DecisionBatch({ state, tx, origin, limiter, closing: this.closing });
          batch.decideAll(this.#queue, arrivals);
        },
        !this.closing,
      );
      if (committed) continue;
      for (const undo of undoGrants) undo();
      const decided = (batch as DecisionBatch | null)?.outcomes.map(({ queued }) => queued) ?? [];
      return this.#refuseUnrecorded([...decided, ...arrivals]);
    }
    this.#heldSlots.saved();
    this.#captures.settle();
    for (const outcome of batch.outcomes) this.#deliver(outcome);
    this.#wakeAfter(batch);
    // Listeners come last, so that one which throws leaves no request unanswered.
    state.events.emit('batch', performance.now() - began);
    for (const { id, input, answered } of granting.flatMap(([{ asked }, before]) =>
      asked.slice(before),
    ))
      if (!answered) state.events.emit('proposal', id, input.targets.join(), input.tool);
    for (const outcome of batch.outcomes) state.events.emit('outcome', outcome);
  }

  #wakeAfter({ nextBatchMs, began }: DecisionBatch): void {
    clearTimeout(this.#wake);
    if (this.#queue.size === 0) return;
    const ms = Math.min(nextBatchMs, MAX_SLEEP_MS) - (performance.now() - began);
    this.#wake = setTimeout(() => this.run(), Math.max(Math.ceil(ms), 0));
  }

  #metersOf(arrivals: readonly QueuedRequest[]): string[] {
    const waiting = [...this.#queue.fronts(), ...arrivals];
    const requests = waiting.map(({ request }) => request);
    const meters = metersFor(requests, this.#state.snapshot);
    for (const { once } of waiting) if (once) meters.push(once);
    return meters;
  }

  #deliver({ queued, admission, charges }: Outcome): void {
    const held = charges.flatMap(({ meter, slots }) => (Number.isFinite(slots) ? meter : []));
    if (admission.allowed && held.length > 0) {
      this.#heldSlots.take(held);
      this.#slots.set(admission, held);
    }
    queued.settle(admission);
  }

  /** The ledger cannot be written, so these and all who are queued are refused. */
  #refuseUnrecorded(waiting: readonly QueuedRequest[]): void {
    clearTimeout(this.#wake);
    this.#captures.postpone();
    for (const { request, settle } of new Set([...waiting, ...this.#queue.empty()])) {
      const decision = this.#state.review(request);
      const refused = decision.allowed
        ? refuse(['unrecordable', gateSays.closing], decision.action)
        : decision;
      settle({ ...refused, index: null });
    }
  }
}
