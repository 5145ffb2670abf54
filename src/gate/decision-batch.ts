import { CAP_METERS } from '../control/cap-meters.js';
import type { Transaction } from '../ledger/ledger.js';
import type { Charge } from '../policy/roe/charges.js';
import { type Allowed, refuse } from '../policy/scope/decide.js';
import type { Request } from '../policy/scope/request.js';
import type { Target } from '../policy/scope/target.js';
import { chargesFor, laneFor, maxUploadFor, tooLarge } from './budget/budget.js';
import type { BudgetQueue, QueuedRequest } from './budget/queue.js';
import type { RateLimiter } from './budget/rate-limiter.js';
import { mayCapture } from './captures.js';
import { decisionEvent, type Origin } from './decision-event.js';
import type { Outcome } from './events.js';
import type { Judgement } from './judge.js';
import { gateSays } from './messages.js';
import { permitFor } from './permit.js';
import type { GateState } from './state.js';

/** For a packet, whose sender cannot be seen to give up. The kernel does so at about this age. */
const MAX_WAIT_MS = 120_000;
const MAX_WAITING = 10_000;
const PAUSE_POLL_MS = 200;

export interface BatchContext {
  readonly tx: Transaction;
  readonly state: GateState;
  readonly origin: Origin;
  readonly limiter: RateLimiter;
  readonly closing?: boolean;
}

/** One transaction's worth of decisions. Its outcomes count only once that has committed. */
export class DecisionBatch {
  readonly outcomes: Outcome[] = [];
  readonly began = performance.now();
  /** Milliseconds from `began` until a waiting request may have its turn. */
  nextBatchMs = Number.POSITIVE_INFINITY;
  readonly #context: BatchContext;

  constructor(context: BatchContext) {
    this.#context = context;
  }

  decideAll(queue: BudgetQueue, arrivals: readonly QueuedRequest[]): void {
    queue.serve((queued) => this.#consider(queued, null) === null);
    for (const queued of arrivals) {
      const lane = this.#consider(queued, queue);
      if (lane === null) continue;
      queue.add(lane, queued);
      if (queued.urgent || queued.again) this.nextBatchMs = 0;
    }
    this.#context.limiter.save();
  }

  /**
   * Records a decision, or gives the lane to wait in. A new arrival comes with the `queue` that it
   * would join. A request that is already queued comes with null.
   */
  #consider(queued: QueuedRequest, queue: BudgetQueue | null): string | null {
    const { request, abandoned, urgent, upload } = queued;
    const { tx, state, limiter } = this.#context;
    const { grants, run } = state.runOf(request);
    const { snapshot } = state;
    const decision = state.judge(request, tx);
    if (!decision.allowed) {
      const unapproved = decision.reason === 'needs_approval' || decision.reason === 'rejected';
      const next = unapproved && grants?.ask(request, tx, snapshot);
      const awaited = unapproved && grants?.awaited(request, snapshot, tx.now);
      const leaving = this.#context.closing || abandoned?.();
      if (awaited && !leaving && performance.now() - queued.since < MAX_WAIT_MS) {
        if (awaited === 'approved') this.nextBatchMs = 0;
        return `approval ${run} ${request.programs?.[0]?.name} ${(request.target as Target).host}`;
      }
      const message = next ? `${decision.message} ${next}` : decision.message;
      return this.#record(queued, { ...decision, message });
    }

    const due = chargesFor(request, decision.role, snapshot);
    // Any slot is held by the permit that is repeated.
    const charges = queued.repeats ? due.map((each) => ({ ...each, slots: Infinity })) : due;
    const overBudget = (message: string): null => {
      const refusal = refuse(['over_budget', message], decision.action, decision.rule);
      return this.#record(queued, refusal, charges);
    };
    if (upload && decision.role === 'target') {
      const limit = maxUploadFor(request, snapshot);
      if (upload > limit) return overBudget(tooLarge(limit));
    }
    const cap = this.#capOn(request, decision);
    if (cap !== null && this.#requestsSent >= cap) return overBudget(gateSays.requestCap(cap));
    const paused = snapshot.controlState.pause !== null;
    if (!queue && abandoned?.()) {
      if (!paused) return overBudget(gateSays.abandoned);
      return this.#record(queued, refuse(['stopped', gateSays.leftInPause], decision.action));
    }

    const lane = laneFor(charges, snapshot) ?? `paused ${request.stage} ${queued.once}`;
    if (paused) {
      queued.since = performance.now();
      this.nextBatchMs = Math.min(this.nextBatchMs, PAUSE_POLL_MS);
    } else if (!queue?.has(lane)) {
      const waited = queue ? 0 : performance.now() - queued.since;
      const led = Math.min(waited, performance.now() - (queued.firstSince ?? queued.since));
      const wait = urgent
        ? limiter.spend(charges, MAX_WAIT_MS)
        : limiter.spend(charges, waited, led);
      if (wait === 0) {
        this.#record(queued, decision, charges);
        if (decision.approval !== undefined) grants?.admitted(request, tx);
        if (cap !== null && request.stage === 'request') this.#countTowards(cap);
        return null;
      }
      this.nextBatchMs = Math.min(this.nextBatchMs, wait);
    }
    if (charges.length === 0) return lane;
    if (!abandoned && performance.now() - queued.since > MAX_WAIT_MS)
      return overBudget(gateSays.waitedTooLong(MAX_WAIT_MS / 1000));
    return queue && queue.size >= MAX_WAITING ? overBudget(gateSays.queueFull(MAX_WAITING)) : lane;
  }

  /** The cap on requests, if there is one and this is a request to a target, or asks about one. */
  #capOn({ stage = 'ask' }: Request, { role }: Allowed): number | null {
    const { terms } = this.#context.state.snapshot;
    const counts = role === 'target' && (stage === 'request' || stage === 'ask');
    return counts && 'caps' in terms && Number.isFinite(terms.caps.requests)
      ? terms.caps.requests
      : null;
  }

