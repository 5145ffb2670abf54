// Searches the ledger from the newest record back, one bounded step at a time.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { z } from 'zod';
import { printable } from '../base/text.js';
import { describe } from '../casework/report/log.js';
import { type Entry, isHttpCapture, LOOK_AHEAD } from '../casework/report/log-entries.js';
import { sourceOf } from '../casework/report/request-path.js';
import { severityOf } from '../ledger/outbox/severity.js';
import type { AlertSeverity } from '../policy/scope/alert-kinds.js';
import type { LedgerRecord } from '../records/events.js';
import { mayHave, shownPath } from './paths.js';
import { FILTERS, pickerFor, toolOf } from './rows.js';
import type { Watch } from './watch.js';

/** A search shows its first matches early. */
const MAX_FOUND = { feed: 100, search: 25 };
const MAX_READ = 25_000;
/** Opening an item takes far longer than reading a record. */
const MAX_OPENED = 2500;
const MAX_CARRIED = 2000;
/** Other requests, a stop among them, are served between pages, and after each item. */
const PAGE = 500;

export const Query = z.object({
  ...FILTERS,
  /** The highest index to read: the `next` of the step before. */
  from: z.int().min(0).optional(),
  /** The `captures` of the step before. */
  captures: z.array(z.int().min(0)).max(MAX_CARRIED).default([]),
});

export interface Found {
  readonly record: LedgerRecord;
  readonly line: string;
  readonly severity: AlertSeverity | null;
  readonly tool: string | null;
  /** A request's whole path or a command's line, masked, while the vault has it. */
  readonly path: string | null;
  readonly status: number | null;
  /** The evidence that the row opens. */
  readonly item: number | null;
}

export interface Step {
  readonly found: readonly Found[];
  /** Where to go on from, or null once the first record has been read. */
  readonly next: number | null;
  /** Those that were read, and whose requests lie further back. */
  readonly captures: readonly number[];
  readonly size: number;
}

function rowOf({ record, capture }: Entry, path: string | undefined): Found {
  const isItem = record.type === 'capture' || record.type === 'evidence';
  return {
    record,
    line: describe(record),
    severity: severityOf(record),
    tool: toolOf(record),
    path: path ?? null,
    status: capture?.status ?? null,
    item: isItem ? record.index : (capture?.index ?? null),
  };
}

export async function search(
  { gate, ledger }: Watch,
  query: z.output<typeof Query>,
): Promise<Step> {
  const pick = pickerFor(gate.state.engagement, query);
  const vault = gate.state.usableLedger;
  const size = await ledger.size();
  const span = await ledger.indexesBetween(query.since, query.until);
  const first = Math.min(query.from ?? span.end + LOOK_AHEAD, size - 1);
  const most = query.text ? MAX_FOUND.search : MAX_FOUND.feed;
  /** By the index of their request, which comes before them. */
  const captures = new Map<number, NonNullable<Entry['capture']>>();
  for (const index of query.captures) {
    const record = await ledger.recordAt(index);
    if (record && isHttpCapture(record)) captures.set(record.of, record);
  }
  const found: Found[] = [];
  let [next, opened] = [first, 0];

  async function consider(record: LedgerRecord): Promise<void> {
    if (isHttpCapture(record)) return void captures.set(record.of, record);
    const capture = captures.get(record.index);
    captures.delete(record.index);
    const entry = capture ? { record, capture } : { record };
    const [missing, source] = [pick(entry), sourceOf(entry)];
    if (!missing) return;
    if (missing.length > 0) {
      if (!vault || source === undefined) return;
      opened++;
      if (!(await mayHave(vault, source, missing))) return;
    }
    const path = vault ? await shownPath(vault, entry) : undefined;
    const host = record.type === 'decision' ? `${record.host}:${record.port}` : '';
    const shown = printable(host + (path ?? '')).toLowerCase();
    if (missing.every((word) => shown.includes(word))) found.push(rowOf(entry, path));
  }

  const full = (): boolean => found.length === most || opened === MAX_OPENED;
  while (next >= span.from && !full() && first - next < MAX_READ) {
    const rows = await ledger.page(next, PAGE, { backwards: true });
    if (rows.length === 0) next = -1;
    for (const { index, leaf } of rows) {
      next = index - 1;
      await consider(JSON.parse(leaf));
      if (full()) break;
    }
    await yieldTurn();
  }
  const carried = [...captures.values()].slice(0, MAX_CARRIED).map(({ index }) => index);
  return { found, next: next < span.from ? null : next, captures: carried, size };
}
