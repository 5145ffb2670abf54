// The budgets of an ROE: rates, concurrency and caps.
import { parseRange, type Range } from '../scope/address.js';
import type { ImpactLevel } from '../scope/impact.js';
import type { Report } from './diagnostic.js';
import { termFaults as faults } from './messages.js';
import type { Roe } from './schema.js';

/** Rates are events a second. Each limit is Infinity where a lab's ROE lifts it. */
export interface Rates {
  readonly perHost: number;
  readonly total: number;
  readonly connects: number;
  readonly burst: number;
  /** How many requests of a race test may go together. 1 where the ROE allows none. */
  readonly race: number;
  /** Requests that one host may be answering at once. */
  readonly concurrency: number;
  readonly totalConcurrency: number;
  /** Bytes a second. */
  readonly bandwidth: number;
  /** Null where the ROE sets none, so that a request then pays nothing for them. */
  readonly layers: Layers | null;
}

/** Limits that depend on where a request goes, or on what it can do there. */
export interface Layers {
  readonly perSubnet: number;
  readonly ranges: readonly { readonly range: Range; readonly perSecond: number }[];
  readonly byImpact: Readonly<Record<ImpactLevel, ImpactLimits>>;
}

interface ImpactLimits {
  /** What one host may be sent at this level and at those below it. All of them hold. */
  readonly perHost: readonly {
    readonly level: ImpactLevel;
    readonly perSecond: number;
    /** Requests and unopened streams at once. */
    readonly slots: number;
  }[];
  readonly maxUpload: number;
}

/** For the whole engagement. Infinity where the ROE sets none. */
export interface Caps {
  readonly requests: number;
  readonly bytes: number;
}

const DEFAULT = { perHost: 10, total: 50, connects: 200, concurrency: 4 } as const;
/** A total that is left out has room for this many hosts at their full concurrency. */
const HOSTS_AT_ONCE = 5;

const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600 };
const RATE = /^(\d+(?:\.\d{1,2})?)\s*(?:\/|per\s)\s*(s|sec|second|m|min|minute|h|hr|hour)$/i;

const AT = ['rules_of_engagement', 'rate'];
const LEAST_RATE = 1 / 3600;
const LEAST_BANDWIDTH = 1000;

type Given = NonNullable<NonNullable<Roe['rules_of_engagement']>['rate']>;
type ReadRate = (given: string | number | undefined, at: string[], otherwise: number) => number;

export function compileRates(roe: Roe, report: Report): Rates {
  const rate = roe.rules_of_engagement?.rate ?? {};
  const read: ReadRate = (given, keys, otherwise) => {
    if (typeof given !== 'string') return given ?? otherwise;
    const at = [...AT, ...keys];
    const isCount = keys[0]?.endsWith('concurrency');
    const least = isCount ? 1 : LEAST_RATE;
    if (given.trim().toLowerCase() === 'unlimited') {
      if (roe.type === 'lab') return Number.POSITIVE_INFINITY;
      report('error', at, faults.unlimited);
      return least;
    }
    const [, count, unit = ''] = RATE.exec(given.trim()) ?? [];
    const perSecond = Number(count) / (SECONDS[unit.charAt(0).toLowerCase()] as number);
    if (perSecond > 0 && !isCount) return perSecond;
    report('error', at, isCount ? faults.concurrency(given) : faults.rate(given));
    return least;
  };
  const perHost = read(rate.per_host, ['per_host'], DEFAULT.perHost);
  const concurrency = read(rate.concurrency, ['concurrency'], DEFAULT.concurrency);
  return {
    perHost,
    total: read(rate.total, ['total'], Math.max(DEFAULT.total, perHost)),
    connects: read(rate.connects, ['connects'], DEFAULT.connects),
    burst: rate.burst ?? 1,
    race: rate.race ?? 1,
    concurrency,
    totalConcurrency: read(
      rate.total_concurrency,
      ['total_concurrency'],
      HOSTS_AT_ONCE * Math.max(DEFAULT.concurrency, concurrency),
    ),
    bandwidth: compileBandwidth(rate, report),
    layers: compileLayers(rate, read, report),
  };
}

function compileBandwidth({ bandwidth }: Given, report: Report): number {
  if (bandwidth === undefined) return Number.POSITIVE_INFINITY;
  // A small b would mean bits.
  const bytes = parseSize(/^(.*B)\s*\/\s*s$/.exec(bandwidth.trim())?.[1] ?? '');
  if (bytes >= LEAST_BANDWIDTH) return bytes;
  report('error', [...AT, 'bandwidth'], faults.bandwidth(bandwidth));
  return LEAST_BANDWIDTH;
}

function compileLayers(rate: Given, read: ReadRate, report: Report): Layers | null {
  const { per_subnet, per_range, max_upload, from_impact } = rate;
  if ((per_subnet ?? per_range ?? max_upload ?? from_impact) === undefined) return null;
  const size = (given: string | number | undefined, at: string[], otherwise: number): number => {
    const bytes = typeof given === 'string' ? parseSize(given) : (given ?? otherwise);
    if (Number.isNaN(bytes)) report('error', [...AT, ...at], faults.size(String(given)));
    return bytes || 0;
  };
  const ranges = Object.entries(per_range ?? {}).flatMap(([text, given]) => {
    const range = parseRange(text.trim());
    if (!range) report('error', [...AT, 'per_range', text], faults.range(text));
    return range ? { range, perSecond: read(given, ['per_range', text], LEAST_RATE) } : [];
  });
  const above = (lower: ImpactLimits, level: Exclude<ImpactLevel, 'low'>): ImpactLimits => {
    const [given, at] = [from_impact?.[level], ['from_impact', level]];
    const perSecond = read(given?.per_host, [...at, 'per_host'], Number.POSITIVE_INFINITY);
    const slots = given?.concurrency ?? Number.POSITIVE_INFINITY;
    return {
      perHost: Number.isFinite(Math.min(perSecond, slots))
        ? [{ level, perSecond, slots }, ...lower.perHost]
        : lower.perHost,
      maxUpload: size(given?.max_upload, [...at, 'max_upload'], lower.maxUpload),
    };
  };
  const low = {
    perHost: [],
    maxUpload: size(max_upload, ['max_upload'], Number.POSITIVE_INFINITY),
  };
  const medium = above(low, 'medium');
  const high = above(medium, 'high');
  return {
    perSubnet: read(per_subnet, ['per_subnet'], Number.POSITIVE_INFINITY),
    ranges,
    byImpact: { low, medium, high, critical: above(high, 'critical') },
  };
}

const SIZE = /^(\d+(?:\.\d{1,2})?)\s*(?:([kmgt])(i?))?b$/i;

/** Bytes, or NaN. */
export function parseSize(text: string): number {
  const [, count, prefix = ' ', binary] = SIZE.exec(text.trim()) ?? [];
  return Math.round(
    Number(count) * (binary ? 1024 : 1000) ** ' kmgt'.indexOf(prefix.toLowerCase()),
  );
}

export function compileCaps(roe: Roe, report: Report): Caps {
  const { requests = Number.POSITIVE_INFINITY, bytes = Number.POSITIVE_INFINITY } =
    roe.rules_of_engagement?.caps ?? {};
  if (typeof bytes === 'number') return { requests, bytes };
  const size = parseSize(bytes);
  if (size >= 1) return { requests, bytes: size };
  report('error', ['rules_of_engagement', 'caps', 'bytes'], faults.size(bytes));
  return { requests, bytes: 0 };
}
