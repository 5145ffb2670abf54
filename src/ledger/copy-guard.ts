// A copy of a ledger in SQLite hears of no stop, revocation or use of a cap in its original. So it
// starts stopped, as a restored one does.
//
// A file beside the database notes the inodes and birth times of the database and of its folder.
// Renaming and rebooting keep those, and copying cannot. Device numbers are left out, since they
// can change at a reboot. A ledger with no such note is taken for the original.
import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { replaceFile } from '../base/replace-file.js';
import { controlStateOf } from '../records/control-state.js';
import type { Ledger } from './ledger.js';
import { sqlitePath } from './location.js';

const WHY =
  'this folder is a copy, and lacks any later stop, revocation or use of a cap in its original';

interface Identity {
  readonly inodes: string;
  /** Null where the file system keeps none. It tells a new file from one whose inode it reuses. */
  readonly born: string | null;
}

function identityOf(privateFolder: string): Identity {
  const folder = statSync(privateFolder, { bigint: true });
  const database = statSync(sqlitePath(privateFolder), { bigint: true });
  // For a birth time that it cannot read, Node gives zero or the time of the last change.
  const known = folder.birthtimeNs !== 0n && folder.birthtimeNs !== folder.ctimeNs;
  return {
    inodes: `${folder.ino} ${database.ino}`,
    born: known ? `${folder.birthtimeNs} ${database.birthtimeNs}` : null,
  };
}

function readNote(path: string): Identity | null {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as Identity;
  } catch {
    return null;
  }
}

/** If this fails, the next process to open the ledger tries again. */
function writeNote(path: string, identity: Identity): void {
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, `${JSON.stringify(identity)}\n`, { mode: 0o600, flush: true });
    replaceFile(draft, path);
  } catch {
    rmSync(draft, { force: true });
  }
}

/** Records a stop the first time that a copy is opened. */
export async function stopIfCopied(ledger: Ledger, privateFolder: string): Promise<void> {
  // Every copy of a team's folder uses the one ledger, and so hears of all that happens in it.
  if (ledger.store.server) return;
  const path = `${sqlitePath(privateFolder)}-identity`;
  const [noted, here] = [readNote(path), identityOf(privateFolder)];
  const reborn = noted?.born && here.born && noted.born !== here.born;
  const copied = noted !== null && (noted.inodes !== here.inodes || reborn);
  const couldAdmit = (): boolean => {
    const { authorized, stop, closed } = controlStateOf(ledger.control);
    return authorized.length > 0 && !stop && !closed;
  };
  if (copied && couldAdmit()) {
    const stop = { type: 'stop', why: WHY } as const;
    await ledger.write((tx) => couldAdmit() && tx.append(stop));
  }
  if (!noted || copied || (here.born && !noted.born)) writeNote(path, here);
}
