// The ends of connections that the gate does not read: unopened streams, and HTTP/2's bridge.
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test, vi } from 'vitest';
import { bridge } from '../../src/gate/network/http2-bridge.js';
import { Unopened } from '../../src/gate/network/unopened.js';
import { get, heldClock, heldTimers, listening, openNetwork, recorded } from '../support/gate.js';
import { until } from '../support/load.js';

test.each([
  ['passthrough', 'hello', 1],
  ['stream', 'hello', 1],
  ['passthrough', '', 0],
  ['connect', 'hello', 0],
])('the end of a %s that carried %j leaves %d records', async (stage, text, count) => {
  const { port, sockets } = await listening((socket) => socket.resume());
  const { at, gate, network } = await openNetwork({ in_scope_targets: ['127.0.0.1'] });
  const [clock, request] = [heldClock(), get(`127.0.0.1:${port}`, { stage, method: undefined })];
  const link = await network.connect(
    stage === 'stream' ? { ...request, stage: 'connect' } : request,
  );
  const permit = stage === 'passthrough' ? link.permit : await gate.admit(request);
  link.carry(permit);
  link.socket.write(text);
  await until(() => sockets[0]?.bytesRead === text.length);
  clock.now += 1500;
  await network.close();
  const of = permit.index;
  const ending = { of, host: '127.0.0.1', port, sent: 5, received: 0, ms: 1500 };
  expect(await recorded(at, 'stream_end')).toMatchObject(Array(count).fill(ending));
});

test('an unopened stream ends once, and a permit that comes after its end is given back', async () => {
  const gate = { release: vi.fn(), state: { record: vi.fn() } };
  const [unopened, first, late] = [new Unopened(gate), { request: get('a.test:22') }, {}];
  unopened.hold(first);
  for (const _ of [1, 2]) await unopened.end({ sent: 1, received: 0 }, 1);
  expect([gate.state.record.mock.calls.length, gate.release.mock.calls]).toEqual([1, [[first]]]);
  unopened.hold(late);
  expect(gate.release.mock.lastCall[0]).toBe(late);
});

async function bridged() {
  const { port, sockets, server } = await listening();
  server.allowHalfOpen = true;
  const socket = connect({ port, host: '127.0.0.1', allowHalfOpen: true }).on('error', () => {});
  const options = { lingerMs: 5000, readAhead: 4, send: (to, bytes) => to.write(bytes) };
  return { socket, ...bridge(socket, options), far: await until(() => sockets[0]) };
}

test('a bridge reads no further ahead than it may, and goes on when it is read', async () => {
  const { socket, stream, far, closed } = await bridged();
  far.write('12345');
  await until(() => socket.isPaused());
  far.end('678');
  expect((await stream.toArray()).join('')).toBe('12345678');
  await closed;
  expect(socket.destroyed).toBe(true);
});

test('a bridge that the session ends waits only so long for its peer', async () => {
  const { socket, stream, far, closed } = await bridged();
  heldTimers();
  stream.end('bye');
  await Promise.all([once(socket, 'finish'), once(far.resume(), 'end')]);
  vi.advanceTimersByTime(4999);
  expect(stream.destroyed).toBe(false);
  vi.advanceTimersByTime(1);
  await closed;
  expect(socket.destroyed).toBe(true);
});

test.each([
  ['', 0],
  ['123', 2000],
])('when its socket closes with %j unread, a bridge stays for %d ms', async (text, ms) => {
  const { socket, stream, far } = await bridged();
  heldTimers();
  far.end(text);
  await once(socket, 'close');
  expect(stream.destroyed).toBe(ms === 0);
  vi.advanceTimersByTime(ms);
  expect(stream.destroyed).toBe(true);
});
