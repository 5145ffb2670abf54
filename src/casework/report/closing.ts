// Warnings that the gate is about to close by the clock.

import { duration } from '../../base/text.js';
import type { Policy } from '../../policy/scope/decide.js';
import { nextBlackout } from '../../policy/scope/window.js';

const NOTICE_MS = 15 * 60_000;

export interface Closing {
  readonly time: number;
  /** The blackout that begins then, or null for the window's end. */
  readonly blackout: string | null;
}

/** What will close the gate within a quarter of an hour, the soonest first. */
export function closingsAfter({ window, blackouts }: Policy, now: number): Closing[] {
  const next = nextBlackout(blackouts, now);
  const closings: Closing[] = [{ time: window.end, blackout: null }];
  if (next && next.start < window.end) closings.unshift({ time: next.start, blackout: next.text });
  return closings.filter(({ time }) => now < time && time - now <= NOTICE_MS);
}

export function warningOf({ time, blackout }: Closing, now: number): string {
  const what = blackout === null ? 'The window closes' : `A blackout (${blackout}) begins`;
  const when = `in ${duration(time - now)}, at ${new Date(time).toISOString()}`;
  return `${what} ${when}. Open connections will be cut then.`;
}
