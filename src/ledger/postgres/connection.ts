// One connection to the database, made on demand and made again after any failure. Nothing may
// rely on a setting or a lock that outlasts its transaction: behind a pooler, the next transaction
// runs in another session.
import pg from 'pg';
import { codeOf, messageOf } from '../../base/errors.js';
import { HUNG_UP, StoreFault } from '../store.js';
import { connect } from './connect.js';

const ANSWER_MS = 12_000;

/** Gives the rows of the last statement that has any. */
export type Query = (text: string, values?: unknown[], patienceMs?: number) => Promise<unknown[][]>;

interface Connection {
  ready: Promise<pg.Client>;
  readonly abandon: AbortController;
}

export class DatabaseConnection {
  #onConnect: ((client: pg.Client) => Promise<unknown>) | null = null;
  readonly #url: string;
  #connection: Connection | null = null;
  #queue: Promise<unknown> = Promise.resolve();
  /** The last failure to reach the database. All who were in the queue then share it. */
  #outage: { readonly at: number; readonly fault: StoreFault } | null = null;
  /** Each fails a query that is under way. */
  readonly #interrupts = new Set<(fault: StoreFault) => void>();
  #closed = false;

  constructor(url: string) {
    this.#url = url;
  }

  query(text: string, values?: unknown[]): Promise<unknown[][]> {
    return this.exclusively((query) => query(text, values));
  }

  /**
   * Gives `work` the connection to itself. If it throws, its transaction is rolled back. A query
   * that it does not wait for is answered before any later one.
   */
  exclusively<T>(work: (query: Query) => Promise<T>): Promise<T> {
    const queuedAt = performance.now();
    const result = this.#queue.then(async () => {
      if (this.#closed) throw new StoreFault('it is closed');
      if (this.#outage && this.#outage.at >= queuedAt) throw this.#outage.fault;
      const connection = this.#connection ?? this.#connect();
      try {
        return await work((text, values, patienceMs) =>
          this.#send(connection, text, values, patienceMs),
        );
      } catch (error) {
        this.#drop(connection);
        throw error;
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Runs `prepare` on the connection now, and on each one after it. */
  async always(prepare: (client: pg.Client) => Promise<unknown>): Promise<void> {
    await this.exclusively(async (query) => {
      const connection = this.#connection as Connection;
      connection.ready = connection.ready.then((client) => prepare(client).then(() => client));
      await query('SELECT');
      this.#onConnect = prepare;
    });
  }

  /** Fails the queries under way and all that are queued. */
  hangUp(): void {
    const fault = new StoreFault('the connection was given up', HUNG_UP);
    this.#outage = { at: performance.now(), fault };
    for (const interrupt of this.#interrupts) interrupt(fault);
    if (this.#connection) this.#drop(this.#connection);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.hangUp();
  }

  #connect(): Connection {
    const abandon = new AbortController();
    const ready = connect(this.#url, abandon.signal).then(async (client) => {
      client.on('error', () => this.#drop(connection));
      await this.#onConnect?.(client);
      return client;
    });
    ready.catch(() => {});
    const connection = { ready, abandon };
    this.#connection = connection;
    return connection;
  }

  async #send(
    connection: Connection,
    text: string,
    values?: unknown[],
    patienceMs = ANSWER_MS,
  ): Promise<unknown[][]> {
    let interrupt!: (error: Error) => void;
    const silence = new Promise<never>((_, reject) => {
      interrupt = reject;
    });
    const timer = setTimeout(
      () => interrupt(new Error('the database does not answer')),
      patienceMs,
    );
    this.#interrupts.add(interrupt);
    try {
      const answer = connection.ready.then((client) =>
        client.query({ text, values: values ?? [], rowMode: 'array' }),
      );
      const results = [await Promise.race([answer, silence])].flat();
      return results.findLast(({ rows }) => rows.length > 0)?.rows ?? [];
    } catch (error) {
      if (error instanceof StoreFault) throw error;
      const fault = new StoreFault(messageOf(error) || codeOf(error), codeOf(error));
      if (error instanceof pg.DatabaseError) throw fault;
      this.#outage = { at: performance.now(), fault };
      this.#drop(connection);
      throw fault;
    } finally {
      clearTimeout(timer);
      this.#interrupts.delete(interrupt);
    }
  }

  #drop(connection: Connection): void {
    if (this.#connection === connection) this.#connection = null;
    connection.abandon.abort();
  }
}
