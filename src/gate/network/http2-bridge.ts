// Stands between a socket and node:http2, which must never be given the socket itself. It would take
// over the native handle, and destroying the socket could then free memory that is still in use.
// It would also stop reading during a write and ignore a write that fails, and so miss a reset.
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';

/** For the session to read what a closed socket brought. */
const LEFTOVER_MS = 2000;

export interface BridgeOptions {
  /** The socket closes with its peer, or this long after the session has ended it. */
  readonly lingerMs: number;
  /** Reading pauses while the session has this much still to take. */
  readonly readAhead: number;
  /** Writes to the socket. The next write waits for any promise that it gives. */
  send(socket: Socket, bytes: Buffer): unknown;
}

export interface Bridge {
  readonly stream: Duplex;
  /** The socket has closed, and the session has been given what it brought. */
  readonly closed: Promise<void>;
}

export function bridge(socket: Socket, { lingerMs, readAhead, send }: BridgeOptions): Bridge {
  socket.allowHalfOpen = false;
  const stream = new Duplex({
    readableHighWaterMark: readAhead,
    read: () => void socket.resume(),
    writev(writes, done) {
      const sent = send(socket, Buffer.concat(writes.map(({ chunk }) => chunk as Buffer)));
      void Promise.resolve(sent).then(() => done());
    },
    final(done) {
      socket.end();
      done();
    },
  });
  let timer: NodeJS.Timeout | undefined;
  const closeIn = (ms: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => stream.destroy(), ms).unref();
  };
  socket.on('data', (chunk: Buffer) => stream.push(chunk) || socket.pause()).resume();
  socket.once('finish', () => closeIn(lingerMs));
  socket.once('close', () => {
    if (stream.readableLength === 0) stream.destroy();
    else closeIn(LEFTOVER_MS);
    stream.push(null);
  });
  stream.on('error', () => {}).once('end', () => stream.destroy());
  const closed = new Promise<void>((resolve) => {
    stream.once('close', () => {
      clearTimeout(timer);
      socket.destroy();
      resolve();
    });
  });
  return { stream, closed };
}
