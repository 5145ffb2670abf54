// UDP flows through a real gate, counted at real sockets on loopback.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isFlow } from '../../src/gate/network/flow.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import {
  amend,
  append,
  begin,
  closeGate,
  closeNetwork,
  openNetwork,
  recorded,
} from '../support/gate.js';

const HELLO = Buffer.from('hello');
const QUIC = Buffer.concat([Buffer.from('c30000000108', 'hex'), Buffer.alloc(1194)]);
const ROE = { in_scope_targets: ['127.0.0.0/24', '::1'], out_of_scope_targets: ['127.0.0.9'] };
const until = (check) => vi.waitFor(check, { timeout: 15_000, interval: 5 });

/** `got` is each datagram that arrived. */
async function service(host = '127.0.0.2', answer = (bytes) => bytes) {
  const [socket, got] = [createSocket(host.includes(':') ? 'udp6' : 'udp4'), []];
  socket.on('message', (bytes, from) => {
    got.push({ text: String(bytes), from: from.port, at: performance.now() });
    const reply = answer(bytes, from);
    if (reply) socket.send(reply, from.port, from.address);
  });
  await once(socket.bind(0, host), 'listening');
  onTestFinished(() => socket.close());
  const { port } = socket.address();
  return { socket, got, port, place: `${host.includes(':') ? `[${host}]` : host}:udp/${port}` };
}

async function setUp(fields = {}, caller = {}) {
  const open = await openNetwork({ ...ROE, ...fields }, caller);
  await begin(open.gate, {});
  const shortfalls = [];
  open.gate.state.events.on('incomplete', ({ cause }) => shortfalls.push(cause));
  /** Opens a flow, and sends its first datagram. */
  const send = async (place, first = HELLO, { source = place, at } = {}) => {
    const answer = at && { address: parseAddress(at), aliases: [] };
    const request = { target: parseTarget(place), stage: 'datagram', answer };
    const flow = await open.network.openFlow(request, { first, source });
    if (isFlow(flow)) flow.send(first);
    return flow;
  };
  return { ...open, send, shortfalls };
}

/** The control: a datagram from beside the gate arrives, after all that the gate had sent. */
async function arrivedBefore({ socket, got }) {
  const { address, port } = socket.address();
  socket.send('control', port, address);
  await until(() => expect(got.map(({ text }) => text)).toContain('control'));
  return got.findIndex(({ text }) => text === 'control');
}

const rates = (rate, more) => ({ rules_of_engagement: { rate, ...more } });

test.each(['127.0.0.2', '::1'])(
  'a flow to %s is recorded once, with its bytes, and verifies',
  async (host) => {
    const [target, { send, network, gate, at, files }] = [await service(host), await setUp()];
    const flow = await send(target.place);
    expect(await recorded(at, 'decision')).toMatchObject([
      { stage: 'datagram', protocol: 'udp', port: target.port, reason: 'ok' },
    ]);
    const replies = [];
    flow.on('reply', (bytes) => replies.push(String(bytes)));
    for (const text of ['a', '', 'ccc']) flow.send(Buffer.from(text));
    await until(() => expect(replies.slice(-3)).toEqual(['a', '', 'ccc']));
    await closeNetwork(network);
    await closeGate(gate);
    expect(await recorded(at, 'decision')).toHaveLength(1);
    expect(await recorded(at, 'stream_end')).toMatchObject([
      { of: flow.permit.index, protocol: 'udp', sent: 9, received: 9 },
    ]);
    expect((await files.remit('verify')).status).toBe(0);
  },
);

test('an excluded host gets nothing, and a tool that keeps sending leaves one record', async () => {
  const [target, { send, at }] = [await service('127.0.0.9', () => null), await setUp()];
  for (let times = 0; times < 3; times++)
    expect(await send(target.place)).toMatchObject({ reason: 'out_of_scope', rule: '127.0.0.9' });
  expect(await arrivedBefore(target)).toBe(0);
  expect(await recorded(at, 'decision')).toHaveLength(1);
});

