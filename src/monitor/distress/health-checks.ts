// Makes the ROE's scheduled checks while any run is under way. A meter says when each is due, so
// that all gates together make it once.
import { setTimeout as sleep } from 'node:timers/promises';
import type { GateState } from '../../gate/state.js';
import type { HealthCheck } from '../../policy/roe/health-terms.js';
import { checkName, type Distress } from './distress.js';
import type { Prober } from './prober.js';

const LOOK_MS = 1000;
const PATIENCE_MS = 10_000;
/** How long the end of a run waits for a check that is under way. */
const LAST_WAIT_MS = 1000;

const dueMeter = (check: HealthCheck): string => `check ${checkName(check)}`;

export class HealthChecks {
  readonly #state: GateState;
  readonly #prober: Prober;
  readonly #distress: Distress;
  readonly #timer = setInterval(() => this.#look(), LOOK_MS).unref();
  /** By meter: when to ask again whether it is due. */
  readonly #askAt = new Map<string, number>();
  readonly #tasks = new Set<Promise<void>>();
  #closed = false;

  constructor(state: GateState, prober: Prober, distress: Distress) {
    this.#state = state;
    this.#prober = prober;
    this.#distress = distress;
    this.#look();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.race([Promise.all(this.#tasks), sleep(LAST_WAIT_MS, null, { ref: false })]);
    this.#closed = true;
  }

  #look(): void {
    const { terms, facts, controlState } = this.#state.snapshot;
    if (!('health' in terms) || this.#state.closure || controlState.pause || controlState.stopping)
      return;
    for (const check of terms.health.checks) {
      const meter = dueMeter(check);
      if (facts.halted?.has(check.host) || performance.now() < (this.#askAt.get(meter) ?? 0))
        continue;
      this.#askAt.set(meter, Number.POSITIVE_INFINITY);
      const task = this.#makeIfDue(check, terms.health.everyMs).then((askAt) => {
        this.#askAt.set(meter, askAt);
        this.#tasks.delete(task);
      });
      this.#tasks.add(task);
    }
  }

  /** Gives the time at which to ask again. */
  async #makeIfDue(check: HealthCheck, everyMs: number): Promise<number> {
    const [meter, began] = [dueMeter(check), performance.now()];
    let [due, waitMs] = [false, 0];
    const asked = await this.#state.transact([meter], (tx) => {
      const age = Math.abs(tx.now - Number(tx.meter(meter) ?? 0));
      due = age >= everyMs - LOOK_MS / 2;
      waitMs = due ? everyMs : everyMs - age;
      if (due) tx.setMeter(meter, String(tx.now));
    });
    if (asked && due && !this.#closed) {
      const sample = await this.#prober.send(check, PATIENCE_MS);
      if (sample && !this.#closed) await this.#distress.checked(check, sample);
    }
    return began + waitMs - LOOK_MS / 2;
  }
}
