import { codeOf, messageOf } from '../base/errors.js';
import { Fenced } from './fence.js';
import { describeStore } from './location.js';
import { LOST_RECORDS } from './sqlite/mark.js';

/** What to do about a failure of SQLite, or of the folder that it is in. */
export function fileFix(error: unknown): string {
  const code = codeOf(error);
  if (code.startsWith('SQLITE_BUSY'))
    return 'Another program holds its lock. End that program: "fuser -v ledger.db" in that folder lists those that have it open.';
  if (code === LOST_RECORDS)
    return 'One of them may be a stop. Restore a backup that has them. Or delete ledger.db-synced there, and repeat any stop, revocation or amendment that "remit status" no longer shows.';
  if (/^(?:SQLITE_FULL|SQLITE_IOERR_SHMSIZE|ENOSPC|EDQUOT)$/.test(code))
    return 'Free some disk space there, and delete nothing in that folder.';
  if (/^SQLITE_(?:CORRUPT|NOTADB|IOERR_SHORT_READ)/.test(code) || error instanceof SyntaxError)
    return 'It is damaged. End its gates, keep a copy of the folder, and restore it from a backup with "remit restore FILE".';
  return 'Check its permissions and the free disk space, or restore the folder from a backup.';
}

export const gateSays = {
  unrecordable: (folder: string, error: unknown): string => {
    if (error instanceof Fenced) return `Nothing is sent. ${error.message}`;
    const store = describeStore(folder);
    const fix =
      store === folder
        ? fileFix(error)
        : 'Check the database, the network and the password (PGPASSWORD or ~/.pgpass).';
    return `The ledger in ${store} cannot be written (${messageOf(error)}), so nothing is sent. ${fix}`;
  },
  leaseLapsed: "the database did not answer in time, and this gate's lease ran out",
  stopUnrecorded: (folder: string, error: unknown): string =>
    error instanceof Fenced
      ? `NOT STOPPED. ${error.message}`
      : [
          `NOT STOPPED: the stop could not be recorded in ${describeStore(folder)} (${messageOf(error)}).`,
          ...(describeStore(folder) === folder
            ? [
                'Gates send nothing while they cannot write to it, but start again by themselves when they can.',
                'So end each running Remit now (Ctrl-C, or kill), and run "remit stop" again when this is put right.',
                fileFix(error),
              ]
            : [
                'Gates that cannot reach the database send nothing, but start again by themselves when it returns.',
                'Gates that can still reach it are still sending.',
                'Run "remit stop" on a machine that reaches the database, or end Remit on each machine and run it again when the database is back.',
              ]),
        ].join(' '),
  displaced: (path: string): string =>
    `An amendment from another machine has replaced a file that was edited here. That is kept as ${path}.`,
  overtaken:
    'Another machine amended the engagement first, so nothing was authorized. "remit amend" starts from the ROE that is now in force.',
  waitedTooLong: (seconds: number): string =>
    `This waited ${seconds} seconds for its turn within the rate limit. Slow the tool down.`,
  queueFull: (limit: number): string =>
    `${limit} requests are already waiting for their turn within the rate limit. Slow the tool down.`,
  abandoned:
    'The tool gave up while this waited for its turn within the rate limit. Slow the tool down.',
  leftInPause: 'The tool gave up while the engagement was paused.',
  requestCap: (limit: number): string =>
    `The ROE's cap of ${limit.toLocaleString('en')} requests has been reached. Only a signed amendment can raise it.`,
  closing: 'The gate closed before this had its turn.',
};
