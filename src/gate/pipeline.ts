// The batches that a gate has decided, and whose commits are on their way to a database server.
// The network can stall, and then answer them all at once, long after they were committed.
import { setTimeout as sleep } from 'node:timers/promises';
import type { DecisionBatch } from './decision-batch.js';
import type { GateState } from './state.js';

/** No batch is decided while another has been on its way for longer than this. */
const WINDOW_MS = 250;
/** An answer that takes this much longer than usual is old news: a stop may have come since. */
const LATE_MS = 100;
/** By how much one commit's time may differ from the next one's. */
const JITTER_MS = 10;

export class Pipeline {
  readonly #state: GateState;
  /** The earliest time at which each batch's requests may go. */
  readonly #notBefore = new Map<DecisionBatch, number>();
  #usualMs = 0;
  #catchingUp: Promise<void> | null = null;

  constructor(state: GateState) {
    this.#state = state;
  }

  get full(): boolean {
    const [oldest] = this.#notBefore.keys();
    return oldest !== undefined && performance.now() - oldest.began > WINDOW_MS;
  }

  add(batch: DecisionBatch): void {
    this.#notBefore.set(batch, 0);
  }

  delete(batch: DecisionBatch): void {
    this.#notBefore.delete(batch);
  }

  /**
   * For a batch that has committed. Resolves when its requests may go: once the gate is up to date,
   * and as long after those before them as they were decided, so that the target gets no burst.
   */
  async land(batch: DecisionBatch): Promise<void> {
    if (this.#isLate(batch.began)) this.#catchingUp ??= this.#catchUp();
    await this.#catchingUp;
    const delay = performance.now() - batch.began - JITTER_MS;
    for (const [other, time] of this.#notBefore)
      this.#notBefore.set(other, Math.max(time, other.began + delay));
    const wait = (this.#notBefore.get(batch) ?? 0) - performance.now();
    if (wait > 0) await sleep(wait);
    this.delete(batch);
  }

  #isLate(sentAt: number): boolean {
    const ms = performance.now() - sentAt;
    this.#usualMs = Math.min(ms, this.#usualMs + JITTER_MS);
    return ms > this.#usualMs + LATE_MS;
  }

  /** If this fails, the gate closes, and so no permit holds. */
  async #catchUp(): Promise<void> {
    let readAt = 0;
    const read = (): void => {
      readAt = performance.now();
    };
    while ((await this.#state.transact([], read)) && this.#isLate(readAt));
    this.#catchingUp = null;
  }
}
