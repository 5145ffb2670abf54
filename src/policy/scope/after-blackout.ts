// Under `wait_after_blackout`, a blackout lasts until someone resumes after its end.
import { type Blackout, nextBlackout } from './window.js';

type Next = ReturnType<typeof nextBlackout>;

/** Finding the next blackout is slow, and a gate asks about the same moment with each request. */
const lastAsked = new WeakMap<readonly Blackout[], { since: number; next: Next }>();

/** The text of a blackout that has ended between `since` and `now`, or null. */
export function endedSince(
  blackouts: readonly Blackout[],
  since: number,
  now: number,
): string | null {
  let known = lastAsked.get(blackouts);
  if (known?.since !== since) {
    known = { since, next: nextBlackout(blackouts, since) };
    lastAsked.set(blackouts, known);
  }
  return known.next && known.next.end < now ? known.next.text : null;
}
