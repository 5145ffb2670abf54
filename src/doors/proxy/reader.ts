import type { Socket } from 'node:net';
import { isHeld } from '../../gate/network/valve.js';
import { noteRelayed } from './garbage.js';
import { BODY_PACE, HALF_CLOSE_MS, IDLE_MS, LINGER_MS, READ_AHEAD } from './limits.js';

const EMPTY: Buffer = Buffer.alloc(0);

/** A socket whose bytes can be looked at before they are taken. */
export class Reader {
  readonly socket: Socket;
  /** Read, and not yet taken. */
  data = EMPTY;
  /** No more will arrive. */
  ended = false;
  /** It ended by a reset or an error, and not by the peer's FIN. */
  broken = false;
  #endedAt = 0;
  #waiting: Promise<boolean> | null = null;
  #wake: ((more: boolean) => void) | null = null;
  #idle = false;
  #idleTimer: NodeJS.Timeout | undefined;
  /** How much longer a paced body may be waited for. Null when none is being read. */
  #creditMs: number | null = null;

  constructor(socket: Socket) {
    this.socket = socket;
    this.ended = socket.destroyed || socket.readableEnded;
    socket.on('data', this.#onData).on('end', this.#onEnd).on('close', this.#onClose);
    socket.on('error', () => {}).resume();
  }

  /** Gives a test of whether the peer has given up on what it has just sent. */
  impatience(): () => boolean {
    const sentAt = performance.now();
    return () => this.broken || (this.ended && this.#endedAt - sentAt > HALF_CLOSE_MS);
  }

  /** Waits for more than there is now. False at the end. */
  more(): Promise<boolean> {
    if (this.ended) return Promise.resolve(false);
    if (this.socket.isPaused()) this.socket.resume();
    this.#waiting ??= new Promise((resolve) => {
      this.#wake = resolve;
    });
    return this.#creditMs === null ? this.#waiting : this.#onCredit(this.#creditMs, this.#waiting);
  }

  /** Drops the connection if this stays true for `IDLE_MS`. One timer serves every request. */
  set idle(idle: boolean) {
    this.#idle = idle;
    if (!idle || this.ended) return;
    this.#idleTimer ??= setTimeout(() => this.#idle && this.socket.destroy(), IDLE_MS).unref();
    this.#idleTimer.refresh();
  }

  /** Drops the connection if what `read` waits for falls behind `BODY_PACE`. */
  async paced<T>(read: () => Promise<T>): Promise<T> {
    this.#creditMs = BODY_PACE.behindMs;
    try {
      return await read();
    } finally {
      this.#creditMs = null;
    }
  }

  /** Only the wait for the peer is charged, and not the time that the other side takes to read. */
  async #onCredit(creditMs: number, waiting: Promise<boolean>): Promise<boolean> {
    const [began, had] = [performance.now(), this.data.length];
    const more = await this.within(Math.max(creditMs, 1), waiting);
    const earnedMs = ((this.data.length - had) * 1000) / BODY_PACE.bytesPerSecond;
    const left = creditMs - (performance.now() - began) + earnedMs;
    if (this.#creditMs !== null) this.#creditMs = Math.min(left, BODY_PACE.behindMs);
    return more;
  }

  /** Waits until there is anything at all. False at the end. */
  some(): Promise<boolean> | true {
    return this.data.length > 0 || this.more();
  }

  /** Waits until there are `count` bytes. False if the end comes first. */
  async fill(count: number): Promise<boolean> {
    while (this.data.length < count) if (!(await this.more())) return false;
    return true;
  }

  take(count = this.data.length): Buffer {
    const taken = count >= this.data.length ? this.data : this.data.subarray(0, count);
    this.data = count >= this.data.length ? EMPTY : this.data.subarray(count);
    return taken;
  }

  /** Gives the socket back with its unread bytes in place, for TLS to take over. */
  release(): Socket {
    const { socket } = this;
    clearTimeout(this.#idleTimer);
    socket.off('data', this.#onData).off('end', this.#onEnd).off('close', this.#onClose).pause();
    if (this.data.length > 0 && !this.ended) socket.unshift(this.take());
    return socket;
  }

  /** Sends what is left to send and closes, reading on for a moment so that no reset destroys it. */
  finish(last?: string | Buffer): void {
    const socket = this.release();
    if (socket.destroyed) return;
    if (last !== undefined && socket.writable) socket.write(last);
    const dropAfter = (limitMs: number): void => {
      const timer = setTimeout(() => socket.destroy(), limitMs).unref();
      socket.once('close', () => clearTimeout(timer));
    };
    if (socket.writableLength > 0) dropAfter(IDLE_MS);
    socket.end(() => dropAfter(LINGER_MS));
    socket.resume();
    this.#onEnd();
  }

  /** Drops the connection unless `work` is done within `limitMs`. */
  async within<T>(limitMs: number, work: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.socket.destroy(), limitMs);
    try {
      return await work;
    } finally {
      clearTimeout(timer);
    }
  }

  readonly #onData = (chunk: Buffer): void => {
    this.data = this.data.length === 0 ? chunk : Buffer.concat([this.data, chunk]);
    if (this.data.length > READ_AHEAD) this.socket.pause();
    this.#notify(true);
  };

  readonly #onEnd = (): void => {
    if (!this.ended) this.#endedAt = performance.now();
    this.ended = true;
    clearTimeout(this.#idleTimer);
    this.#notify(false);
  };

  readonly #onClose = (): void => {
    this.broken = !this.ended;
    this.#onEnd();
  };

  #notify(more: boolean): void {
    const wake = this.#wake;
    this.#waiting = null;
    this.#wake = null;
    wake?.(more);
  }
}

/** Drops a new tunnel in which neither side says anything for `IDLE_MS`. */
export function limitSilence(client: Reader, target: Socket): void {
  if (client.data.length > 0) return;
  const timer = setTimeout(() => target.bytesRead === 0 && client.socket.destroy(), IDLE_MS);
  void client.more().then(() => clearTimeout(timer));
  timer.unref();
}

/** Writes, and waits up to `IDLE_MS` while the socket's buffer is full. False if it can take no more. */
export function send(socket: Socket, bytes: Buffer): boolean | Promise<boolean> {
  if (!socket.writable) return false;
  noteRelayed(bytes);
  if (socket.write(bytes)) return true;
  return new Promise((resolve) => {
    const timer = setTimeout(() => (isHeld(socket) ? timer.refresh() : socket.destroy()), IDLE_MS);
    timer.unref();
    const done = (): void => {
      clearTimeout(timer);
      socket.off('drain', done).off('close', done);
      resolve(socket.writable);
    };
    socket.on('drain', done).on('close', done);
  });
}
