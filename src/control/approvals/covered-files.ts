// The files that an approval covers. Their states are among a proposal's details, so a command
// whose files differ is another proposal.
import { createHash, hash } from 'node:crypto';
import {
  type BigIntStats,
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
} from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../base/errors.js';

const MAX_HASHED_BYTES = 64 * 1024 * 1024;
const MAX_FOLDER_ENTRIES = 100_000;

export interface FileState {
  /** A `large` file, and the files of a `folder`, go by their sizes and times of change. */
  readonly kind: 'file' | 'large' | 'folder' | 'absent' | 'unreadable';
  /** In hex. For a `file`, it is the SHA-256 of the contents. */
  readonly digest?: string | undefined;
}

export interface CoveredFile extends FileState {
  readonly path: string;
  /** Where it leads, if that is through a symbolic link. */
  readonly target?: string | undefined;
  /** Whether a change during the run ends the approval too. What the command may write is not held. */
  readonly held: boolean;
}

/** A command's files as they were at one moment. */
export interface Cover {
  readonly files: readonly CoveredFile[];
  /** The path of one that has changed since. Once the command has `started`, only held files count. */
  changed(started: boolean): string | undefined;
}

/** No write leaves this as it was, even one that is undone, since a change time cannot be set. */
export const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats, withCtime = true): string =>
  `${ino} ${size} ${mtimeNs} ${withCtime ? ctimeNs : ''}`;

function folderState(folder: string): FileState {
  const digest = createHash('sha256');
  const paths = [folder];
  for (const path of paths) {
    if (paths.length > MAX_FOLDER_ENTRIES) return { kind: 'unreadable' };
    const stats = lstatSync(path, { bigint: true });
    if (!stats.isDirectory()) digest.update(`${path}\0${stampOf(stats)}\0`);
    else for (const name of readdirSync(path).sort()) paths.push(join(path, name));
  }
  return { kind: 'folder', digest: digest.digest('hex') };
}

/** Takes a path with no links in it. It opens no pipe or device. */
export function stateOf(path: string): FileState {
  try {
    const stats = lstatSync(path, { bigint: true });
    if (stats.isDirectory()) return folderState(path);
    if (!stats.isFile()) return { kind: 'unreadable' };
    if (stats.size > MAX_HASHED_BYTES)
      return { kind: 'large', digest: hash('sha256', stampOf(stats)) };
    const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      if (!fstatSync(file).isFile()) return { kind: 'unreadable' };
      return { kind: 'file', digest: hash('sha256', readFileSync(file)) };
    } finally {
      closeSync(file);
    }
  } catch {
    return { kind: 'unreadable' };
  }
}

/** False too where this user cannot tell. The run checks again for itself. */
export function hasChanged({ path, target = path, kind, digest }: CoveredFile): boolean {
  try {
    if (realpathSync.native(path) !== target || kind === 'absent') return true;
  } catch (error) {
    return kind !== 'absent' && codeOf(error) === 'ENOENT';
  }
  if (kind === 'unreadable') return false;
  const now = stateOf(target);
  return now.kind !== 'unreadable' && now.digest !== digest;
}

/** The path of a file that two lists do not have alike. */
export function firstDifference(
  before: readonly CoveredFile[],
  after: readonly CoveredFile[],
): string | undefined {
  const keyOf = ({ path, target, digest }: CoveredFile): string =>
    [path, target, digest].join('\0');
  const lacking = (files: typeof before, others: typeof before): CoveredFile | undefined => {
    const known = new Set(others.map(keyOf));
    return files.find((file) => !known.has(keyOf(file)));
  };
  return (lacking(after, before) ?? lacking(before, after))?.path;
}
