// What a ledger's head and meters will be once this process's commits have arrived, unless another
// process writes. A gate that works alone can decide by this, and commit in one round trip.
import type { Change, Head, Snapshot } from '../store.js';
import { headText } from './vouched-head.js';

/** How long nobody else must have written. Among busy gates, a guess would only be wasted. */
const ALONE_MS = 90;
const MAX_METERS = 10_000;

export class Forecast {
  #head: Head | null = null;
  /** An empty value is a meter that is known not to exist. */
  readonly #meters = new Map<string, string>();
  #wrongAt = Number.NEGATIVE_INFINITY;
  #alone = false;

  /** Null unless it is likely to be right, and has all these meters. */
  guess(keys: readonly string[]): Pick<Snapshot, 'head' | 'meters'> | null {
    if (!this.#alone || !this.#head || !keys.every((key) => this.#meters.has(key))) return null;
    const meters = new Map(keys.map((key) => [key, this.#meters.get(key) as string]));
    return { head: this.#head, meters };
  }

  /** Takes in what was read under the lock. */
  correct(keys: readonly string[], { head, meters }: Snapshot): void {
    if (this.#meters.size > MAX_METERS) this.#meters.clear();
    if (this.#head && headText(this.#head) !== headText(head)) this.doubt();
    else this.#alone = performance.now() - this.#wrongAt >= ALONE_MS;
    this.#head = head;
    for (const key of keys) this.#meters.set(key, meters.get(key) ?? '');
  }

  follow({ rows, head, meters }: Change): void {
    if (rows.length > 0) this.#head = head;
    for (const [key, value] of meters ?? []) this.#meters.set(key, value);
  }

  /** Another process has written, or a commit may have failed. */
  doubt(): void {
    this.#alone = false;
    this.#wrongAt = performance.now();
  }
}
