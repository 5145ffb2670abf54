// Names each request and connection that a tool lost to Remit: one that the budget or a halt turned
// away, and one that the tool gave up on because it had waited for its turn.

import type { QueuedRequest } from '../gate/budget/queue.js';
import type { Outcome, RequestEnd } from '../gate/events.js';
import { gateSays } from '../gate/messages.js';
import type { Permit, Refusal } from '../gate/permit.js';
import type { GateState } from '../gate/state.js';

/** A shorter wait for a turn is no reason for a tool to have given up. */
const NOTABLE_MS = 250;
/** Nor is one that took less than this share of the tool's time. */
const NOTABLE_SHARE = 0.1;
/** How long after an answer it is known whether the tool was still there to read it. */
const LAST_LOOK_MS = 100;

const GAVE_UP =
  "The tool gave up on what Remit held for the ROE's limits, and may have taken it for missing. Repeat what was lost, with fewer threads or a longer timeout.";

interface Held {
  readonly queued: QueuedRequest;
  readonly waitedMs: number;
}

export class Losses {
  readonly #state: GateState;
  readonly #held = new WeakMap<Permit, Held>();
  /** Answered in the last moment. */
  readonly #answered = new Map<QueuedRequest, { readonly ageMs: number; timer: NodeJS.Timeout }>();
  /** The least time after which a tool of this run was seen to have given up. */
  #patienceMs = Number.POSITIVE_INFINITY;

  constructor(state: GateState) {
    this.#state = state;
    state.events
      .on('outcome', (outcome) => this.#decided(outcome))
      .on('concluded', (permit, end) => this.#concluded(permit, end))
      .on('unclaimed', (permit) => {
        const held = this.#held.get(permit);
        if (held) this.#lose(held.queued, 'gave_up', GAVE_UP);
      })
      .on('closing', () => {
        for (const queued of this.#answered.keys()) this.#lookAgain(queued);
      });
  }

  #decided({ queued, admission }: Outcome): void {
    const { stage = 'ask' } = queued.request;
    if (stage === 'ask' || stage === 'lookup' || stage === 'datagram') return;
    const waitedMs = performance.now() - queued.since;
    if (!admission.allowed) this.#refused(queued, admission);
    else if (waitedMs >= NOTABLE_MS) this.#held.set(admission, { queued, waitedMs });
  }

  #refused(queued: QueuedRequest, { reason, message }: Refusal): void {
    if (message === gateSays.abandoned) this.#gaveUp(queued);
    else if (message === gateSays.leftInPause) this.#lose(queued, 'paused', message);
    else if (reason === 'distress' || reason === 'over_budget') this.#lose(queued, reason, message);
  }

  #concluded(permit: Permit, { kind }: RequestEnd): void {
    const { queued, waitedMs = 0 } = this.#held.get(permit) ?? {};
    if (!queued) return;
    const ageMs = performance.now() - queued.since;
    if (waitedMs < NOTABLE_SHARE * ageMs) return;
    if (queued.abandoned?.()) this.#gaveUp(queued);
    else if (kind === 'answered') {
      const timer = setTimeout(() => this.#lookAgain(queued), LAST_LOOK_MS).unref();
      this.#answered.set(queued, { ageMs, timer });
    }
  }

  /** An answer can cross with the tool's giving up. A tool also leaves once it has its answer. */
  #lookAgain(queued: QueuedRequest): void {
    const { ageMs = 0, timer } = this.#answered.get(queued) ?? {};
    clearTimeout(timer);
    this.#answered.delete(queued);
    const late = ageMs >= 0.9 * this.#patienceMs - LAST_LOOK_MS;
    if (late && queued.abandoned?.()) this.#lose(queued, 'gave_up', GAVE_UP);
  }

  #gaveUp(queued: QueuedRequest): void {
    this.#patienceMs = Math.min(this.#patienceMs, performance.now() - queued.since);
    this.#lose(queued, 'gave_up', GAVE_UP);
  }

  #lose({ request, url }: QueuedRequest, cause: string, message: string): void {
    const { target, method, programs } = request;
    if (target.kind === 'malformed') return;
    const { host, port, path } = target;
    const lost = [method, url?.() ?? `${host}:${port}${path ?? ''}`].filter(Boolean).join(' ');
    const about = { host, port: port ?? undefined, tool: programs?.[0]?.name };
    this.#state.events.emit('incomplete', { cause, message, ...about, lost });
  }
}
