import type { DecisionEvent } from '../ledger/events.js';
import type { Turn } from '../ledger/ledger.js';
import { type Allowed, refuse } from '../scope/decide.js';
import type { Request } from '../scope/request.js';
import type { Grants } from './approvals/grants.js';
import {
  CAP_METERS,
  type Charge,
  chargesFor,
  laneFor,
  maxUploadFor,
  tooLarge,
} from './budget/budget.js';
import type { Purse } from './budget/purse.js';
import { decisionEvent, type Origin } from './decision-event.js';
import { mayCapture } from './enclosures.js';
import type { Judgement } from './judge.js';
import type { Warrant } from './mandate/mandate.js';
import { gateSays } from './messages.js';
import { type Admission, permitFor } from './permit.js';
import type { Applicant, WaitingRoom } from './waiting-room.js';

/** For a packet, whose sender cannot be seen to give up. The kernel does so at about this age. */
const MAX_WAIT_MS = 120_000;
const MAX_WAITING = 10_000;
const PAUSE_POLL_MS = 200;

export interface Outcome {
  readonly applicant: Applicant;
  readonly admission: Admission;
  /** Null where an earlier record stands for this one. */
  readonly event: DecisionEvent | null;
  readonly charges: readonly Charge[];
}

export interface Bench {
  readonly turn: Turn;
  readonly warrant: Warrant;
  readonly origin: Origin;
  readonly purse: Purse;
  readonly grants: Grants;
  /** `decide`, with the facts as they stand in this transaction. */
  readonly judge: (request: Request) => Judgement;
}

/** One transaction's worth of decisions. Its outcomes count only once that has committed. */
export class Sitting {
  readonly outcomes: Outcome[] = [];
  readonly began = performance.now();
  /** Milliseconds from `began` until a waiting request may have its turn. */
  nextTurn = Number.POSITIVE_INFINITY;
  readonly #bench: Bench;

  constructor(bench: Bench) {
    this.#bench = bench;
  }

  hear(room: WaitingRoom, arrivals: readonly Applicant[]): void {
    room.serve((applicant) => this.#consider(applicant, null) === null);
    for (const applicant of arrivals) {
      const lane = this.#consider(applicant, room);
      if (lane === null) continue;
      room.add(lane, applicant);
      if (applicant.urgent) this.nextTurn = 0;
    }
    this.#bench.purse.save();
  }

  /** Records a decision, or gives the queue to wait in. `room` is null for one who is in it. */
  #consider(applicant: Applicant, room: WaitingRoom | null): string | null {
    const { request, abandoned, urgent, upload } = applicant;
    const { turn, warrant, purse, grants, judge } = this.#bench;
    const decision = judge(request);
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
    if (!room && abandoned?.()) {
      if (!paused) return overBudget(gateSays.abandoned);
      return this.#record(applicant, refuse(['stopped', gateSays.leftInPause], decision.action));
    }

    const lane = laneFor(charges, warrant) ?? `paused ${request.stage} ${applicant.once}`;
    if (paused) {
      applicant.since = performance.now();
      this.nextTurn = Math.min(this.nextTurn, PAUSE_POLL_MS);
    } else if (!room?.has(lane)) {
      const waited = room ? 0 : performance.now() - applicant.since;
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
    return room && room.size >= MAX_WAITING ? overBudget(gateSays.queueFull(MAX_WAITING)) : lane;
  }

  /** The cap on requests, if there is one and this is a request to a target, or asks about one. */
  #capOn({ stage = 'ask' }: Request, { role }: Allowed): number | null {
    const { terms } = this.#bench.warrant;
    const counts = role === 'target' && (stage === 'request' || stage === 'ask');
    return counts && 'caps' in terms && Number.isFinite(terms.caps.requests)
      ? terms.caps.requests
      : null;
  }

  get #requestsSent(): number {
    return Number(this.#bench.turn.meter(CAP_METERS.requests) ?? 0);
  }

  #countTowards(limit: number): void {
    const { turn } = this.#bench;
    turn.setMeter(CAP_METERS.requests, String(this.#requestsSent + 1));
    if (this.#requestsSent === limit) turn.append({ type: 'cap_reached', cap: 'requests', limit });
  }

  #record(applicant: Applicant, decision: Judgement, charges: readonly Charge[] = []): null {
    const { request, once } = applicant;
    const { turn, warrant, origin } = this.#bench;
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
      ? permitFor(decision, index, request, event.scope_ref as string, headers)
      : { ...decision, index };
    this.outcomes.push({ applicant, admission, event, charges });
    return null;
  }
}
