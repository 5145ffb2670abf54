// The second switch: a file in the private folder, which needs neither the store nor an ROE. It
// stops every gate that uses the folder. It is a stop that waits to be recorded, and is then removed.
import { existsSync, lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Engagement } from '../base/engagement.js';

const MAX_BYTES = 4096;
/** By then a stop is on record, or has written the stop file. */
const ANNOUNCED_MS = 3000;

export const stopFile = (engagement: Engagement): string => join(engagement.private, 'STOP');

/** The reason for the stop, if the file is there. Whatever has that name counts. */
export function readStopFile(engagement: Engagement): string | undefined {
  const path = stopFile(engagement);
  let why: string | undefined;
  try {
    const file = lstatSync(path, { throwIfNoEntry: false });
    if (!file) return undefined;
    why = 'by the file .remit/STOP';
    if (file.isFile() && file.size <= MAX_BYTES) why = readFileSync(path, 'utf8').trim() || why;
  } catch {
    // A folder that cannot be searched has closed its gates already.
  }
  return why;
}

/** False where not even an empty file could be made. */
export function writeStopFile(engagement: Engagement, why: string): boolean {
  const path = stopFile(engagement);
  const draft = `${path}.${process.pid}`;
  try {
    try {
      writeFileSync(draft, why);
      renameSync(draft, path);
    } catch {
      // A full disk may still have room for a name.
      writeFileSync(path, '', { flag: 'a' });
      rmSync(draft, { force: true });
    }
  } catch {
    // The caller says so.
  }
  return readStopFile(engagement) !== undefined;
}

/** Call it only once a stop is on record. If the file cannot be removed, it goes on stopping. */
export function removeStopFile(engagement: Engagement): void {
  try {
    rmSync(stopFile(engagement), { force: true, recursive: true });
  } catch {
    // `remit resume` says so.
  }
}

const noticeFile = (engagement: Engagement): string => `${stopFile(engagement)}.soon`;

/** Has the folder's gates send nothing while a stop is being recorded. Gives the way to end that. */
export function announceStop(engagement: Engagement): () => void {
  const withdraw = (): void => rmSync(noticeFile(engagement), { force: true });
  // In an engagement that a tool has planted, that name may be a link or a pipe. Neither is opened.
  withdraw();
  writeFileSync(noticeFile(engagement), '', { flag: 'wx' });
  return withdraw;
}

export function stopIsAnnounced(engagement: Engagement): boolean {
  const path = noticeFile(engagement);
  const made = existsSync(path) && lstatSync(path, { throwIfNoEntry: false })?.mtimeMs;
  return Math.abs(Date.now() - (made || 0)) < ANNOUNCED_MS;
}
