// What to tell a person when the store fails.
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

export function unwritable(folder: string, error: unknown): string {
  if (error instanceof Fenced) return `Nothing is sent. ${error.message}`;
  const store = describeStore(folder);
  const fix =
    store === folder
      ? fileFix(error)
      : 'Check the database, the network and the password (PGPASSWORD or ~/.pgpass).';
  return `The ledger in ${store} cannot be written (${messageOf(error)}), so nothing is sent. ${fix}`;
}
