// A name server on loopback, for one test.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { decode, encode } from 'dns-packet';
import { onTestFinished } from 'vitest';

/** `answer` gives the records of an A query, or a response code. */
export async function nameServer(answer, flags = 0) {
  const [socket, asked] = [createSocket('udp4'), []];
  socket.on('message', (bytes, { port }) => {
    const { id, questions, flags: theirs } = decode(bytes);
    asked.push(theirs);
    const given = questions[0].type === 'A' ? answer(questions[0].name) : [];
    const reply = Array.isArray(given) ? { flags, answers: given } : { flags: given };
    socket.send(encode({ type: 'response', id, questions, ...reply }), port, '127.0.0.1');
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return { asked, resolver: `127.0.0.1:${socket.address().port}` };
}

export const a = (name, data) => ({ type: 'A', name, data, ttl: 0 });
