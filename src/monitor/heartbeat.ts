// Keeps this run on the list of those that are running, and there answers to a stop or a pause.
import { randomUUID } from 'node:crypto';
import { machineName } from '../base/machine.js';
import {
  type Answer,
  RUNNING_METER,
  type RunningDoor,
  runningDoorsIn,
} from '../control/running-doors.js';
import { type GateState, REPEATABLE } from '../gate/state.js';
import { operatorName } from '../ledger/ledger.js';

const RENEW_MS = 5000;
const LOOK_MS = 50;

export class Heartbeat {
  /** The gates whose connections and tools count as this run's. */
  readonly gates: GateState[];
  readonly #state: GateState;
  readonly #own: Pick<RunningDoor, 'id' | 'run'>;
  readonly #timers: NodeJS.Timeout[];
  #said = 'null';
  #writing: Promise<unknown> | null = null;

  constructor(state: GateState) {
    const { door, tool = null, actor = 'person' } = state.caller;
    const since = new Date(state.now).toISOString();
    const [operator, machine] = [operatorName(), machineName()];
    const run = { door, tool, actor, operator, since, machine, pid: process.pid };
    this.gates = [state];
    this.#state = state;
    this.#own = { id: randomUUID(), run };
    const look = (): void => {
      if (JSON.stringify(this.#answer) !== this.#said) this.#renew();
    };
    this.#timers = [
      setInterval(() => this.#renew(), RENEW_MS).unref(),
      setInterval(look, LOOK_MS).unref(),
    ];
    this.#renew();
  }

  /** Where the store has failed, the entry is left to lapse. */
  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    if (this.#state.fault) return;
    await this.#writing;
    await this.#replace(() => []);
  }

  get #answer(): Answer | null {
    const { stop, pause } = this.#state.snapshot.controlState;
    if (!stop && !pause) return null;
    const open = this.gates.flatMap((gate) => [...gate.cuttables]);
    const tools = open.filter(({ kind }) => kind === 'tool').length;
    const heard = Math.max(stop?.index ?? 0, pause?.index ?? 0);
    return { heard, connections: open.length - tools, tools };
  }

  #renew(): void {
    if (this.#writing) return;
    const answer = this.#answer;
    this.#said = JSON.stringify(answer);
    this.#writing = this.#replace((renewed) => [{ ...this.#own, renewed, answer }]).then(() => {
      this.#writing = null;
    });
  }

  #replace(entries: (now: number) => RunningDoor[]): Promise<boolean> {
    return this.#state.transact(
      [RUNNING_METER],
      (tx) => {
        const others = runningDoorsIn(tx).filter(({ id }) => id !== this.#own.id);
        tx.setMeter(RUNNING_METER, JSON.stringify([...others, ...entries(tx.now)]));
      },
      REPEATABLE,
    );
  }
}
