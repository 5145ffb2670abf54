// The alerts that a gate raises from its own decisions.

import type { Alert } from '../../control/alerts.js';
import type { DecisionEvent } from '../../records/events.js';

const SLOW_MS = 100;
/** One slow transaction is a busy machine. This many in a row are a slow store. */
const SLOW_BATCHES = 10;

/**
 * An agent's attempt at what it may not do. A question is no attempt, but the hook is asked about
 * a fetch that is about to be made. Scanners look up the name of every address.
 */
export function refusalAlert(event: DecisionEvent, about: number | null): Alert | null {
  const { actor, reason, advisory, door, stage, host } = event;
  if (actor !== 'agent' || (reason !== 'out_of_scope' && reason !== 'forbidden')) return null;
  // Anybody can connect in, and must not be able to pause or stop testing by that.
  if (stage === 'callback') return null;
  if ((advisory && door !== 'hook') || (stage === 'lookup' && host?.endsWith('.arpa'))) return null;
  const message = `An agent tried ${host}, and was refused [${reason}]`;
  return { kind: 'refusal', host, about, message };
}

export class BatchTimes {
  #slow = 0;

  /** `ms` is from asking for the ledger's lock to the commit. */
  add(ms: number): Alert | null {
    this.#slow = ms > SLOW_MS ? this.#slow + 1 : 0;
    if (this.#slow < SLOW_BATCHES) return null;
    this.#slow = 0;
    const message = `${SLOW_BATCHES} decisions in a row took over ${SLOW_MS} ms to record, the last ${Math.round(ms)} ms`;
    return { kind: 'slow_decision', message };
  }
}
