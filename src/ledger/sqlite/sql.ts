import type Database from 'better-sqlite3';

/** Gives a statement, which is prepared once. */
export type Sql = (text: string) => Database.Statement;

const ROWS_AT_ONCE = 32;

/** A row costs half as much in a statement with others. A failure leaves the transaction to be rolled back. */
export function insertAll(sql: Sql, table: string, columns: number, values: unknown[]): void {
  const row = `(?${',?'.repeat(columns - 1)})`;
  for (let at = 0; at < values.length; at += ROWS_AT_ONCE * columns) {
    const some = values.slice(at, at + ROWS_AT_ONCE * columns);
    const more = `,${row}`.repeat(some.length / columns - 1);
    sql(`INSERT OR FAIL INTO ${table} VALUES ${row}${more}`).run(...some);
  }
}
