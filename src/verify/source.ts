// What the verifier is given. It trusts nothing here but the bytes of each record.

import type { LedgerRecord } from '../records/events.js';

/** A ledger to read once, from a store or from a bundle. */
export interface Source {
  readonly first: string | undefined;
  /** How many records it says that it has, and the hash of the last. */
  readonly size: number;
  readonly last: string | null;
  readonly signedSize: number;
  /** Whether a checkpoint must cover every record. A running gate's last records have none yet. */
  readonly sealed: boolean;
  /** The ledger's own checkpoints, the smallest first. */
  readonly checkpoints:
    | Iterator<OwnCheckpoint, undefined>
    | AsyncIterator<OwnCheckpoint, undefined>;
  readonly pages: AsyncIterable<readonly Leaf[]>;
}

/** A record's bytes, with how a store files it where it comes from one. */
export type Leaf = { readonly leaf: string } | FiledLeaf;

interface FiledLeaf {
  readonly leaf: string;
  readonly index: number;
  readonly control: boolean;
  readonly filed: string | null;
}

export interface OwnCheckpoint {
  readonly size: number;
  readonly note: string;
}

/** A checkpoint that was kept outside the ledger. */
export interface SavedCheckpoint {
  /** What to call it in a message, such as its file name. */
  readonly name: string;
  /** What `findCheckpoints` found, or null for a file that holds none. */
  readonly note: string | null;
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
