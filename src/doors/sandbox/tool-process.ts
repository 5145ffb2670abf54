// The tool under bubblewrap, as the keeper sees it.
import { type ChildProcess, spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { signalIfAlive } from '../../base/suspension.js';
import { closeAllOnExec } from './libc.js';
import type { Layout } from './processes.js';
import {
  type Launch,
  OUTPUT_FDS,
  SIGNALS,
  SYSTEM_PATH,
  TERMINAL_FD,
  USER_NAMESPACE_FD,
} from './protocol.js';
import { seccompProgram } from './seccomp.js';

const [SECCOMP_FD, STATUS_FD, OPTIONS_FD] = [3, 4, 5];
const [JOB_FD, USERS_FD] = [9, 10];
const MAX_PROCESSES = 4096;
/** The kernel's settings go by the file's owner, so root's tool could change them with no capability. */
const KERNEL_SETTINGS = [
  'acpi',
  'asound',
  'bus',
  'fs',
  'irq',
  'mtrr',
  'scsi',
  'sys',
  'sysrq-trigger',
].flatMap((name) => ['--ro-bind-try', `/proc/${name}`, `/proc/${name}`]);

/**
 * The kernel ignores Ctrl-Z in a session's first process, so a shell leads the terminal's session
 * and runs the tool as its one job. The tool's streams wait at 6, 7 and 8. When the job is suspended,
 * the shell writes a line to `JOB_FD`, and resumes it on reading one.
 */
const SESSION_LEADER = `exec >/dev/null 2>&1
(exec "$@" <&6 >&7 2>&8 6<&- 7>&- 8>&- 9>&-)
status=$?
while [ $status -ge 147 ] && [ $status -le 150 ] && kill -0 %1; do
  echo >&9; read -r _ <&9; fg %1
  status=$?
done
exit $status`;
const IN_SESSION = ['/usr/bin/setsid', '--ctty', '/bin/sh', '-mc', SESSION_LEADER, 'remit'];

export class ToolProcess {
  /** The tool's exit status, or null if bubblewrap could not start it. */
  readonly exited: Promise<number | null>;
  readonly #bubblewrap: ChildProcess;
  readonly #job: (Readable & Writable) | undefined;
  readonly #layout: Omit<Layout, 'proc'>;
  #report = '';
  #killed = false;
  #suspended = false;
  /** The gate asked for the suspension, so it need not hear of it. */
  #asked = false;

  constructor(
    { options, command, environment, tapped, terminal, wholeAgent }: Launch,
    onSuspended: () => void,
  ) {
    this.#layout = { first: terminal ? 3 : 2, command: command[0] ?? '', wholeAgent };
    // Bubblewrap would die of a signal meant for the tool, so it ignores them and the tool does not.
    const signals = SIGNALS.join();
    const limits = ['/usr/bin/prlimit', `--nproc=${MAX_PROCESSES}`, '--core=0', '--'];
    // `nice` only stands between `env` and a command that has `=` in its name.
    const start = command[0]?.includes('=') ? ['/usr/bin/nice', '-n0', '--', ...command] : command;
    const inner = [
      ...(terminal ? IN_SESSION : []),
      ...limits,
      '/usr/bin/env',
      `--default-signal=${signals}`,
      '--',
      ...start,
    ];
    const files = [
      '--seccomp',
      SECCOMP_FD,
      '--json-status-fd',
      STATUS_FD,
      '--userns',
      USERS_FD,
      '--args',
      OPTIONS_FD,
    ].map(String);
    const streams = [0, ...(tapped ? OUTPUT_FDS : [1, 2])];
    const setUp = ['pipe', 'pipe', 'pipe'] as const;
    closeAllOnExec();
    const child = spawn('env', [`--ignore-signal=${signals}`, 'bwrap', ...files, '--', ...inner], {
      env: { PATH: SYSTEM_PATH },
      stdio: terminal
        ? [TERMINAL_FD, TERMINAL_FD, TERMINAL_FD, ...setUp, ...streams, 'pipe', USER_NAMESPACE_FD]
        : [...streams, ...setUp, ...Array(4).fill('ignore'), USER_NAMESPACE_FD],
    });
    this.#bubblewrap = child;
    const pipes = child.stdio as unknown as (Readable & Writable)[];
    const variables = Object.entries(environment).flatMap(([name, value]) => [
      '--setenv',
      name,
      value,
    ]);
    const all = [...options, ...KERNEL_SETTINGS, ...variables].map((word) => `${word}\0`).join('');
    pipes[SECCOMP_FD]?.on('error', () => {}).end(seccompProgram());
    pipes[OPTIONS_FD]?.on('error', () => {}).end(all);
    pipes[STATUS_FD]?.on('data', (text) => {
      this.#report += text;
      if (this.#killed) this.#kill();
    });
    this.#job = pipes[JOB_FD]
      ?.on('error', () => {})
      .on('data', () => {
        this.#suspended = true;
        if (!this.#asked) onSuspended();
      });
    this.exited = new Promise((resolve) => {
      child.once('error', () => resolve(null));
      child.once('close', (status, signal) => {
        if (signal) resolve(128 + constants.signals[signal]);
        else resolve(this.#report.includes('"exit-code"') ? status : null);
      });
    });
  }

  /** Where its processes are to be found, once bubblewrap has started. */
  get layout(): Layout | undefined {
    return this.#reaper ? { ...this.#layout, proc: `/proc/${this.#reaper}/root/proc` } : undefined;
  }

  /** Signals the tool itself. SIGKILL, or any signal before the tool has started, ends the sandbox. */
  signal(signal: NodeJS.Signals): void {
    if (signal === 'SIGTSTP' || signal === 'SIGCONT') this.#asked = signal === 'SIGTSTP';
    const pid = signal === 'SIGKILL' ? undefined : this.#toolPid();
    try {
      if (signal === 'SIGCONT') this.#resume();
      else if (pid) process.kill(signal === 'SIGTSTP' ? -pid : pid, signal);
      else if (signal !== 'SIGTSTP') this.#kill();
    } catch {
      // It has already ended.
    }
  }

  get #reaper(): number {
    return Number(/"child-pid": *(\d+)/.exec(this.#report)?.[1]);
  }

  /** The reaper dies with bubblewrap only once it has made its mounts, so this waits for its ID. */
  #kill(): void {
    this.#killed = true;
    if (this.#reaper && this.#bubblewrap.kill('SIGKILL')) signalIfAlive(this.#reaper, 'SIGKILL');
  }

  #resume(): void {
    if (this.#suspended) this.#job?.write('\n');
    this.#suspended = false;
  }

  /** In the sandbox's PID namespace, bubblewrap's reaper is first, and then any session leader. */
  #toolPid(): number | undefined {
    const second = childOf(this.#reaper, 2);
    return this.#job && second ? childOf(second, 3) : second;
  }
}

/** The process ID of the child that has the ID `inside` in the sandbox. */
function childOf(parent: number, inside: number): number | undefined {
  const wanted = new RegExp(`\\nPPid:\\t${parent}\\n.*\\nNSpid:[^\\n]*\\t${inside}\\n`, 's');
  const isChild = (pid: string): boolean => {
    try {
      return /^\d+$/.test(pid) && wanted.test(readFileSync(`/proc/${pid}/status`, 'latin1'));
    } catch {
      return false;
    }
  };
  return Number(readdirSync('/proc').find(isChild)) || undefined;
}
