// One engagement's ledger in a PostgreSQL database. A writer locks it, reads and writes, in two round
// trips. A gate that works alone guesses what it would read, and so needs one.
import { hash } from 'node:crypto';
import { codeOf } from '../../base/errors.js';
import { withoutSuspension } from '../../base/suspension.js';
import {
  type Change,
  type ClassedItem,
  type Head,
  type Intent,
  ITEM_PAGE,
  type Item,
  Overtaken,
  onlyMeters,
  type Row,
  type RowQuery,
  refusalWhere,
  type Server,
  type Snapshot,
  type Store,
  type StoredCheckpoint,
  StoreFault,
} from '../store.js';
import { DatabaseConnection, type Query } from './connection.js';
import { Forecast } from './forecast.js';
import { migrate } from './migrate.js';

/** Counting or destroying a great many items takes a while. */
const BULK_MS = 300_000;
/** A gate that is suspended or cut off while it has the lock holds the others up for this long. */
const ABANDONED_TURN_MS = 3000;
/**
 * A gate leaves the lock's queue after this long, or twice it, and joins it again. One that was
 * suspended in the queue does not come back, so it never gets the lock from another such.
 */
const QUEUE_MS = 1000;
const LOCK_WAIT_MS = 8000;
const LOCK_NOT_AVAILABLE = '55P03';

/** A record that is not on the server's disk could be lost after its request has gone. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = ${ABANDONED_TURN_MS};
  SET LOCAL lock_timeout = ${QUEUE_MS};
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

/** Its argument is a parameter, which other sessions cannot read in pg_stat_activity. */
const COMMIT_IF = 'CALL remit.commit_if($1, $2, $3, $4, NULL)';

type PackedRow = [index: number | string, leaf: string, control: boolean, filed: string | null];

interface PackedSnapshot {
  readonly challenge: string;
  readonly now: number;
  readonly head: [size: number, frontier: string, last: string, time: number];
  readonly control: PackedRow[] | null;
  readonly meters: [string, string][] | null;
  readonly census: [string, number][] | null;
}

const rowOf = ([index, leaf, control, filed]: PackedRow): Row => ({
  index: Number(index),
  leaf,
  control,
  filed,
});

/**
 * A call travels with its BEGIN or COMMIT, to save round trips while the lock is held. Such a query
 * takes no parameters, so its argument goes as base64, which cannot leave its quotes.
 */
const argument = (value: unknown): string =>
  `convert_from(decode('${Buffer.from(JSON.stringify(value)).toString('base64')}', 'base64'), 'UTF8')::jsonb`;

const packHead = ({ size, frontier, last, time }: Head): PackedSnapshot['head'] => [
  size,
  frontier.toString('base64'),
  last,
  time,
];

const packItem = ({ index, seed, sealed }: Item): unknown[] => [
  index,
  seed.toString('base64'),
  sealed.toString('base64'),
];

function pack({
  rows,
  head,
  checkpoint,
  checkpoints,
  meters,
  items,
  resealed,
  classes,
  destroy,
  rejectFrom,
}: Change): object {
  const listed = <T>(each: Iterable<T> | undefined): T[] | undefined => {
    const list = [...(each ?? [])];
    return list.length > 0 ? list : undefined;
  };
  return {
    rows: rows.map(({ index, leaf, control, filed }) => [index, leaf, control, filed]),
    head: packHead(head),
    checkpoint,
    checkpoints,
    meters: listed(meters),
    items: listed(items)?.map(packItem),
    resealed: listed(resealed)?.map(packItem),
    classes: listed(classes),
    destroy,
    rejectFrom,
    announce: rows.some(({ control }) => control) || undefined,
  };
}

/** How a transaction ends. An empty one never waits for the disk, and one of meters need not. */
function ending(id: number, change: Change, proof: string, durable = false): string {
  const lasting = !onlyMeters(change);
  if (!lasting && !change.meters?.size) return 'ROLLBACK';
  const haste = lasting || durable ? '' : 'SET LOCAL synchronous_commit = off;';
  return `${haste} SELECT remit.apply(${id}, ${argument({ ...pack(change), proof })}); COMMIT`;
}

export class PostgresStore implements Store {
  readonly #id: number;
  readonly #writeKey: Buffer;
  readonly #writer: DatabaseConnection;
  /** Reads have their own connection, so that a gate hears of a stop while it waits for the lock. */
  readonly #reader: DatabaseConnection;
  readonly #forecast = new Forecast();
  /** The server's clock, less `performance.now()`. */
  #clockOffset = 0;

  readonly server: Server = {
    now: () => Math.floor(performance.now() + this.#clockOffset),
    readClock: async () => {
      const askedAt = performance.now();
      const [[now] = []] = await this.#reader.query(
        'SELECT extract(epoch FROM clock_timestamp()) * 1000',
      );
      this.#setClock(Number(now), askedAt);
    },
    hangUp: () => {
      this.#writer.hangUp();
      this.#reader.hangUp();
    },
  };

