/** Four of the watch's ticks. */
const GAP_MS = 100;

/**
 * Notices a stretch in which this process read no control records: it was suspended or busy, or its
 * machine was asleep. It goes by the wall clock, since the monotonic one stands still in a sleep.
 */
export class Pulse {
  #at = Date.now();
  #missed = false;

  /** Whether there has been a gap since `reset`. */
  get missed(): boolean {
    return this.#missed || Math.abs(Date.now() - this.#at) > GAP_MS;
  }

  beat(): void {
    this.#missed = this.missed;
    this.#at = Date.now();
  }

  reset(): void {
    this.#missed = false;
    this.#at = Date.now();
  }
}
