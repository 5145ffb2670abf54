// Retention dates, the hold, the close and the cleanup register, as people read them.

import { table } from '../../base/text.js';
import { dateOf, type Retention } from '../../records/retention.js';
import type { CleanupEntry } from '../evidence/cleanup-entry.js';

export interface RetentionStatus {
  /** Null where there is no date. */
  readonly restricted_until: string | null;
  readonly redacted_until: string | null;
  readonly ledger_until: string | null;
  readonly hold: {
    readonly time: string;
    readonly operator: string;
    readonly reason: string;
  } | null;
  readonly closed: {
    readonly time: string;
    readonly operator: string;
    readonly report: string;
  } | null;
}

export function retentionStatus(retention: Retention): RetentionStatus {
  const { hold, closed } = retention;
  return {
    restricted_until: dateOf(retention.restricted),
    redacted_until: dateOf(retention.redacted),
    ledger_until: dateOf(retention.ledger),
    hold: hold && { time: hold.time, operator: hold.operator, reason: hold.why },
    closed: closed && { time: closed.time, operator: closed.operator, report: closed.report },
  };
}

export function retentionRows(status: RetentionStatus): [string, string | null][] {
  const { hold, closed, restricted_until: restricted, redacted_until: redacted } = status;
  const dates = [
    restricted && `restricted until ${restricted.slice(0, 10)}${closed ? '' : ' or the close'}`,
    redacted && `redacted until ${redacted.slice(0, 10)}`,
    status.ledger_until && `keep the ledger until ${status.ledger_until.slice(0, 10)}`,
  ];
  return [
    ['Closed', closed && `${closed.time} by ${closed.operator}`],
    ['Retention', dates.filter(Boolean).join(', ')],
    ['Legal hold', hold && `${hold.time} by ${hold.operator}: ${hold.reason}`],
  ];
}

export const cleanupLines = (entries: readonly CleanupEntry[]): string[] =>
  table(
    entries.map(({ id, state, kind, host, what, note }) => [
      id,
      state.replace('_', ' '),
      kind,
      host,
      note ? `${what} (${note})` : what,
    ]),
  );
