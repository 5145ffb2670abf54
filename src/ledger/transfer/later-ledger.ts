// What another copy of a ledger says about the time since a backup was made.

import { codeOf, messageOf } from '../../base/errors.js';
import type { LedgerRecord } from '../../records/events.js';
import { keyIn, parseRecord } from '../../verify/source.js';
import type { Fence } from '../fence.js';
import { type Store, scanRows } from '../store.js';
import { verifyLedger } from '../verify-store.js';
import { continues } from './parts.js';
import { fenceOf } from './places.js';
import type { Unpacked } from './unpack.js';

export interface Sighting {
  /** `current` has all that the backup has. `foreign` is another engagement's. */
  state: 'current' | 'behind' | 'forked' | 'foreign' | 'damaged' | 'absent' | 'unreachable';
  why: string;
  size: number;
  fence: Fence | null;
  /** Its later records about evidence, as far as they can be read. */
  readonly since: LedgerRecord[];
}

const ABOUT_EVIDENCE = ['destruction', 'classification', 'hold', 'hold_lifted'];

/** A lock, a permission or a network that is down says nothing against a store. */
const isDamage = (error: unknown): boolean =>
  /^(?:SQLITE_(?:CORRUPT|NOTADB|ERROR)|XX00[12])/.test(codeOf(error)) ||
  /head row is missing/.test(messageOf(error));

async function stateOf(
  store: Store,
  backup: Unpacked,
  own: Store,
  seen: Sighting,
): Promise<Sighting['state']> {
  const key = keyIn((await store.rows({ from: 0, limit: 1 }))[0]?.leaf);
  if (key !== null && key !== backup.key) return 'foreign';
  for (const filed of ABOUT_EVIDENCE) {
    for await (const rows of scanRows(store, backup.head.size, { filed }))
      seen.since.push(...rows.flatMap(({ leaf }) => parseRecord(leaf) ?? []));
  }
  const head = await store.head();
  seen.size = head.size;
  seen.fence = await fenceOf(store);
  if (head.size === 0 && key === null) return 'absent';
  if (!(await verifyLedger(store)).ok) return 'damaged';
  if (await continues(store, backup.head)) return 'current';
  return (await continues(own, head)) ? 'behind' : 'forked';
}

/** Compares a store with the backup, whose records are in `own`. */
export async function sight(
  open: () => Promise<Store>,
  backup: Unpacked,
  own: Store,
): Promise<Sighting> {
  const seen: Sighting = { state: 'absent', why: '', size: 0, fence: null, since: [] };
  let store: Store | undefined;
  try {
    store = await open();
    seen.state = await stateOf(store, backup, own, seen);
  } catch (error) {
    seen.why = messageOf(error);
    // 3D000: the server answers, and has no such database.
    if (!['NO_LEDGER', '3D000'].includes(codeOf(error)))
      seen.state = isDamage(error) ? 'damaged' : 'unreachable';
  } finally {
    await store?.close();
  }
  seen.since.sort((a, b) => a.index - b.index);
  return seen;
}

/** The items of the backup that these records destroyed. */
export function destroyedBy(since: readonly LedgerRecord[], backup: Unpacked): number[] {
  const left = new Map(backup.classes);
  for (const record of since) {
    if (record.type === 'classification' && left.has(record.item))
      left.set(record.item, record.class);
    if (record.type !== 'destruction') continue;
    for (const item of record.items ?? []) left.delete(item);
    if (record.class) for (const [item, name] of left) if (name === record.class) left.delete(item);
  }
  return [...backup.classes.keys()].filter((item) => !left.has(item));
}
