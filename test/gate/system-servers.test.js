// Which of the system's name servers is asked next, and how long one is waited for.
import { createSocket } from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { decode, encode } from 'dns-packet';
import { expect, onTestFinished, test } from 'vitest';
import { Resolver } from '../../src/gate/network/resolver.js';
import { searchIn } from '../../src/gate/network/system-names.js';
import { spyOn } from '../support/gate.js';
import { a, nameServer } from '../support/name-server.js';

function resolverOver(...servers) {
  const places = servers.map(({ resolver }) => resolver);
  spyOn(dns.Resolver.prototype, 'getServers').mockReturnValue(places);
  const resolver = new Resolver();
  expect(resolver.settings.servers, 'no real server may be asked').toEqual(places);
  return resolver;
}

/** Answers A with `address`, and drops the types in `drops`. `held` answers the dropped ones late. */
async function dropping(address, ...types) {
  const socket = createSocket('udp4');
  const server = { drops: types, held: [] };
  socket.on('message', (bytes, { port }) => {
    const { id, questions } = decode(bytes);
    const [{ name, type }] = questions;
    const answers = [{ ...a(name, type === 'A' ? address : '::1'), type }];
    const send = () =>
      socket.send(encode({ type: 'response', id, questions, answers }), port, '127.0.0.1');
    if (server.drops.includes(type)) server.held.push(send);
    else send();
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void socket.close());
  return Object.assign(server, { resolver: `127.0.0.1:${socket.address().port}` });
}

const dataOf = ({ records }) => records.map(({ data }) => data);

test.each([
  ['a SERVFAIL is never put to another server, which may not validate', 2, 'SERVFAIL'],
  ['a server that only refuses is passed over', 5, 'NOERROR'],
])('%s', async (_, code, status) => {
  const [first, second] = [
    await nameServer(() => code),
    await nameServer((name) => [a(name, '127.0.0.1')]),
  ];
  expect((await resolverOver(first, second).resolve('app.lab.test', 'A')).status).toBe(status);
  expect(second.asked).toHaveLength(status === 'NOERROR' ? 1 : 0);
});

test('a dead first server is waited for once, and is first again when it answers', async () => {
  const [first, second] = [await dropping('127.0.0.1', 'A'), await dropping('127.0.0.2')];
  const resolver = resolverOver(first, second);
  const found = async (name) => dataOf(await resolver.resolve(name, 'A'));
  expect(await found('one.lab.test')).toEqual(['127.0.0.2']);
  expect(await found('two.lab.test')).toEqual(['127.0.0.2']);
  // That question is still open, so its time was not waited out, and a late answer restores the server.
  first.held.pop()();
  await new Promise((resolve) => setTimeout(resolve, 50));
  const third = found('three.lab.test');
  await new Promise((resolve) => setTimeout(resolve, 300));
  first.held.pop()();
  expect(await third).toEqual(['127.0.0.1']);
});

test('a connection does not wait out a dropped AAAA, and an exclusion does', async () => {
  const server = await dropping('127.0.0.1', 'AAAA');
  const resolver = resolverOver(server);
  const all = resolver.addressesOfAll(['app.lab.test']);
  for (const _ of [1, 2, 3])
    expect(dataOf(await resolver.addresses('app.lab.test'))).toEqual(['127.0.0.1']);
  expect(server.held, 'it is still the first try').toHaveLength(1);
  server.held[0]();
  const { addresses } = (await all).get('app.lab.test');
  expect(addresses.map(({ text }) => text)).toEqual(['127.0.0.1', '::1']);
});

test("a tool's AAAA lookup that is dropped fails, and is not waited for again", async () => {
  const server = await dropping('127.0.0.1', 'AAAA');
  const resolver = resolverOver(server);
  const both = async () => {
    const answers = ['AAAA', 'A'].map((type) => resolver.resolve('app.lab.test', type));
    return (await Promise.all(answers)).map(({ status }) => status);
  };
  for (const _ of [1, 2, 3]) expect(await both()).toEqual(['SERVFAIL', 'NOERROR']);
  expect(server.held.length).toBeLessThanOrEqual(2);
});

test.each([
  ['search A.test. b.test # c.test\noptions edns0 ndots:3', ['a.test', 'b.test'], 3],
  ['search a.test\ndomain b.test\n#search c.test\noptions ndots:99', ['b.test'], 15],
  ['search .\n', [], 1],
  ['search a.test bad/name a.test', ['a.test'], 1],
  ['nameserver 127.0.0.1', ['office.test'], 1],
])('the search list of %j', (text, search, ndots) => {
  expect(searchIn(text, 'laptop.office.test')).toEqual({ search, ndots });
});
