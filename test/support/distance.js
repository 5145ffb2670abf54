// A TCP relay on loopback that stands for a long network path, which can also be broken.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Each byte takes half of `roundTripMs` in each direction. While `parted`, nothing passes. */
export async function startDistance(port, roundTripMs) {
  const sockets = new Set();
  const later = (step) => (roundTripMs > 0 ? setTimeout(step, roundTripMs / 2) : step());
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.on('error', () => {}));
      if (path.parted) from.pause();
      from.on('data', (bytes) => later(() => to.write(bytes)));
      from.on('close', () => sockets.delete(from) && later(() => to.destroy()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const path = {
    parted: false,
    /** That address of the server, by way of the relay. */
    url: (direct) => direct.replace(`:${port}/`, `:${server.address().port}/`),
    part() {
      path.parted = true;
      for (const socket of sockets) socket.pause();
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
