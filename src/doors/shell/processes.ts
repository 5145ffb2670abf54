// The processes of a shell's sandbox. An ID is the one in there, unless it is called `outer`.
import { readdirSync, statSync } from 'node:fs';
import { readProc } from '../../base/suspension.js';
import { linkAt } from '../sandbox/program-names.js';

export interface Process {
  readonly pid: number;
  /** With its start time, since a process ID is used again. */
  readonly id: string;
  readonly parent: number;
  readonly group: number;
  /** The group that has its terminal. */
  readonly foreground: number;
  readonly suspended: boolean;
}

/** Null for one that has ended. `proc` is below /proc. See proc_pid_stat(5). */
function processIn(proc: string, pid: number): Process | null {
  const stat = readProc(`${proc}/${pid}/stat`);
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!fields || (fields[0] === 'Z' && fields[17] === '1')) return null;
  const [parent, group, foreground] = [1, 2, 5].map((at) => Number(fields[at]));
  const suspended = fields[0] === 'T';
  return { pid, id: `${pid} ${fields[19]}`, parent, group, foreground, suspended } as Process;
}

function allIn(proc: string): Process[] {
  try {
    const pids = readdirSync(`/proc/${proc}`).map(Number).filter(Boolean);
    return pids.flatMap((pid) => processIn(proc, pid) ?? []);
  } catch {
    // The sandbox has ended.
    return [];
  }
}

/** Parents come before their children. */
function outerIdsBelow(outer: number): number[] {
  const [all, found] = [allIn('.'), [outer]];
  for (const each of found) for (const { pid, parent } of all) if (parent === each) found.push(pid);
  return found.slice(1);
}

/** Its ID in each PID namespace, from this process's inwards. */
const idsOf = (outer: number | 'self'): string[] =>
  (/\nNSpid:\t(.*)/.exec(readProc(`${outer}/status`) ?? '')?.[1] ?? '').split('\t');

export const innerId = (outer: number): number => Number(idsOf(outer)[idsOf('self').length]);

export class ShellProcesses {
  /** Remit's own processes in there have lower IDs, and all that the shell starts has higher ones. */
  readonly shell: number;
  readonly #outerFirst: number | undefined;
  readonly #proc: string;
  readonly #terminal: string | null;

  /** `terminal` is this process's descriptor for the sandbox's terminal. */
  constructor(outerKeeper: number, shell: number, terminal: number) {
    this.shell = shell;
    this.#outerFirst = outerIdsBelow(outerKeeper).find((outer) => innerId(outer) === 1);
    this.#proc = `${this.#outerFirst}/root/proc`;
    this.#terminal = identityOf(`/proc/self/fd/${terminal}`);
  }

  /** All that the shell has started, and that has not ended. */
  get tools(): Process[] {
    return allIn(this.#proc).filter(({ pid }) => pid > this.shell);
  }

  /** The process group that has the terminal. */
  get foreground(): number | undefined {
    return processIn(this.#proc, this.shell)?.foreground;
  }

  /** A process, and those above it as far as the shell. */
  *lineage(pid: number): Generator<Process> {
    for (let at = pid; at > this.shell; ) {
      const found = processIn(this.#proc, at);
      if (!found) return;
      yield found;
      at = found.parent;
    }
  }

  /** Whether one of its descriptors is the shell's terminal. */
  holdsTerminal(pid: number, ...fds: number[]): boolean {
    return this.#terminal !== null && fds.some((fd) => this.#fileAt(pid, fd) === this.#terminal);
  }

  /** Whether the sandbox has a file at this path. */
  has(path: string): boolean {
    return identityOf(`/proc/${this.#outerFirst}/root${path}`) !== null;
  }

  /** The shell's current folder. */
  get folder(): string | undefined {
    return linkAt(`/proc/${this.#proc}/${this.shell}/cwd`);
  }

  signal(pids: readonly number[], signal: NodeJS.Signals): void {
    if (pids.length === 0 || !this.#outerFirst) return;
    for (const outer of outerIdsBelow(this.#outerFirst)) {
      try {
        if (pids.includes(innerId(outer))) process.kill(outer, signal);
      } catch {
        // It has already ended.
      }
    }
  }

  #fileAt(pid: number, fd: number): string | null {
    return identityOf(`/proc/${this.#proc}/${pid}/fd/${fd}`);
  }
}

function identityOf(path: string): string | null {
  try {
    const { dev, ino } = statSync(path);
    return `${dev}:${ino}`;
  } catch {
    return null;
  }
}
