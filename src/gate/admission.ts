// Turns requests into permits and refusals. All that arrives together is decided
// in one transaction, which first reads the control records. So nothing is admitted after a stop
// record, and nothing is admitted unrecorded.

import { setTimeout as sleep } from 'node:timers/promises';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import { refuse } from '../policy/scope/decide.js';
import type { Capture } from '../records/evidence-events.js';
import { metersFor } from './budget/budget.js';
import { HeldSlots, type Saving } from './budget/held-slots.js';
import { BudgetQueue, type QueuedRequest } from './budget/queue.js';
import { RateLimiter } from './budget/rate-limiter.js';
import { mayCapture, PendingCaptures, type Written } from './captures.js';
import { DecisionBatch } from './decision-batch.js';
import type { Grants } from './grants.js';
import { gateSays } from './messages.js';
import type { Permit } from './permit.js';
import { Pipeline } from './pipeline.js';
import type { GateState } from './state.js';

const MAX_BATCH = 2000;
const MAX_SLEEP_MS = 1000;
/** Turns of the event loop. An idle one takes microseconds, and a busy one lets more share the sync. */
const GATHER_TURNS = 3;
/** A server that takes longer than this to commit a batch is sent the next one meanwhile. */
const OVERLAP_MS = 5;

/** What a batch has done in this process, which stands only if it commits. */
interface Draft {
  batch: DecisionBatch | null;
  captures: Written;
  /** The permits that hold slots. */
  readonly held: Permit[];
  /** Each run's approvals. */
  grants: { grants: Grants; tx: Transaction }[];
}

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
  readonly #pipeline: Pipeline;
  /** The meters in which each unfinished request holds a slot. */
  readonly #slots = new Map<Permit, string[]>();
  #queuedUnder: PolicySnapshot | null = null;
  /** What the last requests drew on, and so what the next are likely to. */
  #lastMeters: readonly string[] = [];
  readonly #running = new Set<Promise<void>>();
  /** The batch that keeps the next from starting. */
  #deciding: Promise<void> | null = null;
  #wanted = false;
  #capturesWanted = false;
  #wake: NodeJS.Timeout | undefined;

  constructor(state: GateState) {
    this.#state = state;
    this.#pipeline = new Pipeline(state);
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
    if (this.#free(permit) && !this.#state.storeLost) void this.#decideSoon();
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
    if (this.#deciding) return this.#deciding;
    const giveWay = (): void => {
      if (this.#deciding !== running) return;
      this.#deciding = null;
      if (this.#wanted || this.#arrivals.length > 0) void this.#decideSoon();
    };
    const running = gather().then(async () => {
      while (this.#pipeline.backlogMs > 0) await sleep(this.#pipeline.backlogMs);
      this.#wanted = false;
      const arrivals = this.#arrivals.splice(0, MAX_BATCH);
      // Whatever goes wrong closes the gate until a later batch succeeds, and nobody is left waiting.
      await this.#runBatch(arrivals, giveWay).catch((error: unknown) => {
        this.#state.fail(error);
        this.#refuseUnrecorded(arrivals);
      });
      this.#running.delete(running);
      giveWay();
    });
    this.#running.add(running);
    this.#deciding = running;
    return running;
  }

  /** Gives up every slot, and records what is left to record. */
  async finish(): Promise<void> {
    this.closing = true;
    this.#heldSlots.releaseAll();
    this.#slots.clear();
    if (this.due || this.#queue.size > 0) void this.run();
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  /** Refuses, without a record, all who wait. */
  abandon(): void {
    this.#refuseUnrecorded(this.#arrivals.splice(0));
  }

  /** `giveWay` lets the next batch be decided before this one has committed. */
  async #runBatch(arrivals: QueuedRequest[], giveWay: () => void): Promise<void> {
    const state = this.#state;
    const { ledger } = state;
    if (!ledger) return this.#refuseUnrecorded(arrivals);
    const saving = this.#heldSlots.toSave();
    const began = performance.now();
    const draft: Draft = { batch: null, captures: [], held: [], grants: [] };
    let overtaken = false;
    const options = {
      evenIfStoreLost: !this.closing,
      overtaken: (): void => {
        overtaken = true;
      },
    };
    while (!draft.batch) {
      // Under a new snapshot, those who wait may draw on other meters, so they queue afresh.
      if (this.#queuedUnder !== state.snapshot) arrivals.unshift(...this.#queue.empty());
      this.#queuedUnder = state.snapshot;
      const needed = this.#metersOf([...this.#queue.fronts(), ...arrivals]);
      if (needed.length > 0) this.#lastMeters = needed;
      const meters = [...saving.meters, ...(ledger.onServer ? this.#lastMeters : needed)];
      const work = (tx: Transaction, snapshot: PolicySnapshot): void => {
        if (snapshot !== this.#queuedUnder) return;
        arrivals.push(...this.#latecomers(meters, MAX_BATCH - arrivals.length));
        const batch = this.#decide(draft, tx, ledger, arrivals, saving);
        draft.grants = draft.grants.filter(({ grants }) => grants.changesBy(tx));
        if (!ledger.onServer) return;
        this.#pipeline.add(batch);
        // No batch may go by an approval or a proposal that could still be undone.
        if (draft.grants.length > 0 || this.#pipeline.full) return;
        if (batch.outcomes.length > 0) setTimeout(giveWay, OVERLAP_MS);
        else giveWay();
      };
      if (await state.transact(meters, work, options)) continue;
      const decided = this.#undo(draft, saving);
      if (!overtaken) return this.#refuseUnrecorded([...decided, ...arrivals]);
      for (const queued of decided) queued.again = true;
      this.#arrivals.unshift(...decided, ...arrivals);
      this.#capturesWanted ||= draft.captures.length > 0;
      return void this.#decideSoon();
    }
    const { outcomes } = draft.batch;
    this.#heldSlots.saved(saving);
    this.#captures.settle(draft.captures);
    if (ledger.onServer) await this.#pipeline.land(draft.batch);
    for (const { queued, admission } of outcomes) queued.settle(admission);
    // Listeners come last, so that one which throws leaves no request unanswered.
    state.events.emit('batch', performance.now() - began);
    for (const { id, input, answered } of draft.grants.flatMap(
      ({ grants, tx }) => grants.changesBy(tx)?.asked ?? [],
    ))
      if (!answered) state.events.emit('proposal', id, input.targets.join(), input.tool);
    for (const outcome of outcomes) state.events.emit('outcome', outcome);
  }

  #decide(
    draft: Draft,
    tx: Transaction,
    { keys }: Ledger,
    arrivals: QueuedRequest[],
    saving: Saving,
  ): DecisionBatch {
    const state = this.#state;
    const { snapshot } = state;
    if (this.#capturesWanted || state.fault)
      draft.captures = this.#captures.write(tx, keys, mayCapture(snapshot, tx.now));
    this.#capturesWanted = false;
    const all = [state, ...(state.inner?.all ?? [])].flatMap(({ grants }) => grants ?? []);
    draft.grants = all.map((grants) => ({ grants, tx }));
    for (const grants of all) grants.collect(tx, snapshot);
    const limiter = new RateLimiter(tx, this.#heldSlots, saving.meters);
    const origin = { door: state.caller.door, keys };
    const batch = new DecisionBatch({ state, tx, origin, limiter, closing: this.closing });
    draft.batch = batch;
    batch.decideAll(this.#queue, arrivals);
    // Each now belongs to the batch or to the queue, from which a later batch may take it.
    arrivals.length = 0;
    for (const { admission, charges } of batch.outcomes) {
      const held = charges.flatMap(({ meter, slots }) => (Number.isFinite(slots) ? meter : []));
      if (!admission.allowed || held.length === 0) continue;
      this.#heldSlots.take(held);
      this.#slots.set(admission, held);
      draft.held.push(admission);
    }
    this.#wakeAfter(batch);
    return batch;
  }

  /** For a batch that has not committed. Gives the requests that it had decided. */
  #undo({ batch, captures, held, grants }: Draft, saving: Saving): QueuedRequest[] {
    if (batch) this.#pipeline.delete(batch);
    for (const each of grants) each.grants.undo(each.tx);
    for (const permit of held) this.#free(permit);
    this.#heldSlots.putBack(saving);
    this.#captures.putBack(captures);
    return batch?.outcomes.map(({ queued }) => queued) ?? [];
  }

  /** Those who came while a batch waited for the lock join it, if it has read all that they draw on. */
  #latecomers(meters: readonly string[], room: number): QueuedRequest[] {
    if (this.#arrivals.length === 0 || room <= 0) return [];
    const read = new Set(meters);
    const needed = this.#metersOf(this.#arrivals.slice(0, room));
    return needed.every((meter) => read.has(meter)) ? this.#arrivals.splice(0, room) : [];
  }

  #wakeAfter({ nextBatchMs, began }: DecisionBatch): void {
    clearTimeout(this.#wake);
    if (this.#queue.size === 0) return;
    const ms = Math.min(nextBatchMs, MAX_SLEEP_MS) - (performance.now() - began);
    this.#wake = setTimeout(() => this.run(), Math.max(Math.ceil(ms), 0));
  }

  #metersOf(waiting: readonly QueuedRequest[]): string[] {
    const requests = waiting.map(({ request }) => request);
    const meters = metersFor(requests, this.#state.snapshot);
    for (const { once } of waiting) if (once) meters.push(once);
    return meters;
  }

  /** False if the permit held no slot. */
  #free(permit: Permit): boolean {
    this.#heldSlots.release(this.#slots.get(permit) ?? []);
    return this.#slots.delete(permit);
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
