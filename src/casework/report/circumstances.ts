// What an approver should know beside the proposal itself. It is for people, and no agent is given it.
import type { Engagement } from '../../base/engagement.js';
import { withApprovalBook } from '../../control/approvals/book.js';
import { optionalRateRows, optionalRates } from '../../policy/roe/optional-limits.js';
import type { Terms } from '../../policy/roe/terms.js';
import type { Level } from '../../policy/scope/actions.js';
import type { AlertEvent } from '../../records/alert-events.js';
import { correctionsIn, madeBy } from '../../records/clock.js';
import type { LedgerRecord } from '../../records/events.js';

const RECENT_MS = 3_600_000;
const MAX_ALERTS = 3;
const LOOK_BACK = 100;

export interface Circumstances {
  /** Null where no ROE is in force. */
  readonly autonomy: Level | null;
  /** What the gate will hold the run to, defaults included. */
  readonly limits: string | null;
  /** The last few of the past hour, the newest first. */
  readonly alerts: readonly Pick<LedgerRecord<AlertEvent>, 'time' | 'kind' | 'message'>[];
}

function limitsOf({ rates, caps }: Terms): string {
  const limits: [number, string][] = [
    [rates.perHost, 'requests a second to a host'],
    [rates.total, 'in all'],
    [rates.concurrency, 'at once to a host'],
    [caps.requests, 'requests for the engagement'],
    [caps.bytes, 'bytes for the engagement'],
  ];
  const set = limits.filter(([most]) => Number.isFinite(most));
  const figure = (most: number): string => most.toLocaleString('en', { maximumFractionDigits: 4 });
  const optional = Object.entries(optionalRateRows(optionalRates(rates))).flatMap(
    ([what, words]) => (words ? `${what.toLowerCase()} ${words}` : []),
  );
  return (
    [...set.map(([most, what]) => `${figure(most)} ${what}`), ...optional].join('; ') || 'none'
  );
}

export const readCircumstances = (engagement: Engagement): Promise<Circumstances> =>
  withApprovalBook(engagement, async ({ ledger, snapshot: { authorization } }) => {
    const from = await ledger.size();
    const rows = await ledger.page(from, LOOK_BACK, { backwards: true, type: 'alert' });
    const corrections = correctionsIn(ledger.control);
    const alerts = rows
      .map(({ leaf }) => JSON.parse(leaf) as LedgerRecord<AlertEvent>)
      .filter(
        (alert) =>
          alert.kind !== 'unanswered' &&
          ledger.now - Date.parse(madeBy(alert, corrections)) < RECENT_MS,
      )
      .slice(0, MAX_ALERTS)
      .map(({ time, kind, message }) => ({ time, kind, message }));
    return {
      autonomy: authorization?.terms.conduct.level ?? null,
      limits: authorization && limitsOf(authorization.terms),
      alerts,
    };
  });
