// Rebuilds a ledger's hash chain and Merkle tree, and compares them with its checkpoints.

import { type Checkpoint, openCheckpoint } from '../records/checkpoint.js';
import { filedAs, isControl, type LedgerRecord } from '../records/events.js';
import { Frontier } from '../records/merkle.js';
import { type Fault, Faults } from './faults.js';
import {
  keyIn,
  type Leaf,
  type OwnCheckpoint,
  parseRecord,
  type SavedCheckpoint,
  type Source,
} from './source.js';
import { type Held, Witnesses } from './witnesses.js';

export interface Verification {
  readonly ok: boolean;
  readonly records: number;
  readonly root: string;
  /** The verifier key that the first record names. */
  readonly key: string | null;
  /** How many records the largest of the ledger's own checkpoints covers. */
  readonly signed: number;
  /** How many records the largest saved checkpoint that agrees covers. */
  readonly witnessed: number;
  readonly held: Held;
  readonly faults: readonly Fault[];
}

export class LedgerTree {
  readonly #source: Source;
  readonly #key: string | null;
  readonly #faults = new Faults();
  readonly #chain = new Chain(this.#faults);
  readonly #frontier = new Frontier();
  readonly #witnesses: Witnesses;
  #signed = 0;
  #inOrder = true;

  constructor(source: Source, saved: readonly SavedCheckpoint[]) {
    this.#source = source;
    this.#key = keyIn(source.first);
    this.#witnesses = new Witnesses(saved, this.#key, this.#faults);
  }

  get size(): number {
    return this.#frontier.size;
  }

  /** Gives the record, or null from the first one that is unreadable or out of its place. */
  append(row: Leaf): LedgerRecord | null {
    const link = this.#frontier.appendRecord(row.leaf);
    const record = parseRecord(row.leaf);
    const index = this.#chain.follow(row, record, link);
    const { size, last } = this.#source;
    if (index === size - 1 && last !== null && link !== last) this.#faults.changed(index);
    this.#inOrder &&= record?.index === this.size - 1;
    if (record) this.#witnesses.follow(record);
    return this.#inOrder ? record : null;
  }

  checkOwnCheckpoint({ size, note }: OwnCheckpoint): void {
    const checkpoint = this.#key ? openCheckpoint(note, this.#key) : 'other_key';
    if (typeof checkpoint === 'string') this.#faults.badCheckpoint(size);
    else if (this.#matches(checkpoint)) this.#signed = this.size;
    else this.#faults.rewritten(this.#signed, this.size - 1, null);
  }

  /** Checks those that were made when the ledger had this many records. */
  checkSavedCheckpoints(): void {
    if (this.#witnesses.has(this.size)) this.#witnesses.check(this.size, this.#frontier.root());
  }

  checkEnd(): void {
    const { size, signedSize, sealed } = this.#source;
    const [claimed, end] = [Math.max(size, signedSize), this.#chain.expected];
    if (sealed && this.size > signedSize) this.#faults.uncovered(signedSize, this.size - 1);
    if (claimed > end) this.#faults.missing(end, claimed - 1);
    const { largest } = this.#witnesses;
    if (largest && largest.size > this.size)
      this.#faults.truncated(this.size, largest.size - 1, largest.name);
    if (!this.#key || signedSize === 0) this.#faults.unsigned();
  }

  get verification(): Verification {
    const faults = this.#faults.list();
    return {
      ok: faults.length === 0,
      records: this.size,
      root: this.#frontier.root().toString('base64'),
      key: this.#key,
      signed: this.#signed,
      witnessed: this.#witnesses.witnessed,
      held: this.#witnesses.held,
      faults,
    };
  }

  #matches({ size, root }: Checkpoint): boolean {
    return size === this.size && root.equals(this.#frontier.root());
  }
}

/** Follows each record's own index and its link to the one before. */
class Chain {
  expected = 0;
  #previous: { index: number; hash: string } = { index: -1, hash: '' };
  readonly #faults: Faults;

  constructor(faults: Faults) {
    this.#faults = faults;
  }

  /** Gives the place that the row stands for. */
  follow(row: Leaf, record: LedgerRecord | null, hash: string): number {
    const linked = record?.prev === this.#previous.hash;
    // A record that links to the one before it is in its place, whatever index it claims.
    const index = record && !linked ? record.index : this.#previous.index + 1;
    if (
      !record ||
      record.index !== index ||
      ('index' in row && (row.control !== isControl(record) || row.filed !== filedAs(record)))
    ) {
      this.#faults.changed(index);
    } else if (index === this.#previous.index + 1 && !linked) {
      this.#faults.changed(Math.max(index - 1, 0));
    }
    if (index > this.expected) this.#faults.missing(this.expected, index - 1);
    if (index < this.expected) this.#faults.misplaced(index);
    else if ('index' in row && row.index !== index) this.#faults.renumbered(index);
    this.expected = Math.max(this.expected, index + 1);
    this.#previous = { index, hash };
    return index;
  }
}
