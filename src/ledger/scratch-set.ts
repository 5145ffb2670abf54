import Database from 'better-sqlite3';

/** A set of strings in a temporary file, so that memory stays flat. It is gone when the process ends. */
export class ScratchSet {
  readonly #insert = new Database('')
    .exec(
      'PRAGMA journal_mode = OFF; CREATE TABLE members (key TEXT PRIMARY KEY) WITHOUT ROWID; BEGIN',
    )
    .prepare('INSERT OR IGNORE INTO members VALUES (?)');

  /** False if it was there already. */
  add(key: string): boolean {
    return this.#insert.run(key).changes === 1;
  }
}
