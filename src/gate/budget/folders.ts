// Names for the folders that a request is in, so that one folder of a host can be slowed by itself.
// They go on record, where no path may, so each is a checksum too short to tell a path by.
import { hash } from 'node:crypto';
import type { Target } from '../../policy/scope/target.js';

const MAX_DEPTH = 4;

/** A tool asks for many things in one folder. */
let latest = { folder: '', tags: [] as string[] };

/** Outermost first. What is at the top of a site is in none. */
export function foldersOf({ port, path }: Target): readonly string[] {
  const end = path?.lastIndexOf('/') ?? 0;
  if (!path || end <= 0) return [];
  const folder = port + path.slice(0, end);
  if (folder !== latest.folder) {
    const names = folder.split('/', MAX_DEPTH + 1);
    const tagAt = (depth: number) =>
      hash('sha256', names.slice(0, depth + 2).join('/')).slice(0, 4);
    latest = { folder, tags: names.slice(1).map((_, depth) => tagAt(depth)) };
  }
  return latest.tags;
}
