import { readFileSync } from 'node:fs';
import { sleep } from './load.js';

/** The letter by which `ps` gives a process's state. */
export const stateOf = (pid) => /\) (\S)[^)]*$/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))[1];

export async function suspend(pid, signal = 'SIGSTOP') {
  process.kill(pid, signal);
  while (stateOf(pid) !== 'T') await sleep(1);
}

export const holdsWriteLock = (pid) =>
  new RegExp(`WRITE +${pid} \\S+ 120 `).test(readFileSync('/proc/locks', 'utf8'));

/** Suspends a busy gate again and again, until it is caught inside a SQLite transaction. */
export async function suspendWithLock(pid) {
  for (; ; await sleep(Math.random() * 3)) {
    await suspend(pid);
    if (holdsWriteLock(pid)) return;
    process.kill(pid, 'SIGCONT');
  }
}
