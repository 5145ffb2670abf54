// The time window and the blackouts of an ROE.
import type { Place } from '../scope/scope.js';
import { type Blackout, DAYS, oneOff, parseMoment, recurring, type Span } from '../scope/window.js';
import { instantOf, type Zone, zoneNamed } from '../scope/zone.js';
import type { Report } from './diagnostic.js';
import { termFaults as faults } from './messages.js';
import type { Roe } from './schema.js';

const ALWAYS: Span = { start: Number.NEGATIVE_INFINITY, end: Number.POSITIVE_INFINITY };
const NEVER: Span = { start: Number.POSITIVE_INFINITY, end: Number.NEGATIVE_INFINITY };

type Ends = { readonly start?: string | undefined; readonly end?: string | undefined };

type Edge = 'start' | 'end';

/** A local time, or a whole local day. Null, and reported, if it cannot be read. */
function readLocal(text: string, edge: Edge, zone: Zone, at: Place, report: Report): number | null {
  const asWritten = parseMoment(text, edge);
  if (asWritten.time !== null && !asWritten.dateOnly) {
    report('error', at, faults.blackout('has a "zone", so its times take no "Z" or offset'));
    return null;
  }
  const timeOfDay = asWritten.time === null && asWritten.flaw === 'no_zone';
  const wall = timeOfDay ? parseMoment(`${text.trim()}Z`, edge) : asWritten;
  if (wall.time !== null) return instantOf(wall.time, zone, edge);
  report('error', at, faults.time(text, wall.flaw));
  return null;
}

/** Null if an end cannot be read. An end that is left out is open. */
function readSpan(ends: Ends, at: Place, report: Report, zone?: Zone): Span | null {
  const [start, end] = (['start', 'end'] as const).map((edge) => {
    const text = ends[edge];
    if (text === undefined) return ALWAYS[edge];
    if (zone) return readLocal(text, edge, zone, [...at, edge], report);
    const moment = parseMoment(text, edge);
    if (moment.time === null) report('error', [...at, edge], faults.time(text, moment.flaw));
    else if (moment.dateOnly)
      report('warning', [...at, edge], faults.dateOnly(text, edge, moment.time));
    return moment.time;
  });
  if (typeof start !== 'number' || typeof end !== 'number') return null;
  if (start <= end) return { start, end };
  report('error', [...at, 'end'], faults.backwards);
  return null;
}

export const compileWindow = (roe: Roe, report: Report): Span =>
  readSpan(roe.time_window ?? {}, ['time_window'], report) ?? NEVER;

const DAY_NAMES = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];

function readDay(text: string): string | undefined {
  const word = text.trim().toLowerCase();
  return DAYS[DAY_NAMES.findIndex((name) => word.length >= 3 && name.startsWith(word))];
}

function readMinute(text: string): number {
  const [, hour, minute] = /^(\d\d?):([0-5]\d)$/.exec(text.trim()) ?? [];
  const total = Number(hour) * 60 + Number(minute);
  return total <= 1440 ? total : Number.NaN;
}

export function compileBlackouts(roe: Roe, report: Report): Blackout[] {
  return (roe.rules_of_engagement?.blackouts ?? []).map((blackout, position): Blackout => {
    const at = ['rules_of_engagement', 'blackouts', position];
    const unreadable = oneOff(ALWAYS, 'one that cannot be read');
    const fail = (what: string): Blackout => {
      report('error', at, faults.blackout(what));
      return unreadable;
    };
    const { start, end, from = '00:00', to = '24:00' } = blackout;
    const zone = blackout.zone === undefined ? undefined : zoneNamed(blackout.zone);
    if (zone === null) return fail('has a "zone" that is not a known time zone');
    if (start !== undefined || end !== undefined) {
      if (!start || !end || blackout.days || blackout.from || blackout.to) {
        return fail('has "start" or "end", so it needs both and no other times');
      }
      const span = readSpan(blackout, at, report, zone);
      const text = `${start} to ${end}${zone ? ` ${blackout.zone}` : ''}`;
      return span ? oneOff(span, text) : unreadable;
    }
    const days = blackout.days?.map(readDay) ?? [...DAYS];
    if (days.length === 0 || days.includes(undefined)) return fail('has a day that is not one');
    const minutes = { from: readMinute(from), to: readMinute(to) };
    if (Number.isNaN(minutes.from + minutes.to)) return fail('has a time that is not HH:MM');
    if (!zone) return fail('has no "zone"');
    const daily = new Set(days).size === DAYS.length;
    const text = `${daily ? 'daily' : days.join(', ')} ${from} to ${to} ${blackout.zone}`;
    return recurring({ days: days as string[], ...minutes }, zone, text);
  });
}
