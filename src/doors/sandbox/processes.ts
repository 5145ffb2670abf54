// The sandbox's processes, as its own /proc shows them: which one holds a socket, and what started it.
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';
import type { Program } from '../../policy/scope/request.js';
import { familyOf, runsAnything } from '../../policy/scope/tool-in.js';
import { shortLinkAt } from './libc.js';
import { linkAt, nameIn, namesOfProcess } from './program-names.js';

const MAX_REMEMBERED = 4096;
const MAX_RECENT = 8;
const MAX_GUESSES = 256;

export interface Layout {
  /** The sandbox's /proc. */
  readonly proc: string;
  /** The ID there of the command's own process. Those below it are Remit's. */
  readonly first: number;
  readonly command: string;
  readonly wholeAgent: boolean;
}

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** Null where the folder is gone, or closed to this user. */
function numbersIn(folder: string): number[] | null {
  try {
    return readdirSync(folder).map(Number).filter(Number.isInteger);
  } catch {
    return null;
  }
}

export class Processes {
  readonly #layout: Layout;
  /** The processes that last held a socket that was asked about, and at which descriptor. */
  readonly #recent = new Map<number, number>();
  /** The sockets that the last search passed. A scanner opens many before the first is asked about. */
  readonly #passed = new Map<number, [pid: number, fd: number]>();
  /** By a process's ID, start time and arguments. So it keeps the ancestors that have since ended. */
  readonly #lineages = new Map<string, Program[]>();
  /** The descriptors at which sockets were found, the earliest first. */
  readonly #used = new Set<number>();
  #open: { readonly pid: number; readonly folder: number } | undefined;

  constructor(layout: Layout) {
    this.#layout = layout;
  }

  /** The newest first. */
  get all(): number[] {
    const { proc, first } = this.#layout;
    return (numbersIn(proc) ?? []).filter((pid) => pid >= first).sort((a, b) => b - a);
  }

  folderOf(pid: number): string {
    return `${this.#layout.proc}/${pid}`;
  }

  /** The process or thread that has this socket open. */
  holderOf(inode: number): number | undefined {
    const found = this.#guess(inode) ?? this.#search(inode);
    if (!found) return undefined;
    this.#used.delete(found[1]);
    this.#used.add(found[1]);
    this.#recent.delete(found[0]);
    this.#recent.set(...found);
    if (this.#recent.size > MAX_RECENT)
      this.#recent.delete(this.#recent.keys().next().value as number);
    return found[0];
  }

  /** The process, then its ancestors. Empty if it has ended. */
  lineageOf(pid: number): Program[] {
    const { first, command, wholeAgent } = this.#layout;
    if (pid < first) return [];
    const folder = this.folderOf(pid);
    // proc_pid_stat(5): the name is in brackets, the parent is field 4 and the start is field 22.
    const [, short = '', rest] = /^\d+ \((.*)\) (.*)/s.exec(read(`${folder}/stat`)) ?? [];
    if (!rest) return [];
    const [fields, words] = [rest.split(' '), read(`${folder}/cmdline`)];
    const key = `${pid} ${fields[19]} ${words.slice(0, 1000)}`;
    const known = this.#lineages.get(key);
    if (known) return known;

    const names = namesOfProcess(folder, words.split('\0'));
    // A launcher that has replaced itself with the real program still is that program.
    const started = nameIn(command);
    if (pid === first && !runsAnything(started)) names.push(started);
    const [name = nameIn(short), ...also] = new Set(names);
    const ancestors = this.lineageOf(Number(fields[1]));
    const isShellScript = !familyOf(name) && also.some((each) => familyOf(each) === 'sh');
    const isAgent =
      pid === first
        ? wholeAgent && !isShellScript
        : ancestors.some((each) => each.agent && each.name === name);
    const program = {
      name,
      ...(also.length > 0 && { also }),
      ...(isAgent && { agent: true as const }),
    };
    const lineage = withoutRepeats([program, ...ancestors]);
    if (this.#lineages.size >= MAX_REMEMBERED) this.#lineages.clear();
    this.#lineages.set(key, lineage);
    return lineage;
  }

  /** A new socket takes the lowest free descriptor. That is mostly the one after its program's last, or one of its earliest. */
  #guess(inode: number): [number, number] | undefined {
    const passed = this.#passed.get(inode);
    if (passed) return this.#socketAt(...passed) === inode ? passed : undefined;
    const recent = [...this.#recent].reverse();
    for (const [pid, last] of recent) {
      for (const fd of [last + 1, last]) if (this.#socketAt(pid, fd) === inode) return [pid, fd];
    }
    const [pid] = recent[0] ?? [];
    let guesses = 0;
    for (const fd of this.#used) {
      if (pid === undefined || ++guesses > MAX_GUESSES) break;
      if (this.#socketAt(pid, fd) === inode) return [pid, fd];
    }
    return undefined;
  }

  #search(inode: number): [number, number] | undefined {
    this.#passed.clear();
    for (const pid of this.#candidates()) {
      const fds = numbersIn(`${this.folderOf(pid)}/fd`) ?? [];
      // The ID may since have gone to another process.
      this.#openDescriptorsOf(pid);
      for (const fd of fds) {
        const socket = this.#socketAt(pid, fd);
        if (socket) this.#passed.set(socket, [pid, fd]);
      }
      const found = this.#passed.get(inode);
      if (found) return found;
    }
    return undefined;
  }

  *#candidates(): Generator<number> {
    yield* [...this.#recent.keys()].slice(-1);
    const { all } = this;
    yield* all;
    // Once its first thread has ended, a process shows its descriptors only under the others.
    for (const pid of all) {
      if (linkAt(`${this.folderOf(pid)}/exe`) !== undefined) continue;
      yield* numbersIn(`${this.folderOf(pid)}/task`)?.slice(1, 2) ?? [];
    }
  }

  #openDescriptorsOf(pid: number): void {
    if (this.#open) closeSync(this.#open.folder);
    try {
      this.#open = { pid, folder: openSync(`${this.folderOf(pid)}/fd`, 'r') };
    } catch {
      this.#open = undefined;
    }
  }

  #socketAt(pid: number, fd: number): number {
    if (this.#open?.pid !== pid) this.#openDescriptorsOf(pid);
    const link = this.#open && shortLinkAt(this.#open.folder, `${fd}`);
    return link?.startsWith('socket:[') ? Number(link.slice(8, -1)) : 0;
  }
}

/** A script's subshells, and a tool's workers, are one program. */
export function withoutRepeats(programs: readonly Program[]): Program[] {
  return [...new Map(programs.map((program) => [JSON.stringify(program), program])).values()];
}
