// The doors that are running now, and what each has made of a stop or pause. A killed run writes no
// last record, so this is a meter that each door renews, and no projection of the ledger.

import { codeOf } from '../base/errors.js';
import { machineName } from '../base/machine.js';
import type { Transaction } from '../ledger/ledger.js';
import type { Actor } from '../policy/scope/request.js';
import type { Door } from '../records/events.js';

export const RUNNING_METER = 'roll';
/** For a process on another machine, which may have been killed. */
export const LAPSE_MS = 30_000;
/** For one here that is suspended, or whose ID has gone to another. */
const LOCAL_LAPSE_MS = 3_600_000;

export interface Running {
  readonly door: Door;
  readonly tool: string | null;
  readonly actor: Actor;
  readonly operator: string;
  readonly since: string;
  readonly machine: string;
  readonly pid: number;
}

/** What a gate says of itself while the engagement is stopped or paused. */
export interface Answer {
  /** The index of the latest stop or pause that it has acted on. */
  readonly heard: number;
  readonly connections: number;
  readonly tools: number;
}

export interface RunningDoor {
  readonly id: string;
  readonly run: Running;
  readonly renewed: number;
  readonly answer: Answer | null;
}

function isThere({ run: { machine, pid }, renewed }: RunningDoor, now: number): boolean {
  if (machine !== machineName()) return now - renewed < LAPSE_MS;
  try {
    return now - renewed < LOCAL_LAPSE_MS && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

/** The entries in the meter's text, the oldest first. */
export function runningDoorsOf(meter: string | null | undefined, now: number): RunningDoor[] {
  try {
    return (JSON.parse(meter ?? '[]') as RunningDoor[])
      .filter((entry) => isThere(entry, now))
      .sort((a, b) => a.run.since.localeCompare(b.run.since));
  } catch {
    // A damaged list must not stand in the way of a stop. Each door soon writes itself in again.
    return [];
  }
}

/** The transaction must have asked for `RUNNING_METER`. */
export const runningDoorsIn = (tx: Transaction): RunningDoor[] =>
  runningDoorsOf(tx.meter(RUNNING_METER), tx.now);
