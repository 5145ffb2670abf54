// A record as a row of the page, and whether a person's filters pick it.
import { z } from 'zod';
import type { Engagement } from '../base/engagement.js';
import { printable } from '../base/text.js';
import { describe, matches } from '../casework/report/log.js';
import type { Entry } from '../casework/report/log-entries.js';
import { targetFilter } from '../casework/report/target-filter.js';
import { isAtLeast, severityOf } from '../ledger/outbox/severity.js';
import { ALERT_SEVERITIES } from '../policy/scope/alert-kinds.js';
import type { LedgerRecord } from '../records/events.js';
import { formatsIn } from './zone.js';

const typed = z.string().trim().default('');

const isZone = (zone: string): boolean => {
  try {
    return Boolean(formatsIn(zone));
  } catch {
    return false;
  }
};

export const FILTERS = {
  /** Words that must all be in a row. A URL stands for its host, port and exact path. */
  text: typed,
  only: z.enum(['all', 'requests', 'allowed', 'refused', 'events']).default('all'),
  /** Only records of this severity and above. */
  least: z.enum(ALERT_SEVERITIES).optional(),
  host: typed,
  status: typed.refine((text) => /^(\d[\dx]{0,2})?$/i.test(text), 'write it as 404 or 4xx'),
  tool: typed,
  since: z.number().optional(),
  until: z.number().optional(),
  /** The zone of the times on the page, and so of those in `text`. */
  zone: z.string().refine(isZone, 'this machine knows no such time zone').default('UTC'),
};

export type Filters = z.input<z.ZodObject<typeof FILTERS>>;

export function toolOf(record: LedgerRecord): string | null {
  if (record.type === 'decision')
    return record.door === 'health' ? 'health check' : (record.tool ?? record.door);
  return 'tool' in record ? (record.tool ?? null) : null;
}

const DATE = /(?<!\S)(\d{1,2}) (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)t?(?!\S)/i;
const TIME = /^(\d{1,2}):(\d\d?(?::\d{0,2})?)?(z?)$/;

/** Formatting is slow, and neighbouring records share their minute. */
function localTimes(zone: string): (time: string) => [day: string, clock: string] {
  const { day, clock } = formatsIn(zone);
  let [minute, known] = ['', ['', '']];
  return (time) => {
    if (!time.startsWith(minute) || !minute) {
      const date = new Date(time);
      minute = time.slice(0, 16);
      known = [day.format(date).toLowerCase(), clock.format(date).slice(0, 5)];
    }
    return [known[0] as string, known[1] + time.slice(16, 19)];
  };
}

type Test = (entry: Entry) => boolean;

/** The test for a word that is a status or a time. Digits elsewhere in a row do not pass for one. */
function exactTest(word: string, local: ReturnType<typeof localTimes>): Test | null {
  if (/^[1-5](\d\d|xx)$/.test(word)) {
    const start = word.replace('xx', '');
    return ({ record, capture }) =>
      String(capture?.status).startsWith(start) || ('port' in record && `${record.port}` === word);
  }
  if (/^\d{4}-\d\d(-\d\d(t.*)?)?$/.test(word))
    return ({ record }) => record.time.toLowerCase().startsWith(word.replace(/z$/, ''));
  const [, hour, rest = '', utc] = TIME.exec(word) ?? [];
  if (hour === undefined) return null;
  const start = `${hour.padStart(2, '0')}:${rest}`;
  return ({ record: { time } }) => (utc ? time.slice(11) : local(time)[1]).startsWith(start);
}

/**
 * Gives null for an entry that the filters leave out. Otherwise gives the words that are not in its
 * record, and so must be in its whole path, which only the vault has.
 */
export function pickerFor(
  engagement: Engagement,
  filters: z.output<z.ZodObject<typeof FILTERS>>,
): (entry: Entry) => readonly string[] | null {
  const { text, only, least, since, until } = filters;
  const local = localTimes(filters.zone);
  const [date, dayOfMonth, month] = DATE.exec(text.toLowerCase()) ?? [];
  const terms = text.replace(DATE, '').split(/\s+/).filter(Boolean);
  const url = terms.find((term) => /^https?:\/\//i.test(term));
  const all = terms.filter((term) => term !== url).map((term) => term.toLowerCase());
  const words = all.filter((word) => !exactTest(word, local));
  const allowed = only === 'allowed' || only === 'refused' ? only === 'allowed' : undefined;
  const places = [url, filters.host].map((each) => targetFilter(engagement, each || undefined));
  const [status, tool] = [filters.status.replace(/x+$/i, ''), filters.tool.toLowerCase()];
  const tests: (Test | false | '' | null | undefined)[] = [
    ...[...places, { allowed, since, until }].map(
      (filter): Test =>
        ({ record }) =>
          matches(record, filter),
    ),
    only === 'events' && (({ record }) => record.type !== 'decision'),
    only === 'requests' && (({ record }) => record.type === 'decision' && !!record.method),
    least && (({ record }) => isAtLeast(severityOf(record), least)),
    status && (({ capture }) => String(capture?.status).startsWith(status)),
    tool && (({ record }) => toolOf(record)?.toLowerCase().startsWith(tool) ?? false),
    date && (({ record }) => local(record.time)[0].startsWith(`${Number(dayOfMonth)} ${month}`)),
    ...all.map((word) => exactTest(word, local)),
  ];
  const wanted = tests.filter((test) => typeof test === 'function');
  return (entry) => {
    if (!wanted.every((test) => test(entry))) return null;
    if (words.length === 0) return words;
    const { record } = entry;
    const line = printable(`${record.type} ${describe(record)} ${toolOf(record) ?? ''}`);
    const lower = line.toLowerCase();
    return words.filter((word) => !lower.includes(word));
  };
}
