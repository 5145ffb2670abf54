// Group commit. SQLite would wait for the disk with its write lock held and the event loop blocked.
// So it commits without waiting, and its log is synced here: once for all that was committed
// meanwhile, by any process. What has left the log was synced by the checkpoint that moved it.
import { closeSync, fdatasync, fdatasyncSync, openSync } from 'node:fs';
import { promisify } from 'node:util';
import { causeOf, codeOf } from '../../base/errors.js';
import { StoreFault } from '../store.js';

const syncFile = promisify(fdatasync);

/** A quiet process waits in place for a sync this quick: handing it to a thread and back takes longer. */
const QUICK_MS = 1;
/** After a slower one, they go to a thread for this many times as long as it overran. */
const BACK_OFF = 50;

export class LogSync {
  readonly #path: string;
  /** SQLite has no lock on this file, so closing it drops none. */
  #file: number | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | null = null;
  #slowUntil = 0;

  constructor(database: string) {
    this.#path = `${database}-wal`;
  }

  /**
   * Resolves when all that has been committed so far is on the disk. `quiet` says that the process
   * is likely to have nothing else to do meanwhile.
   */
  sync(quiet: boolean): Promise<void> {
    this.#next ??= this.#last.then(() => this.#run(quiet));
    this.#last = this.#next.catch(() => {});
    return this.#next;
  }

  async close(): Promise<void> {
    await this.#last;
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  async #run(quiet: boolean): Promise<void> {
    this.#next = null;
    try {
      this.#file ??= openSync(this.#path, 'r+');
      const began = performance.now();
      if (!quiet || began < this.#slowUntil) return await syncFile(this.#file);
      fdatasyncSync(this.#file);
      const ended = performance.now();
      this.#slowUntil = ended + (ended - began - QUICK_MS) * BACK_OFF;
    } catch (error) {
      throw new StoreFault(`its log could not be synced: ${causeOf(error)}`, codeOf(error));
    }
  }
}
