// The limits that an ROE may leave out, as data and in words, for the status, the report and diffs.

import { counted, perSecond } from '../../base/text.js';
import { cidrsOf } from '../scope/address.js';
import { IMPACT_LEVELS, type ImpactLevel } from '../scope/impact.js';
import type { Rates } from './rates.js';
import type { Terms } from './terms.js';

/** Each is absent where there is no such limit. Rates are a second, and sizes in bytes. */
export interface ImpactRates {
  readonly per_host?: number | undefined;
  readonly concurrency?: number | undefined;
  readonly max_upload?: number | undefined;
}

/** Likewise. */
export interface OptionalRates {
  readonly race?: number | undefined;
  readonly per_subnet?: number | undefined;
  readonly per_range?: Readonly<Record<string, number>> | undefined;
  readonly bandwidth?: number | undefined;
  readonly max_upload?: number | undefined;
  readonly from_impact?: { readonly [Level in ImpactLevel]?: ImpactRates } | undefined;
}

export interface HealthLimits {
  readonly checks: readonly string[];
  readonly every_seconds: number;
  readonly halt_after: number;
  readonly slow_factor: number;
}

const finite = (value: number | undefined): number | undefined =>
  Number.isFinite(value) ? value : undefined;

const unlessEmpty = <Value>(entries: [string, Value][]): Record<string, Value> | undefined =>
  entries.length > 0 ? Object.fromEntries(entries) : undefined;

export function optionalRates({ bandwidth, layers, race: together }: Rates): OptionalRates {
  const race = together > 1 ? together : undefined;
  if (!layers) return { race, bandwidth: finite(bandwidth) };
  const { perSubnet, ranges, byImpact } = layers;
  const levels = IMPACT_LEVELS.slice(1).flatMap((level, below): [string, ImpactRates][] => {
    const { perHost, maxUpload } = byImpact[level];
    const own = perHost.find((each) => each.level === level);
    const inherited = maxUpload === byImpact[IMPACT_LEVELS[below] as ImpactLevel].maxUpload;
    if (!own && inherited) return [];
    const [per_host, concurrency] = [finite(own?.perSecond), finite(own?.slots)];
    return [[level, { per_host, concurrency, max_upload: inherited ? undefined : maxUpload }]];
  });
  // Of one range that is written twice, the lower rate holds.
  const limited = ranges
    .filter((each) => Number.isFinite(each.perSecond))
    .sort((a, b) => b.perSecond - a.perSecond);
  return {
    race,
    per_subnet: finite(perSubnet),
    per_range: unlessEmpty(limited.map((each) => [cidrsOf(each.range).join(' '), each.perSecond])),
    bandwidth: finite(bandwidth),
    max_upload: finite(byImpact.low.maxUpload),
    from_impact: unlessEmpty(levels),
  };
}

export const healthLimits = ({ health }: Terms): HealthLimits => ({
  // A query may hold a token.
  checks: health.checks.map(
    ({ host, port, url }) => url?.replace(/[?#].*/, '') ?? `${host}:${port}`,
  ),
  every_seconds: health.everyMs / 1000,
  halt_after: health.haltAfter,
  slow_factor: health.slowFactor,
});

const given = (value: number | undefined, words: (value: number) => string): string[] =>
  value === undefined ? [] : [words(value)];

const bytes = (count: number): string => counted(count, 'byte');

/** A row is empty where its limits are not set. */
export function optionalRateRows(rates: OptionalRates): Record<string, string> {
  const levels = Object.entries(rates.from_impact ?? {}).map(([level, each]) => {
    const limits = [
      ...given(each.per_host, (rate) => `${perSecond(rate)} a host`),
      ...given(each.concurrency, (slots) => `${slots} at once a host`),
      ...given(each.max_upload, (size) => `uploads of ${bytes(size)}`),
    ];
    return `from ${level}: ${limits.join(', ')}`;
  });
  return {
    'Race tests': given(rates.race, (most) => `${most} requests together`).join(),
    Networks: [
      ...given(rates.per_subnet, (rate) => `${perSecond(rate)} a subnet`),
      ...Object.entries(rates.per_range ?? {}).map(([to, rate]) => `${perSecond(rate)} to ${to}`),
    ].join('; '),
    Bandwidth: given(rates.bandwidth, (rate) => `${bytes(rate)} a second`).join(),
    Uploads: given(rates.max_upload, (size) => `at most ${bytes(size)}`).join(),
    'By impact': levels.join('; '),
  };
}

export function healthLine({
  checks,
  every_seconds,
  halt_after,
  slow_factor,
}: HealthLimits): string {
  const slow = `slow from ${slow_factor} times the usual time`;
  if (checks.length === 0) return slow;
  return `${checks.join(', ')} checked every ${every_seconds} s, halted after ${counted(halt_after, 'failure')}; ${slow}`;
}
