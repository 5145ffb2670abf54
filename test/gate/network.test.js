// Lookups and connections, as counted at a name server and a target on loopback.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { decode, encode } from 'dns-packet';
import { expect, onTestFinished, test } from 'vitest';
import { recordStop } from '../../src/control/stop.js';
import { Network } from '../../src/gate/network/network.js';
import { Resolver } from '../../src/gate/network/resolver.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { UNLIMITED } from '../support/engagement.js';
import {
  append,
  closeNetwork,
  get,
  heldClock,
  networkOf,
  openGate,
  recorded,
} from '../support/gate.js';
import { startTarget } from '../support/target.js';

const FIELDS = {
  ...UNLIMITED,
  in_scope_targets: [{ host: '*.lab.test', resolves_to: ['127.0.0.0/29'] }, '127.0.0.1'],
  out_of_scope_targets: ['hr.lab.test', '127.0.0.2', 'app.lab.test/admin'],
};
const a = (name, data) => ({ type: 'A', name, data, ttl: 3600 });
const alias = (name, data) => ({ type: 'CNAME', name, data, ttl: 3600 });
const ZONE = {
  'app.lab.test': [a('app.lab.test', '127.0.0.1'), a('unasked.test', '127.0.0.4')],
  'mixed.lab.test': ['127.0.0.2', '127.0.0.3', '127.0.0.1'].map((to) => a('mixed.lab.test', to)),
  'stray.lab.test': [a('stray.lab.test', '127.0.0.2')],
  'alias.lab.test': [
    alias('ALIAS.lab.test', 'b.test'),
    alias('b.test', 'HR.lab.test'),
    a('hr.lab.test', '127.0.0.1'),
  ],
  'parked.lab.test': [alias('parked.lab.test', 'x.bodis.com'), a('x.bodis.com', '127.0.0.1')],
};

