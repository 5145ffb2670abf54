import type { Turn } from '../ledger/ledger.js';
import { type Allowed, refuse } from '../policy/scope/decide.js';
import type { Request } from '../policy/scope/request.js';
import type { Grants } from './grants.js';
import {
  CAP_METERS,
  type Charge,
  chargesFor,
  laneFor,
  maxUploadFor,
  tooLarge,
} from './budget/budget.js';
import type { Purse } from './budget/rate-limiter.js';
import type { Applicant, WaitingRoom } from './budget/queue.js';
import { mayCapture } from './captures.js';
import { decisionEvent, type Origin } from './decision-event.js';
import type { Outcome } from './events.js';
import type { Judgement } from './judge.js';
import { gateSays } from '../ledger/messages.js';
import { permitFor } from './permit.js';
import type { GateState } from './state.js';

/** For a packet, whose sender cannot be seen to give up. The kernel does so at about this age. */
const MAX_WAIT_MS = 120_000;
const MAX_WAITING = 10_000;
const PAUSE_POLL_MS = 200;

export interface BatchContext {
  readonly turn: Turn;
  readonly state: GateState;
  readonly origin: Origin;
  readonly purse: Purse;
  readonly grants: Grants;
}

/** One transaction's worth of decisions. Its outcomes count only once that has committed. */
export class Sitting {
  readonly outcomes: Outcome[] = [];
  readonly began = performance.now();
  /** Milliseconds from `began` until a waiting request may have its turn. */
  nextTurn = Number.POSITIVE_INFINITY;
  readonly #context: BatchContext;

  constructor(context: BatchContext) {
    this.#context = context;
  }

  decideAll(queue: WaitingRoom, arrivals: readonly Applicant[]): void {
    queue.serve((applicant) => this.#consider(applicant, null) === null);
    for (const applicant of arrivals) {
      const lane = this.#consider(applicant, queue);
      if (lane === null) continue;
      queue.add(lane, applicant);
      if (applicant.urgent) this.nextTurn = 0;
    }
    this.#context.purse.save();
  }

  /** Records a decision, or gives the queue to wait in. `queue` is null for one who is in it. */
  #consider(applicant: Applicant, queue: WaitingRoom | null): string | null {
    const { request, abandoned, urgent, upload } = applicant;
    const { turn, state, purse, grants } = this.#context;
    const { warrant } = state;
    const decision = state.judge(request, turn);
    if (!decision.allowed) {
      const unapproved = decision.reason === 'needs_approval' || decision.reason === 'rejected';
      const next = unapproved && grants.ask(request, turn, warrant);
      const message = next ? `${decision.message} ${next}` : decision.message;
      return this.#record(applicant, { ...decision, message });
    }

    const charges = chargesFor(request, decision.role, warrant);
    const overBudget = (message: string): null => {
      const refusal = refuse(['over_budget', message], decision.action, decision.rule);
      return this.#record(applicant, refusal, charges);
    };
    if (upload && decision.role === 'target') {
      const limit = maxUploadFor(request, warrant);
      if (upload > limit) return overBudget(tooLarge(limit));
    }
    const cap = this.#capOn(request, decision);
    if (cap !== null && this.#requestsSent >= cap) return overBudget(gateSays.requestCap(cap));
    const paused = warrant.standing.pause !== null;
    if (!queue && abandoned?.()) {
      if (!paused) return overBudget(gateSays.abandoned);
      return this.#record(applicant, refuse(['stopped', gateSays.leftInPause], decision.action));
    }

    const lane = laneFor(charges, warrant) ?? `paused ${request.stage} ${applicant.once}`;
    if (paused) {
      applicant.since = performance.now();
      this.nextTurn = Math.min(this.nextTurn, PAUSE_POLL_MS);
    } else if (!queue?.has(lane)) {
      const waited = queue ? 0 : performance.now() - applicant.since;
      const wait = purse.spend(charges, urgent ? MAX_WAIT_MS : waited);
      if (wait === 0) {
        this.#record(applicant, decision, charges);
        if (decision.approval !== undefined) grants.admitted(request);
        if (cap !== null && request.stage === 'request') this.#countTowards(cap);
        return null;
      }
      this.nextTurn = Math.min(this.nextTurn, wait);
    }
    if (charges.length === 0) return lane;
    if (!abandoned && performance.now() - applicant.since > MAX_WAIT_MS)
      return overBudget(gateSays.waitedTooLong(MAX_WAIT_MS / 1000));
    return queue && queue.size >= MAX_WAITING ? overBudget(gateSays.queueFull(MAX_WAITING)) : lane;
  }

  /** The cap on requests, if there is one and this is a request to a target, or asks about one. */
  #capOn({ stage = 'ask' }: Request, { role }: Allowed): number | null {
    const { terms } = this.#context.state.warrant;
    const counts = role === 'target' && (stage === 'request' || stage === 'ask');
    return counts && 'caps' in terms && Number.isFinite(terms.caps.requests)
      ? terms.caps.requests
      : null;
  }

  get #requestsSent(): number {
    return Number(this.#context.turn.meter(CAP_METERS.requests) ?? 0);
  }

  #countTowards(limit: number): void {
    const { turn } = this.#context;
    turn.setMeter(CAP_METERS.requests, String(this.#requestsSent + 1));
    if (this.#requestsSent === limit) turn.append({ type: 'cap_reached', cap: 'requests', limit });
  }

  #record(applicant: Applicant, decision: Judgement, charges: readonly Charge[] = []): null {
    const { request, once } = applicant;
    const { turn, state, origin } = this.#context;
    const { warrant } = state;
    if (once && !decision.allowed) {
      const [reason, index] = turn.meter(once)?.split(' ') ?? [];
      if (reason === decision.reason) {
        const admission = { ...decision, index: Number(index) };
        this.outcomes.push({ applicant, admission, event: null, charges });
        return null;
      }
      turn.setMeter(once, `${decision.reason} ${turn.next}`);
    }
    const event = decisionEvent(request, decision, warrant, turn, origin);
    // A refused request has no capture, so its path is kept with its decision.
    const { target, stage } = request;
    const path =
      stage === 'request' && !decision.allowed && target.kind !== 'malformed' && target.path;
    const kept = path && path !== '/' && warrant.authorization && mayCapture(warrant, turn.now);
    const index = turn.append(event, kept ? Buffer.from(path) : undefined);
    const { terms } = warrant;
    const headers = event.role === 'target' && 'rates' in terms ? terms.requiredHeaders : [];
    const admission = decision.allowed
      ? permitFor(decision, index, request, warrant, event.scope_ref as string, headers)
      : { ...decision, index };
    this.outcomes.push({ applicant, admission, event, charges });
    return null;
  }
}
