// Waits for SQLite's locks. SQLite's own wait would block the event loop.
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../base/errors.js';
import { readProc, Woken } from '../../base/suspension.js';

const LOOK_EVERY_MS = 200;
/** A wait fails after this many looks in a row find that nobody has committed: five seconds. */
const IDLE_LOOKS = 24;
/** Every open connection shares the bytes from here on. https://sqlite.org/walformat.html#wal_locks */
const FIRST_SHARED_BYTE = 128;

const statOf = (path: string) => statSync(path, { throwIfNoEntry: false });

/** The processes that are inside a transaction on the database, where the system tells. */
function lockHolders(path: string): number[] {
  const inodes = [path, `${path}-shm`].map((each) => statOf(each)?.ino);
  const locks = (readProc('locks') ?? '').matchAll(/ (READ|WRITE) +(\d+) \w+:\w+:(\d+) (\d+) /g);
  return [...locks]
    .filter(([, , , inode]) => inodes.includes(Number(inode)))
    .filter(([, kind, , , start]) => kind === 'WRITE' || Number(start) < FIRST_SHARED_BYTE)
    .map(([, , pid]) => Number(pid));
}

export class Lock {
  readonly #path: string;
  #queue: Promise<unknown> = Promise.resolve();
  /** The last wait that failed. All who were in line then share its error. */
  #stuck: { readonly error: unknown } | null = null;

  constructor(path: string) {
    this.#path = path;
  }

  /** `whenFree` for this process's writers. They wait in line, so that only the first of them polls. */
  inTurn<T>(attempt: () => T): Promise<T> {
    const before = this.#stuck;
    const result = this.#queue.then(() =>
      this.#stuck === before ? this.whenFree(attempt) : Promise.reject(this.#stuck?.error),
    );
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Tries `attempt` until the database is free, for as long as others go on committing to it. */
  readonly whenFree = async <T>(attempt: () => T): Promise<T> => {
    const woken = new Woken();
    let lookAt = performance.now() + LOOK_EVERY_MS;
    let lastCommit: number | undefined;
    try {
      for (let idleLooks = 0; ; await sleep(1)) {
        try {
          return attempt();
        } catch (error) {
          if (!codeOf(error).startsWith('SQLITE_BUSY')) throw error;
          if (idleLooks === IDLE_LOOKS) {
            this.#stuck = { error };
            throw error;
          }
        }
        if (performance.now() < lookAt) continue;
        lookAt = performance.now() + LOOK_EVERY_MS;
        const commit = statOf(`${this.#path}-wal`)?.mtimeMs;
        idleLooks = commit === lastCommit ? idleLooks + 1 : 0;
        lastCommit = commit;
        if (idleLooks > 0) for (const pid of lockHolders(this.#path)) woken.wake(pid);
      }
    } finally {
      woken.suspendAgain();
    }
  };
}
