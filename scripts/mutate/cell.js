// A worker process that a mutant cannot get out of: no network, no other process, nothing writable
// but its own /tmp.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { PROJECT } from './prepare.js';

const WORKER = fileURLToPath(new URL('worker.js', import.meta.url));
const NOBODY = '65534';
const MOST_MEMORY = 1.5e9;

export class Cell {
  #child;
  #answer = () => {};
  #work;

  constructor(work) {
    this.#work = work;
  }

  /** Gives the worker's answer. One that hangs or dies is replaced. */
  async ask(job, limit = 30_000) {
    if (!this.#child) await this.#start();
    this.#child?.send(job, () => {});
    return this.#next(limit);
  }

  /** Ends the worker if it has grown too large. */
  tidy() {
    if (this.memory > MOST_MEMORY) this.end();
  }

  end() {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    this.memory = 0;
  }

  async #start() {
    const seen = [this.#work, PROJECT].flatMap((path) => ['--ro-bind', path, path]);
    const walls = '--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc';
    // PostgreSQL refuses to run as root.
    const user = ['--uid', NOBODY, '--gid', NOBODY];
    const args = [...walls.split(' '), ...user, '--size', '2000000000', '--tmpfs', '/tmp', ...seen];
    const child = spawn('bwrap', [...args, process.execPath, WORKER, this.#work], {
      cwd: PROJECT,
      env: { PATH: process.env.PATH, HOME: '/tmp' },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.#child = child;
    child.on('message', (answer) => this.#child === child && this.#answer(answer));
    child.on('exit', () => this.#child === child && this.#answer({ fault: 'died', lost: true }));
    if ((await this.#next(60_000)).lost) throw new Error('The worker did not start.');
  }

  #next(limit) {
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.#answer({ fault: 'timeout', lost: true }), limit);
      this.#answer = (answer) => {
        clearTimeout(timer);
        this.memory = answer.memory;
        if (answer.lost) this.end();
        resolve(answer);
      };
    });
  }
}

/** Does `work(cell, item)` for every item, in `count` cells at once. */
export async function inCells(folder, count, items, work) {
  const queue = items.values();
  const serve = async (cell) => {
    for (const item of queue) {
      await work(cell, item);
      cell.tidy();
    }
    cell.end();
  };
  await Promise.all(Array.from({ length: count }, () => serve(new Cell(folder))));
}
