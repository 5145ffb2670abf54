// Checks a ledger against itself, against its own checkpoints and against ones saved elsewhere.
// It trusts nothing that the store says but the bytes of each record.

import { type Row, type Store, type StoredCheckpoint, scanRows } from '../ledger/store.js';
import { type Checkpoint, openCheckpoint } from '../records/checkpoint.js';
import { filedAs, isControl, type LedgerRecord } from '../records/events.js';
import { Frontier, leafHash } from '../records/merkle.js';
import { type Fault, Faults } from './faults.js';

export interface SavedCheckpoint {
  /** What to call it in a message, such as its file name. */
  readonly name: string;
  readonly note: string;
}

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
  readonly faults: readonly Fault[];
}

/** A record's bytes, with how a store files it where it comes from one. */
export type Leaf = Row | Pick<Row, 'leaf'>;

/** A ledger to read once, from a store or from a bundle. */
export interface Source {
  readonly first: string | undefined;
  /** How many records it says that it has, and the hash of the last. */
  readonly size: number;
  readonly last: string | null;
  readonly signedSize: number;
  /** Whether a checkpoint must cover every record. A running gate's last records have none yet. */
  readonly sealed: boolean;
  readonly checkpoints:
    | Iterator<StoredCheckpoint, undefined>
    | AsyncIterator<StoredCheckpoint, undefined>;
  readonly pages: AsyncIterable<readonly Leaf[]>;
}

export interface Visitor {
  /** Is given each record, up to the first that is out of its place. */
  record(record: LedgerRecord): Promise<void> | undefined;
  page(done: number): void;
}

export function parseRecord(leaf: string): LedgerRecord | null {
  try {
    const record = JSON.parse(leaf) as LedgerRecord | null;
    return Number.isSafeInteger(record?.index) ? record : null;
  } catch {
    return null;
  }
}

/** The verifier key that a ledger's first record names. */
export function keyIn(first: string | undefined): string | null {
  const genesis = parseRecord(first ?? '');
  return genesis?.type === 'genesis' && typeof genesis.key === 'string' ? genesis.key : null;
}

export async function sourceOf(store: Store): Promise<Source> {
  const [first] = await store.rows({ from: 0, limit: 1 });
  // Read before the records, so that what a running gate appends meanwhile cannot look missing.
  const { size, last } = await store.head();
  const signedSize = (await store.lastCheckpoint())?.size ?? 0;
  const checkpoints = storedCheckpoints(store, signedSize);
  const pages = scanRows(store, Number.MIN_SAFE_INTEGER);
  return { first: first?.leaf, size, last, signedSize, sealed: false, checkpoints, pages };
}

export const verifyLedger = async (
  store: Store,
  saved: readonly SavedCheckpoint[] = [],
): Promise<Verification> => verifyTree(await sourceOf(store), saved);

export async function verifyTree(
  source: Source,
  saved: readonly SavedCheckpoint[] = [],
  visitor?: Visitor,
): Promise<Verification> {
  const { size, last, signedSize, checkpoints: own } = source;
  const faults = new Faults();
  const key = keyIn(source.first);
  const witnesses = openSaved(saved, key, faults);
  let due = (await own.next()).value;
  const tree = new Frontier();
  const chain = new Chain(faults);
  let [signed, witnessed, inOrder] = [0, 0, true];
  for await (const rows of source.pages) {
    for (const row of rows) {
      const hash = leafHash(row.leaf);
      const record = parseRecord(row.leaf);
      const index = chain.follow(row, record, hash.toString('base64'));
      inOrder &&= record?.index === tree.size;
      const visit = inOrder && visitor?.record(record as LedgerRecord);
      if (visit) await visit;
      tree.append(hash);
      if (index === size - 1 && last !== null && hash.toString('base64') !== last)
        faults.changed(index);
      for (; due && due.size <= tree.size; due = (await own.next()).value) {
        const checkpoint = key ? openCheckpoint(due.note, key) : 'other_key';
        if (typeof checkpoint === 'string') faults.badCheckpoint(due.size);
        else if (agrees(checkpoint, tree)) signed = tree.size;
        else faults.rewritten(signed, tree.size - 1, null);
      }
      for (const { name, checkpoint } of witnesses) {
        if (checkpoint.size !== tree.size) continue;
        if (agrees(checkpoint, tree)) witnessed = tree.size;
        else faults.rewritten(witnessed, tree.size - 1, name);
      }
    }
    visitor?.page(tree.size);
  }
  const end = chain.expected;
  if (source.sealed && tree.size > signedSize) faults.uncovered(signedSize, tree.size - 1);
  if (Math.max(size, signedSize) > end) faults.missing(end, Math.max(size, signedSize) - 1);
  for (const { name, checkpoint } of witnesses) {
    if (checkpoint.size > tree.size) faults.truncated(tree.size, checkpoint.size - 1, name);
  }
  if (!key || signedSize === 0) faults.unsigned();
  const found = faults.list();
  const root = tree.root().toString('base64');
  return {
    ok: found.length === 0,
    records: tree.size,
    root,
    key,
    signed,
    witnessed,
    faults: found,
  };
}

const agrees = ({ size, root }: Checkpoint, tree: Frontier): boolean =>
  size === tree.size && root.equals(tree.root());

function openSaved(
  saved: readonly SavedCheckpoint[],
  key: string | null,
  faults: Faults,
): { name: string; checkpoint: Checkpoint }[] {
  return saved.flatMap(({ name, note }) => {
    const checkpoint = openCheckpoint(note, key ?? '');
    if (typeof checkpoint !== 'string') return [{ name, checkpoint }];
    faults.badSaved(name, checkpoint);
    return [];
  });
}

async function* storedCheckpoints(
  store: Store,
  upTo: number,
): AsyncGenerator<StoredCheckpoint, undefined> {
  for (let above = 0; above < upTo; ) {
    const page = await store.checkpoints(above, 1000);
    yield* page.filter(({ size }) => size <= upTo);
    above = page.at(-1)?.size ?? upTo;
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