  private constructor(
    id: number,
    writeKey: Buffer,
    writer: DatabaseConnection,
    reader: DatabaseConnection,
  ) {
    this.#id = id;
    this.#writeKey = writeKey;
    this.#writer = writer;
    this.#reader = reader;
  }

  /**
   * Opens the ledger of that name. Only with `create` is a missing one started. Without its write
   * key it can only be read, and only by a role that has shown the key before.
   */
  static async open(
    url: string,
    name: string,
    create: boolean,
    writeKey?: Buffer,
  ): Promise<PostgresStore> {
    const reader = new DatabaseConnection(url);
    try {
      await migrate(reader);
      const [[id = null] = []] = await (writeKey
        ? reader.query('SELECT remit.enter($1, $2, $3)', [name, writeKey, create])
        : reader.query('SELECT id FROM remit.ledgers WHERE name = $1', [name]));
      if (id === null)
        throw new StoreFault("that database does not hold this engagement's ledger", 'NO_LEDGER');
      const store = new PostgresStore(
        Number(id),
        writeKey ?? Buffer.alloc(0),
        new DatabaseConnection(url),
        reader,
      );
      await store.server.readClock();
      return store;
    } catch (error) {
      await reader.close();
      throw error;
    }
  }

  async transact(intent: Intent, work: (snapshot: Snapshot) => Change): Promise<void> {
    // A guess gives the connection back once it is sent, so that the next can follow it.
    const { committed } = await this.#writer.exclusively(async (query) => {
      const committed = intent.guess && this.#onGuess(query, intent, work);
      if (!committed) await withoutSuspension(() => this.#underLock(query, intent, work));
      return { committed };
    });
    await committed;
  }

  async head(): Promise<Head> {
    const [row] = await this.#read(
      `SELECT greatest(size, (SELECT max(idx) + 1 FROM remit.records WHERE ledger = $1)),
        frontier, last, time FROM remit.ledgers WHERE id = $1`,
    );
    if (!row) throw new StoreFault('its ledger has been removed from the database');
    const [size, frontier, last, time] = row as [string, Buffer, string, string];
    return { size: Number(size), frontier, last, time: Number(time) };
  }

  async rows({ from, limit, backwards, controlOnly, filed, refused }: RowQuery): Promise<Row[]> {
    const sql = `SELECT idx, leaf, control, filed FROM remit.records
      WHERE ledger = $1 AND idx ${backwards ? '<=' : '>='} $2 ${controlOnly ? 'AND control' : ''}
      ${refused ? `AND ${refusalWhere('strpos')}` : ''}
      ${filed === undefined ? '' : 'AND filed = $4'} ORDER BY idx ${backwards ? 'DESC' : 'ASC'} LIMIT $3`;
    const rows = await this.#read(sql, from, limit, ...(filed === undefined ? [] : [filed]));
    return (rows as PackedRow[]).map(rowOf);
  }

  async item(index: number): Promise<Item | null> {
    const [row] = await this.#read(
      'SELECT seed, sealed FROM remit.items WHERE ledger = $1 AND idx = $2',
      index,
    );
    return row ? { index, seed: row[0] as Buffer, sealed: row[1] as Buffer } : null;
  }

  async items(above: number, among?: readonly number[]): Promise<ClassedItem[]> {
    const sql = `SELECT idx, seed, sealed, class FROM (
        SELECT *, sum(length(sealed)) OVER (ORDER BY idx) - length(sealed) AS before FROM
          (SELECT * FROM remit.items WHERE ledger = $1 AND idx > $2 ${among ? 'AND idx = ANY ($5)' : ''}
            ORDER BY idx LIMIT $3) page
      ) sized WHERE before < $4 ORDER BY idx`;
    const rows = await this.#read(
      sql,
      above,
      ITEM_PAGE.count,
      ITEM_PAGE.bytes,
      ...(among ? [among] : []),
    );
    return (rows as [string, Buffer, Buffer, string][]).map(([index, seed, sealed, name]) => ({
      index: Number(index),
      seed,
      sealed,
      class: name,
    }));
  }

  async meter(key: string): Promise<string | null> {
    const sql = 'SELECT value FROM remit.meters WHERE ledger = $1 AND key = $2';
    return ((await this.#read(sql, key))[0]?.[0] as string | undefined) ?? null;
  }

  async meters(above: string, limit: number): Promise<[string, string][]> {
    const sql =
      'SELECT key, value FROM remit.meters WHERE ledger = $1 AND key > $2 ORDER BY key LIMIT $3';
    return (await this.#read(sql, above, limit)) as [string, string][];
  }

  async classOf(index: number): Promise<string | null> {
    const [row] = await this.#read(
      'SELECT class FROM remit.items WHERE ledger = $1 AND idx = $2',
      index,
    );
    return row ? (row[0] as string) : null;
  }

  /** The server's files are out of a gate's reach. docs/teams.md says what that leaves to its owner. */
  async scrub(): Promise<void> {}

  checkpoints(above: number, limit: number): Promise<StoredCheckpoint[]> {
    return this.#checkpoints('AND size > $2 ORDER BY size LIMIT $3', above, limit);
  }

  async lastCheckpoint(): Promise<StoredCheckpoint | null> {
    return (await this.#checkpoints('ORDER BY size DESC LIMIT 1'))[0] ?? null;
  }

  onControl(listener: () => void): Promise<void> {
    return this.#reader.always(async (client) => {
      // A pooler gives a process ID of its own. Behind one, a gate only polls, since a LISTEN would
      // stay with a session that other clients then use.
      const { rows } = await client.query('SELECT pg_backend_pid() AS pid');
      if (rows[0].pid !== Reflect.get(client, 'processID')) return;
      await client.on('notification', listener).query(`LISTEN remit_${this.#id}`);
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.#writer.close(), this.#reader.close()]);
  }

  /** One statement, which commits only if the guess was right. Null if there is no guess to make. */
  #onGuess(
    query: Query,
    { meters: keys = [], durable }: Intent,
    work: (snapshot: Snapshot) => Change,
  ): Promise<void> | null {
    const guess = this.#forecast.guess(keys);
    if (!guess) return null;
    const now = this.server.now();
    let change: Change;
    try {
      change = work({ ...guess, now, control: [], guessed: true });
    } catch (error) {
      if (error instanceof Overtaken) return null;
      throw error;
    }
    this.#forecast.follow(change);
    const expected = { now, head: packHead(guess.head), meters: [...guess.meters] };
    const text = JSON.stringify({ ...pack(change), expected });
    const proof = this.#proofOf(hash('sha256', text, 'buffer'));
    const values = [this.#id, text, proof, durable || !onlyMeters(change)];
    return query(COMMIT_IF, values).then(
      ([row]) => (row?.[0] ? undefined : this.#wrong(new Overtaken())),
      (error: unknown) => this.#wrong(error),
    );
  }

  #wrong(error: unknown): never {
    this.#forecast.doubt();
    throw error;
  }

  async #underLock(
    query: Query,
    { controlFrom, meters = [], census, durable }: Intent,
    work: (snapshot: Snapshot) => Change,
  ): Promise<void> {
    const intent = argument({ from: controlFrom, meters, census });
    const askedAt = performance.now();
    const found = await this.#takeTurn(query, intent, census ? BULK_MS : undefined);
    this.#setClock(found.now, askedAt);
    const [size, frontier, last, time] = found.head;
    const snapshot = {
      now: found.now,
      head: { size, frontier: Buffer.from(frontier, 'base64'), last, time },
      control: found.control?.map(rowOf) ?? [],
      meters: new Map(found.meters),
      census: census ? new Map(found.census) : undefined,
    };
    this.#forecast.correct(meters, snapshot);
    const change = work(snapshot);
    const end = ending(this.#id, change, this.#proofOf(Buffer.from(found.challenge)), durable);
    await query(end, [], change.destroy ? BULK_MS : undefined);
    this.#forecast.follow(change);
  }

  /** A reading that is slow to arrive does not set the clock back, unless it shows that to be wrong. */
  #setClock(reading: number, askedAt: number): void {
    const [least, most] = [reading - performance.now(), reading - askedAt];
    if (this.#clockOffset < least || this.#clockOffset > most) this.#clockOffset = least;
  }

  #proofOf(challenge: Buffer): string {
    return hash('sha256', Buffer.concat([this.#writeKey, challenge]));
  }

  async #takeTurn(query: Query, intent: string, patienceMs?: number): Promise<PackedSnapshot> {
    const begin = `${BEGIN}; SELECT remit.take_turn(${this.#id}, ${intent})`;
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (let text = begin; ; text = `ROLLBACK; ${begin}`) {
      try {
        return (await query(text, [], patienceMs))[0]?.[0] as PackedSnapshot;
      } catch (error) {
        if (codeOf(error) !== LOCK_NOT_AVAILABLE || performance.now() > deadline) throw error;
      }
    }
  }

  #read(sql: string, ...values: unknown[]): Promise<unknown[][]> {
    return this.#reader.query(sql, [this.#id, ...values]);
  }

  async #checkpoints(rest: string, ...values: unknown[]): Promise<StoredCheckpoint[]> {
    const rows = await this.#read(
      `SELECT size, note FROM remit.checkpoints WHERE ledger = $1 ${rest}`,
      ...values,
    );
    return rows.map(([size, note]) => ({ size: Number(size), note: note as string }));
  }
}
