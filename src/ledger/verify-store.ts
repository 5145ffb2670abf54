// Gives a live store to the verifier, which knows no database.

import type { RoeLookup } from '../verify/format.js';
import type { SavedCheckpoint, Source } from '../verify/source.js';
import type { Verification } from '../verify/tree.js';
import { checkLedger, type Options, type VerifyResult, verifySource } from '../verify/verify.js';
import { LedgerReader } from './reader.js';
import { isRefusal, type Row, type Store, type StoredCheckpoint, scanRows } from './store.js';

/** Checks the records and the checkpoints, and replays the records. */
export const verifyStore = async (
  ledger: LedgerReader,
  findRoe: RoeLookup,
  options: Options = {},
): Promise<VerifyResult> => verifySource('ledger', await sourceOf(ledger), findRoe, options);

/** Checks the records and the checkpoints, with no replay. */
export const verifyLedger = async (
  store: Store,
  saved: readonly SavedCheckpoint[] = [],
): Promise<Verification> => checkLedger(await sourceOf(new LedgerReader(store)), null, { saved });

export async function sourceOf({ store }: LedgerReader): Promise<Source> {
  const [first] = await store.rows({ from: 0, limit: 1 });
  // Read before the records, so that what a running gate appends meanwhile cannot look missing.
  const { size, last } = await store.head();
  const signedSize = (await store.lastCheckpoint())?.size ?? 0;
  const checkpoints = storedCheckpoints(store, signedSize);
  const pages = storedPages(store);
  return { first: first?.leaf, size, last, signedSize, sealed: false, checkpoints, pages };
}

/** A refusal that the store's index hides from `remit log` is given as misfiled, and so is a fault. */
async function* storedPages(store: Store): AsyncGenerator<Row[]> {
  for await (const rows of scanRows(store, Number.MIN_SAFE_INTEGER)) {
    const refusals = rows.filter(({ leaf }) => isRefusal(leaf));
    const hidden = new Set(refusals.map(({ index }) => index));
    if (refusals[0]) {
      const query = { from: refusals[0].index, limit: refusals.length, refused: true };
      for (const { index } of await store.rows(query)) hidden.delete(index);
    }
    yield rows.map((row) => (hidden.has(row.index) ? { ...row, filed: 'hidden' } : row));
  }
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
