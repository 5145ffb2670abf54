import { randomBytes } from 'node:crypto';
import { Lease } from '../lease.js';

/** A gate that dies gives its slots back after this long. One that lives renews them. */
export const LEASE_MS = 6000;
const RENEW_MS = 1000;
/** A gate that cannot renew its slots gives them up this long before the others would take them. */
const MARGIN_MS = 500;

/** What one transaction brings up to date. */
export interface Saving {
  readonly meters: readonly string[];
  /** When it began, if it renews every slot. */
  readonly renews: number | null;
}

/** The concurrency slots that one gate holds, by meter. */
export class HeldSlots {
  /** This gate's name in the meters. */
  readonly id = randomBytes(6).toString('base64url');
  readonly #counts = new Map<string, number>();
  readonly #changed = new Set<string>();
  readonly #lease = new Lease(LEASE_MS - MARGIN_MS);
  #renewedAt = performance.now();

  count(meter: string): number {
    return this.#counts.get(meter) ?? 0;
  }

  take(meters: readonly string[]): void {
    for (const meter of meters) this.#counts.set(meter, this.count(meter) + 1);
  }

  release(meters: readonly string[]): void {
    for (const meter of meters) {
      if (this.count(meter) > 1) this.#counts.set(meter, this.count(meter) - 1);
      else this.#counts.delete(meter);
      this.#changed.add(meter);
    }
  }

  releaseAll(): void {
    for (const meter of this.#counts.keys()) this.#changed.add(meter);
    this.#counts.clear();
  }

  /** Whether the store has yet to hear of a release or a renewal. */
  get unsaved(): boolean {
    return this.#changed.size > 0 || (this.#counts.size > 0 && this.#renewalDue);
  }

  /** What the next transaction must bring up to date. */
  toSave(): Saving {
    const meters = [...this.#changed];
    this.#changed.clear();
    const renews = this.#renewalDue || this.#counts.size === 0 ? performance.now() : null;
    if (!this.#renewalDue) return { meters, renews };
    this.#renewedAt = performance.now();
    return { meters: [...meters, ...this.#counts.keys()], renews };
  }

  saved({ renews }: Saving): void {
    if (renews !== null) this.#lease.renew(renews);
  }

  /** Leaves it for the next transaction. */
  putBack({ meters, renews }: Saving): void {
    for (const meter of meters) this.#changed.add(meter);
    if (renews !== null) this.#renewedAt = Number.NEGATIVE_INFINITY;
  }

  /** Whether slots that are in use are about to lapse. To be asked many times a second. */
  lapsing(): boolean {
    return this.#counts.size > 0 && this.#lease.lapsed();
  }

  get #renewalDue(): boolean {
    return performance.now() - this.#renewedAt >= RENEW_MS;
  }
}
