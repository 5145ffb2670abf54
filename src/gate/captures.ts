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

/** What one transaction has taken, each with its ID. */
export type Written = readonly (readonly [Waiting, number | null])[];

export class PendingCaptures {
  #waiting: Waiting[] = [];
  /** Those that an outage has held up. They are written by the transaction that ends it. */
  #late: Waiting[] = [];

  get size(): number {
    return this.#waiting.length;
  }

  add(capture: Capture): Promise<number | null> {
    return new Promise((settle) => this.#waiting.push({ capture, settle }));
  }

  /** Appends all that waits, or with `wanted` false drops it. `settle` or `putBack` must follow. */
  write(tx: Transaction, keys: LedgerKeys, wanted: boolean): Written {
    const written: Written[number][] = [];
    for (const each of [...this.#late, ...this.#waiting]) {
      const { about, bytes } = each.capture;
      written.push([each, wanted ? tx.next : null]);
      if (!wanted) continue;
      const digest = keys.digestOfBytes(tx.next, bytes);
      const { kind, of, host, status } = about;
      tx.append({ type: 'capture', kind, of, host, status, digest }, bytes);
    }
    [this.#late, this.#waiting] = [[], []];
    return written;
  }

  /** The transaction has committed. */
  settle(written: Written): void {
    for (const [{ settle }, id] of written) settle(id);
  }

  putBack(written: Written): void {
    this.#waiting = [...written.map(([each]) => each), ...this.#waiting];
  }

  /** The ledger cannot be written. Callers get no ID, and their captures are kept until it can. */
  postpone(): void {
    for (const each of this.#waiting.splice(0)) {
      each.settle(null);
      this.#late.push(each);
    }
  }
}
