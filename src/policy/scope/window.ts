import { instantOf, type Zone } from './zone.js';

/** Milliseconds since 1970, both ends included. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'] as const;

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** A weekly blackout comes round within this many days. */
const DAYS_AHEAD = 8;

export interface Blackout {
  readonly text: string;
  /** In order. Holds every span that touches this day, counted from 1970 in UTC. */
  spansNear(day: number): readonly Span[];
}

export const oneOff = (span: Span, text: string): Blackout => {
  const spans = [span];
  return { text, spansNear: () => spans };
};

/** On each of `days`, from one minute of the local day until another, perhaps past midnight. */
export interface Weekly {
  readonly days: readonly string[];
  readonly from: number;
  readonly to: number;
}

/** Asking a zone is slow, so the spans of the days lately asked about are kept. */
export function recurring({ days, from, to }: Weekly, zone: Zone, text: string): Blackout {
  const spanOn = (date: number): Span[] => {
    const midnight = date * DAY_MS;
    if (!days.includes(DAYS[new Date(midnight).getUTCDay()] as string)) return [];
    const until = midnight + to * MINUTE_MS + (from < to ? 0 : DAY_MS);
    const start = instantOf(midnight + from * MINUTE_MS, zone, 'start');
    return [{ start, end: instantOf(until, zone, 'end') - 1 }];
  };
  const known = new Map<number, Span[]>();
  const spansNear = (day: number): Span[] => {
    const kept = known.get(day);
    if (kept) return kept;
    if (known.size > 4 * DAYS_AHEAD) known.clear();
    const spans = [day - 2, day - 1, day, day + 1].flatMap(spanOn);
    known.set(day, spans);
    return spans;
  };
  return { text, spansNear };
}

export const inBlackout = (blackout: Blackout, now: number): boolean =>
  blackout.spansNear(Math.floor(now / DAY_MS)).some(({ start, end }) => start <= now && now <= end);

/**
 * The blackout under way at `now`, or else the next to begin. Those that follow it without a gap
 * count as part of it, for up to a week.
 */
export function nextBlackout(
  blackouts: readonly Blackout[],
  now: number,
): (Span & { readonly text: string }) | null {
  const days = Array.from({ length: DAYS_AHEAD + 1 }, (_, at) => Math.floor(now / DAY_MS) + at);
  const [first, ...later] = blackouts
    .flatMap(({ text, spansNear }) => days.flatMap(spansNear).map((span) => ({ ...span, text })))
    .filter(({ end }) => end >= now)
    .sort((a, b) => a.start - b.start);
  if (!first) return null;
  for (const { start, end } of later)
    if (start <= first.end + 1 && end > first.end) first.end = end;
  return first;
}

const MOMENT =
  /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d)(:\d\d(?:\.\d{1,9})?)?\s?(z|utc|[+-]\d\d(?::?\d\d)?)?)?$/i;

export type Moment =
  | { readonly time: number; readonly dateOnly: boolean }
  | { readonly time: null; readonly flaw: 'no_zone' | 'ambiguous' | 'invalid' };

/** Reads an RFC 3339 time. A date alone is the start or the end of that day in UTC. */
export function parseMoment(text: string, edge: 'start' | 'end'): Moment {
  const [, date, clock, seconds = ':00', zone] = MOMENT.exec(text.trim()) ?? [];
  if (!date) {
    return { time: null, flaw: /^\s*\d\d?[./-]\d\d?[./-]\d/.test(text) ? 'ambiguous' : 'invalid' };
  }
  if (clock && !zone) return { time: null, flaw: 'no_zone' };
  const digits = zone?.match(/\d\d/g);
  // No place is more than 14 hours from UTC.
  if (digits && Number(digits[0]) * 60 + Number(digits[1] ?? 0) > 14 * 60)
    return { time: null, flaw: 'invalid' };
  const offset = digits ? `${zone?.[0]}${digits[0]}:${digits[1] ?? '00'}` : 'Z';
  const wholeDay = edge === 'start' ? '00:00:00' : '23:59:59.999';
  const time = Date.parse(`${date}T${clock ? clock + seconds : wholeDay}${offset}`);
  // Date.parse turns 30 February into March.
  const real = !Number.isNaN(time) && new Date(date).toISOString().startsWith(date);
  return real ? { time, dateOnly: !clock } : { time: null, flaw: 'invalid' };
}
