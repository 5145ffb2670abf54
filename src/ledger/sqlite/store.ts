import Database from 'better-sqlite3';
import { codeOf } from '../../base/errors.js';
import type {
  Change,
  ClassedItem,
  Head,
  Intent,
  Item,
  Row,
  RowQuery,
  Snapshot,
  Store,
  StoredCheckpoint,
} from '../store.js';
import { onlyMeters } from '../store.js';
import { FileGuard } from './guard.js';
import { applyItems, censusOf, classOf, ITEMS_SCHEMA, itemsAbove, scrub } from './items.js';
import { Lock } from './lock.js';
import { SyncedMark } from './mark.js';
import { RECORDS_SCHEMA, RecordTable } from './records.js';
import { LogSync } from './sync.js';

const SCHEMA = `
  CREATE TABLE records (idx INTEGER PRIMARY KEY, leaf TEXT NOT NULL, control INTEGER NOT NULL,
    filed TEXT);
  CREATE INDEX filed_records ON records (filed, idx) WHERE filed IS NOT NULL;
  CREATE INDEX control_records ON records (idx) WHERE control = 1;
  CREATE TABLE head (size INTEGER NOT NULL, frontier BLOB NOT NULL, last TEXT NOT NULL,
    time INTEGER NOT NULL);
  INSERT INTO head VALUES (0, x'', '', 0);
  CREATE TABLE items (idx INTEGER PRIMARY KEY, seed BLOB NOT NULL, sealed BLOB NOT NULL);
  CREATE TABLE checkpoints (size INTEGER PRIMARY KEY, note TEXT NOT NULL);
  CREATE TABLE meters (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`;
/** Each takes a database from one version to the next. */
const MIGRATIONS = [SCHEMA, ITEMS_SCHEMA, RECORDS_SCHEMA];
const SCHEMA_VERSION = MIGRATIONS.length;
/** Release 0.1's. From this version on, a file that cannot be written is read as it is. */
const OLDEST_READABLE = 2;

export class SqliteStore implements Store {
  readonly #db: Database.Database;
  readonly #guard: FileGuard;
  readonly #mark: SyncedMark;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #log: LogSync;
  readonly #lock: Lock;
  readonly #records: RecordTable;

  private constructor(db: Database.Database, path: string, mark: SyncedMark) {
    this.#db = db;
    this.#mark = mark;
    this.#guard = new FileGuard(db, path);
    this.#log = new LogSync(path);
    this.#lock = new Lock(path);
    this.#records = new RecordTable(this.#sql);
  }

  /** Opens the database at `path`, and makes it if there is none. */
  static async open(path: string): Promise<SqliteStore> {
    const mark = new SyncedMark(path);
    const db = new Database(path, { timeout: 0 });
    const lock = new Lock(path);
    try {
      const version = (): number => db.pragma('user_version', { simple: true }) as number;
      const found = await lock.whenFree(() => {
        db.pragma('secure_delete = ON');
        db.pragma('synchronous = NORMAL');
        // Each checkpoint of the log waits for the disk twice, and no request moves meanwhile.
        db.pragma('wal_autocheckpoint = 8000');
        if (version() >= SCHEMA_VERSION) return version();
        try {
          db.pragma('journal_mode = WAL');
          db.transaction(() => {
            if (version() === 0) mark.clear();
            for (let from = version(); from < SCHEMA_VERSION; from++) {
              db.exec(`${MIGRATIONS[from]} PRAGMA user_version = ${from + 1};`);
            }
          }).immediate();
        } catch (error) {
          if (codeOf(error) !== 'SQLITE_READONLY' || version() < OLDEST_READABLE) throw error;
        }
        return version();
      });
      if (found > SCHEMA_VERSION) throw new Error('it was written by a newer Remit: upgrade');
      return await lock.whenFree(() => new SqliteStore(db, path, mark));
    } catch (error) {
      db.close();
      throw error;
    }
  }

  async transact(intent: Intent, work: (snapshot: Snapshot) => Change): Promise<void> {
    const change = await this.#lock.inTurn(() => this.#commit(intent, work));
    if (!intent.durable && onlyMeters(change)) return;
    await this.#log.sync(change.rows.length === 1);
    if (change.rows.some(({ control }) => control)) this.#mark.set(change.head.size);
  }

