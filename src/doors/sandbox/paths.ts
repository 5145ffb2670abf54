import { type Dirent, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';

/** Whether `path` is `folder` or below it. */
export function isWithin(path: string, folder: string): boolean {
  if (process.platform !== 'win32')
    return folder === '/' || path === folder || path.startsWith(`${folder}/`);
  const folded = (text: string): string => `${text}/`.toLowerCase().replace(/[\\/]+/g, '/');
  return folded(path).startsWith(folded(folder));
}

/** The path without symbolic links, or null if nothing is there. */
export function real(path: string): string | null {
  try {
    return realpathSync.native(path);
  } catch {
    return null;
  }
}

/** The operator's home, by `HOME` and by the account. */
export function homes(): string[] {
  const found = [homedir()];
  try {
    found.push(userInfo().homedir);
  } catch {
    // A user with no account has only HOME.
  }
  return [...new Set(found.flatMap((home) => real(home) ?? []))].filter((home) => home !== '/');
}

/** The paths, as they were given, of the Unix sockets in a process's network namespace. */
export function boundSockets(pid: number | 'self'): string[] {
  try {
    const rows = readFileSync(`/proc/${pid}/net/unix`, 'utf8').matchAll(
      /^\S+:(?: +\S+){6} (.*)$/gm,
    );
    return [...new Set([...rows].map((row) => row[1] as string))];
  } catch {
    return [];
  }
}

/** Visits everything below `folder`, without following links. `visit` says whether to go into a folder. */
export function walk(folder: string, visit: (path: string, entry: Dirent) => boolean): void {
  for (const pending = [folder]; pending.length > 0; ) {
    const parent = pending.pop() as string;
    let entries: Dirent[] = [];
    try {
      entries = readdirSync(parent, { withFileTypes: true });
    } catch {
      // It has gone, or the tool could not list it either.
    }
    for (const entry of entries) {
      const path = join(parent, entry.name);
      if (visit(path, entry) && entry.isDirectory()) pending.push(path);
    }
  }
}
