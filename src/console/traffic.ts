// Counts decisions over time and by host, in bounded memory.

import type { Reason } from '../policy/scope/decide.js';
import type { LedgerRecord } from '../records/events.js';

/** Five minutes, an hour and twelve hours. */
const STEPS_MS = [5000, 60_000, 720_000];
const BARS = 60;
const MAX_HOSTS = 5000;
/** A host's current rate is its mean over this many whole seconds. */
const RATE_SECONDS = 5;

export interface Counts {
  allowed: number;
  refused: number;
}

export interface Series {
  readonly step: number;
  readonly bars: readonly (Counts & { readonly time: number })[];
}

export interface HostTraffic extends Counts {
  last: number;
  lastRefusal: Reason | null;
  supporting: boolean;
  /** Allowed requests in each recent second. */
  readonly seconds: Map<number, number>;
}

/** Keys arrive in rising order, so the oldest come first. */
function dropBelow(map: Map<number, unknown>, least: number): void {
  for (const key of map.keys()) {
    if (key >= least) return;
    map.delete(key);
  }
}

export const quietHost = (): HostTraffic => ({
  allowed: 0,
  refused: 0,
  last: 0,
  lastRefusal: null,
  supporting: false,
  seconds: new Map(),
});

export function currentRate({ seconds }: HostTraffic, now: number): number {
  const present = Math.floor(now / 1000);
  let count = 0;
  for (let ago = 1; ago <= RATE_SECONDS; ago++) count += seconds.get(present - ago) ?? 0;
  return count / RATE_SECONDS;
}

export class Traffic {
  /** The first record that was read. */
  first: { readonly index: number; readonly time: number } | null = null;
  /** The hosts seen most lately, the latest last. */
  readonly hosts = new Map<string, HostTraffic>();
  readonly #charts = STEPS_MS.map((step) => ({ step, bars: new Map<number, Counts>() }));

  /** Takes records in the ledger's order. A question to `check` or `filter` is not traffic. */
  add(record: LedgerRecord): void {
    const time = Date.parse(record.time);
    this.first ??= { index: record.index, time };
    if (record.type === 'clock_correction') this.#forgetAfter(time);
    if (record.type !== 'decision' || record.advisory) return;
    const verdict = record.reason === 'ok' ? 'allowed' : 'refused';
    for (const { step, bars } of this.#charts) {
      const at = Math.floor(time / step);
      const bar = bars.get(at) ?? { allowed: 0, refused: 0 };
      bar[verdict]++;
      dropBelow(bars.set(at, bar), at - BARS);
    }

    const host = this.#touch(record.host ?? '(malformed)');
    host[verdict]++;
    host.last = time;
    if (verdict === 'refused') host.lastRefusal = record.reason;
    else host.supporting = record.role === 'supporting';
    if (verdict === 'allowed' && record.stage === 'request') {
      const second = Math.floor(time / 1000);
      host.seconds.set(second, (host.seconds.get(second) ?? 0) + 1);
      dropBelow(host.seconds, second - RATE_SECONDS);
    }
  }

  series(now: number): Series[] {
    return this.#charts.map(({ step, bars }) => ({
      step,
      bars: Array.from({ length: BARS }, (_, place) => {
        const at = Math.floor(now / step) - BARS + 1 + place;
        return { time: at * step, allowed: 0, refused: 0, ...bars.get(at) };
      }),
    }));
  }

  #forgetAfter(time: number): void {
    for (const { step, bars } of this.#charts)
      for (const at of bars.keys()) if (at * step > time) bars.delete(at);
    for (const host of this.hosts.values()) {
      host.seconds.clear();
      host.last = Math.min(host.last, time);
    }
  }

  #touch(name: string): HostTraffic {
    const host = this.hosts.get(name) ?? quietHost();
    this.hosts.delete(name);
    this.hosts.set(name, host);
    if (this.hosts.size > MAX_HOSTS) this.hosts.delete(this.hosts.keys().next().value as string);
    return host;
  }
}
