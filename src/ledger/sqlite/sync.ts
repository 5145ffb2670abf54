// Group commit. SQLite would wait for the disk with its write lock held and the event loop blocked.
// So it commits without waiting, and its log is synced here: once for all that was committed
// meanwhile, by any process. What has left the log was synced by the checkpoint that moved it.
import { closeSync, fdatasync, openSync } from 'node:fs';
import { promisify } from 'node:util';
import { causeOf, codeOf } from '../../base/errors.js';
import { StoreFault } from '../store.js';

const syncFile = promisify(fdatasync);

export class LogSync {
  readonly #path: string;
  /** SQLite has no lock on this file, so closing it drops none. */
  #file: number | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | null = null;

  constructor(database: string) {
    this.#path = `${database}-wal`;
  }

  /** Resolves when all that has been committed so far is on the disk. */
  sync(): Promise<void> {
    this.#next ??= this.#last.then(() => this.#run());
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  async close(): Promise<void> {
    await this.#last;
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  async #run(): Promise<void> {
    this.#next = null;
    try {
      this.#file ??= openSync(this.#path, 'r+');
      await syncFile(this.#file);
    } catch (error) {
      throw new StoreFault(`its log could not be synced: ${causeOf(error)}`, codeOf(error));
    }
  }
}
