// Captures that wait for the gate's next tick, or for a flush.

import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { LedgerKeys } from '../ledger/keys.js';
import type { Transaction } from '../ledger/ledger.js';
import type { Capture } from '../records/evidence-events.js';

/**
 * Whether restricted evidence may be written now. Once it is due to be gone, none is added.
 * With no ROE in force, what was begun under one is still kept.
 */
export function mayCapture({ authorization, controlState }: PolicySnapshot, now: number): boolean {
  const rules = authorization?.terms.evidence;
  return !controlState.closed && (!rules || (rules.capture && now <= rules.restrictedUntil));
}

interface Waiting {
  readonly capture: Capture;
  readonly settle: (id: number | null) => void;
}

export class PendingCaptures {
  #waiting: Waiting[] = [];
  #written: [Waiting, number | null][] = [];
  /** Those that an outage has held up. They are written by the transaction that ends it. */
  #late: Waiting[] = [];

  get size(): number {
    return this.#waiting.length;
  }

  add(capture: Capture): Promise<number | null> {
    return new Promise((settle) => this.#waiting.push({ capture, settle }));
  }

  /** Appends all that waits, or with `wanted` false drops it. `settle` must follow. */
  write(tx: Transaction, keys: LedgerKeys, wanted: boolean): void {
    for (const each of [...this.#late.splice(0), ...this.#waiting.splice(0)]) {
      const { about, bytes } = each.capture;
      this.#written.push([each, wanted ? tx.next : null]);
      if (!wanted) continue;
      const digest = keys.digestOfBytes(tx.next, bytes);
      const { kind, of, host, status } = about;
      tx.append({ type: 'capture', kind, of, host, status, digest }, bytes);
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
