import { expect, test } from 'vitest';
import { Network } from '../../src/gate/network/network.js';
import { Resolver } from '../../src/gate/network/resolver.js';
import {
  beforeNextWrite,
  gateAt,
  get,
  heldDate,
  inForce,
  listening,
  OFFLINE,
} from '../support/gate.js';
import { a, nameServer } from '../support/name-server.js';

test('DNS is asked again for an excluded name after ten minutes, once for all gates', async () => {
  const { port, sockets } = await listening();
  const { at } = await inForce({
    in_scope_targets: ['127.0.0.0/29'],
    out_of_scope_targets: ['pay.lab.test'],
  });
  const { asked, resolver } = await nameServer((name) => [a(name, '127.0.0.1')]);
  const date = heldDate();
  async function reasonOfNewRun() {
    const network = new Network(await gateAt(at), new Resolver({ resolver }));
    const outcome = await network.connect(get(`127.0.0.1:${port}`, { stage: 'connect' }));
    await network.close();
    return outcome.reason ?? 'ok';
  }
  expect([await reasonOfNewRun(), asked.length]).toEqual(['ok', 0]);
  date.now += 600_000;
  for (const _ of [1, 2])
    expect([await reasonOfNewRun(), asked.length]).toEqual(['out_of_scope', 2]);
  expect(sockets).toHaveLength(1);
});

test('a bare address is refused while the look at the excluded names cannot be recorded', async () => {
  const { port, sockets } = await listening();
  const { at } = await inForce({
    in_scope_targets: ['127.0.0.0/29'],
    out_of_scope_targets: ['pay.lab.test'],
  });
  const network = new Network(await gateAt(at), new Resolver(OFFLINE));
  const connect = () => network.connect(get(`127.0.0.1:${port}`, { stage: 'connect' }));
  beforeNextWrite(() => Promise.reject(new Error('disk full')));
  expect(await connect()).toMatchObject({ reason: 'unrecordable' });
  await network.gate.state.transact([], () => {});
  expect(await connect()).toHaveProperty('socket');
  await expect.poll(() => sockets.length).toBe(1);
  await network.close();
});
