// Passes a tool's output on as it comes, and keeps a bounded copy in memory.
import { closeSync, fstatSync } from 'node:fs';
import { Socket } from 'node:net';
import { isatty, ReadStream } from 'node:tty';
import { cFunction, errno } from '../../base/native.js';
import type { Body } from '../../records/content.js';
import { OutputTap } from './capture-output.js';
import { EchoFilter } from './echo.js';
import type { Terminal } from './terminal.js';
import { readWaiting, writeAll } from './tty.js';

/** More than a pipe can hold, unless something in the sandbox is still writing. */
const MAX_LEFT_OVER = 4 * 1024 * 1024;
const O_CLOEXEC = 0x80000;

const pipe2 = cFunction('int pipe2(void *, int)');

function sameFile(a: number, b: number): boolean {
  const [first, second] = [fstatSync(a, { bigint: true }), fstatSync(b, { bigint: true })];
  return first.dev === second.dev && first.ino === second.ino;
}

type Keep = (bytes: Buffer) => void;

interface Route {
  /** The end that Remit reads. It never blocks. */
  readonly fd: number;
  readonly reader: Socket;
  /** The end that the tool writes. */
  readonly toolFd: number;
  /** Keeps what is evidence, and gives what is passed on. */
  readonly take: (bytes: Buffer) => Buffer;
  /** Where it is passed on to, if anywhere. */
  readonly to: number | null;
  written?: Promise<unknown>;
}

/** Node's own pipes are sockets, on which opening /dev/stdout fails, so this is a real one. */
function pipeRoute(to: number | null, keep: Keep): Route {
  const ends = new Int32Array(2);
  if (pipe2(ends, O_CLOEXEC) !== 0) throw new Error(`a pipe could not be made (errno ${errno()})`);
  const [fd = -1, toolFd = -1] = ends;
  const take = (bytes: Buffer): Buffer => {
    keep(bytes);
    return bytes;
  };
  return { fd, toolFd, to, take, reader: new Socket({ fd, readable: true, writable: false }) };
}

/** What is kept has the tool's own newlines, and no echo of what was typed. */
function terminalRoute(terminal: Terminal, keep: Keep): Route {
  const isOutput = terminal.streams.some((fd) => fd > 0);
  const [typed, onScreen] = [new EchoFilter(), new EchoFilter()];
  terminal.on('echo', (input, shown) => {
    typed.expect(input);
    if (shown) onScreen.expect(input);
  });
  // A read can end between a carriage return and its newline.
  let heldReturn = '';
  const withoutReturns = (text: string): Buffer =>
    Buffer.from(terminal.addsReturns ? text.replaceAll('\r\n', '\n') : text, 'latin1');
  const take = (bytes: Buffer): Buffer => {
    // Echo goes off on the operator's terminal before a password prompt appears on it.
    terminal.syncModes();
    const text = bytes.toString('latin1');
    const whole = heldReturn + text;
    heldReturn = text.endsWith('\r') ? '\r' : '';
    const kept = withoutReturns(whole.slice(0, whole.length - heldReturn.length));
    if (isOutput) keep(typed.remove(kept, '\n'));
    return terminal.raw ? bytes : onScreen.remove(withoutReturns(text), '');
  };
  const { master: fd, slave: toolFd, outer: to } = terminal;
  return { fd, toolFd, to, take, reader: new ReadStream(fd) };
}

export class ToolOutput {
  /** What the tool is given as standard output and standard error, while they are kept. */
  readonly fds: readonly [number, number];
  readonly #tap = new OutputTap();
  #keep: Keep = (bytes) => this.#tap.add(bytes);
  readonly #routes: Route[];
  #flushed: Promise<unknown> = Promise.resolve();

  /** Streams that go to one place share a route, which keeps their order. */
  constructor(passedOn: boolean, terminal: Terminal | null) {
    const keep: Keep = (bytes) => this.#keep(bytes);
    const screen = terminal && terminalRoute(terminal, keep);
    const routeTo = (fd: number): Route =>
      screen && terminal.streams.includes(fd) ? screen : pipeRoute(passedOn ? fd : null, keep);
    const out = routeTo(1);
    const err = !passedOn || sameFile(1, 2) ? out : routeTo(2);
    this.fds = [out.toolFd, err.toolFd];
    this.#routes = [...new Set([out, err, screen ?? out])];
    for (const route of this.#routes)
      route.reader.on('error', () => {}).on('data', (bytes: Buffer) => this.#pass(route, bytes));
  }

  get body(): Body {
    return this.#tap.body;
  }

  /** Takes what the tool has left unread. `body` is then whole. Resolves once all is passed on. */
  async flush(): Promise<void> {
    for (const route of this.#routes) if (!route.reader.destroyed) this.#drain(route);
    this.#flushed = Promise.all([this.#flushed, ...this.#routes.map(({ written }) => written)]);
    await this.#flushed;
  }

  /** From now on, what would be added to `body` is given to `keep`. */
  divert(keep: Keep): void {
    this.#keep = keep;
  }

  /** Passes on what has come so far, and then nothing until the function that it gives is called. */
  async hold(): Promise<() => void> {
    const flushed = this.flush();
    let release = (): void => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    for (const route of this.#routes) route.written = Promise.all([route.written, released]);
    await flushed;
    return release;
  }

  close(): Promise<void> {
    const flushed = this.flush();
    for (const route of this.#routes.splice(0)) {
      route.reader.destroy();
      closeSync(route.toolFd);
    }
    return flushed;
  }

  #drain(route: Route): void {
    // Each read is a 'data' event.
    while (route.reader.readableLength > 0) route.reader.read();
    for (let total = 0; total < MAX_LEFT_OVER; ) {
      const bytes = readWaiting(route.fd);
      if (!bytes?.length) return;
      total += bytes.length;
      this.#pass(route, bytes);
    }
  }

  #pass(route: Route, bytes: Buffer): void {
    const { to, reader } = route;
    const passed = route.take(bytes);
    if (to === null) return;
    reader.pause();
    // Closing a pipe gives the tool the SIGPIPE that it would have had. A terminal gives none.
    route.written = Promise.resolve(route.written)
      .then(() => writeAll(to, passed))
      .then((taken) => (taken || isatty(route.fd) ? reader.resume() : reader.destroy()));
  }
}
