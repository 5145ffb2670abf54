// What commands have done with connections that were opened. That one had no HTTP for a port is kept
// in a meter, so that running it again is enough.
import type { GateState } from '../../gate/state.js';

const KEPT_MS = 3_600_000;
const MAX_REMEMBERED = 4096;

const all = new WeakMap<GateState, Habits>();

export class Habits {
  readonly #state: GateState;
  /** The processes that have spoken HTTP. */
  readonly #speakers = new Set<string>();
  /** By command and port: until when it is taken to have no HTTP. */
  readonly #until = new Map<string, number>();

  private constructor(state: GateState) {
    this.#state = state;
  }

  static of(state: GateState): Habits {
    if (!all.has(state)) all.set(state, new Habits(state));
    return all.get(state) as Habits;
  }

  spokeHttp(process: string): boolean {
    return this.#speakers.has(process);
  }

  noteHttp(process: string, command: string): void {
    if (this.#speakers.size >= MAX_REMEMBERED) this.#speakers.clear();
    this.#speakers.add(process);
    if (this.#until.get(command)) this.#set(command, 0, true);
  }

  /** `lasting` where `command` says what the program does, and so holds for other runs. */
  noteNoHttp(command: string, lasting: boolean): void {
    this.#set(command, this.#state.now + KEPT_MS, lasting);
  }

  async hasNoHttp(command: string, lasting: boolean): Promise<boolean> {
    if (lasting && !this.#until.has(command)) {
      const meter = this.#meterOf(command);
      await this.#state.transact([meter], (tx) => {
        if (!this.#until.has(command)) this.#set(command, Number(tx.meter(meter) ?? 0), false);
      });
    }
    return this.#state.now < (this.#until.get(command) ?? 0);
  }

  #set(command: string, until: number, stored: boolean): void {
    if (this.#until.size >= MAX_REMEMBERED) this.#until.clear();
    this.#until.set(command, until);
    if (!stored) return;
    const meter = this.#meterOf(command);
    void this.#state.transact([meter], (tx) => tx.setMeter(meter, until ? String(until) : ''));
  }

  /** Keyed, since a command line can hold a secret. */
  #meterOf(command: string): string {
    return `no http ${this.#state.ledger?.keys.digest(-1, command).slice(0, 22)}`;
  }
}
