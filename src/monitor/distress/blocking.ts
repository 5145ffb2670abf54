// Notices when a host turns most requests away. A scan of forbidden paths looks the same, so this
// is only a reason to check on the host.

const TURNED_AWAY = new Set([401, 403, 406, 423]);
const WINDOW = 20;
const MOST = 16;
const ASK_EVERY_MS = 30_000;

export interface Refusals {
  answers: number;
  turnedAway: number;
  askedAt: number;
}

export const isTurnedAway = (status = 0): boolean => TURNED_AWAY.has(status);

/** Counts one answer. True if it is time to check on the host. */
export function suspectsBlock(refusals: Refusals, status: number, now: number): boolean {
  if (isTurnedAway(status)) refusals.turnedAway++;
  // A window begins with a refusal.
  if (refusals.turnedAway === 0 || ++refusals.answers < WINDOW) return false;
  const suspect = refusals.turnedAway >= MOST && Math.abs(now - refusals.askedAt) >= ASK_EVERY_MS;
  Object.assign(refusals, { answers: 0, turnedAway: 0 }, suspect && { askedAt: now });
  return suspect;
}
