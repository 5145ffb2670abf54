// The terminal calls that Node does not offer: ioctl_tty(2), with the numbers of x86-64 and ARM64.
import { constants, openSync, readSync, write } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { codeOf } from '../../base/errors.js';
import { cFunction } from '../../base/native.js';

const ioctl = cFunction('int ioctl(int, unsigned long, void *)');
const ioctlWith = cFunction('int ioctl(int, unsigned long, long)');
const unlockpt = cFunction('int unlockpt(int)');
const ptsname = cFunction('const char *ptsname(int)');
const tcgetpgrp = cFunction('int tcgetpgrp(int)');
const getpgrp = cFunction('int getpgrp()');
const dup2 = cFunction('int dup2(int, int)');
const read = cFunction('long read(int, void *, size_t)');
const signal = cFunction('void *signal(int, intptr_t)');

const [TCGETS, TCSETS, TCFLSH] = [0x5401, 0x5402, 0x540b];
const [TIOCGWINSZ, TIOCSWINSZ, TIOCSIG] = [0x5413, 0x5414, 0x40045436];
const [SIGTTIN, SIGTTOU, SIG_IGN] = [21, 22, 1];

/** The kernel's `struct termios`: four words of flags, the line discipline, and the special keys. */
export type Modes = Buffer;
/** The offset of a word of flags, and some of its bits. */
type Flag = readonly [number, number];

/** BRKINT, ISTRIP, INLCR, IGNCR, ICRNL and IXON. */
export const INPUT_PROCESSING: Flag = [0, 0x5e2];
export const IUTF8: Flag = [0, 0x4000];
export const OPOST: Flag = [4, 0x1];
export const ONLCR: Flag = [4, 0x4];
export const ISIG: Flag = [12, 0x1];
export const ICANON: Flag = [12, 0x2];
export const ECHO: Flag = [12, 0x8];
export const IEXTEN: Flag = [12, 0x8000];
export const KEY = { interrupt: 17, end: 21, time: 22, minimum: 23 } as const;

export const has = (modes: Modes, ...flags: Flag[]): boolean =>
  flags.every(([at, bits]) => (modes.readUInt32LE(at) & bits) !== 0);

export function withFlags(modes: Modes, on: boolean, ...flags: Flag[]): Modes {
  const changed = Buffer.from(modes);
  for (const [at, bits] of flags)
    changed.writeInt32LE((changed.readInt32LE(at) & ~bits) | (on ? bits : 0), at);
  return changed;
}

/** Null once the terminal has hung up. */
export function modesOf(fd: number): Modes | null {
  const modes = Buffer.alloc(36);
  return ioctl(fd, TCGETS, modes) === 0 ? modes : null;
}

export const setModes = (fd: number, modes: Modes): void => void ioctl(fd, TCSETS, modes);

export const flushInput = (fd: number): void => void ioctlWith(fd, TCFLSH, 0);

/** The kernel sends SIGWINCH if the size is a new one. */
export function copySize(from: number, to: number): void {
  const size = Buffer.alloc(8);
  if (ioctl(from, TIOCGWINSZ, size) === 0) ioctl(to, TIOCSWINSZ, size);
}

export const isControlling = (fd: number): boolean => (tcgetpgrp(fd) as number) >= 0;

export const inBackground = (fd: number): boolean =>
  isControlling(fd) && tcgetpgrp(fd) !== getpgrp();

/** From now on, the kernel does not stop this process for using its terminal from the background. */
export function neverStopForTerminal(): void {
  for (const number of [SIGTTIN, SIGTTOU]) signal(number, SIG_IGN);
}

/** Signals the foreground job of a pseudo-terminal, as its keys do. */
export const signalJob = (master: number, number: number): void =>
  void ioctlWith(master, TIOCSIG, number);

/** A standard stream is never just closed: koffi hangs at exit if it cannot flush one. */
export const sendToNull = (fd: number): void => void dup2(openSync('/dev/null', 'r+'), fd);

export const openNonBlocking = (path: string): number =>
  openSync(path, constants.O_RDWR | constants.O_NOCTTY | constants.O_NONBLOCK);

/** `slave` blocks, as programs expect. `probe` is the same end, and does not. */
export function openPseudoTerminal(): { master: number; slave: number; probe: number } {
  const master = openNonBlocking('/dev/ptmx');
  unlockpt(master);
  const path = ptsname(master) as string;
  const slave = openSync(path, constants.O_RDWR | constants.O_NOCTTY);
  return { master, slave, probe: openNonBlocking(path) };
}

/** Linux lets one process read a terminal at a time, so a read of nothing fails while another waits. */
export const isBeingRead = (probe: number): boolean =>
  (read(probe, Buffer.alloc(1), 0) as number) < 0;

const scratch = Buffer.alloc(65_536);

/** What is waiting at a descriptor that does not block: null for nothing, and empty at its end. */
export function readWaiting(fd: number): Buffer | null {
  try {
    return Buffer.from(scratch.subarray(0, readSync(fd, scratch)));
  } catch (error) {
    if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EIO') return null;
    throw error;
  }
}

const RETRY_MS = 2;
const writeSome = promisify(write);

/** Off the event loop, so that a slow reader holds up the tool and not the gate. False if it left. */
export async function writeAll(fd: number, bytes: Buffer): Promise<boolean> {
  for (let at = 0; at < bytes.length; ) {
    try {
      at += (await writeSome(fd, bytes, at)).bytesWritten;
    } catch (error) {
      if (codeOf(error) !== 'EAGAIN') return false;
      await sleep(RETRY_MS);
    }
  }
  return true;
}
