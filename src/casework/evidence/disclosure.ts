// When a finding may be made public. Dates are whole days in UTC, written 2026-06-02.

import { InputError } from '../../base/errors.js';
import { DAY_MS } from '../../policy/roe/evidence-rules.js';
import { quote } from '../../policy/scope/messages.js';
import { parseMoment } from '../../policy/scope/window.js';
import type { Disclosure, Finding } from './finding.js';

export const PRESETS = [7, 45, 90] as const;
export const MAX_DAYS = 3650;

export const dayOf = (time: number): string => new Date(time).toISOString().slice(0, 10);

const daysAfter = (day: string, days: number): string => dayOf(Date.parse(day) + days * DAY_MS);

export function parseDay(name: string, text: string, now: number): string {
  if (/^\s*today\s*$/i.test(text)) return dayOf(now);
  const moment = parseMoment(text, 'start');
  if (moment.time !== null && moment.dateOnly) return dayOf(moment.time);
  const flaw =
    moment.time === null && moment.flaw === 'ambiguous'
      ? 'is ambiguous: countries put the day and the month in different orders'
      : 'is not a date';
  throw new InputError(`The ${name} ${quote(text)} ${flaw}. Write year-month-day, as 2026-06-02.`);
}

/** Why a finding may not be made public at this time, or null if it may. */
export function embargo({ id, kind, status, disclosure }: Finding, now: number): string | null {
  if (kind === 'observation') {
    return `${id} is about a host outside the scope. It is for the client, and is never published.`;
  }
  if (status === 'false_positive') return `${id} is a false positive, so it is not published.`;
  const date = disclosure?.agreed_publication_date;
  if (date === undefined) {
    return `${id} has no agreed publication date. Record one with "remit disclosure set ${id} --publication-date DATE".`;
  }
  return now >= Date.parse(date) ? null : `${id} may not be published before ${date} (UTC).`;
}

export const publishable = (finding: Finding, now: number): boolean =>
  embargo(finding, now) === null;

export interface DisclosureChange {
  readonly reportDate?: string | undefined;
  readonly vendorResponse?: string | undefined;
  readonly publicationDate?: string | undefined;
  /** Publication follows the report by this many days. */
  readonly preset?: number | undefined;
  /** Or the agreed date is put back: by this many days, or to this date. */
  readonly extend?: number | string | undefined;
  readonly why?: string | undefined;
}

/** An agreed date moves only with a reason, and each move is kept. `usual` is the ROE's period. */
export function changeDisclosure(
  { id, kind, disclosure: before = {} }: Finding,
  change: DisclosureChange,
  now: number,
  usual?: number,
): Disclosure {
  if (kind === 'observation') {
    throw new InputError(`${id} is an observation for the client, and is never published.`);
  }
  const { reportDate, publicationDate, preset, extend, why } = change;
  const from = before.agreed_publication_date;
  const reported =
    reportDate === undefined ? before.report_date : parseDay('report date', reportDate, now);
  let to = from;
  if (publicationDate !== undefined) to = parseDay('publication date', publicationDate, now);
  else if (preset !== undefined) {
    if (!reported) {
      throw new InputError('A preset counts from the report. Give --report-date DATE, or "today".');
    }
    to = daysAfter(reported, preset);
  } else if (extend !== undefined) {
    if (!from) {
      throw new InputError(`${id} has no date to extend. Agree one with "remit disclosure set".`);
    }
    to = typeof extend === 'number' ? daysAfter(from, extend) : parseDay('new date', extend, now);
    if (to <= from) throw new InputError(`An extension must end after the agreed date, ${from}.`);
  } else if (!from && reportDate !== undefined && reported && usual)
    to = daysAfter(reported, usual);

  if (to && reported && to < reported) {
    throw new InputError(`Publication on ${to} would come before the report on ${reported}.`);
  }
  let { extensions } = before;
  if (from && to && to !== from) {
    if (!why?.trim()) {
      throw new InputError(
        `${id} is agreed for ${from}. Say with --reason what moves it to ${to}.`,
      );
    }
    extensions = [...(extensions ?? []), { from, to, why }];
  }
  return {
    report_date: reported,
    vendor_response: change.vendorResponse ?? before.vendor_response,
    agreed_publication_date: to,
    extensions,
  };
}

export interface Due {
  readonly state: 'unreported' | 'no_date' | 'embargoed' | 'publishable';
  /** Until publication. Negative once the date has passed. */
  readonly days_left: number | null;
}

export function dueOf({ disclosure = {} }: Finding, now: number): Due {
  const date = disclosure.agreed_publication_date;
  if (!date) return { state: disclosure.report_date ? 'no_date' : 'unreported', days_left: null };
  const days = (Date.parse(date) - Date.parse(dayOf(now))) / DAY_MS;
  return { state: days > 0 ? 'embargoed' : 'publishable', days_left: days };
}

/** The period that an ROE gives as `disclosure: {days: 90}`. Any other form is prose. */
export function usualDays(disclosure: unknown): number | undefined {
  const days = Number((disclosure as { days?: unknown } | null | undefined)?.days);
  return Number.isInteger(days) && days > 0 && days <= MAX_DAYS ? days : undefined;
}
