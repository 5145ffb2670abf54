// All that a store holds, as a stream of pages, and how such a stream is put into another store.

import { Frontier, leafHash } from '../../records/merkle.js';
import { parseRecord } from '../../verify/source.js';
import { FENCE } from '../fence.js';
import {
  type Change,
  type ClassedItem,
  type Head,
  type Row,
  type Store,
  type StoredCheckpoint,
  scanRows,
} from '../store.js';

export type Part =
  | { readonly rows: readonly Row[] }
  | { readonly checkpoints: readonly StoredCheckpoint[] }
  | { readonly items: readonly ClassedItem[] }
  | { readonly meters: readonly [string, string][] };

const PAGE = 1000;

/** The pages of `read`, each from the last one's end, without what is not `wanted`, up to the first such. */
async function* paged<T>(
  read: (last: T | undefined) => Promise<T[]>,
  wanted: (each: T) => boolean = () => true,
): AsyncGenerator<T[]> {
  for (let page = await read(undefined); page.length > 0; page = await read(page.at(-1))) {
    const kept = page.filter(wanted);
    if (kept.length > 0) yield kept;
    if (kept.length < page.length) return;
  }
}

export const itemPages = (store: Store, size: number): AsyncGenerator<ClassedItem[]> =>
  paged<ClassedItem>(
    (last) => store.items(last?.index ?? -1),
    ({ index }) => index < size,
  );

export async function* meterPages(store: Store): AsyncGenerator<[string, string][]> {
  for await (const page of paged<[string, string]>((last) => store.meters(last?.[0] ?? '', PAGE)))
    yield page.filter(([key]) => key !== FENCE);
}

/** The records from `from` up to `size`, and all checkpoints and items up to there. */
export async function* partsOf(store: Store, from: number, size: number): AsyncGenerator<Part> {
  for await (const page of scanRows(store, from)) {
    const rows = page.filter(({ index }) => index < size);
    if (rows.length > 0) yield { rows };
    if (rows.length < page.length) break;
  }
  const signed = paged<StoredCheckpoint>(
    (last) => store.checkpoints(last?.size ?? 0, PAGE),
    (each) => each.size <= size,
  );
  for await (const checkpoints of signed) yield { checkpoints };
  for await (const items of itemPages(store, size)) yield { items };
}

/** What adds a part to a store with this head. */
export function changeFor(part: Part, head: Head): Change {
  const none = { rows: [], head };
  if ('checkpoints' in part) return { ...none, checkpoints: part.checkpoints };
  if ('meters' in part) return { ...none, meters: new Map(part.meters) };
  if ('items' in part) {
    const classes = new Map(part.items.map((item) => [item.index, item.class]));
    return { ...none, items: part.items, classes };
  }
  const tree = new Frontier(head.size, head.frontier);
  for (const { leaf } of part.rows) tree.append(leafHash(leaf));
  const { leaf } = part.rows.at(-1) as Row;
  const time = Date.parse(parseRecord(leaf)?.time ?? '') || head.time;
  const last = leafHash(leaf).toString('base64');
  return { rows: part.rows, head: { size: tree.size, frontier: tree.pack(), last, time } };
}

/** Whether a store's history starts with the one that ends at `head`. Each record names the hash of the one before. */
export async function continues(store: Store, { size, last }: Head): Promise<boolean> {
  if (size === 0) return true;
  const [row] = await store.rows({ from: size - 1, limit: 1 });
  return row !== undefined && leafHash(row.leaf).toString('base64') === last;
}
