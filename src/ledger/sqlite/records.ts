// The table of records in SQLite.
import { isRefusal, type Row, type RowQuery, refusalWhere } from '../store.js';
import type { Sql } from './items.js';
import { LONGEST_PATCHED, patched, patchOf } from './patch.js';

const REFUSAL = refusalWhere('instr');

/** Where `back` is set, `leaf` is a patch to the record that many places earlier. */
export const RECORDS_SCHEMA = `
  ALTER TABLE records ADD COLUMN back INTEGER;
  CREATE INDEX refusals ON records (idx) WHERE ${REFUSAL};`;

/** Damage to one row can reach no further than this. */
const MAX_BACK = 1000;

type Stored = [
  index: number,
  leaf: string,
  control: number,
  filed: string | null,
  back: number | null,
];

export class RecordTable {
  readonly #sql: Sql;
  /** For each length, the last record that this process stored whole. It is only a hint. */
  readonly #lastWhole = new Map<number, number>();

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  read({ from, limit, backwards, controlOnly, filed, refused }: RowQuery): Row[] {
    const query = `SELECT idx, CAST(leaf AS TEXT), control, filed, back FROM records
      WHERE idx ${backwards ? '<=' : '>='} ? ${controlOnly ? 'AND control = 1' : ''}
      ${filed === undefined ? '' : 'AND filed = ?'} ${refused ? `AND ${REFUSAL}` : ''}
      ORDER BY idx ${backwards ? 'DESC' : 'ASC'} LIMIT CAST(? AS INTEGER)`;
    const values = filed === undefined ? [from, limit] : [from, filed, limit];
    const baseAt = this.#bases();
    return (this.#sql(query).raw().all(values) as Stored[]).map(
      ([index, leaf, control, filed, back]) => ({
        index,
        leaf: back === null ? leaf : patched(baseAt(index - back), leaf),
        control: control === 1,
        filed,
      }),
    );
  }

  append(rows: readonly Row[]): void {
    const insert = this.#sql('INSERT INTO records VALUES (?, ?, ?, ?, ?)');
    const baseAt = this.#bases();
    for (const { index, leaf, control, filed } of rows) {
      // What an index finds is stored whole.
      const traffic =
        !control && filed === null && leaf.length <= LONGEST_PATCHED && !isRefusal(leaf);
      const back = index - ((traffic && this.#lastWhole.get(leaf.length)) || index);
      const base = back > 0 && back <= MAX_BACK ? baseAt(index - back) : null;
      const patch = base?.length === leaf.length ? patchOf(base, leaf) : null;
      insert.run(index, patch ?? leaf, control ? 1 : 0, filed, patch === null ? null : back);
      if (traffic && patch === null) this.#lastWhole.set(leaf.length, index);
    }
  }

  /** Reads each whole record once. One that is missing is empty. */
  #bases(): (index: number) => string {
    const query = 'SELECT CAST(leaf AS TEXT) FROM records WHERE idx = ? AND back IS NULL';
    const known = new Map<number, string>();
    return (index) => {
      const leaf = known.get(index) ?? (this.#sql(query).pluck().get(index) as string | undefined);
      known.set(index, leaf ?? '');
      return leaf ?? '';
    };
  }
}
