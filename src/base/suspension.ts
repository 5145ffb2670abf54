// Keeps a suspended process from holding up the others. Ctrl-Z is put off until no transaction is
// open. SIGSTOP cannot be put off, so whoever has to wait for such a process wakes it for a moment.
import { readFileSync } from 'node:fs';

let openTransactions = 0;
let suspendWhenDone = false;

function suspend(): void {
  suspendWhenDone = openTransactions > 0;
  if (suspendWhenDone) return;
  // With no listener, the signal has its usual effect, and this call returns after SIGCONT.
  process.off('SIGTSTP', suspend).kill(process.pid, 'SIGTSTP');
  process.on('SIGTSTP', suspend);
}

/** A listener runs from the event loop, so a synchronous transaction is never interrupted. */
export function suspendBetweenTransactions(): void {
  if (process.platform !== 'win32') process.off('SIGTSTP', suspend).on('SIGTSTP', suspend);
}

/** For a transaction that spans turns of the event loop. */
export async function withoutSuspension<T>(transaction: () => Promise<T>): Promise<T> {
  openTransactions++;
  try {
    return await transaction();
  } finally {
    openTransactions--;
    if (suspendWhenDone) suspend();
  }
}

/** Null where there is no /proc, or the process has gone. */
export function readProc(path: string): string | null {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return null;
  }
}

/** False if it has already ended. A negative ID names a process group. */
export function signalIfAlive(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** Suspended processes of this machine that have been woken, to be suspended again. */
export class Woken {
  readonly #pids = new Set<number>();

  /** Does nothing to a process that is running. */
  wake(pid: number): void {
    const suspended = /\) T [^)]*$/.test(readProc(`${pid}/stat`) ?? '');
    if (suspended && signalIfAlive(pid, 'SIGCONT')) this.#pids.add(pid);
  }

  suspendAgain(): void {
    for (const pid of this.#pids) signalIfAlive(pid, 'SIGSTOP');
    this.#pids.clear();
  }
}
