// Replays the ROE's rates. Each meter here is the gate's own, with all its credit for lateness given,
// so it is never ahead of the gate's: what a gate admitted passes. That credit does not add up, so a
// ledger that is even slightly too fast fails in the end.

import { DRAWS, hostMeter, LATENESS_MS, type RoeCharge } from '../policy/roe/charges.js';
import type { Request } from '../policy/scope/request.js';
import type { Target } from '../policy/scope/target.js';
import { type Peak, type PeakSummary, Peaks, writtenRate } from './peaks.js';

/** For the rounding of fractions of a millisecond. */
const ROUNDING_MS = 0.01;
const FIRST_SWEEP = 1000;

/** How many may go at once. A race may begin with the last of a burst. */
const atOnce = ({ burst, together = 1 }: RoeCharge): number => burst - 1 + together;

export class RateReplay {
  /** By meter: when the next event is due (the generic cell rate algorithm). */
  readonly #due = new Map<string, number>();
  readonly #peaks = new Peaks();
  #sweepAt = FIRST_SWEEP;

  get peaks(): PeakSummary {
    return this.#peaks.summary;
  }

  /** Takes from every limit and gives null, or takes from none and gives the one that is spent. */
  spend(request: Request, charges: readonly RoeCharge[], now: number): RoeCharge | null {
    for (const charge of charges) this.#count(request, charge, now);
    const rated = charges.filter(({ perSecond }) => Number.isFinite(perSecond));
    const spent = rated.find((charge) => {
      const ahead = (atOnce(charge) - 1) * (1000 / charge.perSecond);
      return (this.#due.get(charge.meter) ?? now) - ahead > now + ROUNDING_MS;
    });
    if (spent) return spent;
    const rested = now - LATENESS_MS;
    for (const { meter, perSecond } of rated)
      this.#due.set(meter, Math.max(this.#due.get(meter) ?? rested, rested) + 1000 / perSecond);
    if (this.#due.size > this.#sweepAt) {
      for (const [meter, due] of this.#due) if (due <= rested) this.#due.delete(meter);
      this.#sweepAt = FIRST_SWEEP + 2 * this.#due.size;
    }
    return null;
  }

  /** For an amendment or a correction of the clock, after which a gate may forget what was spent. */
  restart(): void {
    this.#due.clear();
    this.#peaks.restart();
  }

  restartHost(host: string): void {
    this.#due.delete(hostMeter(host));
  }

  #count({ target, stage = 'ask' }: Request, charge: RoeCharge, now: number): void {
    const { key, perSecond } = charge;
    const ofHost = key === 'per_host' || (key === 'supporting' && DRAWS[stage].rate === 'requests');
    if (!ofHost && key !== 'total' && key !== 'connects') return;
    const host = ofHost ? (target as Target).host : null;
    this.#peaks.count(
      charge.meter,
      { rate: key as Peak['rate'], host },
      perSecond,
      atOnce(charge),
      now,
    );
  }
}

export function tooFast(charge: RoeCharge): string {
  const limit = `${writtenRate(charge.perSecond)}, with a burst of ${atOnce(charge)}`;
  return charge.key === 'supporting'
    ? `It came too soon for the rate of a supporting host (${limit}).`
    : `It came too soon for the ROE's rate.${charge.key} (${limit}).`;
}
