// All that a client must trust starts here. Nothing in this folder reads a file or a store.

import { InputError } from '../base/errors.js';
import { openCheckpoint } from '../records/checkpoint.js';
import type { LedgerRecord } from '../records/events.js';
import { leafHash, verifyInclusion } from '../records/merkle.js';
import { Faults } from './faults.js';
import { type Header, type Opened, type RoeLookup, withFile } from './format.js';
import type { InputFile } from './lines.js';
import { type LogComparison, type LogOptions, logComparer } from './logs/compare.js';
import { Traffic } from './logs/traffic.js';
import { Replay, type Replayed } from './replay.js';
import type { Signers } from './signers.js';
import { keyIn, type Leaf, parseRecord, type SavedCheckpoint, type Source } from './source.js';
import { LedgerTree, type Verification } from './tree.js';
import { Witnesses } from './witnesses.js';

export interface VerifyResult extends Verification {
  readonly subject: 'ledger' | 'bundle' | 'record';
  /** Whether signatures were judged by keys that the caller gave, or by the ledger's own list. */
  readonly own_keys: boolean;
  /** Null where the records are not the ones that were written, so that a replay means nothing. */
  readonly replay: Replayed | null;
  /** The record that was proved alone. */
  readonly record?: LedgerRecord | undefined;
  /** Where logs were given and there is no fault. A line that is unexplained makes `ok` false. */
  readonly logs?: LogComparison | undefined;
}

export interface Options {
  readonly signers?: Signers | undefined;
  readonly saved?: readonly SavedCheckpoint[] | undefined;
  /** The client's own logs, to compare with the ledger. */
  readonly logs?: LogOptions | undefined;
  /** It is filled with what Remit sent, for `wasItThem`. */
  readonly traffic?: Traffic | undefined;
  readonly progress?: ((done: number, total: number) => void) | undefined;
}

/** The checklist. It reads the ledger once, and holds one page of it at a time. */
export async function checkLedger(
  source: Source,
  replay: Pick<Replay, 'follow'> | null,
  { saved = [], progress }: Options,
): Promise<Verification> {
  const tree = new LedgerTree(source, saved);
  let due = (await source.checkpoints.next()).value;
  for await (const page of source.pages) {
    for (const leaf of page) {
      // 1. Each record is in its place, and holds the hash of the one before it.
      const record = tree.append(leaf);
      // 2. The key that record 0 names signed each checkpoint, over exactly these records.
      for (; due && due.size <= tree.size; due = (await source.checkpoints.next()).value)
        tree.checkOwnCheckpoint(due);
      // 3. The records are the same as when the client saved a checkpoint.
      tree.checkSavedCheckpoints();
      // 4. The client signed each ROE, and the ROE in force allows all that was let through.
      //    `Replay.follow` lists these checks.
      const pending = record && replay?.follow(record);
      if (pending) await pending;
    }
    progress?.(tree.size, source.size);
  }
  // 5. No record was cut from the end, or added to a bundle after its checkpoint.
  tree.checkEnd();
  return tree.verification;
}

/** The same checklist for the proof of one record, which holds only the records that it rests on. */
async function checkProof(
  { first, leaves }: Opened,
  { checkpoint: note, index, inclusion }: Header & { format: 'remit-proof' },
  replay: Replay,
  { saved = [] }: Options,
): Promise<{ tree: Verification; proved: LedgerRecord | undefined }> {
  const faults = new Faults();
  // 1. The key that record 0 names signed the checkpoint.
  const key = keyIn(first);
  const opened = openCheckpoint(note, key ?? '');
  const { size, root } = typeof opened === 'string' ? { size: 0, root: Buffer.alloc(0) } : opened;
  if (size === 0) faults.badCheckpoint(null);
  let proved: LedgerRecord | undefined;
  let previous = -1;
  for await (const page of size > 0 ? leaves : []) {
    for (const leaf of page) {
      // 2. Each record is in the checkpoint's tree, and they come in order.
      const record = parseRecord(leaf);
      const at = record?.index ?? previous + 1;
      const path = (inclusion[at] ?? []).map((node) => Buffer.from(node, 'base64'));
      if (!record || !verifyInclusion(at, size, leafHash(leaf), path, root)) faults.changed(at);
      else if (at <= previous) faults.misplaced(at);
      // 3. The client signed the ROE, and it allows what was let through.
      else await replay.follow(record);
      if (at === index) proved = record ?? undefined;
      previous = Math.max(previous, at);
    }
  }
  // 4. The record that the proof names is among them.
  if (size > 0 && !proved) faults.missing(index, index);
  // 5. The checkpoint is one that the client saved.
  const witnesses = new Witnesses(saved, key, faults);
  witnesses.check(size, root);
  const { largest, witnessed, held } = witnesses;
  if (largest && !witnesses.has(size)) faults.badSaved(largest.name, 'other_size');
  const found = faults.list();
  const tree = { records: size, root: root.toString('base64'), key, signed: size, witnessed };
  return { tree: { ok: found.length === 0, ...tree, held, faults: found }, proved };
}

/** Verifies a bundle, or the proof of one record. */
export const verifyFile = (input: InputFile, options: Options = {}): Promise<VerifyResult> =>
  withFile(input, async (file) => {
    const { header, findRoe } = file;
    if (header.format === 'remit-bundle')
      return verifySource('bundle', bundleSource(file), findRoe, options);
    if (options.logs)
      throw new InputError(
        `${input.name} proves one record. To compare logs, ask for the whole bundle.`,
      );
    const replay = new Replay(findRoe, options.signers ?? null);
    const { tree, proved } = await checkProof(file, header, replay, options);
    return { ...resultOf('record', tree, replay, options), record: tree.ok ? proved : undefined };
  });

export async function verifySource(
  subject: 'ledger' | 'bundle',
  source: Source,
  findRoe: RoeLookup,
  options: Options,
): Promise<VerifyResult> {
  // An engagement's own ledger may be judged by the keys that it pinned. No key in a bundle is trusted.
  const replay = new Replay(findRoe, options.signers ?? (subject === 'ledger' ? 'pinned' : null));
  const compare = options.logs && (await logComparer(options.logs));
  const traffic = options.traffic ?? (compare && new Traffic());
  const follow: Replay['follow'] = (record) => {
    const pending = replay.follow(record);
    if (replay.faults.length === 0) traffic?.follow(record);
    return pending;
  };
  const result = resultOf(subject, await checkLedger(source, { follow }, options), replay, options);
  if (!result.ok || !compare || !traffic) return result;
  // 6. The ledger explains each line that the client's logs have from the tester.
  const logs = compare(traffic);
  return { ...result, ok: logs.unexplained === 0, logs };
}

function resultOf(
  subject: VerifyResult['subject'],
  tree: Verification,
  replay: Replay,
  { signers }: Options,
): VerifyResult {
  const faults = tree.ok ? replay.faults : tree.faults;
  const summary = tree.ok ? replay.summary : null;
  const ok = faults.length === 0;
  return { subject, ...tree, ok, faults, own_keys: signers !== undefined, replay: summary };
}

function bundleSource({ header: { checkpoint: note }, first, leaves }: Opened): Source {
  // The size that the note claims. Its signature is checked when that many records have been read.
  const size = Number(/^.*\n(\d{1,15})\n/.exec(note)?.[1] ?? 0);
  async function* pages(): AsyncGenerator<Leaf[]> {
    for await (const page of leaves) yield page.map((leaf) => ({ leaf }));
  }
  const checkpoints = [{ size, note }].values();
  return { first, size, last: null, signedSize: size, sealed: true, checkpoints, pages: pages() };
}
