// The vault's tables in SQLite, and how their bytes are made to go.
import { type Change, type ClassedItem, ITEM_PAGE, UNCLASSIFIED } from '../store.js';
import { insertAll, type Sql } from './sql.js';

/** An item with no row in `classes` is unclassified, so that capture pays for no index. */
export const ITEMS_SCHEMA = `
  CREATE TABLE classes (idx INTEGER PRIMARY KEY, class TEXT NOT NULL);
  CREATE TABLE residue (size INTEGER PRIMARY KEY);`;

const CLASS = `coalesce((SELECT class FROM classes WHERE classes.idx = items.idx), '${UNCLASSIFIED}')`;

export function classOf(sql: Sql, index: number): string | null {
  const found = sql(`SELECT ${CLASS} FROM items WHERE idx = ?`).pluck().get(index);
  return (found as string | undefined) ?? null;
}

export function itemsAbove(sql: Sql, above: number, among?: readonly number[]): ClassedItem[] {
  const query = `SELECT idx AS "index", seed, sealed, ${CLASS} AS class FROM items
    WHERE ${among ? 'idx IN (SELECT value FROM json_each(?) WHERE value > ?)' : 'idx > ?'} ORDER BY idx`;
  const values = among ? [JSON.stringify(among), above] : [above];
  const page: ClassedItem[] = [];
  let bytes = 0;
  for (const item of sql(query).iterate(values) as Iterable<ClassedItem>) {
    bytes += item.sealed.length;
    if (page.push(item) === ITEM_PAGE.count || bytes >= ITEM_PAGE.bytes) break;
  }
  return page;
}

export function censusOf(sql: Sql): Map<string, number> {
  const classified = 'SELECT class, count(*) FROM classes GROUP BY class';
  const census = new Map(sql(classified).raw().all() as [string, number][]);
  let rest = sql('SELECT count(*) FROM items').pluck().get() as number;
  for (const count of census.values()) rest -= count;
  return rest > 0 ? census.set(UNCLASSIFIED, rest) : census;
}

export function applyItems(sql: Sql, { destroy, items, resealed, classes, head }: Change): void {
  if (destroy) {
    for (const index of destroy.items) sql('DELETE FROM items WHERE idx = ?').run(index);
    for (const name of destroy.classes) sql(`DELETE FROM items WHERE ${CLASS} = ?`).run(name);
    sql('DELETE FROM classes WHERE NOT EXISTS (SELECT 1 FROM items WHERE idx = classes.idx)').run();
    sql('INSERT OR IGNORE INTO residue VALUES (?)').run(head.size);
  }
  const values: unknown[] = [];
  for (const { index, seed, sealed } of items ?? []) values.push(index, seed, sealed);
  insertAll(sql, 'items', 3, values);
  for (const { index, seed, sealed } of resealed ?? []) {
    sql('UPDATE items SET seed = ?, sealed = ? WHERE idx = ?').run(seed, sealed, index);
  }
  for (const [index, name] of classes ?? []) {
    if (name === UNCLASSIFIED) sql('DELETE FROM classes WHERE idx = ?').run(index);
    else sql('REPLACE INTO classes SELECT idx, ? FROM items WHERE idx = ?').run(name, index);
  }
}

/**
 * `secure_delete` zeroes a deleted row, but not the copies that it left in other pages as the tree
 * was balanced, nor its older versions in the log. So the file is rebuilt, and the log is emptied.
 * The mark in `residue` goes last: after a crash, the next writer does all of it again.
 */
export async function scrub(
  sql: Sql,
  patiently: <T>(attempt: () => T) => Promise<T>,
): Promise<void> {
  const mark = await patiently(() => sql('SELECT max(size) FROM residue').pluck().get());
  if (mark === null) return;
  const emptyLog = (): void => {
    if (sql('PRAGMA wal_checkpoint(TRUNCATE)').pluck().get() === 0) return;
    const error = new Error('another program is reading it, so destroyed items are not yet erased');
    throw Object.assign(error, { code: 'SQLITE_BUSY' });
  };
  // The zeroes reach the file's own blocks before the rebuilding gives those up.
  await patiently(emptyLog);
  await patiently(() => sql('VACUUM').run());
  await patiently(emptyLog);
  await patiently(() => sql('DELETE FROM residue WHERE size <= ?').run(mark));
}
