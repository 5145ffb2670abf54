// The table of records in SQLite.
import { isRefusal, type Row, type RowQuery, refusalWhere } from '../store.js';
import { LONGEST_PATCHED, patched, patchOf } from './patch.js';
import { insertAll, type Sql } from './sql.js';

const REFUSAL = refusalWhere('instr');

/** Where `back` is set, `leaf` is a patch to the record that many places earlier. */
export const RECORDS_SCHEMA = `
  ALTER TABLE records ADD COLUMN back INTEGER;
  CREATE INDEX refusals ON records (idx) WHERE ${REFUSAL};`;

/** Damage to one row can reach no further than this. */
const MAX_BACK = 1000;

type Stored = [
  index: number,
  leaf: string | Buffer,
  control: number,
  filed: string | null,
  back?: number | null,
];

export class RecordTable {
  readonly #sql: Sql;
  /** For each length, the last record that this process stored whole. It is only a hint. */
  readonly #lastWhole = new Map<number, number>();

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  read({ from, limit, backwards, controlOnly, filed, refused }: RowQuery): Row[] {
    // A file of release 0.1 that cannot be written has no column `back`.
    const query = `SELECT * FROM records
      WHERE idx ${backwards ? '<=' : '>='} ? ${controlOnly ? 'AND control = 1' : ''}
      ${filed === undefined ? '' : 'AND filed = ?'} ${refused ? `AND ${REFUSAL}` : ''}
      ORDER BY idx ${backwards ? 'DESC' : 'ASC'} LIMIT CAST(? AS INTEGER)`;
    const values = filed === undefined ? [from, limit] : [from, filed, limit];
    const bases = new Map<number, string>();
    return (this.#sql(query).raw().all(values) as Stored[]).map(
      ([index, leaf, control, filed, back]) => ({
        index,
        leaf: back ? patched(this.#baseAt(index - back, bases), String(leaf)) : String(leaf),
        control: control === 1,
        filed,
      }),
    );
  }

  append(rows: readonly Row[]): void {
    const values: unknown[] = [];
    const bases = new Map<number, string>();
    for (const { index, leaf, control, filed } of rows) {
      // What an index finds is stored whole.
      const traffic =
        !control && filed === null && leaf.length <= LONGEST_PATCHED && !isRefusal(leaf);
      const back = index - ((traffic && this.#lastWhole.get(leaf.length)) || index);
      const base = back > 0 && back <= MAX_BACK ? this.#baseAt(index - back, bases) : null;
      const patch = base?.length === leaf.length ? patchOf(base, leaf) : null;
      values.push(index, patch ?? leaf, control ? 1 : 0, filed, patch === null ? null : back);
      if (!traffic || patch !== null) continue;
      this.#lastWhole.set(leaf.length, index);
      bases.set(index, leaf);
    }
    insertAll(this.#sql, 'records', 5, values);
  }

  /** Empty if it is missing, or is not stored whole. */
  #baseAt(index: number, known: Map<number, string>): string {
    const query = 'SELECT CAST(leaf AS TEXT) FROM records WHERE idx = ? AND back IS NULL';
    if (!known.has(index)) known.set(index, String(this.#sql(query).pluck().get(index) ?? ''));
    return known.get(index) as string;
  }
}
