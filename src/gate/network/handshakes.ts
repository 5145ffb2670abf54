// Begins TCP connections by Linux's own calls, and makes a `Socket` only of one that succeeds. Most
// that a port scan asks for fail, and Node's socket and error for each took a third of the scan's time.
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { getSystemErrorName } from 'node:util';
import {
  blockingFunction,
  cFunction,
  connect,
  errno,
  getsockopt,
  socket,
  socketAddress,
} from '../../base/native.js';

const epollCreate = cFunction('int epoll_create1(int)');
const epollControl = cFunction('int epoll_ctl(int, int, int, const void *)');
const epollWait = cFunction('int epoll_wait(int, void *, int, int)');
const poll = blockingFunction('int poll(void *, unsigned long, int)');

const [SOCK_STREAM, NONBLOCK, CLOEXEC] = [1, 0x800, 0x80000];
const [SOL_SOCKET, SO_ERROR] = [1, 4];
const [EPOLL_CTL_ADD, POLLIN, EPOLLOUT, EPOLLONESHOT] = [1, 1, 4, 1 << 30];
/** The words of a `struct epoll_event`, which is packed on x86-64 alone. The last is a handshake's ID. */
const WORDS = process.arch === 'x64' ? 3 : 4;
const MAX_EVENTS = 1024;
/** The process cannot exit while a thread waits. */
const WAIT_MS = 50;

/** The connection, or the system's error. */
export type Settle = (outcome: Socket | string) => void;

const pending = new Map<number, { readonly fd: number; readonly settle: Settle }>();
const events = new Int32Array(MAX_EVENTS * WORDS);
const [error, errorBytes] = [Int32Array.of(0), Int32Array.of(4)];
let epoll = -1;
let lastId = 0;
let [looking, waiting] = [false, false];

/** Gives the system's error, or else the way to give up with one. Only then is `settle` called, once. */
export function beginHandshake(
  address: string,
  port: number,
  settle: Settle,
): string | ((code: string) => void) {
  if (epoll < 0) epoll = epollCreate(CLOEXEC) as number;
  const name = socketAddress(address, port);
  const fd = epoll < 0 ? -1 : (socket(name[0], SOCK_STREAM | NONBLOCK | CLOEXEC, 0) as number);
  if (fd < 0) return getSystemErrorName(-errno());
  const id = ++lastId | 0;
  events[0] = EPOLLOUT | EPOLLONESHOT;
  events[WORDS - 1] = id;
  const begun = connect(fd, name, name.length) === 0 || errno() === constants.errno.EINPROGRESS;
  if (!begun || epollControl(epoll, EPOLL_CTL_ADD, fd, events) !== 0) {
    const code = getSystemErrorName(-errno());
    closeSync(fd);
    return code;
  }
  pending.set(id, { fd, settle });
  if (!looking) setImmediate(look);
  looking = true;
  return (code) => end(id, code);
}

function end(id: number, given?: string): void {
  const handshake = pending.get(id);
  if (!handshake) return;
  pending.delete(id);
  const { fd, settle } = handshake;
  const code = given ?? errorOn(fd);
  if (code !== null) closeSync(fd);
  settle(code ?? new Socket({ fd, allowHalfOpen: true }).setNoDelay().on('error', () => {}));
}

function errorOn(fd: number): string | null {
  const number = getsockopt(fd, SOL_SOCKET, SO_ERROR, error, errorBytes) === 0 ? error[0] : errno();
  return number ? getSystemErrorName(-number) : null;
}

/** Ends those that have been answered. Node's loop cannot watch the others, so a thread does. */
function look(): void {
  looking = false;
  const count = Math.max(0, epollWait(epoll, events, MAX_EVENTS, 0) as number);
  const answered = events.slice(0, count * WORDS);
  for (let at = WORDS - 1; at < answered.length; at += WORDS) end(answered[at] as number);
  if (pending.size === 0 || waiting) return;
  waiting = true;
  void poll(Int32Array.of(epoll, POLLIN), 1, WAIT_MS).then(() => {
    waiting = false;
    look();
  });
}
