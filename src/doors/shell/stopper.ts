// What a stop does in a shell. The gate has already cut all traffic. Every tool is ended, and the
// shell itself is left at its prompt, where a person can read, write up and resume.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cuttable, GateState } from '../../gate/state.js';
import { refusals } from '../../policy/scope/refusals.js';
import type { Commands } from './commands.js';

const LOOK_MS = 50;
/** Looks between one interrupt and the next, and before a shell that stays busy is ended. */
const LOOKS = { interrupt: 10, all: 100 };

export class Stopper implements Cuttable {
  readonly kind = 'tool';
  readonly #stopping = new Map<number, Promise<unknown>>();
  readonly #state: GateState;
  readonly #commands: Commands;
  readonly #end: (why: string) => void;
  #stopped = false;

  /** `end` ends the whole sandbox. */
  constructor(state: GateState, commands: Commands, end: (why: string) => void) {
    this.#state = state;
    this.#commands = commands;
    this.#end = end;
    state.cuttables.add(this);
    // It leaves the list once it has ended the tools, which is how a stop is confirmed.
    state.events.on('change', () => this.cutIfRefused());
    this.cutIfRefused();
  }

  /** A `remit stop` that is under way is left to say what came of it. */
  spare(pid: number, done: Promise<unknown>): void {
    const forget = (): boolean => this.#stopping.delete(pid);
    this.#stopping.set(pid, done.then(forget, forget));
  }

  cutIfRefused(): void {
    const { stopped, snapshot, cuttables } = this.#state;
    const { closed } = snapshot.controlState;
    if (closed) this.#end(`The engagement was closed for good at ${closed.time}.`);
    if (stopped === undefined) cuttables.add(this);
    else if (!this.#stopped) void this.#endTools(refusals.stopped(stopped));
    this.#stopped = stopped !== undefined;
  }

  async #endTools(why: string): Promise<void> {
    const { processes, current } = this.#commands;
    if (!processes) return this.#end(why);
    const spared = new Set(this.#stopping.keys());
    void Promise.allSettled(this.#stopping.values())
      .then(() => sleep(LOOK_MS * LOOKS.interrupt))
      .then(() => spared.clear());
    const doomed = new Set([this.#commands.own, ...this.#commands.all]);
    for (let look = 0; look < LOOKS.all; await sleep(LOOK_MS)) {
      // What has been typed since the stop is left alone.
      const running = processes.tools.filter(({ pid }) => doomed.has(this.#commands.ownerOf(pid)));
      const tools = running.map(({ pid }) => pid).filter((pid) => !spared.has(pid));
      const busy = current !== undefined && current.status === undefined;
      if (tools.length === 0 && this.#stopped) this.#state.cuttables.delete(this);
      if (running.length === 0 && !busy) return;
      const waiting = running.length > tools.length;
      // As Ctrl-C does, this ends the shell's loop, which would otherwise start the next tool.
      if (busy && !waiting && look % LOOKS.interrupt === 0)
        processes.signal([processes.shell, ...tools], 'SIGINT');
      else processes.signal(tools, 'SIGKILL');
      if (!waiting || tools.length > 0) look++;
    }
    this.#end(why);
  }
}
