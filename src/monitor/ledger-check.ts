// A running gate's check that its ledger only grows. Each look costs one page of records, so it
// goes round a long ledger slowly: `remit verify` is the whole check.

import type { Row, Store } from '../ledger/store.js';
import { leafHash } from '../records/merkle.js';

const PAGE = 250;

function prevOf({ leaf }: Row): unknown {
  try {
    return JSON.parse(leaf).prev;
  } catch {
    return null;
  }
}

export class LedgerCheck {
  /** The newest record at the last look. By its `prev`, it stands for all before it. */
  #newest: Row | undefined;
  #from = 0;

  /** The index of a record that was seen at the last look, and is now gone or different. */
  async lost(store: Store): Promise<number | null> {
    const seen = this.#newest;
    const { size } = await store.head();
    const [newest] = await store.rows({ from: size - 1, limit: 1 });
    const [found] = seen ? await store.rows({ from: seen.index, limit: 1 }) : [];
    if (seen && (found?.leaf !== seen.leaf || size <= seen.index)) return seen.index;
    this.#newest = newest ?? seen;
    return null;
  }

  /** The index of a record in the next page that its successor does not follow. */
  async broken(store: Store): Promise<number | null> {
    const rows = await store.rows({ from: this.#from, limit: PAGE });
    this.#from = rows.length < PAGE ? 0 : (rows.at(-1) as Row).index;
    const unfollowed = (row: Row, at: number): boolean => {
      const next = rows[at + 1];
      return next !== undefined && prevOf(next) !== leafHash(row.leaf).toString('base64');
    };
    return rows.find(unfollowed)?.index ?? null;
  }
}
