// Measures how far a log's clock is from the ledger's, by where the two patterns of traffic fit.
// Any few lines fit somewhere, and moving them there would hide them. So a skew needs evidence.

import { firstWhere } from './traffic.js';

/** Enough for any mistake of time zone. */
const MAX_SECONDS = 26 * 3600;
/** As far as a clock drifts that nobody has set wrongly. */
export const DRIFT_MS = 15 * 60_000;
const SAMPLES = 500;
const PEAKS = 6;
const QUIET_SECONDS = 3;
/** The fewest lines that show a skew: if they confirm most of the ledger, and if only part of it. */
const [FEWEST_FOR_WHOLE, FEWEST_FOR_PART] = [5, 30];

export interface Patterns {
  /** The seconds of the tester's lines, and the times of the entries, in milliseconds and in order. */
  readonly lines: Float64Array;
  readonly entries: Float64Array;
  /** The times of the log's first and last line, whoever sent them. */
  readonly from: number;
  readonly to: number;
}

interface Fit {
  readonly skew: number;
  /** Lines with an entry of their own, and all the entries in the time that the log covers. */
  readonly paired: number;
  readonly covered: number;
  readonly score: number;
}

/** Milliseconds by which the log is ahead, or null where the lines do not show it. */
export function measureSkew(patterns: Patterns): number | null {
  const { lines, entries } = patterns;
  const fits = [0, ...peaks(patterns)].map((skew) => bestNear(patterns, skew, 2400, 200));
  // The sort is stable, so of equal fits the one nearest to no skew wins.
  const [rough, ...others] = fits.sort((a, b) => b.score - a.score) as [Fit, ...Fit[]];
  const best = bestNear(patterns, rough.skew, 400, 10);
  const { paired, covered } = fit(patterns, best.skew, 2000);
  if (paired > 0 && Math.abs(best.skew) <= 2500) return best.skew;
  const drifted = Math.abs(best.skew) <= DRIFT_MS;
  if (best.paired * 2 < paired || (!drifted && paired * 2 <= lines.length)) return null;
  if (paired >= FEWEST_FOR_WHOLE && paired * 2 > entries.length) return best.skew;
  if (best.paired < FEWEST_FOR_PART) return null;
  const rivals = others.filter(({ skew }) => Math.abs(skew - best.skew) > 5000);
  const missed = (each: Fit): number => lines.length - each.paired;
  const alone = rivals.every((rival) => missed(rival) > 2 * missed(best) + FEWEST_FOR_WHOLE);
  return alone || (drifted && paired >= 0.9 * covered) ? best.skew : null;
}

/** Pairs each line with an entry in its own second, give or take `slack`. */
function fit({ lines, entries, from, to }: Patterns, skew: number, slack = 0): Fit {
  const after = (time: number): number =>
    firstWhere(entries.length, (at) => (entries[at] as number) + skew >= time);
  const [first, end] = [after(from - slack), after(to + 1000 + slack)];
  let paired = 0;
  for (let line = 0, entry = first; line < lines.length && entry < end; ) {
    const into = (entries[entry] as number) + skew - (lines[line] as number);
    if (into < -slack) entry++;
    else if (into >= 1000 + slack) line++;
    else {
      paired++;
      entry++;
      line++;
    }
  }
  const covered = end - first;
  return { skew, paired, covered, score: (paired * paired) / Math.max(covered, 1) };
}

/** Of equally good skews, the middle one. */
function bestNear(patterns: Patterns, centre: number, reach: number, step: number): Fit {
  let best: Fit[] = [];
  for (let skew = centre - reach; skew <= centre + reach; skew += step) {
    const next = fit(patterns, skew);
    const gain = next.score - (best[0]?.score ?? -1);
    if (gain > 0) best = [next];
    else if (gain === 0) best.push(next);
  }
  return best[best.length >> 1] as Fit;
}

/**
 * The seconds that have traffic, and how much. An edge is 1 after a pause, and 2 before one.
 * A swing is from -1 for a quiet second to 1 for a busy one.
 */
function perSecond(times: Float64Array) {
  const seconds = new Float64Array(times.length);
  const counts = new Uint32Array(times.length);
  let size = 0;
  for (const time of times) {
    const second = Math.floor(time / 1000);
    if (second !== seconds[size - 1]) seconds[size++] = second;
    counts[size - 1] = (counts[size - 1] as number) + 1;
  }
  const far = (at: number, other: number): boolean =>
    other < 0 ||
    other >= size ||
    Math.abs((seconds[at] as number) - (seconds[other] as number)) > QUIET_SECONDS;
  const edges = new Uint8Array(size).map((_, at) => +far(at, at - 1) + 2 * +far(at, at + 1));
  const mean = times.length / size;
  const used = counts.subarray(0, size);
  const spread = Math.sqrt(used.reduce((sum, count) => sum + (count - mean) ** 2, 0) / size) || 1;
  const swings = Float32Array.from(used, (count) => Math.tanh((count - mean) / spread));
  return { size, seconds, counts, edges, swings };
}

/** The likeliest skews. A sample of the log's seconds each vote for the ledger's that look like them. */
function peaks({ lines, entries }: Patterns): number[] {
  const [log, ledger] = [perSecond(lines), perSecond(entries)];
  const votes = new Float64Array(2 * MAX_SECONDS + 1);
  const spread = (some: number[]): number[] =>
    some.filter((_, at) => at % Math.ceil(some.length / SAMPLES) === 0);
  const all = Array.from({ length: log.size }, (_, at) => at);
  for (const at of new Set([...spread(all), ...spread(all.filter((each) => log.edges[each]))])) {
    const [second, count] = [log.seconds[at] as number, log.counts[at] as number];
    const edge = log.edges[at] as number;
    const near = (each: number): boolean =>
      (ledger.seconds[each] as number) >= second - MAX_SECONDS;
    for (let other = firstWhere(ledger.size, near); other < ledger.size; other++) {
      const slot = second - (ledger.seconds[other] as number) + MAX_SECONDS;
      if (slot < 0) break;
      const theirs = ledger.counts[other] as number;
      const alike = Math.min(count, theirs) / Math.max(count, theirs);
      const bonus = edge & (ledger.edges[other] as number) ? 3 : 0;
      // One of several servers has only a share of each second, but is busy when the ledger is.
      const together = (log.swings[at] as number) * (ledger.swings[other] as number);
      votes[slot] = (votes[slot] as number) + alike + bonus + 3 * together;
    }
  }
  const found: number[] = [];
  while (found.length < PEAKS) {
    let top = MAX_SECONDS;
    for (let away = 1; away <= MAX_SECONDS; away++)
      for (const slot of [MAX_SECONDS + away, MAX_SECONDS - away])
        if ((votes[slot] as number) > (votes[top] as number)) top = slot;
    if (votes[top] === 0) break;
    found.push((top - MAX_SECONDS) * 1000);
    votes.fill(0, Math.max(top - 3, 0), top + 4);
  }
  return found.sort((a, b) => Math.abs(a) - Math.abs(b));
}
