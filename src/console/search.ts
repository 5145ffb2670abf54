// Searches the ledger from the newest record back, one bounded step at a time.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import type { Engagement } from '../base/engagement.js';
import { printable } from '../base/text.js';
import { describe, matches } from '../casework/report/log.js';
import { isHttpCapture } from '../casework/report/log-entries.js';
import { targetFilter } from '../casework/report/target-filter.js';
import { isAtLeast, severityOf } from '../ledger/outbox/severity.js';
import type { LedgerReader } from '../ledger/reader.js';
import type { AlertSeverity } from '../policy/scope/alert-kinds.js';
import type { LedgerRecord } from '../records/events.js';

/** A search shows its first matches early. */
const MAX_FOUND = { feed: 100, search: 25 };
const MAX_READ = 25_000;
/** Other requests, a stop among them, are served between pages. */
const PAGE = 500;

export interface Query {
  /** Words that must all be in a record's line. A URL stands for its host, port and exact path. */
  readonly text: string;
  readonly only: 'all' | 'allowed' | 'refused' | 'events';
  /** Only records of this severity and above. */
  readonly least?: AlertSeverity | undefined;
  /** The highest index to read: the `next` of the step before. */
  readonly from?: number | undefined;
}

export interface Found {
  readonly record: LedgerRecord;
  readonly line: string;
  readonly severity: AlertSeverity | null;
}

export interface Step {
  readonly found: readonly Found[];
  /** Where to go on from, or null once the first record has been read. */
  readonly next: number | null;
  readonly size: number;
}

function testFor(
  engagement: Engagement,
  { text, only, least }: Query,
): (record: LedgerRecord) => boolean {
  const terms = text.split(/\s+/).filter(Boolean);
  const url = terms.find((term) => /^https?:\/\//i.test(term));
  const words = terms.filter((term) => term !== url).map((term) => term.toLowerCase());
  const filter = {
    ...targetFilter(engagement, url),
    allowed: only === 'allowed' || only === 'refused' ? only === 'allowed' : undefined,
  };
  return (record) => {
    // Its request has a row already.
    if (isHttpCapture(record)) return false;
    if (!matches(record, filter) || (only === 'events' && record.type === 'decision')) return false;
    if (least && !isAtLeast(severityOf(record), least)) return false;
    const line = printable(`${record.time} ${record.type} ${describe(record)}`).toLowerCase();
    return words.every((word) => line.includes(word));
  };
}

export async function search(
  engagement: Engagement,
  ledger: LedgerReader,
  query: Query,
): Promise<Step> {
  const wanted = testFor(engagement, query);
  const size = await ledger.size();
  const first = Math.min(query.from ?? size, size - 1);
  const found: Found[] = [];
  const most = query.text ? MAX_FOUND.search : MAX_FOUND.feed;
  let next = first;
  while (next >= 0 && found.length < most && first - next < MAX_READ) {
    const rows = await ledger.page(next, PAGE, { backwards: true });
    if (rows.length === 0) next = -1;
    for (const { index, leaf } of rows) {
      const record = JSON.parse(leaf) as LedgerRecord;
      next = index - 1;
      if (wanted(record))
        found.push({ record, line: describe(record), severity: severityOf(record) });
      if (found.length === most) break;
    }
    await yieldTurn();
  }
  return { found, next: next < 0 ? null : next, size };
}
