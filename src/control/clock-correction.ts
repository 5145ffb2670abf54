// Recovery from a clock that ran ahead, and left records dated in the future.
import type { Engagement } from '../base/engagement.js';
import { withLedger } from '../ledger/open.js';
import { type Correction, correctionsIn, MAX_CLOCK_STEP_MS } from '../records/clock.js';
import { CAP_METERS } from './cap-meters.js';

/** September 2001. Of the numbers in meters, only times and a count of bytes can be larger. */
const EARLIEST_TIME = 1e12;

/**
 * A meter's value with each later time brought back to `now`. Every wait, lease and quiet period
 * that was dated by the wrong clock then runs from now, and what the meter has counted is kept.
 */
function broughtBack(value: string, now: number): string {
  let changed = false;
  try {
    const parsed = JSON.parse(value, (_, each: unknown) => {
      if (typeof each !== 'number' || each <= Math.max(now, EARLIEST_TIME)) return each;
      changed = true;
      return now;
    });
    return changed ? JSON.stringify(parsed) : value;
  } catch {
    // Plain words hold no time.
    return value;
  }
}

/** Sets the ledger's time back to the clock's, if the clock is behind it, and records that. */
export function correctClock(engagement: Engagement, why: string): Promise<Correction | null> {
  return withLedger(engagement, async (ledger) => {
    if (ledger.latest - ledger.clock <= MAX_CLOCK_STEP_MS) return null;
    const meters: string[] = [];
    for await (const [key, value] of ledger.meters())
      if (key !== CAP_METERS.bytes && broughtBack(value, ledger.clock) !== value) meters.push(key);
    await ledger.write(
      (tx) => {
        // Someone else may have corrected it meanwhile.
        if (ledger.latest <= tx.now) return;
        tx.append({ type: 'clock_correction', from: new Date(ledger.latest).toISOString(), why });
        for (const key of meters) tx.setMeter(key, broughtBack(tx.meter(key) ?? '', tx.now));
      },
      { meters, byClock: true },
    );
    return correctionsIn(ledger.control).at(-1) ?? null;
  });
}
