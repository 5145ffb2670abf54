// The alerts that the clock alone brings about. Each is raised once, by whichever gate is running.

import { alertMeter, raiseAlert } from '../control/alerts.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Transaction } from '../ledger/ledger.js';
import { nextBlackout } from '../policy/scope/window.js';

const MINUTE_MS = 60_000;
const BEFORE_END_MINUTES = [5, 30, 60];
const BEFORE_BLACKOUT_MINUTES = 15;
const SHARES_OF_PAUSE = [1, 0.95, 0.75];

const TOLD_METER = 'countdowns';
export const COUNTDOWN_METERS = [TOLD_METER, alertMeter('window'), alertMeter('long_pause')];

export interface Countdown {
  readonly to: 'end' | 'blackout' | 'pause';
  /** Names the moment that is counted down to, and the step that has been reached. */
  readonly step: string;
  readonly message: string;
}

function minutes(ms: number): string {
  const count = Math.floor(ms / MINUTE_MS);
  return count === 0 ? 'under a minute' : `${count} minute${count === 1 ? '' : 's'}`;
}

export function countdownsAt(
  { authorization, controlState }: PolicySnapshot,
  now: number,
): Countdown[] {
  if (!authorization || controlState.stop) return [];
  const { window, blackouts, maxPauseMs } = authorization.terms;
  if (now > window.end) return [];
  const found: Countdown[] = [];
  const cutAt = (time: number): string =>
    `in ${minutes(time - now)}, at ${new Date(time).toISOString()}. Open connections will be cut then.`;

  const mark = BEFORE_END_MINUTES.find((each) => window.end - now <= each * MINUTE_MS);
  if (mark) {
    const message = `The window closes ${cutAt(window.end)}`;
    found.push({ to: 'end', step: `${window.end} ${mark}`, message });
  }
  const next = nextBlackout(blackouts, now);
  const horizon = Math.min(window.end, now + BEFORE_BLACKOUT_MINUTES * MINUTE_MS);
  if (next && now < next.start && next.start <= horizon) {
    const message = `A blackout (${next.text}) begins ${cutAt(next.start)}`;
    found.push({ to: 'blackout', step: `${next.start}`, message });
  }
  const since = controlState.pausedSince ?? now;
  const share = SHARES_OF_PAUSE.find((each) => now - since >= each * maxPauseMs);
  if (share) {
    const limit = `limit of ${minutes(maxPauseMs)}`;
    const message =
      share === 1
        ? `The pause has reached its ${limit}, so open connections were cut. Tools must connect again after "remit resume".`
        : `The pause has lasted ${minutes(now - since)}, and reaches its ${limit} ${cutAt(since + maxPauseMs)} To keep them, run "remit resume".`;
    found.push({ to: 'pause', step: `${since} ${share}`, message });
  }
  return found;
}

/** The transaction must have asked for `COUNTDOWN_METERS`. */
export function raiseCountdowns(tx: Transaction, snapshot: PolicySnapshot): void {
  const told = JSON.parse(tx.meter(TOLD_METER) ?? '{}') as Record<string, string>;
  for (const { to, step, message } of countdownsAt(snapshot, tx.now)) {
    if (told[to] === step) continue;
    told[to] = step;
    const kind = to === 'pause' ? 'long_pause' : 'window';
    raiseAlert(tx, snapshot, { kind, message, subject: `${to} ${step}` });
    tx.setMeter(TOLD_METER, JSON.stringify(told));
  }
}
