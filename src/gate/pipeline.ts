// The batches that a gate has decided, and whose commits are on their way to a database server.
import { setTimeout as sleep } from 'node:timers/promises';

/** No batch is decided while another has been on its way for longer than this. */
const WINDOW_MS = 250;
/** By how much commits may catch up with one another. */
const JITTER_MS = 10;

export class Pipeline {
  /** By the time at which each was decided, the earliest at which its requests may go. */
  readonly #notBefore = new Map<{ readonly began: number }, number>();

  get full(): boolean {
    const [oldest] = this.#notBefore.keys();
    return oldest !== undefined && performance.now() - oldest.began > WINDOW_MS;
  }

  add(batch: { readonly began: number }): void {
    this.#notBefore.set(batch, 0);
  }

  /**
   * After a stall, many commits are answered at once. Their requests must still go as far apart as
   * they were decided, or the target would get a burst. Null if this batch's may go now.
   */
  pace(batch: { readonly began: number }): Promise<void> | null {
    const now = performance.now();
    const wait = (this.#notBefore.get(batch) ?? 0) - now;
    if (wait > 0) return sleep(wait);
    const delay = now - batch.began - JITTER_MS;
    for (const [other, time] of this.#notBefore)
      this.#notBefore.set(other, Math.max(time, other.began + delay));
    return null;
  }

  delete(batch: { readonly began: number }): void {
    this.#notBefore.delete(batch);
  }
}
