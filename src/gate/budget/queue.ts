import type { Request } from '../../policy/scope/request.js';
import type { Admission, Permit } from '../permit.js';

export interface AdmitOptions {
  /** Whether whoever asked has gone away. It lets a request that waits leave the queue. */
  readonly abandoned?: (() => boolean) | undefined;
  /** Goes before all who wait. It is for finding out whether a host is well. */
  readonly urgent?: boolean | undefined;
  /** The whole URL, to name the request by should its tool lose it. */
  readonly url?: (() => string) | undefined;
  /** The length that a request gives for its body. */
  readonly upload?: number | undefined;
  /** A name for what is asked. Each refusal of one name is recorded once in the engagement. */
  readonly once?: string | undefined;
  /** It is one more datagram of this permit's flow. If it is allowed, that permit and its record stand. */
  readonly repeats?: Permit | undefined;
}

export interface QueuedRequest extends AdmitOptions {
  readonly request: Request;
  /** When it began to wait for budget. */
  since: number;
  /** When the one before it left its queue. A gate that has been served goes behind the other gates. */
  firstSince?: number;
  /** It has had its turn, in a batch that another process overtook. */
  again?: boolean;
  readonly settle: (admission: Admission) => void;
}

/** Requests that are allowed and wait for budget, in one queue for each budget. */
export class BudgetQueue {
  readonly #lanes = new Map<string, QueuedRequest[]>();
  size = 0;

  has(lane: string): boolean {
    return this.#lanes.has(lane);
  }

  add(lane: string, queued: QueuedRequest): void {
    const queue = this.#lanes.get(lane) ?? [];
    this.#lanes.set(lane, queue);
    if (queued.urgent || queued.again) queue.unshift(queued);
    else queue.push(queued);
    this.size++;
  }

  /** The first of each queue. Those behind it draw on the same budgets. */
  fronts(): QueuedRequest[] {
    return [...this.#lanes.values()].map((queue) => queue[0] as QueuedRequest);
  }

  /**
   * Offers each queue's first to `serve` until it declines. A queue that was served goes to the
   * back, so that hosts take turns at a total that they share.
   */
  serve(serve: (queued: QueuedRequest) => boolean): void {
    for (const [lane, queue] of [...this.#lanes]) {
      const before = queue.length;
      while (queue[0] && serve(queue[0])) {
        queue.shift();
        if (queue[0]) queue[0].firstSince = performance.now();
      }
      if (queue.length === before) continue;
      this.size -= before - queue.length;
      this.#lanes.delete(lane);
      if (queue.length > 0) this.#lanes.set(lane, queue);
    }
  }

  empty(): QueuedRequest[] {
    const all = [...this.#lanes.values()].flat();
    this.#lanes.clear();
    this.size = 0;
    return all;
  }
}
