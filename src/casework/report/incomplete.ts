// The results that may be incomplete: a fold over the ledger, with a row for each run, cause and host.
import { counted } from '../../base/text.js';
import type { LedgerReader } from '../../ledger/reader.js';
import type { LedgerRecord } from '../../records/events.js';
import { type Listed, Rows } from './model/bounded.js';

export interface IncompleteResult {
  /** The index of the run's record. */
  readonly run: number | null;
  readonly time: string;
  readonly tool: string | null;
  readonly host: string | null;
  readonly cause: string;
  readonly message: string;
  count: number;
}

export class IncompleteFold {
  readonly #rows = new Rows<IncompleteResult>();

  add(record: LedgerRecord): void {
    if (record.type !== 'incomplete') return;
    const { run = null, time, tool = null, host = null, cause, message } = record;
    const make = () => ({ run, time, tool, host, cause, message, count: 0 });
    const row = this.#rows.at(`${run} ${tool} ${host} ${cause}`, make);
    if (row) row.count += record.count;
  }

  result(): Listed<IncompleteResult> {
    return this.#rows.result();
  }
}

/** Such as `2 runs`. Null where there is none. */
export function incompleteRuns({ items, more }: Listed<IncompleteResult>): string | null {
  const runs = new Set(items.map(({ run }) => run)).size;
  return runs === 0 ? null : `${more > 0 ? 'at least ' : ''}${counted(runs, 'run')}`;
}

export async function readIncomplete(ledger: LedgerReader): Promise<Listed<IncompleteResult>> {
  const fold = new IncompleteFold();
  for await (const rows of ledger.scan(0, { type: 'incomplete' }))
    for (const { leaf } of rows) fold.add(JSON.parse(leaf));
  return fold.result();
}
