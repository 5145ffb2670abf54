// A real sandbox, at its real limit.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_CLIENTS } from '../../../src/doors/proxy/limits.js';
import { Engagement, UNLIMITED } from '../../support/engagement.js';

const EXTRA = 200;
const allowed = Number(
  /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))[1],
);

const flood = (port) => `
import resource, select, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (${MAX_CLIENTS + 2 * EXTRA},) * 2)
def dial(count, seconds):
    sockets, poll = [socket.socket() for _ in range(count)], select.poll()
    for each in sockets:
        each.setblocking(False); each.connect_ex(("127.0.0.1", ${port}))
        poll.register(each, select.POLLIN)
    greeted = 0
    while greeted < count and (ready := poll.poll(seconds * 1000)):
        for fd, event in ready: poll.unregister(fd); greeted += event == select.POLLIN
    return sockets, greeted
inside = [dial(256, 20) for _ in range(${MAX_CLIENTS / 256})]
extra, greeted = dial(${EXTRA}, 1)
print(sum(count for _, count in inside), greeted)
for each in extra + inside[0][0]: each.close()
print(dial(1, 20)[1])
`;

test('a flood waits outside the limit, and gets in when there is room', async ({ skip }) => {
  skip(allowed < 2 * MAX_CLIENTS + 1000, 'the limit on open files is too low');
  let [arrived, beforeRoom] = [0, undefined];
  const server = createServer((socket) => {
    arrived++;
    socket.once('end', () => {
      beforeRoom ??= arrived;
    });
    socket
      .on('error', () => {})
      .resume()
      .write('hello\r\n');
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  onTestFinished(() => void server.close());
  const engagement = await Engagement.authorized({ ...UNLIMITED, in_scope_targets: ['127.0.0.1'] });
  const tool = ['python3', '-c', flood(server.address().port)];
  expect(await engagement.remit('exec', '--quiet', '--', ...tool)).toMatchObject({
    status: 0,
    stdout: `${MAX_CLIENTS} 0\n1\n`,
  });
  expect(beforeRoom).toBe(MAX_CLIENTS);
});

const burst = (port, count) => `
import resource, select, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (${count + 100},) * 2)
sockets, poll, served = {}, select.poll(), 0
for _ in range(${count}):
    each = socket.socket()
    each.setblocking(False); each.connect_ex(("127.0.0.1", ${port}))
    sockets[each.fileno()] = each
    poll.register(each, select.POLLIN)
for _ in range(${count}):
    fd = poll.poll()[0][0]
    poll.unregister(fd)
    try: served += sockets[fd].recv(9) == b"hello"
    except OSError: pass
print(served)
`;

test('2,000 connections opened at once are 2,000 at the target', async ({ skip }) => {
  skip(allowed < 5000, 'the limit on open files is too low');
  let arrived = 0;
  const server = createServer((socket) => {
    arrived++;
    socket
      .on('error', () => {})
      .resume()
      .write('hello');
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  onTestFinished(() => void server.close());
  const engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate: { connects: '10000/s' } },
  });
  const tool = ['python3', '-c', burst(server.address().port, 2000)];
  const { stdout } = await engagement.remit('exec', '--quiet', '--', ...tool);
  expect([stdout, arrived]).toEqual(['2000\n', 2000]);
});
