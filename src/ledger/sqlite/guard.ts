// A connection works from its cache, so SQLite would go on committing to files that no other
// process can read: records would be lost, and no stop could be written.
// This looks before each transaction.
//
// It never opens the files itself, since closing a descriptor drops all of a process's locks on it.
import { type Stats, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { StoreFault } from '../store.js';

/** https://sqlite.org/fileformat2.html#walformat */
const LOG_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;

/** What any process reads before it can write a stop. */
const OPENING = `SELECT (SELECT count(*) FROM head), (SELECT count(*) FROM meters WHERE key = ''),
  (SELECT sum(length(leaf)) FROM records WHERE control = 1), (SELECT max(idx) FROM records)`;

export class FileGuard {
  readonly #db: Database.Database;
  readonly #path: string;
  readonly #frames: Database.Statement;
  readonly #frameBytes: number;
  /** The database file when it was last known to be sound. */
  #sound: Stats;

  constructor(db: Database.Database, path: string) {
    this.#db = db;
    this.#path = path;
    this.#sound = statSync(path);
    this.#frames = db.prepare('PRAGMA wal_checkpoint(NOOP)').raw();
    this.#frameBytes = FRAME_HEADER_BYTES + (db.pragma('page_size', { simple: true }) as number);
  }

  /** Throws unless a commit made now could be read by the next process. */
  check(): void {
    const file = statSync(this.#path, { throwIfNoEntry: false });
    if (file?.ino !== this.#sound.ino) throw new StoreFault('its file was removed or replaced');
    // Another process may empty the log between the two readings of one look.
    if (this.#logIsShort() && this.#logIsShort())
      throw new StoreFault('ledger.db-wal was cut short or removed', 'SQLITE_CORRUPT');
    // Remit writes this file only when it folds the log in, which is seldom.
    if (file.mtimeMs === this.#sound.mtimeMs && file.size === this.#sound.size) return;
    const fresh = new Database(this.#path, { timeout: 0, readonly: true });
    try {
      fresh.prepare(OPENING).get();
    } finally {
      fresh.close();
    }
    // The cache may hold pages that were read while the file was damaged.
    this.#db.pragma('shrink_memory');
    this.#sound = file;
  }

  #logIsShort(): boolean {
    const [, frames] = this.#frames.get() as [busy: number, frames: number];
    if (frames <= 0) return false;
    const size = statSync(`${this.#path}-wal`, { throwIfNoEntry: false })?.size ?? 0;
    return size < LOG_HEADER_BYTES + frames * this.#frameBytes;
  }
}
