// The folders that any of this user's tools has been able to write. A link there may have been planted,
// so it is never followed to decide what a later tool sees. Each folder is an empty file, named by
// its digest and, while a run has it, by that run's process ID.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Engagement } from '../../ledger/private-file.js';

const nameOf = (path: string): string => hash('sha256', path).slice(0, 32);

/** The user's list holds across engagements. The engagement's holds where a home is read-only or new. */
const listsOf = (engagement: Engagement): string[] => [
  join(engagement.private, 'sandbox', 'written'),
  join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'remit', 'written'),
];

export function rememberWritten(engagement: Engagement, folders: readonly string[]): void {
  for (const [at, list] of listsOf(engagement).entries()) {
    try {
      mkdirSync(list, { recursive: true, mode: 0o700 });
      for (const folder of folders)
        writeFileSync(join(list, `${nameOf(folder)}.${process.pid}`), '');
    } catch (error) {
      if (at === 0) throw error;
    }
  }
}

export class Written {
  readonly #ever = new Set<string>();
  readonly #now = new Set<string>();

  /** `own` are the folders of the run that is about to start. */
  constructor(engagement: Engagement, own: readonly string[]) {
    for (const folder of own) this.#ever.add(nameOf(folder));
    for (const list of listsOf(engagement)) {
      try {
        for (const entry of readdirSync(list)) this.#read(list, entry);
      } catch {
        // There is no list yet.
      }
    }
  }

  /** Whether a tool may have made what is at this real path. */
  holds(path: string): boolean {
    return this.#below(path, this.#ever);
  }

  /** Whether a tool that is running could put a link in this path's place before it is mounted. */
  couldSwap(path: string): boolean {
    return this.#below(path, this.#now);
  }

  #below(path: string, names: ReadonlySet<string>): boolean {
    for (let at = dirname(path); at !== '/'; at = dirname(at))
      if (names.has(nameOf(at))) return true;
    return false;
  }

  #read(list: string, entry: string): void {
    const [name = '', pid] = entry.split('.');
    this.#ever.add(name);
    if (pid === undefined) return;
    try {
      if (existsSync(`/proc/${pid}`)) this.#now.add(name);
      else renameSync(join(list, entry), join(list, name));
    } catch {
      // Another run has tidied it.
    }
  }
}