test('a closed port says so for each datagram, and its neighbour on the socket loses none', async () => {
  const [target, { send }] = [
    await service(),
    await setUp(rates({ connects: '5000/s', burst: 50 })),
  ];
  const open = await send(target.place, HELLO, { source: 'one' });
  const [closed, failures] = [
    await send(`127.0.0.3:udp/${target.port}`, HELLO, { source: 'one' }),
    [],
  ];
  await sleep(20);
  closed.on('failure', ({ failed }, about) => failures.push(`${failed} ${about}`));
  open.on('failure', () => failures.push('wrong flow'));
  for (let times = 0; times < 10; times++) for (const flow of [closed, open]) flow.send(HELLO);
  await until(() => expect(target.got).toHaveLength(11));
  await until(() => expect(failures).toEqual(Array(10).fill('closed hello')));
});

test('a reply from another port is heard, and answered from the same source port', async () => {
  const [second, stranger] = [await service('127.0.0.2', () => null), await service('127.0.0.3')];
  const first = await service('127.0.0.2', (_, from) => {
    stranger.socket.send('stray', from.port, from.address);
    second.socket.send('block 1', from.port, from.address);
  });
  const { send } = await setUp();
  const [bytes, { port }] = await once(await send(first.place, HELLO, { source: 'tftp' }), 'reply');
  expect([String(bytes), port]).toEqual(['block 1', second.port]);
  await send(second.place, Buffer.from('ack'), { source: 'tftp' });
  await until(() => expect(second.got).toMatchObject([{ text: 'ack', from: first.got[0].from }]));
});

test("one flow cannot outrun the ROE's rate, and says what it dropped", async () => {
  const [target, { send, shortfalls }] = [
    await service(),
    await setUp(rates({ connects: '50/s' })),
  ];
  const began = performance.now();
  const flow = await send(target.place);
  for (let times = 0; times < 1000; times++) flow.send(HELLO);
  await until(() => expect(target.got.length).toBeGreaterThan(20));
  expect(target.got.length).toBeLessThanOrEqual(5 + (performance.now() - began) / 20);
  expect(shortfalls).toContain('datagrams_dropped');
});

test('datagrams and their replies keep to the bandwidth', async () => {
  const [target, { send }] = [await service(), await setUp(rates({ bandwidth: '20 kB/s' }))];
  const [began, kilobyte] = [performance.now(), Buffer.alloc(1000)];
  const flow = await send(target.place, kilobyte);
  for (let times = 0; times < 50; times++) flow.send(kilobyte);
  await until(() => expect(target.got.length).toBeGreaterThan(9));
  expect(target.got.length).toBeLessThanOrEqual(3 + (performance.now() - began) / 100);
});

test('the cap on bytes cuts a flow', async () => {
  const [target, { send, at }] = [
    await service(),
    await setUp(rates({}, { caps: { bytes: 4000 } })),
  ];
  const flow = await send(target.place);
  for (let times = 0; times < 250; times++) flow.send(Buffer.alloc(1000));
  await once(flow, 'close');
  expect(await arrivedBefore(target)).toBeLessThan(100);
  await until(async () =>
    expect(await recorded(at, 'cut')).toMatchObject([{ reason: 'over_budget' }]),
  );
});

test('a pause holds datagrams, and a stop cuts the flow and drops what waits', async () => {
  const [target, { send, at }] = [await service(), await setUp()];
  const flow = await send(target.place);
  await append(at, { type: 'pause', why: 'lunch' });
  await until(() => expect(target.got).toHaveLength(1));
  flow.send(Buffer.from('held'));
  await sleep(150);
  expect(target.got).toHaveLength(1);
  await append(at, { type: 'resume', why: 'back' });
  await until(() => expect(target.got.at(-1).text).toBe('held'));

  const closed = once(flow, 'close');
  await append(at, { type: 'stop', why: 'enough' });
  flow.send(Buffer.from('late'));
  await closed;
  expect(await arrivedBefore(target)).toBe(2);
  await until(async () =>
    expect(await recorded(at, 'cut')).toMatchObject([{ protocol: 'udp', reason: 'stopped' }]),
  );
});