  head(): Promise<Head> {
    return this.#lock.whenFree(() => this.#head());
  }

  rows(query: RowQuery): Promise<Row[]> {
    return this.#lock.whenFree(() => this.#records.read(query));
  }

  item(index: number): Promise<Item | null> {
    const sql = 'SELECT idx AS "index", seed, sealed FROM items WHERE idx = ?';
    return this.#lock.whenFree(() => (this.#sql(sql).get(index) as Item | undefined) ?? null);
  }

  items(above: number, among?: readonly number[]): Promise<ClassedItem[]> {
    return this.#lock.whenFree(() => itemsAbove(this.#sql, above, among));
  }

  meter(key: string): Promise<string | null> {
    const sql = 'SELECT value FROM meters WHERE key = ?';
    return this.#lock.whenFree(
      () => (this.#sql(sql).pluck().get(key) as string | undefined) ?? null,
    );
  }

  meters(above: string, limit: number): Promise<[string, string][]> {
    const sql = 'SELECT key, value FROM meters WHERE key > ? ORDER BY key LIMIT ?';
    return this.#lock.whenFree(() => this.#sql(sql).raw().all(above, limit) as [string, string][]);
  }

  classOf(index: number): Promise<string | null> {
    return this.#lock.whenFree(() => classOf(this.#sql, index));
  }

  scrub(): Promise<void> {
    return scrub(this.#sql, this.#lock.whenFree);
  }

  checkpoints(above: number, limit: number): Promise<StoredCheckpoint[]> {
    const sql = 'SELECT size, note FROM checkpoints WHERE size > ? ORDER BY size LIMIT ?';
    return this.#lock.whenFree(() => this.#sql(sql).all(above, limit) as StoredCheckpoint[]);
  }

  lastCheckpoint(): Promise<StoredCheckpoint | null> {
    const sql = 'SELECT size, note FROM checkpoints ORDER BY size DESC LIMIT 1';
    return this.#lock.whenFree(
      () => (this.#sql(sql).get() as StoredCheckpoint | undefined) ?? null,
    );
  }

  async close(): Promise<void> {
    await this.#log.close();
    this.#db.close();
  }

  readonly #sql = (text: string): Database.Statement => {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement;
  };

  #commit(intent: Intent, work: (snapshot: Snapshot) => Change): Change {
    this.#guard.check();
    this.#sql('BEGIN IMMEDIATE').run();
    try {
      const snapshot = this.#snapshot(intent);
      this.#mark.check(snapshot.head.size);
      const change = work(snapshot);
      this.#apply(change);
      this.#sql('COMMIT').run();
      return change;
    } finally {
      if (this.#db.inTransaction) this.#sql('ROLLBACK').run();
    }
  }

  #head(): Head {
    const head = this.#sql('SELECT size, frontier, last, time FROM head').get() as Head | undefined;
    if (!head) throw new Error('its head row is missing');
    return head;
  }

  #snapshot({ controlFrom, meters: keys = [], census }: Intent): Snapshot {
    const meters = new Map<string, string>();
    for (const key of keys) {
      const value = this.#sql('SELECT value FROM meters WHERE key = ?').pluck().get(key);
      if (typeof value === 'string') meters.set(key, value);
    }
    const head = this.#head();
    const query = { from: controlFrom, limit: -1, controlOnly: true };
    const control = controlFrom < head.size ? this.#records.read(query) : [];
    return {
      now: Date.now(),
      head,
      control,
      meters,
      census: census ? censusOf(this.#sql) : undefined,
    };
  }

  #apply(change: Change): void {
    const { rows, head, checkpoint, meters } = change;
    if (rows.length > 0) {
      this.#records.append(rows);
      const update = this.#sql('UPDATE head SET size = ?, frontier = ?, last = ?, time = ?');
      update.run(head.size, head.frontier, head.last, head.time);
    }
    applyItems(this.#sql, change);
    for (const { size, note } of [change.checkpoints ?? [], checkpoint ?? []].flat()) {
      this.#sql('INSERT OR IGNORE INTO checkpoints VALUES (?, ?)').run(size, note);
    }
    for (const [key, value] of meters ?? []) {
      if (value === '') this.#sql('DELETE FROM meters WHERE key = ?').run(key);
      else this.#sql('INSERT OR REPLACE INTO meters VALUES (?, ?)').run(key, value);
    }
  }
}
