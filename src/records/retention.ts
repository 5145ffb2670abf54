// When each class of attachment must be gone: a projection of the control records. Pure.
import type { ControlEvent, LedgerEvent, LedgerRecord } from './events.js';

/** Times are milliseconds since 1970, and infinite where there is no date. */
export interface Retention {
  /** The last moment at which each class may exist. */
  readonly restricted: number;
  readonly redacted: number;
  /** Until when the ROE and the ledger are to be kept. Remit never removes them. */
  readonly ledger: number;
  readonly hold: LedgerRecord<ControlEvent & { type: 'hold' }> | null;
  readonly closed: LedgerRecord<ControlEvent & { type: 'close' }> | null;
}

export type Perishable = 'restricted' | 'redacted';

const DAY_MS = 86_400_000;
const NEVER = Number.POSITIVE_INFINITY;
const timeOf = (text?: string | null): number => (text ? Date.parse(text) : NEVER);

/** Null for a time that never comes. */
export const dateOf = (time: number): string | null => new Date(time).toJSON();

export function retentionOf(control: readonly LedgerRecord<ControlEvent>[]): Retention {
  const terms = control.findLast((each) => each.type === 'authorization')?.retention;
  const closed = control.find((each) => each.type === 'close') ?? null;
  const held = control.findLast(({ type }) => type === 'hold' || type === 'hold_lifted');
  const end = Math.min(timeOf(terms?.window_end), timeOf(closed?.time));
  const kept = new Date(end);
  return {
    restricted: Math.min(timeOf(terms?.restricted_until), timeOf(closed?.time)),
    redacted: terms ? end + terms.redacted_tail_days * DAY_MS : NEVER,
    ledger: (terms && kept.setUTCFullYear(kept.getUTCFullYear() + terms.ledger_years)) || NEVER,
    hold: held?.type === 'hold' ? held : null,
    closed,
  };
}

/** The classes that may not exist at `now`. */
export function overdueAt(retention: Retention, now: number): Perishable[] {
  if (retention.hold) return [];
  const due: Perishable[] = [];
  if (retention.closed || now > retention.restricted) due.push('restricted');
  if (now > retention.redacted) due.push('redacted');
  return due;
}

/** The class of what is attached to this record. */
export function classAtBirth(event: LedgerEvent): string {
  if (event.type === 'authorization' || event.type === 'authorizers') return 'authority';
  if (['finding', 'cleanup', 'node', 'service'].includes(event.type)) return 'kept';
  return event.type === 'evidence' ? event.class : 'restricted';
}
