// The dial that a scan gets, against real listeners: one that accepts, none, and one that is silent.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { recordStop } from '../../src/control/stop.js';
import { isLink } from '../../src/gate/network/network.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { UNLIMITED } from '../support/engagement.js';
import { begin, closeNetwork, listening, openNetwork, recorded } from '../support/gate.js';
import { sleep } from '../support/load.js';
import { start } from '../support/run.js';

const FIELDS = { ...UNLIMITED, in_scope_targets: ['127.0.0.1'] };
const probe = (network, place, options) =>
  network.connect(
    { target: parseTarget(place), stage: 'connect' },
    { mayBeScan: true, ...options },
  );

/** Its queue is full, so the kernel drops each SYN until `wake`. */
async function silentPort() {
  const server = start(
    [
      process.execPath,
      '-e',
      `const server = net.createServer().listen({ host: '127.0.0.1', port: 0, backlog: 1 }, () => {
        fs.writeSync(1, server.address().port + '\\n');
        fs.readFileSync(0);
      })`,
    ],
    { keepOpen: true },
  );
  onTestFinished(() => void server.child.kill('SIGKILL'));
  const [, port] = await server.says(/^(\d+)\n/);
  for (const _ of [1, 2])
    await once(
      connect(port, '127.0.0.1').on('error', () => {}),
      'connect',
    );
  return { place: `127.0.0.1:${port}`, wake: () => server.child.stdin.end() };
}

test('an open port gives a link, which stays writable when the target has ended its side', async () => {
  const { network } = await openNetwork(FIELDS);
  const { port } = await listening((socket) => socket.end('banner'));
  const { socket, dialMs } = await probe(network, `127.0.0.1:${port}`);
  expect(`${await once(socket, 'data')}`).toBe('banner');
  await once(socket, 'end');
  expect([socket.writable, socket.remotePort, dialMs > 0]).toEqual([true, port, true]);
});

test('each of many closed ports is on record and called closed, and no descriptor is left', async () => {
  const { network, at } = await openNetwork(FIELDS);
  const { port, server } = await listening();
  await once(server.close(), 'close');
  await probe(network, `127.0.0.1:${port}`);
  const before = readdirSync('/proc/self/fd').length;
  const all = Array.from({ length: 1500 }, () => probe(network, `127.0.0.1:${port}`));
  // Once in a while the kernel gives a socket that very port, and it meets itself.
  const failures = (await Promise.all(all)).filter((each) => !isLink(each));
  expect(new Set(failures.map(({ failed }) => failed))).toEqual(new Set(['closed']));
  expect(readdirSync('/proc/self/fd').length).toBeLessThan(before + 10);
  expect((await recorded(at, 'decision')).length).toBe(1501);
});

test('a silent port times out, and one that answers late is heard', async () => {
  const [{ network }, { place, wake }] = [await openNetwork(FIELDS), await silentPort()];
  const late = probe(network, place);
  expect((await probe(network, place, { timeoutMs: 200 })).failed).toBe('silent');
  wake();
  expect(isLink(await late)).toBe(true);
});

test('a stop cuts a handshake that is under way, and records that', async () => {
  const [{ network, gate, at }, { place }] = [await openNetwork(FIELDS), await silentPort()];
  await begin(gate);
  const dialling = probe(network, place);
  await once(gate.state.events, 'dial');
  await recordStop(at, 'outage');
  expect((await dialling).message).toBe(`${place} could not be reached (cut).`);
  await expect.poll(() => recorded(at, 'cut')).toMatchObject([{ reason: 'stopped' }]);
  expect(gate.state.cuttables.size).toBe(0);
});

test('the end of the run gives one up', async () => {
  const [{ network }, { place }] = [await openNetwork(FIELDS), await silentPort()];
  const dialling = probe(network, place);
  await sleep(100);
  await closeNetwork(network);
  expect((await dialling).failed).toBe('unreachable');
});
