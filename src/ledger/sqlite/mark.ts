// SQLite takes a log that was cut short for one that ends there, and says nothing. That could undo a
// stop. So a file beside the database says how long the ledger was at its latest control record.
// Those are synced first, so not even a power cut leaves the ledger shorter than its mark.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { replaceFile } from '../../base/replace-file.js';
import { StoreFault } from '../store.js';

export const LOST_RECORDS = 'LOST_RECORDS';

export class SyncedMark {
  readonly #path: string;
  /** As it was when the database was opened. Later losses are the open connection's to notice. */
  #size = 0;

  constructor(database: string) {
    this.#path = `${database}-synced`;
    try {
      this.#size = Number(readFileSync(this.#path, 'latin1')) || 0;
    } catch {
      // There is none before the first control record.
    }
  }

  check(size: number): void {
    if (size >= this.#size) return;
    throw new StoreFault(
      `it has lost records ${size} to ${this.#size - 1}, and perhaps later ones`,
      LOST_RECORDS,
    );
  }

  /** The records stand even where this fails. */
  set(size: number): void {
    const draft = `${this.#path}.${process.pid}`;
    try {
      writeFileSync(draft, String(size), { mode: 0o600 });
      replaceFile(draft, this.#path);
    } catch {
      rmSync(draft, { force: true });
    }
  }

  /** For a database that has just been made. */
  clear(): void {
    this.#size = 0;
    rmSync(this.#path, { force: true });
  }
}
