// Reads records out of a store, parsed.
import type { LedgerEvent, LedgerRecord } from '../records/events.js';
import { type Store, scanRows } from './store.js';

export async function readRecord(store: Store, index: number): Promise<LedgerRecord | null> {
  const [row] = await store.rows({ from: index, limit: 1 });
  return row?.index === index ? (JSON.parse(row.leaf) as LedgerRecord) : null;
}

/** Every record of these types, in order, without a scan. It finds only types that are filed. */
export async function recordsOfType<Type extends LedgerEvent['type']>(
  store: Store,
  ...types: Type[]
): Promise<LedgerRecord<LedgerEvent & { type: Type }>[]> {
  const records: LedgerRecord<LedgerEvent & { type: Type }>[] = [];
  for (const filed of types) {
    for await (const rows of scanRows(store, 0, { filed })) {
      for (const { leaf } of rows) records.push(JSON.parse(leaf));
    }
  }
  return records.sort((a, b) => a.index - b.index);
}

/** The index of the first record in a stretch of rising times that is at or after `time`. */
async function indexAt(store: Store, time: number, low: number, high: number): Promise<number> {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const record = await readRecord(store, middle);
    if (record && Date.parse(record.time) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The first record that is dated `since` or later, and the one after the last that is dated `until`
 * or earlier. Times rise from each correction of the clock to the next.
 */
export async function indexesBetween(
  store: Store,
  since?: number,
  until?: number,
): Promise<{ from: number; end: number }> {
  const { size } = await store.head();
  const starts = [0, ...(await recordsOfType(store, 'clock_correction')).map(({ index }) => index)];
  let [from, end] = [size, 0];
  for (const [at, low] of starts.entries()) {
    const high = starts[at + 1] ?? size;
    const first = since === undefined ? low : await indexAt(store, since, low, high);
    const after = until === undefined ? high : await indexAt(store, until + 1, low, high);
    if (first < high) from = Math.min(from, first);
    if (after > low) end = after;
  }
  return { from, end: until === undefined ? Number.POSITIVE_INFINITY : end };
}
