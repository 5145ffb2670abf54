// The time in which this process could not have seen an answer, being busy or off the processor.
// It is not the target's, and so is taken off the waits that distress goes by.

const BEAT_MS = 25;
/** A gap between beats counts as absence from this length on. */
const PATIENCE_MS = 75;

export class Absence {
  #lastBeat = performance.now();
  #before = 0;
  readonly #timer = setInterval(() => {
    const now = performance.now();
    this.#before = this.until(now);
    this.#lastBeat = now;
  }, BEAT_MS).unref();

  /** Milliseconds in all, given `performance.now()`. */
  until(now: number): number {
    return this.#before + Math.max(0, now - this.#lastBeat - PATIENCE_MS);
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
