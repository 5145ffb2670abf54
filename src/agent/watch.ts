// Ends or holds a run from outside the model: a stop, a pause, the window's end, or a signal.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../base/errors.js';
import type { Gate } from '../gate/gate.js';
import { barred, type RefusalCause } from '../policy/scope/decide.js';
import type { EndCause } from '../records/agent-events.js';

export const LOOK_MS = 200;

/** Unwinds a run from wherever it is. */
export class Ended extends Error {
  readonly why: EndCause;

  constructor(why: EndCause, message: string) {
    super(message);
    this.why = why;
  }
}

const CAUSES: Partial<Record<RefusalCause[0], EndCause>> = {
  closed: 'closed',
  stopped: 'stopped',
  not_started: 'window',
  expired: 'window',
  blackout: 'window',
};

export class Watch {
  readonly #gate: Gate;
  readonly #outer: AbortSignal | undefined;
  readonly #say: (message: string) => void;
  readonly #end = new AbortController();
  readonly signal: AbortSignal = this.#end.signal;
  /** Cancels the calls of one step, while the run goes on. */
  #asked: { readonly isOff: () => Promise<boolean>; readonly cancel: AbortController } | undefined;
  readonly #timer = setInterval(() => this.#look(true), LOOK_MS);

  constructor(gate: Gate, outer: AbortSignal | undefined, say: (message: string) => void) {
    this.#gate = gate;
    this.#outer = outer;
    this.#say = say;
  }

  get paused(): boolean {
    const { pause, stop, closed } = this.#gate.state.snapshot.controlState;
    return Boolean(pause && !stop && !closed);
  }

  /** Waits out a pause, and throws `Ended` where the run may not go on. */
  async proceed(): Promise<void> {
    for (let told = false; ; told = true) {
      await this.#look();
      this.signal.throwIfAborted();
      if (!this.paused) return told ? this.#say('Resumed.') : undefined;
      if (!told) this.#say('Paused. The agent waits for "remit resume".');
      await sleep(LOOK_MS);
    }
  }

  /** While `work` runs, what it does `within` a limit also ends as soon as `isOff`. */
  async unless<T>(isOff: () => Promise<boolean>, work: () => Promise<T>): Promise<T> {
    this.#asked = { isOff, cancel: new AbortController() };
    try {
      return await work();
    } finally {
      this.#asked = undefined;
    }
  }

  /** Runs `work` with a signal that ends with the run, or after `ms`. */
  async within<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const limit = new AbortController();
    const abort = (): void => limit.abort();
    const timer = setTimeout(abort, ms);
    const ends = [this.signal, this.#asked?.cancel.signal];
    for (const end of ends) end?.addEventListener('abort', abort);
    if (ends.some((end) => end?.aborted)) abort();
    try {
      return await work(limit.signal);
    } finally {
      clearTimeout(timer);
      for (const end of ends) end?.removeEventListener('abort', abort);
    }
  }

  /** Ends the run with this error, once the step that is under way is on record. */
  fail(error: unknown): void {
    this.#end.abort(error);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  /** A gentle stop lets the call that is under way finish, so `midCall` it waits out the grace. */
  async #look(midCall = false): Promise<void> {
    if (this.#outer?.aborted) this.#end.abort(new Ended('interrupted', 'It was interrupted.'));
    const cause = await this.#gate.state.refresh().then(
      () => (midCall && this.#inGrace ? null : this.#cause()),
      (error: unknown): RefusalCause => ['unrecordable', messageOf(error)],
    );
    if (cause) this.#end.abort(new Ended(CAUSES[cause[0]] ?? 'unauthorized', cause[1]));
    const asked = this.#asked;
    // Where the ledger cannot say, the call is not made.
    if (await asked?.isOff().catch(() => true)) asked?.cancel.abort();
  }

  get #inGrace(): boolean {
    const { snapshot, now } = this.#gate.state;
    const { stopping } = snapshot.controlState;
    return stopping !== null && now < Date.parse(stopping.until);
  }

  #cause(): RefusalCause | null {
    const conduct = this.#gate.state.snapshot.authorization?.terms.conduct;
    if (conduct?.level === 'L0') return barred(conduct, { actor: 'agent' });
    return this.paused ? null : this.#gate.state.closure;
  }
}
