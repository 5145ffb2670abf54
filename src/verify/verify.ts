// The whole check of a ledger, a bundle or one record: the tree, the signatures, and the replay.

import type { Store } from '../ledger/store.js';
import { openCheckpoint } from '../records/checkpoint.js';
import type { LedgerRecord } from '../records/events.js';
import { leafHash, verifyInclusion } from '../records/merkle.js';
import type { Trusted } from './authority-chain.js';
import { Faults } from './faults.js';
import { type Header, type Opened, type RoeShelf, withFile } from './format.js';
import { Replay, type Replayed } from './replay.js';
import type { Signers } from './signers.js';
import {
  keyIn,
  type Leaf,
  parseRecord,
  type SavedCheckpoint,
  type Source,
  sourceOf,
  type Verification,
  verifyTree,
} from './verify-ledger.js';

export interface VerifyResult extends Verification {
  readonly subject: 'ledger' | 'bundle' | 'record';
  /** Whether signatures were judged by keys that the caller gave, or by the ledger's own list. */
  readonly own_keys: boolean;
  /** Null where the records are not the ones that were written, so that a replay means nothing. */
  readonly replay: Replayed | null;
  /** The record that was proved alone. */
  readonly record?: LedgerRecord | undefined;
}

export interface Options {
  readonly signers?: Signers | undefined;
  readonly saved?: readonly SavedCheckpoint[] | undefined;
  readonly progress?: ((done: number, total: number) => void) | undefined;
}

function join(
  subject: VerifyResult['subject'],
  tree: Verification,
  replay: Replay,
  own: boolean,
): VerifyResult {
  const faults = tree.ok ? replay.faults : tree.faults;
  const summary = tree.ok ? replay.summary : null;
  return { subject, ...tree, ok: faults.length === 0, faults, own_keys: own, replay: summary };
}

async function whole(
  subject: VerifyResult['subject'],
  source: Source,
  shelf: RoeShelf,
  trusted: Trusted,
  { saved, signers, progress }: Options,
): Promise<VerifyResult> {
  const replay = new Replay(shelf, trusted);
  const tree = await verifyTree(source, saved, {
    record: (record) => replay.follow(record),
    page: (done) => progress?.(done, source.size),
  });
  return join(subject, tree, replay, signers !== undefined);
}

export const verifyStore = async (
  store: Store,
  shelf: RoeShelf,
  options: Options = {},
): Promise<VerifyResult> =>
  whole('ledger', await sourceOf(store), shelf, options.signers ?? 'pinned', options);

/** Verifies a bundle, or the proof of one record. It reads nothing but that file. */
export const verifyFile = (path: string, options: Options = {}): Promise<VerifyResult> =>
  withFile(path, (file) =>
    file.header.format === 'remit-proof'
      ? verifyRecord(file, file.header, options)
      : whole('bundle', bundleSource(file), file.shelf, options.signers ?? null, options),
  );

function bundleSource({ header: { checkpoint: note }, first, leaves }: Opened): Source {
  // The size that the note claims. Its signature is checked when that many records have been read.
  const size = Number(/^.*\n(\d{1,15})\n/.exec(note)?.[1] ?? 0);
  async function* pages(): AsyncGenerator<Leaf[]> {
    for await (const page of leaves) yield page.map((leaf) => ({ leaf }));
  }
  const checkpoints = [{ size, note }].values();
  return { first, size, last: null, signedSize: size, sealed: true, checkpoints, pages: pages() };
}

async function verifyRecord(
  { first, leaves, shelf }: Opened,
  { checkpoint: note, index, inclusion }: Header & { format: 'remit-proof' },
  { signers, saved = [] }: Options,
): Promise<VerifyResult> {
  const faults = new Faults();
  const replay = new Replay(shelf, signers ?? null);
  const key = keyIn(first);
  const opened = openCheckpoint(note, key ?? '');
  const { size, root } = typeof opened === 'string' ? { size: 0, root: Buffer.alloc(0) } : opened;
  let proved: LedgerRecord | undefined;
  let previous = -1;
  for await (const page of size > 0 ? leaves : []) {
    for (const leaf of page) {
      const record = parseRecord(leaf);
      const at = record?.index ?? previous + 1;
      const path = (inclusion[at] ?? []).map((node) => Buffer.from(node, 'base64'));
      if (!record || !verifyInclusion(at, size, leafHash(leaf), path, root)) faults.changed(at);
      else if (at <= previous) faults.misplaced(at);
      else await replay.follow(record);
      if (at === index) proved = record ?? undefined;
      previous = Math.max(previous, at);
    }
  }
  if (size === 0) faults.badCheckpoint(null);
  else if (!proved) faults.missing(index, index);
  let witnessed = 0;
  for (const { name, note: kept } of saved) {
    const other = openCheckpoint(kept, key ?? '');
    if (typeof other === 'string') faults.badSaved(name, other);
    else if (other.size !== size) faults.badSaved(name, 'other_size');
    else if (other.root.equals(root)) witnessed = size;
    else faults.rewritten(0, size - 1, name);
  }
  const found = faults.list();
  const tree = { records: size, root: root.toString('base64'), key, signed: size, witnessed };
  const verdict = join(
    'record',
    { ok: found.length === 0, ...tree, faults: found },
    replay,
    !!signers,
  );
  return { ...verdict, record: verdict.replay ? proved : undefined };
}
