// Gives a tool a pseudo-terminal of its own, and relays the operator's keys to it. The tool never
// holds the operator's terminal, so it can neither type into it nor read what is meant for others.
import { EventEmitter } from 'node:events';
import { fstatSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import { InputError, messageOf } from '../../base/errors.js';
import * as tty from './tty.js';

/** No event tells of `fg`, or of new modes on either side, so the relay looks this often. */
const TICK_MS = 10;
/** Input belongs to the tool until the keyboard has been quiet for this long. */
const QUIET_MS = { ended: 500, suspended: 50 };
/** A process that no shell could resume is not stopped by SIGTSTP. It goes on after this many ticks. */
const TICKS_TO_STOP = 100;

/** Lines are edited and echoed, as they are while no program is in charge of the keyboard. */
const isPlain = (modes: tty.Modes): boolean => tty.has(modes, tty.ICANON, tty.ECHO);

const isPipe = (fd: number): boolean => fstatSync(fd).isFIFO() || fstatSync(fd).isSocket();

function tryOpen(path: string): number | null {
  try {
    return tty.openNonBlocking(path);
  } catch {
    return null;
  }
}

interface Events {
  /** Whether the operator's terminal has stopped turning a newline into a new line. */
  raw: [boolean];
  /** Input on its way to the tool, whose terminal will echo it. `shown` if it is on the screen already. */
  echo: [input: Buffer, shown: boolean];
  /** What the tool must be sent, to follow Remit into a suspension and out of it. */
  job: ['SIGTSTP' | 'SIGCONT'];
}

export class Terminal extends EventEmitter<Events> {
  /** The operator's terminal. It never blocks. */
  readonly outer: number;
  readonly master: number;
  readonly slave: number;
  /** Which of standard input, output and error are the operator's terminal. */
  readonly streams: readonly number[];
  readonly #probe: number;
  /** Otherwise a pager or another part of a pipeline may be using the terminal too. */
  readonly #alone: boolean;
  #state: 'new' | 'running' | 'suspended' | 'ended' = 'new';
  #timer: NodeJS.Timeout | undefined;
  #initial: tty.Modes | null = null;
  /** While Remit has the keyboard: the modes that it found, and those that it set. */
  #taken: { readonly found: tty.Modes; readonly set: tty.Modes } | null = null;
  #unsent: Buffer = Buffer.alloc(0);
  #lastInput = Number.NEGATIVE_INFINITY;
  #discarded = false;
  #interrupted = false;
  #ticksSuspended = 0;
  #lent = false;

  /** Null where Remit has no terminal. With `streamsOnly`, also where no standard stream is one. */
  static open(streamsOnly = false): Terminal | null {
    const ttys = [0, 1, 2].filter((fd) => isatty(fd));
    if (streamsOnly && ttys.length === 0) return null;
    const controlling = tryOpen('/dev/tty');
    if (controlling !== null) return new Terminal(controlling, ttys.filter(tty.isControlling));
    const [first] = ttys;
    const outer = first === undefined ? null : tryOpen(`/proc/self/fd/${first}`);
    if (outer === null) return null;
    const same = ttys.filter((fd) => fstatSync(fd).rdev === fstatSync(outer).rdev);
    return new Terminal(outer, same);
  }

  private constructor(outer: number, streams: readonly number[]) {
    super();
    // A run that the kernel had stopped in the background could not obey a stop.
    tty.neverStopForTerminal();
    // As it exits, Node would put back the modes that it started in, which may have been a pager's.
    process.on('exit', () => {
      this.#release();
      for (const fd of streams) tty.sendToNull(fd);
    });
    this.outer = outer;
    this.streams = streams;
    this.#alone = streams.includes(0) && streams.includes(1) && !isPipe(2);
    try {
      ({ master: this.master, slave: this.slave, probe: this.#probe } = tty.openPseudoTerminal());
    } catch (error) {
      throw new InputError(
        `The tool cannot be given a terminal: ${messageOf(error)}. Check that /dev/pts is mounted and not full.`,
      );
    }
  }

  /** Whether the tool's output is to be passed on as it is. */
  get raw(): boolean {
    return (this.#taken !== null || this.#lent) && this.#alone;
  }

  get lent(): boolean {
    return this.#lent;
  }

  /** When a key was last relayed, by `performance.now`. */
  get lastInput(): number {
    return this.#lastInput;
  }

  /** Whether the tool's terminal puts a carriage return before each newline. */
  get addsReturns(): boolean {
    const modes = tty.modesOf(this.slave);
    return modes !== null && tty.has(modes, tty.OPOST, tty.ONLCR);
  }

  /** Whether the last key was a Ctrl-C that only the tool's terminal turned into a signal. */
  get interrupted(): boolean {
    return this.#interrupted;
  }

  /** Just before the tool starts. */
  start(): void {
    const [outer, fresh] = [tty.modesOf(this.outer), tty.modesOf(this.slave) as tty.Modes];
    // A shell's line editor or a pager has modes of its own, which are no start for the tool.
    this.#initial = outer && isPlain(outer) ? outer : tty.withFlags(fresh, true, tty.IUTF8);
    tty.setModes(this.slave, this.#initial);
    this.#state = 'running';
    process.on('SIGCONT', this.#resume);
    this.#timer = setInterval(() => this.#tick(), TICK_MS).unref();
    this.#tick();
  }

  /** Sends a keyboard signal to the tool's whole foreground job. False for any other signal. */
  signal(name: NodeJS.Signals): boolean {
    if (name !== 'SIGINT' && name !== 'SIGQUIT') return false;
    tty.signalJob(this.master, constants.signals[name]);
    return true;
  }

  /** While `use` runs, the operator's terminal has its own modes, and no key reaches the tool. */
  async lend<Result>(use: () => Promise<Result>): Promise<Result> {
    this.#lent = true;
    this.#release();
    try {
      return await use();
    } finally {
      this.#lent = false;
      this.#tick();
    }
  }

  /** The tool has been suspended, so the job that Remit is part of follows it. */
  async suspend(): Promise<void> {
    if (this.#state !== 'running') return;
    this.#state = 'suspended';
    this.#ticksSuspended = 0;
    await this.#discardInput(QUIET_MS.suspended);
    if (this.#state !== 'suspended') return;
    this.#release();
    await this.#say('Suspended. This shell is outside the gate. "fg" goes back to the tool.');
    process.kill(0, 'SIGTSTP');
  }

  /** The tool has ended. Whatever is typed from now until `leave` is dropped. */
  end(): void {
    this.#state = 'ended';
    process.off('SIGCONT', this.#resume).off('SIGTSTP', this.#onSuspension);
  }

  /** Hands the terminal back, with none of the tool's input left in it. */
  async leave(quiet: boolean): Promise<void> {
    const started = this.#initial !== null;
    this.end();
    clearInterval(this.#timer);
    const typedAt = (): boolean => this.#lastInput > Number.NEGATIVE_INFINITY;
    const hadKeyboard = this.#mayRead() && (this.streams.includes(0) || typedAt());
    if (hadKeyboard) await this.#discardInput(QUIET_MS.ended);
    this.#release();
    if (!hadKeyboard || (!typedAt() && (quiet || !started))) return;
    const dropped = this.#discarded ? ' Input that the tool did not read was dropped.' : '';
    await this.#say(
      `You have left the gate: what you type now is not checked or recorded.${dropped}`,
    );
  }

  /** Takes or gives up the keyboard, as the tool's modes now call for. */
  syncModes(): void {
    if (this.#state !== 'running' || this.#lent) return;
    const [outer, inner] = [tty.modesOf(this.outer), tty.modesOf(this.slave)];
    const found = this.#taken?.found ?? outer;
    if (!found || !inner || tty.inBackground(this.outer) || !this.#wantsKeyboard(found, inner)) {
      this.#release();
      return;
    }
    let set = tty.withFlags(found, false, tty.ICANON, tty.ECHO, tty.IEXTEN, tty.INPUT_PROCESSING);
    set[tty.KEY.minimum] = 1;
    set[tty.KEY.time] = 0;
    // In a pipeline, Ctrl-C is for every part, and the other parts print too.
    if (this.#alone) set = tty.withFlags(set, false, tty.ISIG, tty.OPOST);
    else set = tty.withFlags(set, tty.has(inner, tty.ISIG), tty.ISIG);
    if (this.#taken?.set.equals(set)) return;
    tty.setModes(this.outer, set);
    this.#taken = { found, set };
    this.emit('raw', this.raw);
  }

  /** In a pipeline, whole lines are relayed as they are, until the tool needs more. */
  #wantsKeyboard(outer: tty.Modes, inner: tty.Modes): boolean {
    if (this.#alone || !this.#initial?.equals(inner)) return true;
    return !isPlain(outer) && tty.isBeingRead(this.#probe);
  }

  #tick(): void {
    if (this.#state === 'suspended' && ++this.#ticksSuspended > TICKS_TO_STOP) this.#resume();
    if (this.#state === 'ended' && this.#taken) this.#drop();
    if (this.#state !== 'running') return;
    // It goes first and once, since a listener that stayed would keep the process from stopping.
    if (!process.listeners('SIGTSTP').includes(this.#onSuspension))
      process.prependOnceListener('SIGTSTP', this.#onSuspension);
    this.syncModes();
    tty.copySize(this.outer, this.master);
    if (!tty.modesOf(this.outer) && tty.isBeingRead(this.#probe)) this.#accept(Buffer.alloc(0));
    while (this.#send() && this.#mayRead()) {
      const input = tty.readWaiting(this.outer);
      if (!input) break;
      this.#accept(input);
    }
  }

  /** On the terminal itself, since standard error may go elsewhere. */
  #say(words: string): Promise<unknown> {
    return tty.writeAll(this.outer, Buffer.from(`remit: ${words}\n`));
  }

  #mayRead(): boolean {
    const modes = tty.modesOf(this.outer);
    return (
      !this.#lent &&
      modes !== null &&
      !tty.inBackground(this.outer) &&
      (this.#taken !== null || isPlain(modes))
    );
  }

  /** Empty input is the end of it, as after Ctrl-D. */
  #accept(input: Buffer): void {
    const modes = tty.modesOf(this.slave) as tty.Modes;
    this.#lastInput = performance.now();
    this.#interrupted = tty.has(modes, tty.ISIG) && input.at(-1) === modes[tty.KEY.interrupt];
    this.#unsent = input.length > 0 ? input : modes.subarray(tty.KEY.end, tty.KEY.end + 1);
    if (tty.has(modes, tty.ECHO)) this.emit('echo', input, this.#taken === null);
  }

  /** False while the tool's terminal is full. */
  #send(): boolean {
    try {
      if (this.#unsent.length > 0)
        this.#unsent = this.#unsent.subarray(writeSync(this.master, this.#unsent));
    } catch {
      // EAGAIN: the next tick tries again.
    }
    return this.#unsent.length === 0;
  }

  #drop(): void {
    while (this.#mayRead() && tty.readWaiting(this.outer)?.length) {
      this.#lastInput = performance.now();
      this.#discarded = true;
    }
  }

  async #discardInput(quietMs: number): Promise<void> {
    for (this.#drop(); performance.now() - this.#lastInput < quietMs; this.#drop())
      await sleep(TICK_MS);
    if (this.#mayRead()) tty.flushInput(this.outer);
  }

  /** Modes that another program has set in the meantime are left as they are. */
  #release(): void {
    if (!this.#taken) return;
    if (!tty.inBackground(this.outer) && tty.modesOf(this.outer)?.equals(this.#taken.set))
      tty.setModes(this.outer, this.#taken.found);
    this.#taken = null;
    this.emit('raw', false);
  }

  readonly #onSuspension = (): void => {
    if (this.#state === 'running') this.emit('job', 'SIGTSTP');
    this.#state = 'suspended';
    this.#ticksSuspended = 0;
    this.#release();
    if (process.listenerCount('SIGTSTP') === 0) process.kill(process.pid, 'SIGTSTP');
  };

  readonly #resume = (): void => {
    this.#release();
    this.#state = 'running';
    this.#tick();
    this.emit('job', 'SIGCONT');
  };
}
