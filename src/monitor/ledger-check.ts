// A running gate's check that its ledger only grows. Each look costs one page of records, so it
// goes round a long ledger slowly: `remit verify` is the whole check.

import type { LedgerReader, RawRecord } from '../ledger/reader.js';
import { leafHash } from '../records/merkle.js';

const PAGE = 250;

function prevOf({ leaf }: RawRecord): unknown {
  try {
    return JSON.parse(leaf).prev;
  } catch {
    return null;
  }
}

export class LedgerCheck {
  /** The newest record at the last look. By its `prev`, it stands for all before it. */
  #newest: RawRecord | undefined;
  #from = 0;

  /** The index of a record that was seen at the last look, and is now gone or different. */
  async lost(ledger: LedgerReader): Promise<number | null> {
    const seen = this.#newest;
    const size = await ledger.size();
    const [newest] = await ledger.page(size - 1, 1);
    const [found] = seen ? await ledger.page(seen.index, 1) : [];
    if (seen && (found?.leaf !== seen.leaf || size <= seen.index)) return seen.index;
    this.#newest = newest ?? seen;
    return null;
  }

  /** The index of a record in the next page that its successor does not follow. */
  async broken(ledger: LedgerReader): Promise<number | null> {
    const rows = await ledger.page(this.#from, PAGE);
    this.#from = rows.length < PAGE ? 0 : (rows.at(-1) as RawRecord).index;
    const unfollowed = (row: RawRecord, at: number): boolean => {
      const next = rows[at + 1];
      return next !== undefined && prevOf(next) !== leafHash(row.leaf).toString('base64');
    };
    return rows.find(unfollowed)?.index ?? null;
  }
}
