// The gate's end of the keeper.

import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { codeOf, InputError } from '../../base/errors.js';
import { signalIfAlive } from '../../base/suspension.js';
import { homes } from './paths.js';
import { requireSandbox } from './platform.js';
import {
  type Attempt,
  type Folders,
  type Found,
  type FromKeeper,
  type Listener,
  type Question,
  type Sender,
  type SentPacket,
  SYSTEM_PATH,
  sandboxIds,
  type ToKeeper,
  USER_NAMESPACE_FD,
  type Waiting,
} from './protocol.js';
import type { Terminal } from './terminal.js';
import { ToolOutput } from './tool-output.js';
import { View } from './view.js';

const KEEPER = fileURLToPath(new URL('./keeper.cjs', import.meta.url));

/**
 * The network belongs to a second user namespace, inside the keeper's, where the user is not root. So
 * the tool can join that and keep CAP_NET_RAW, which holds for this network alone. A child makes both,
 * and is ended once they are open.
 */
const ENTER_NETWORK = `uid=$1 gid=$2; shift 2
trap 'exec 8</proc/$!/ns/net ${USER_NAMESPACE_FD}</proc/$!/ns/user; kill $!; wait 2>/dev/null
  exec nsenter --net=/proc/self/fd/8 "$@"' USR1
unshare --user --map-user=$uid --map-group=$gid --net sh -c 'kill -USR1 $PPID; exec sleep 60' &
wait; exit 1`;

const NO_NAMESPACES =
  "this user cannot create user namespaces. On Ubuntu 24.04 and later, run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. Elsewhere, check user.max_user_namespaces and any container's seccomp profile";

export const cannotStart = (why: string): InputError =>
  new InputError(
    `The sandbox cannot run: ${why.replace(/\.$/, '')}. "remit doctor" checks it, and "remit proxy" works without it.`,
  );

interface Answer {
  readonly sender?: Sender | undefined;
  readonly socket?: Socket | undefined;
}

export class KeeperLink extends EventEmitter<{
  attempt: [Attempt];
  packet: [SentPacket];
  overflow: [];
  listening: [Waiting];
  exposed: [string];
}> {
  readonly sockets: [Listener, unknown][] = [];
  /** Bubblewrap's version, once the namespace is set up. */
  readonly ready: Promise<string>;
  /** The tool's exit status. */
  readonly finished: Promise<number>;
  readonly output: ToolOutput;
  readonly detached: boolean;
  readonly terminal: Terminal | null;
  readonly #child: ChildProcess;
  readonly #covers: Promise<Found>;
  readonly #asked = new Map<number, (answer: Answer) => void>();
  #lastAsked = 0;

  /** A `detached` tool gets none of this process's streams or signals. Its output is only kept. */
  constructor({ detached = false, terminal = null as Terminal | null } = {}) {
    super();
    requireSandbox();
    this.detached = detached;
    this.terminal = terminal;
    this.output = new ToolOutput(!detached, terminal);
    const own = [0, 1, 2].map((fd) =>
      detached ? 'ignore' : terminal?.streams.includes(fd) ? terminal.slave : fd,
    );
    const { uid, gid } = sandboxIds();
    const enter = ['sh', '-c', ENTER_NETWORK, 'remit', `${uid}`, `${gid}`];
    const child = spawn(
      'unshare',
      ['--user', '--map-root-user', ...enter, process.execPath, KEEPER],
      {
        cwd: '/',
        env: { PATH: SYSTEM_PATH, XTABLES_LOCKFILE: '/dev/null' },
        stdio: [...own, 'ipc', ...this.output.fds, terminal?.slave ?? 'ignore'],
        // In a session of its own, the sandbox has no way to the operator's terminal or its signals.
        detached: true,
      },
    );
    this.#child = child;
    child.on('close', () => {
      for (const settle of this.#asked.values()) settle({});
    });
    let heard = false;
    const failure = new Promise<never>((_, reject) => {
      child.on('error', (error) => {
        if (codeOf(error) === 'ENOENT')
          reject(cannotStart('unshare is not installed. Run: sudo apt-get install util-linux'));
      });
      child.on('close', (status) =>
        reject(
          cannotStart(!heard && status === 1 ? NO_NAMESPACES : 'its keeper process was killed'),
        ),
      );
      child.on('message', (message: FromKeeper, handle) => {
        heard = true;
        if (message.type === 'failed') {
          reject(
            cannotStart(
              /not permitted/.test(message.message)
                ? `${message.message}; ${NO_NAMESPACES}`
                : message.message,
            ),
          );
        } else if (message.type === 'listener') this.sockets.push([message.listener, handle]);
        else if (message.type === 'answer') {
          const socket = (handle as Socket | undefined)?.on('error', () => {});
          this.#asked.get(message.id)?.({ sender: message.sender, socket });
        } else if (message.type === 'listening') this.emit('listening', message);
        else if (message.type === 'exposed') this.emit('exposed', message.path);
        else if (message.type === 'suspended')
          void this.output.flush().then(() => terminal?.suspend());
        else if (message.type === 'overflow') this.emit('overflow');
        else if (message.type === 'packets')
          for (const packet of message.packets) this.emit('packet', packet);
        else if (message.type === 'attempts')
          for (const attempt of message.attempts) this.emit('attempt', attempt);
      });
    });
    const next = <T>(pick: (message: FromKeeper) => T | undefined): Promise<T> => {
      const arrival = new Promise<T>((resolve) => {
        child.on('message', (message: FromKeeper) => {
          const value = pick(message);
          if (value !== undefined) resolve(value);
        });
      });
      const outcome = Promise.race([arrival, failure]);
      outcome.catch(() => {});
      return outcome;
    };
    this.ready = next((message) => (message.type === 'ready' ? message.bubblewrap : undefined));
    this.#covers = next((message) => (message.type === 'covers' ? message : undefined));
    terminal?.on('job', (signal) => this.tell({ type: 'signal', signal }));
    this.finished = next((message) => (message.type === 'exit' ? message.status : undefined));
    const system = { shown: new View().shown, covered: homes(), installed: [] };
    this.tell({ type: 'search', ahead: true, ...system });
  }

  get pid(): number {
    return this.#child.pid as number;
  }

  /** Starts the folder watcher, and gives all that must be covered. */
  search(folders: Folders): Promise<Found> {
    this.tell({ type: 'search', ...folders });
    return this.#covers;
  }

  /** It gives nothing if the keeper has ended. */
  ask(question: Question): Promise<Answer> {
    if (!this.#child.connected) return Promise.resolve({});
    const id = ++this.#lastAsked;
    this.tell({ type: 'question', id, question });
    return new Promise<Answer>((resolve) => this.#asked.set(id, resolve)).finally(() =>
      this.#asked.delete(id),
    );
  }

  tell(message: ToKeeper): void {
    if (this.#child.connected) this.#child.send(message, () => {});
  }

  /** Ends the keeper, and with it everything in the sandbox. */
  close(): void {
    void this.output.close();
    this.terminal?.end();
    const { pid, exitCode, signalCode } = this.#child;
    if (pid && exitCode === null && signalCode === null) signalIfAlive(-pid, 'SIGKILL');
    for (const [, socket] of this.sockets.splice(0)) (socket as { close(): void }).close();
  }
}
