// What programs have done with connections that were opened. That a command had no HTTP for a port
// is kept in a meter, so that running it again is enough.
import type { GateState } from '../../gate/state.js';

const KEPT_MS = 3_600_000;
const MAX_REMEMBERED = 4096;

const all = new WeakMap<GateState, Habits>();

/** One process at one port. */
export interface Origin {
  readonly process: string;
  /** Stands for the command and the port. Null where the same words could be any program. */
  readonly command: string | null;
}

export class Habits {
  readonly #state: GateState;
  /** The processes that have spoken HTTP. */
  readonly #speakers = new Set<string>();
  /** By process and command. A process keeps its first answer: it may probe, and then speak HTTP. */
  readonly #answers = new Map<string, Promise<boolean>>();
  /** By command: the time that this gate has put in its meter. */
  readonly #noted = new Map<string, number>();

  private constructor(state: GateState) {
    this.#state = state;
  }

  static of(state: GateState): Habits {
    if (!all.has(state)) all.set(state, new Habits(state));
    return all.get(state) as Habits;
  }

  spokeHttp({ process }: Origin): boolean {
    return this.#speakers.has(process);
  }

  noteHttp({ process, command }: Origin): void {
    this.#makeRoom();
    this.#speakers.add(process);
    if (command && this.#noted.delete(command)) this.#write(command, '');
  }

  noteNoHttp(command: string): void {
    const { now } = this.#state;
    if (now < (this.#noted.get(command) ?? 0)) return;
    this.#noted.set(command, now + KEPT_MS);
    this.#write(command, String(now + KEPT_MS));
  }

  /** Whether an earlier process with this command had no HTTP for this port. */
  async hadNoHttp({ process, command }: Origin): Promise<boolean> {
    if (!command) return false;
    this.#makeRoom();
    const key = `${process} ${command}`;
    const answer = this.#answers.get(key) ?? this.#read(command);
    this.#answers.set(key, answer);
    return answer;
  }

  async #read(command: string): Promise<boolean> {
    const meter = this.#meterOf(command);
    let until = 0;
    await this.#state.transact([meter], (tx) => {
      until = Number(tx.meter(meter) ?? 0);
    });
    return this.#state.now < until;
  }

  #write(command: string, until: string): void {
    const meter = this.#meterOf(command);
    void this.#state.transact([meter], (tx) => tx.setMeter(meter, until));
  }

  #makeRoom(): void {
    for (const each of [this.#speakers, this.#answers, this.#noted])
      if (each.size > MAX_REMEMBERED) each.clear();
  }

  /** Keyed, since a command line can hold a secret. */
  #meterOf(command: string): string {
    return `no http ${this.#state.ledger?.keys.digest(-1, command).slice(0, 22)}`;
  }
}