  get #requestsSent(): number {
    return Number(this.#context.tx.meter(CAP_METERS.requests) ?? 0);
  }

  #countTowards(limit: number): void {
    const { tx } = this.#context;
    tx.setMeter(CAP_METERS.requests, String(this.#requestsSent + 1));
    if (this.#requestsSent === limit) tx.append({ type: 'cap_reached', cap: 'requests', limit });
  }

  #record(queued: QueuedRequest, decision: Judgement, charges: readonly Charge[] = []): null {
    const { request, once, repeats } = queued;
    const { tx, state, origin } = this.#context;
    const { snapshot } = state;
    if (repeats && decision.allowed) {
      this.outcomes.push({ queued, admission: repeats, event: null, charges });
      return null;
    }
    if (once && !decision.allowed) {
      const [reason, index] = tx.meter(once)?.split(' ') ?? [];
      if (reason === decision.reason) {
        const admission = { index: Number(index), ...decision };
        this.outcomes.push({ queued, admission, event: null, charges });
        return null;
      }
      tx.setMeter(once, `${decision.reason} ${tx.next}`);
    }
    const event = decisionEvent(request, decision, snapshot, tx, origin, state.runOf(request).run);
    // A refused request has no capture, so its path is kept with its decision.
    const { target, stage } = request;
    const path =
      stage === 'request' && !decision.allowed && target.kind !== 'malformed' && target.path;
    const kept = path && path !== '/' && snapshot.authorization && mayCapture(snapshot, tx.now);
    const index = tx.append(event, kept ? Buffer.from(path) : undefined);
    const { terms } = snapshot;
    const headers = event.role === 'target' && 'rates' in terms ? terms.requiredHeaders : [];
    const admission = decision.allowed
      ? permitFor(decision, index, request, snapshot, event.scope_ref as string, headers)
      : { index, ...decision };
    this.outcomes.push({ queued, admission, event, charges });
    return null;
  }
}
