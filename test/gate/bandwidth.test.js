// A throttled connection carries what the wire does, no faster than the shared meter allows.
import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Bandwidth } from '../../src/gate/budget/bandwidth.js';
import { gateAt, heldDate, listening, openGate, turnAt } from '../support/gate.js';
import { sleep, until } from '../support/load.js';

/** A gate whose meter is in `tx`, with 1,000 bytes in each slice of 50 ms. */
function meteredGate(tx = turnAt()) {
  const gate = {
    tx,
    draws: 0,
    works: true,
    async transact(_, work) {
      gate.draws++;
      await gate.hold;
      work(tx, { terms: { rates: { bandwidth: 20_000 } } });
      return gate.works;
    },
  };
  return gate;
}

/** Both ends of a connection. `got` is what has come out of each. */
async function throttled(bandwidth) {
  const { port, sockets } = await listening();
  const wire = connect(port, '127.0.0.1').on('error', () => {});
  const [near, far] = [bandwidth.throttle(wire), await until(() => sockets[0])];
  onTestFinished(() => near.destroy());
  const got = { near: '', far: '' };
  far.on('data', (bytes) => (got.far += bytes));
  const listen = () => near.on('data', (bytes) => (got.near += bytes));
  return { near, far, wire, got, listen };
}
const write = (stream, size) => new Promise((done) => stream.write('x'.repeat(size), done));

test('bytes and the end pass both ways, in order', async () => {
  const { near, far, got, listen } = await throttled(new Bandwidth(meteredGate()));
  const text = Array.from({ length: 500 }, (_, n) => n).join();
  listen().end(text);
  far.write(text);
  await once(near, 'close');
  expect([got, near.writableFinished, near.readableEnded]).toEqual([
    { near: text, far: text },
    true,
    true,
  ]);
  expect(near.bytesRead).toBe(text.length);
});

test('each slice moves the meter on, and is used up before the next is drawn', async () => {
  const gate = meteredGate();
  const { near } = await throttled(new Bandwidth(gate));
  const ahead = () => Number(gate.tx.meter('bandwidth')) - gate.tx.now;
  const after = async (size) => write(near, size).then(() => [gate.draws, ahead()]);
  expect([await after(600), await after(400), await after(1001), await after(999)]).toEqual([
    [1, 0],
    [1, 0],
    [3, 100],
    [3, 100],
  ]);
});

test('a slice that lies ahead is waited for, but for no more than ten seconds', async () => {
  const gate = meteredGate();
  const { near, got } = await throttled(new Bandwidth(gate));
  gate.tx.setMeter('bandwidth', String(gate.tx.now + 3_600_000));
  near.write('x');
  await sleep(100);
  expect([got.far, Number(gate.tx.meter('bandwidth')) - gate.tx.now]).toEqual(['', 10_050]);
});

test('a small write does not wait behind a large one', async () => {
  const gate = meteredGate();
  const bandwidth = new Bandwidth(gate);
  const [large, small] = [await throttled(bandwidth), await throttled(bandwidth)];
  void write(large.near, 1_000_000);
  await write(small.near, 500);
  expect(gate.draws).toBeLessThanOrEqual(2);
});

test('where the meter cannot be reached, the connection is cut and nothing passes', async () => {
  const gate = Object.assign(meteredGate(), { works: false });
  const { near, far, got } = await throttled(new Bandwidth(gate));
  near.write('secret');
  await once(far, 'close');
  expect([got.far, near.destroyed]).toEqual(['', true]);
});

test('a target that resets closes the connection', async () => {
  const { near, far, listen } = await throttled(new Bandwidth(meteredGate()));
  far.resetAndDestroy();
  await once(listen(), 'close');
  expect(near.readableEnded).toBe(false);
});

test('the wire is not read while bytes wait for the meter', async () => {
  const gate = Object.assign(meteredGate(), { hold: new Promise(() => {}) });
  const { far, wire, listen } = await throttled(new Bandwidth(gate));
  listen();
  far.write('first');
  await until(() => gate.draws === 1);
  wire.resume();
  await sleep(20);
  far.write('second');
  await until(() => wire.bytesRead === 11);
  expect(wire.readableLength).toBe(6);
});

test('all gates of an engagement draw on one meter', async () => {
  const { at, gate } = await openGate({ rules_of_engagement: { rate: { bandwidth: '20 KB/s' } } });
  const { now } = heldDate();
  for (const each of [gate, await gateAt(at)])
    await write((await throttled(new Bandwidth(each.state))).near, 1000);
  let meter;
  await gate.state.transact(['bandwidth'], (tx) => (meter = tx.meter('bandwidth')));
  expect(Number(meter)).toBe(now + 50);
});