test('an amendment cuts the flows that it excludes, and no others', async () => {
  const [gone, kept, open] = [await service(), await service(), await setUp()];
  const flows = [await open.send(gone.place), await open.send(kept.place)];
  const closed = once(flows[0], 'close');
  await amend(open, { ...ROE, out_of_scope_targets: [gone.place] });
  await closed;
  for (const flow of flows) flow.send(HELLO);
  await until(() => expect(kept.got).toHaveLength(2));
  expect(await arrivedBefore(gone)).toBe(1);
});

test('a flow that is closed sends what waits first, and an idle one ends by itself', async () => {
  const [target, { send, gate }] = [await service('127.0.0.2', () => null), await setUp()];
  const flow = await send(target.place);
  for (const _ of [1, 2]) flow.send(HELLO);
  flow.close();
  await until(() => expect(target.got).toHaveLength(3));

  const real = setTimeout;
  const hurried = vi.spyOn(globalThis, 'setTimeout');
  hurried.mockImplementation((task, ms) => real(task, ms === 60_000 ? 30 : ms));
  const idle = await send(target.place).finally(() => hurried.mockRestore());
  await once(idle, 'close');
  expect(gate.state.cuttables.size).toBe(0);
});

test("broadcast and multicast are refused even in scope, as is this machine's own subnet's", async () => {
  const { send } = await setUp({ in_scope_targets: ['127.0.0.0/8'], out_of_scope_targets: [] });
  const request = (place) => send(place).then(({ reason, message }) => `${reason} ${message}`);
  expect(await request('127.255.255.255:udp/137')).toMatch(/^forbidden .* is a broadcast/);
  expect(await request('127.255.255.255:icmp')).toMatch(/^forbidden .* is a broadcast/);
  expect(await request('127.0.0.2')).toMatch(/^forbidden Only TCP, UDP and ping/);
});

test('under --via nothing goes direct, and the run is told', async () => {
  const via = { name: 'socks5://127.0.0.1:9', host: '127.0.0.1', port: 9 };
  const [target, { send, shortfalls, at }] = [
    await service('127.0.0.2', () => null),
    await setUp({}, { via }),
  ];
  expect(await send(target.place)).toMatchObject({ failed: 'jump_host' });
  expect(await arrivedBefore(target)).toBe(0);
  expect([shortfalls, await recorded(at, 'decision')]).toEqual([['via_datagram'], []]);
});

test('QUIC passes as unopened HTTP, and verifies', async () => {
  const [target, { send, at, files }] = [await service(), await setUp({ rules_of_engagement: {} })];
  await once(await send(target.place, QUIC), 'reply');
  expect(await recorded(at, 'decision')).toMatchObject([{ stage: 'passthrough', protocol: 'udp' }]);
  expect((await files.remit('verify')).status).toBe(0);
});

test('on a host with path rules, QUIC is refused even late in a flow, and other UDP passes', async () => {
  const target = await service('127.0.0.2', () => null);
  const { send } = await setUp({ out_of_scope_targets: ['https://127.0.0.2:8443/admin'] });
  expect((await send(target.place, QUIC)).message).toMatch(/path or method rules.*not QUIC/);
  const flow = await send(target.place);
  const closed = once(flow, 'close');
  flow.send(QUIC);
  await closed;
  expect(await arrivedBefore(target)).toBe(1);
});

test.each([
  ['is excluded', { out_of_scope_targets: ['b.x.test'] }, []],
  ['has path rules', {}, [{ host: 'https://b.x.test/v2', resolves_to: ['127.0.0.2'] }]],
])('QUIC is refused where another name at the address %s', async (_, fields, more) => {
  const target = await service('127.0.0.2', () => null);
  const in_scope_targets = [{ host: 'a.x.test', resolves_to: ['127.0.0.2'] }, ...more];
  const zone = { 'a.x.test': [['A', '127.0.0.2']], 'b.x.test': [['A', '127.0.0.2']] };
  const { send } = await setUp({ in_scope_targets, ...fields }, { zone });
  const place = `a.x.test:udp/${target.port}`;
  expect((await send(place, QUIC, { at: '127.0.0.2' })).message).toMatch(/b\.x\.test/);
  expect(await arrivedBefore(target)).toBe(0);
});