async function startDns() {
  const [socket, asked] = [createSocket('udp4'), []];
  socket.on('message', (bytes, { port }) => {
    const { id, questions } = decode(bytes);
    const [{ name, type }] = questions;
    asked.push(name);
    const answers = (ZONE[name] ?? []).filter((record) => [type, 'CNAME'].includes(record.type));
    const flags = ZONE[name] ? 0 : 3;
    socket.send(encode({ type: 'response', id, flags, questions, answers }), port, '127.0.0.1');
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return { asked, resolver: new Resolver({ resolver: `127.0.0.1:${socket.address().port}` }) };
}

async function openNetwork(fields = FIELDS) {
  const [open, dns, target] = await Promise.all([openGate(fields), startDns(), startTarget()]);
  const network = await networkOf(open.gate, dns.resolver);
  onTestFinished(() => network.close());
  const { port } = new URL(target.url);
  const to = (host, path = '/') => get(`http://${host}:${port}${path}`);
  const bare = (host) => ({ target: parseTarget(`${host}:${port}`), stage: 'connect' });
  const decisions = async () =>
    (await recorded(open.at, 'decision')).map(({ stage, reason, address = '' }) =>
      `${stage} ${reason} ${address}`.trim(),
    );
  return { ...open, ...dns, network, target, to, bare, decisions };
}

async function answered({ socket }) {
  socket.write('GET / HTTP/1.1\r\nHost: x\r\n\r\n');
  await once(socket, 'data');
}

test('what would be refused is neither looked up nor dialled', async () => {
  const { network, to, bare, asked, target, decisions } = await openNetwork();
  for (const request of [
    to('hr.lab.test'),
    bare('out.test'),
    to('app.lab.test', '/admin'),
    to('127.0.0.2'),
    bare('127.0.0.2'),
  ])
    expect((await network.connect(request)).reason).toBe('out_of_scope');
  expect((await network.lookup(parseTarget('hr.lab.test'), 'A')).reason).toBe('out_of_scope');
  expect((await network.lookup(parseTarget('app.lab.test'), null)).records).toEqual([]);
  expect([asked, target.connections]).toEqual([[], 0]);
  for (const _ of [1, 2]) await answered(await network.connect(to('app.lab.test')));
  expect([asked.length, target.connections]).toEqual([2, 2]);
  expect((await decisions()).slice(7)).toEqual([
    'lookup ok',
    'connect ok 127.0.0.1',
    'connect ok 127.0.0.1',
  ]);
});

test('a request for an excluded path of an address is refused before any connection', async () => {
  const { network, to, target } = await openNetwork({
    in_scope_targets: ['127.0.0.1'],
    out_of_scope_targets: ['127.0.0.1/admin'],
  });
  expect((await network.connect(to('127.0.0.1', '/admin'))).reason).toBe('out_of_scope');
  await answered(await network.connect(to('127.0.0.1')));
  expect(target.connections).toBe(1);
});

test('a name is followed only to the addresses that it may lead to', async () => {
  const { network, to, target, decisions } = await openNetwork();
  await answered(await network.connect(to('mixed.lab.test')));
  expect(await decisions()).toEqual(['lookup ok', 'connect ok 127.0.0.3', 'connect ok 127.0.0.1']);
  for (const host of ['stray.lab.test', 'alias.lab.test'])
    expect((await network.connect(to(host))).reason).toBe('out_of_scope');
  expect(target.connections).toBe(1);
});

test('with alias_domains, nothing reaches an alias into an unlisted domain', async () => {
  const seen = async (alias_domains) => {
    const { network, target, to } = await openNetwork({ ...FIELDS, alias_domains });
    const { reason: looked } = await network.lookup(parseTarget('parked.lab.test'), 'A');
    const { reason } = await network.connect(to('parked.lab.test'));
    await network.connect(to('app.lab.test'));
    return [looked, reason, target];
  };
  const [refused, listed] = [await seen([]), await seen(['bodis.com'])];
  await expect.poll(() => listed[2].connections).toBe(2);
  expect(refused).toMatchObject(['out_of_scope', 'out_of_scope', { connections: 1 }]);
});

test("a tool's lookup is given only the addresses that it may go to", async () => {
  const { network } = await openNetwork();
  const lookup = async (name, type = 'A') => {
    const { reason, records } = await network.lookup(parseTarget(`${name}.lab.test`), type);
    return reason ?? records.map(({ data }) => data).join();
  };
  expect([await lookup('app'), await lookup('mixed')]).toEqual([
    '127.0.0.1',
    '127.0.0.3,127.0.0.1',
  ]);
  expect([await lookup('stray'), await lookup('alias'), await lookup('alias', 'TXT')]).toEqual(
    Array(3).fill('out_of_scope'),
  );
});

test('who answered, and who is dead or parked, is recorded once', async () => {
  const { network, gate, at, to } = await openNetwork();
  for (const _ of [1, 2]) {
    expect((await network.connect(to('gone.lab.test'))).failed).toBe('unresolved');
    await network.connect(to('parked.lab.test'));
    gate.state.events.emit('tls', { type: 'tls', host: 'app.lab.test', port: 443 });
  }
  for (const [name, type] of [
    ['lost', 'A'],
    ['other', 'TXT'],
    ['app', 'AAAA'],
    ['app', 'A'],
    ['app', 'AAAA'],
  ])
    await network.lookup(parseTarget(`${name}.lab.test`), type);
  await closeNetwork(network);
  expect((await recorded(at, 'skip')).map(({ host, reason }) => `${host} ${reason}`)).toEqual([
    'gone.lab.test dead',
    'parked.lab.test parked',
    'lost.lab.test dead',
  ]);
  expect(await recorded(at, 'reached')).toMatchObject([{ host: 'parked.lab.test' }]);
  expect(await recorded(at, 'tls')).toHaveLength(1);
});

test('a connection is cut, and that recorded, once it or what it carries would be refused', async () => {
  const { network, gate, at, to } = await openNetwork();
  const [plain, carrier] = [
    await network.connect(to('127.0.0.1')),
    await network.connect(to('127.0.0.1')),
  ];
  carrier.carry(await gate.admit(to('app.lab.test')));
  const cuts = [];
  carrier.onCut = () => cuts.push('door');
  network.gate.state.events.on('cut', (host) => cuts.push(host));
  await append(at, { type: 'distress', host: 'app.lab.test', state: 'halted', signal: 'errors' });
  await gate.state.refresh();
  expect([plain.socket.destroyed, carrier.socket.destroyed]).toEqual([false, true]);
  await recordStop(at, 'enough');
  await gate.state.refresh();
  expect([plain.socket.destroyed, cuts]).toEqual([true, ['door', '127.0.0.1', '127.0.0.1']]);
  expect((await recorded(at, 'cut')).map(({ reason }) => reason)).toEqual(['distress', 'stopped']);
});

test('bytes count towards the cap, and closing the network closes its connections', async () => {
  const { network, gate, at, to } = await openNetwork({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { caps: { bytes: 250 } },
  });
  const link = await network.connect(to('127.0.0.1'));
  await answered(link);
  await network.close();
  expect([link.socket.destroyed, await recorded(at, 'cap_reached')]).toEqual([true, []]);
  const second = new Network(gate, network.resolver);
  await answered(await second.connect(to('127.0.0.1')));
  await second.close();
  expect(await recorded(at, 'cap_reached')).toMatchObject([{ cap: 'bytes', limit: 250 }]);
  expect((await gate.admit(to('127.0.0.1'))).reason).toBe('over_budget');
});

test('an answer is kept for a minute at most, and a missing name for 5 s', async () => {
  const [clock, { resolver }] = [heldClock(), await startDns()];
  const names = ['app.lab.test', 'gone.lab.test'];
  for (const name of names) await resolver.resolve(name, 'A');
  const known = [4999, 1, 54_999, 1].map((step) => {
    clock.now += step;
    return names.filter((name) => resolver.knows(name, 'A')).length;
  });
  expect(known).toEqual([2, 1, 1, 0]);
});

test('what is sent counts towards the cap, as does what is received', async () => {
  const fields = { in_scope_targets: ['127.0.0.1'], rules_of_engagement: { caps: { bytes: 250 } } };
  const { network, at, to } = await openNetwork(fields);
  const { socket } = await network.connect(to('127.0.0.1'));
  await new Promise((resolve) => socket.write(`GET /${'x'.repeat(245)}`, resolve));
  await network.close();
  expect(await recorded(at, 'cap_reached')).toHaveLength(1);
});

test('of the streams on one connection, only those that would be refused are cut', async () => {
  const { network, gate, at, to } = await openNetwork();
  const link = await network.connect(to('127.0.0.1'));
  const cuts = [];
  for (const host of ['app.lab.test', 'api.lab.test'])
    link.beginStream(await gate.admit(to(host)), () => cuts.push(host));
  await append(at, { type: 'distress', host: 'api.lab.test', state: 'halted', signal: 'errors' });
  await gate.state.refresh();
  expect([cuts, link.socket.destroyed]).toEqual([['api.lab.test'], false]);
  expect(await recorded(at, 'cut')).toMatchObject([{ host: 'api.lab.test', reason: 'distress' }]);
});

test('a closed port is told from a silent one', async () => {
  const { network, target, to } = await openNetwork();
  await target.close();
  expect((await network.connect(to('mixed.lab.test'))).failed).toBe('closed');
});

test('a connection that is admitted after the network has closed is not dialled', async () => {
  const { network, target, to } = await openNetwork();
  await answered(await network.connect(to('127.0.0.1')));
  const late = network.connect(to('127.0.0.1'));
  await network.close();
  expect([(await late).failed, target.connections]).toEqual(['unreachable', 1]);
});
