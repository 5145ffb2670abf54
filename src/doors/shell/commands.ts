// The commands of a shell that have not ended, and which of them a process or some output is from.
// A command ends when the shell has moved on and all that it started has ended.
import type { Caller } from '../../gate/caller.js';
import type { Gate } from '../../gate/gate.js';
import { Grants } from '../../gate/grants.js';
import type { InnerRuns, Sent } from '../../gate/run-context.js';
import { Command } from './command.js';
import type { Process, ShellProcesses } from './processes.js';

export class Commands implements InnerRuns {
  /** The oldest first. */
  readonly all = new Set<Command>();
  /** The shell's own run, for what no command did. */
  readonly own: Command;
  /** The one that the shell is waiting for. */
  current: Command | undefined;
  /** Known from the shell's first prompt on. */
  processes: ShellProcesses | undefined;
  readonly #gate: Gate;
  /** By `Process.id`, and by process group for those whose parents have ended. */
  readonly #owners = new Map<string | number, Command>();
  /** A connection keeps its list of programs, and so its command, after its process has ended. */
  readonly #senders = new WeakMap<object, Command>();
  /** Started by `remit exec`, in the foreground. */
  #declared: Command | undefined;
  /** The newest command in the background that can print. */
  #talker: Command | undefined;

  constructor(gate: Gate, shell: readonly string[]) {
    const { state } = gate;
    this.#gate = gate;
    this.own = new Command(gate, shell, state.caller, state.grants);
    this.own.run = state.run;
    state.inner = this;
  }

  /** It must be given a `run` record before it is passed to `begin`. */
  create(words: readonly string[], declared: Partial<Caller> = {}): Command {
    const { caller, ledger } = this.#gate.state;
    return new Command(this.#gate, words, { ...caller, ...declared }, ledger && new Grants(ledger));
  }

  /** With `pid`, it is all that this process starts. Otherwise it is what the shell starts next. */
  begin(command: Command, pid?: number): void {
    const [process] = pid === undefined ? [] : (this.processes?.lineage(pid) ?? []);
    command.starter = pid;
    if (process) this.#owners.set(process.id, command);
    if (pid === undefined) this.current = command;
    else if (process && process.group === process.foreground) this.#declared = command;
    this.all.add(command);
    command.print();
  }

  /** Takes out, and gives, each command that has now ended. */
  collect(): Command[] {
    const tools = this.processes?.tools ?? [];
    const owned = tools.map((each): [Process, Command] => [each, this.ownerOf(each.pid)]);
    this.#owners.clear();
    for (const [{ id, group, pid }, command] of owned) {
      this.#owners.set(id, command);
      if (group === pid || !this.#owners.has(group)) this.#owners.set(group, command);
    }
    // What a prompt's own hooks start is in the shell's group, as is a command substitution.
    this.#owners.delete(this.processes?.shell ?? 0);
    const prints = ({ pid, suspended }: Process): boolean =>
      !suspended && this.processes?.holdsTerminal(pid, 1, 2) === true;
    this.#talker = owned.findLast(([each, command]) => command !== this.own && prints(each))?.[1];
    const busy = new Set(
      owned.flatMap(([{ pid }, command]) => (pid === command.starter ? [] : command)),
    );
    const ended = [...this.all].filter((each) => each.status !== undefined && !busy.has(each));
    for (const command of ended) this.all.delete(command);
    if (this.current?.status !== undefined) this.current = undefined;
    if (this.#declared?.status !== undefined || !this.current) this.#declared = undefined;
    return ended;
  }

  ownerOf(pid: number): Command {
    const lineage = this.#owners.size > 0 ? [...(this.processes?.lineage(pid) ?? [])] : [];
    const keys = [...lineage.map(({ id }) => id), ...lineage.map(({ group }) => group)];
    const known = keys.map((key) => this.#owners.get(key)).find(Boolean);
    return known ?? this.current ?? this.own;
  }

  of({ programs, tool }: Sent): Command {
    if (!programs) {
      const user = tool && [...this.all].findLast(({ tools }) => tools.has(tool));
      return user || (this.#declared ?? this.current ?? this.own);
    }
    const pid = programs[0]?.pid;
    const command =
      this.#senders.get(programs) ?? (pid === undefined ? this.of({}) : this.ownerOf(pid));
    this.#senders.set(programs, command);
    if (programs[0]) command.tools.add(programs[0].name);
    return command;
  }

  /** All share one terminal, so output is the foreground command's. The prompt and its echo are nobody's. */
  print(bytes: Buffer): void {
    const command = this.#declared ?? this.current ?? this.#talker;
    if (command) command.print(bytes);
    else if (!this.processes || this.processes.foreground !== this.processes.shell)
      this.own.print(bytes);
  }
}
