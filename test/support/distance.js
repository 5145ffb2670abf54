// A TCP relay on loopback that stands for a long network path, which can also be broken.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Each byte takes half of `roundTripMs` in each direction. While `parted`, nothing passes. */
export async function startDistance(port, roundTripMs) {
  const sockets = new Set();
  let partAt = null;
  const later = (step) => (path.roundTripMs > 0 ? setTimeout(step, path.roundTripMs / 2) : step());
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.on('error', () => {}));
      if (path.parted) from.pause();
      from.on('data', (bytes) => {
        const end = from === near ? partAt?.(bytes) : undefined;
        if (end !== undefined) {
          partAt = null;
          path.part();
          from.unshift(bytes.subarray(end));
        }
        later(() => to.write(bytes.subarray(0, end)));
      });
      from.on('close', () => sockets.delete(from) && later(() => to.destroy()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const path = {
    parted: false,
    /** It may be raised. */
    roundTripMs,
    /** That address of the server, by way of the relay. */
    url: (direct) => direct.replace(`:${port}/`, `:${server.address().port}/`),
    part() {
      path.parted = true;
      for (const socket of sockets) socket.pause();
    },
    /** Parts within the next message to the server that holds `text`, at the offset that `where` gives. */
    partWithin(text, where) {
      partAt = (bytes) => (bytes.includes(text) ? where(bytes) : undefined);
    },
    /** What was sent meanwhile now arrives, as TCP would send it again. */
    heal() {
      path.parted = false;
      for (const socket of sockets) socket.resume();
    },
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  return path;
}
