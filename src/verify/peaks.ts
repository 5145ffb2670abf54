// The busiest second under each rate. It holds only what is recent, and the hosts nearest their limits.

import { counted } from '../base/text.js';
import { LATENESS_MS } from '../policy/roe/charges.js';

export interface Peak {
  /** The key under the ROE's `rate`, or `supporting` for Remit's own limit on such a host. */
  readonly rate: 'per_host' | 'supporting' | 'total' | 'connects';
  readonly host: string | null;
  /** The most in any one `per`, and when the last of them was let through. */
  readonly peak: number;
  readonly time: string;
  /** A second, unless the limit is less than one a second. */
  readonly per: keyof typeof SPANS;
  /** For each `per`, on average. Null where a lab's ROE lifts it. */
  readonly limit: number | null;
  /** How many may go at once, in a race test too. */
  readonly burst: number;
  /** The most that the limit, the burst and a late timer can put in one `per`. */
  readonly allowed: number | null;
}

export interface PeakSummary {
  /** The nearest to its limit first. A host has an entry for each limit that it has been under. */
  readonly hosts: readonly Peak[];
  /** Whether hosts were left out, none of which came nearer to its limit. */
  readonly more_hosts: boolean;
  /** All requests to targets together, and all new connections. */
  readonly overall: readonly Peak[];
}

const SPANS = { second: 1000, minute: 60_000, hour: 3_600_000 };
const UNITS = { second: 's', minute: 'min', hour: 'h' };
const MAX_HOSTS = 256;
const MAX_SHOWN = 10;
const FIRST_SWEEP = 1000;

const perOf = (perSecond: number): Peak['per'] =>
  perSecond >= 1 ? 'second' : perSecond >= 1 / 60 ? 'minute' : 'hour';

const limitOf = (perSecond: number): number =>
  Number(((perSecond * SPANS[perOf(perSecond)]) / 1000).toFixed(2));

export const writtenRate = (perSecond: number): string =>
  `${limitOf(perSecond)}/${UNITS[perOf(perSecond)]}`;

/** A host with no limit comes after all that have one. */
const nearness = ({ peak, limit }: Peak): number => (limit === null ? -1 / peak : peak / limit);

const nearestFirst = (a: Peak, b: Peak): number => nearness(b) - nearness(a);

/** The times of a meter's latest span, from `start` on. */
interface Recent {
  readonly times: number[];
  readonly span: number;
  start: number;
  /** The greatest burst that any of them was given. */
  burst: number;
  /** The most that it has held. */
  most: number;
}

export class Peaks {
  readonly #recent = new Map<string, Recent>();
  #hosts = new Map<string, Peak>();
  readonly #overall = new Map<string, Peak>();
  #trimmed = false;
  #sweepAt = FIRST_SWEEP;

  get summary(): PeakSummary {
    this.#trim();
    const [hosts, overall] = [[...this.#hosts.values()], [...this.#overall.values()]];
    return { hosts, more_hosts: this.#trimmed, overall };
  }

  count(
    meter: string,
    { rate, host }: Pick<Peak, 'rate' | 'host'>,
    perSecond: number,
    atOnce: number,
    now: number,
  ): void {
    const per = perOf(perSecond);
    const recent = this.#add(meter, SPANS[per], now);
    recent.burst = Math.max(recent.burst, atOnce);
    const peak = recent.times.length - recent.start;
    if (peak <= recent.most) return;
    recent.most = peak;
    const [peaks, name] = [host === null ? this.#overall : this.#hosts, `${meter} ${perSecond}`];
    if (peak <= (peaks.get(name)?.peak ?? 0)) return;
    const { burst, span } = recent;
    const limited = Number.isFinite(perSecond);
    const limit = limited ? limitOf(perSecond) : null;
    const allowed = limited
      ? burst + Math.floor(((span - 1 + LATENESS_MS) * perSecond) / 1000)
      : null;
    const time = new Date(now).toISOString();
    peaks.set(name, { rate, host, peak, time, per, limit, burst, allowed });
    if (this.#hosts.size > 2 * MAX_HOSTS) this.#trim();
  }

  /** What came before is not counted with what comes after. */
  restart(): void {
    this.#recent.clear();
  }

  #add(meter: string, span: number, now: number): Recent {
    if (this.#recent.size > this.#sweepAt) {
      for (const [name, each] of this.#recent)
        if ((each.times.at(-1) as number) <= now - each.span) this.#recent.delete(name);
      this.#sweepAt = FIRST_SWEEP + 2 * this.#recent.size;
    }
    const recent = this.#recent.get(meter) ?? { times: [], span, start: 0, burst: 1, most: 0 };
    this.#recent.set(meter, recent);
    const { times } = recent;
    while ((times[recent.start] ?? now) <= now - span) recent.start++;
    if (recent.start === times.length) recent.burst = 1;
    if (recent.start > times.length / 2) {
      times.splice(0, recent.start);
      recent.start = 0;
    }
    times.push(now);
    return recent;
  }

  #trim(): void {
    const all = [...this.#hosts].sort(([, a], [, b]) => nearestFirst(a, b));
    this.#trimmed ||= all.length > MAX_HOSTS;
    this.#hosts = new Map(all.slice(0, MAX_HOSTS));
  }
}

/** `kept` is whether the ledger verified. */
export function peakLines({ hosts, overall }: PeakSummary, kept: boolean): string[] {
  if (hosts.length + overall.length === 0) return [];
  const rest = '  No other host came nearer to its limit. --json lists more.';
  return [
    kept ? "The ROE's rates were kept. At the busiest:" : 'At the busiest:',
    ...hosts.slice(0, MAX_SHOWN).map(peakLine),
    ...(hosts.length > MAX_SHOWN ? [rest] : []),
    ...overall.filter(({ rate }) => rate !== 'total' || hosts.length > 1).map(peakLine),
  ];
}

function peakLine({ rate, host, peak, per, limit, burst, allowed }: Peak): string {
  const name = `${host ?? 'All targets'}${rate === 'supporting' ? ' (supporting)' : ''}`;
  const seen = `${counted(peak, rate === 'connects' ? 'new connection' : 'request')} in one ${per}`;
  if (limit === null || allowed === null) return `  ${name}: ${seen}, no limit`;
  const why = burst > 1 ? `with a burst of ${burst}` : 'as timers vary';
  const room = peak > limit ? ` on average (${why}, one ${per} may hold ${allowed})` : '';
  return `  ${name}: ${seen}, limit ${limit}/${UNITS[per]}${room}`;
}
