import {
  accessSync,
  constants,
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';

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

/** Of a link itself, and not of what it leads to. */
export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isProgram(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** None, where the folder has gone or the tool could not list it either. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** A link's own real path, and what it says. */
export type Link = readonly [path: string, text: string];

const MAX_LINKS = 40;

/** Each link that the kernel would follow on the way, and where that ends, even if nothing is there. */
export function trace(path: string): { links: Link[]; end: string } {
  const links: Link[] = [];
  if (real(path) === path) return { links, end: path };
  let end = '/';
  for (const names = path.split('/'); names.length > 0 && links.length < MAX_LINKS; ) {
    end = join(end, names.shift() as string);
    if (!statOf(end)?.isSymbolicLink()) continue;
    const text = readlinkSync(end);
    links.push([end, text]);
    end = text.startsWith('/') ? '/' : dirname(end);
    names.unshift(...text.split('/'));
  }
  return { links, end };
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
    for (const entry of entriesOf(parent)) {
      const path = join(parent, entry.name);
      if (visit(path, entry) && entry.isDirectory()) pending.push(path);
    }
  }
}

export const OWN_PROGRAMS = '/run/remit/bin';
