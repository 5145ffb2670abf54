// Captures that wait for the gate's next transaction.
import type { Enclosure } from '../records/evidence-events.js';
import type { LedgerKeys } from '../ledger/keys.js';
import type { Turn } from '../ledger/ledger.js';
import type { Warrant } from '../ledger/authority/policy-loader.js';

/**
 * Whether restricted evidence may be written now. Once it is due to be gone, none is added.
 * With no ROE in force, what was begun under one is still kept.
 */
export function mayCapture({ authorization, standing }: Warrant, now: number): boolean {
  const rules = authorization?.terms.evidence;
  return !standing.closed && (!rules || (rules.capture && now <= rules.restrictedUntil));
}

interface Waiting {
  readonly enclosure: Enclosure;
  readonly settle: (id: number | null) => void;
}

export class Enclosures {
  #waiting: Waiting[] = [];
  #written: [Waiting, number | null][] = [];
  /** Those that an outage has held up. They go with the turn that ends it, and ask for none. */
  #late: Waiting[] = [];

  get size(): number {
    return this.#waiting.length;
  }

  add(enclosure: Enclosure): Promise<number | null> {
    return new Promise((settle) => this.#waiting.push({ enclosure, settle }));
  }

  /** Appends all that waits, or with `wanted` false drops it. `settle` must follow. */
  write(turn: Turn, keys: LedgerKeys, wanted: boolean): void {
    for (const each of [...this.#late.splice(0), ...this.#waiting.splice(0)]) {
      const { about, bytes } = each.enclosure;
      this.#written.push([each, wanted ? turn.next : null]);
      if (!wanted) continue;
      const digest = keys.digestOfBytes(turn.next, bytes);
      const { kind, of, host, status } = about;
      turn.append({ type: 'capture', kind, of, host, status, digest }, bytes);
    }
  }

  /** The transaction has committed. */
  settle(): void {
    for (const [{ settle }, id] of this.#written.splice(0)) settle(id);
  }

  /** The ledger cannot be written. Callers get no ID, and their captures are kept until it can. */
  postpone(): void {
    const failed = this.#written.splice(0).map(([each]) => each);
    for (const each of [...failed, ...this.#waiting.splice(0)]) {
      each.settle(null);
      this.#late.push(each);
    }
  }
}
