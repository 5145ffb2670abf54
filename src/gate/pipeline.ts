// The batches that a gate has decided, and whose commits are on their way to a database server.
// The network can stall, and then answer them all at once, long after they were committed.
import { setTimeout as sleep } from 'node:timers/promises';
import { LATENESS_MS } from '../policy/roe/charges.js';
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
  /** Until then, requests that a stall has held up use up the rate, and its credit for lateness. */
  #backlogUntil = 0;
  /** How long an answer takes. Undefined until the first has come. */
  #usualMs: number | undefined;
  #catchingUp: Promise<void> | null = null;

  constructor(state: GateState) {
    this.#state = state;
  }

  /** Whether the next batch must wait until the last one has landed. */
  get full(): boolean {
    const [oldest] = this.#notBefore.keys();
    return oldest !== undefined && performance.now() - oldest.began > WINDOW_MS;
  }

  /** How long no batch is to be decided. */
  get backlogMs(): number {
    return this.#backlogUntil - performance.now();
  }

  add(batch: DecisionBatch): void {
    this.#notBefore.set(batch, this.#backlogUntil);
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
    const landed = performance.now() - JITTER_MS;
    for (const [other, time] of this.#notBefore) {
      // A longer gap than this is the stall itself, which the other batch has waited out already.
      const gap = Math.min(other.began - batch.began, WINDOW_MS);
      this.#notBefore.set(other, Math.max(time, landed + gap));
    }
    const notBefore = this.#notBefore.get(batch) ?? 0;
    const wait = notBefore - performance.now();
    if (wait > LATENESS_MS)
      this.#backlogUntil = Math.max(this.#backlogUntil, notBefore + LATENESS_MS);
    if (wait > 0) await sleep(wait);
    this.delete(batch);
  }

  #isLate(sentAt: number): boolean {
    const ms = performance.now() - sentAt;
    const late = ms > (this.#usualMs ?? 0) + LATE_MS;
    this.#usualMs = Math.min(ms, (this.#usualMs ?? ms) + JITTER_MS);
    return late;
  }

  /** If this fails, the gate closes, and so no permit holds. */
  async #catchUp(): Promise<void> {
    let readAt = 0;
    const read = (): void => {
      readAt = performance.now();
    };
    // A second late answer may mean that the path has become slower, so the third is judged by it.
    while ((await this.#state.transact([], read)) && this.#isLate(readAt))
      this.#usualMs = performance.now() - readAt;
    this.#catchingUp = null;
  }
}
