// One command of a shell: a run of its own, with its own approvals and its own evidence.
import { commandLine } from '../../casework/report/proposal.js';
import type { Caller } from '../../gate/caller.js';
import type { Gate } from '../../gate/gate.js';
import type { Grants } from '../../gate/grants.js';
import type { RunContext } from '../../gate/run-context.js';
import { commandCapture, OutputTap } from '../sandbox/capture-output.js';

/** What a command has printed is saved while it runs, so that a kill loses no more than this long. */
const SAVE_MS = { first: 5000, longest: 60_000 };

export class Command implements RunContext {
  caller: Caller;
  run: number | undefined;
  readonly grants: Grants | null;
  readonly words: readonly string[];
  /** The programs that have made its traffic. */
  readonly tools = new Set<string>();
  /** Set once the shell has moved on. What it started may still be running. */
  status: number | undefined;
  /** The `remit exec` that started it, which outlives it. */
  starter: number | undefined;
  /** The person has said no to a question of its making, and is asked no other. */
  declined = false;
  readonly #gate: Gate;
  readonly #output = new OutputTap();
  #unsaved: OutputTap | null = null;
  #timer: NodeJS.Timeout | undefined;
  #wait = SAVE_MS.first;

  constructor(gate: Gate, words: readonly string[], caller: Caller, grants: Grants | null) {
    this.#gate = gate;
    this.words = words;
    this.caller = caller;
    this.grants = grants;
  }

  /** As it was typed. */
  get line(): string {
    return this.starter === undefined ? (this.words.at(-1) ?? '') : commandLine(this.words);
  }

  /** Whether it is running, and is this command of Remit's and nothing else. */
  isCallOf(name: string): boolean {
    const { status, line } = this;
    const unquoted = line.replace(/'[^']*'|"[^"$`]*"/g, '');
    const alone = status === undefined && !/[;&|`$<>\n]/.test(unquoted);
    return alone && `${line} `.startsWith(`remit ${name} `);
  }

  /** Adds to its output. With nothing, it still has the command's words saved soon. */
  print(bytes: Buffer = Buffer.alloc(0)): void {
    this.#output.add(bytes);
    this.#unsaved ??= new OutputTap();
    this.#unsaved.add(bytes);
    this.#timer ??= setTimeout(() => {
      if (this.#unsaved) void this.#keep(this.#unsaved, null);
      [this.#unsaved, this.#timer] = [null, undefined];
      this.#wait = Math.min(this.#wait * 2, SAVE_MS.longest);
    }, this.#wait).unref();
  }

  /** Keeps the command with all its output. */
  async save(status: number): Promise<void> {
    clearTimeout(this.#timer);
    await this.#keep(this.#output, status);
  }

  async #keep({ body }: OutputTap, status: number | null): Promise<void> {
    if (this.run === undefined) return;
    const kept = this.#gate.capture(commandCapture(this.run, this.words, status, body));
    this.#gate.flush();
    await kept;
  }
}
