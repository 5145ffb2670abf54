// Puts a check between a socket's buffer and the system call that writes it.
import type { Socket } from 'node:net';

/** Null lets the bytes go. A promise holds them until it resolves, and then it is asked again. */
export type Check = () => Promise<unknown> | null;

type Done = (error?: Error | null) => void;

const held = new WeakSet<Socket>();

/** Whether it is Remit, and not the peer, that keeps this socket's buffer from draining. */
export const isHeld = (socket: Socket): boolean => held.has(socket);

/**
 * A TLS socket writes past the socket below it, so it needs a valve of its own. To refuse the bytes,
 * `check` destroys the socket.
 */
export function fitValve(socket: Socket, check: Check): void {
  const pass = (write: () => void, done: Done): void => {
    const wait = socket.destroyed ? null : check();
    if (wait) {
      held.add(socket);
      void wait.then(() => {
        held.delete(socket);
        pass(write, done);
      });
    } else if (socket.destroyed) done();
    else write();
  };
  const { _write, _writev } = socket;
  socket._write = (bytes, encoding, done) =>
    pass(() => _write.call(socket, bytes, encoding, done), done);
  socket._writev = (chunks, done) => pass(() => _writev?.call(socket, chunks, done), done);
}
