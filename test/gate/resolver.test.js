// Name resolution, against name servers on loopback that answer badly in every way.
import { createSocket, Socket } from 'node:dgram';
import dns from 'node:dns';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { decode, encode, streamDecode, streamEncode, TRUNCATED_RESPONSE } from 'dns-packet';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readHosts } from '../../src/gate/network/hosts-file.js';
import { addressIn, Resolver } from '../../src/gate/network/resolver.js';
import { heldClock, heldTimers, OFFLINE, spyOn } from '../support/gate.js';
import { scratch } from '../support/run.js';

const NAME = 'app.lab.test';
const a = (data, more) => ({ type: 'A', name: NAME, data, ttl: 30, ...more });
const alias = (name, data) => ({ type: 'CNAME', name, data, ttl: 30 });
const reply = (query, more) => ({ ...query, type: 'response', flags: 0, ...more });
const dataOf = ({ records }) => records.map(({ data }) => data);

/** `answer` gives the packets to send back. `overTcp` is given the query and its connection. */
async function startDns(answer, overTcp) {
  const [udp, asked] = [createSocket('udp4'), []];
  const tcp = createServer((socket) => {
    socket.setNoDelay().on('error', () => {});
    socket.once('data', (bytes) => overTcp(streamDecode(bytes), socket));
  });
  await once(tcp.listen(0, '127.0.0.1'), 'listening');
  const { port } = tcp.address();
  udp.on('message', (bytes, from) => {
    asked.push({ ...decode(bytes), from });
    for (const each of answer(decode(bytes)))
      udp.send(Buffer.isBuffer(each) ? each : encode(each), from.port, '127.0.0.1');
  });
  onTestFinished(() => void [udp.close(), tcp.close()]);
  const bound = await once(udp.bind(port, '127.0.0.1'), 'listening').catch((error) => {
    if (error.code !== 'EADDRINUSE') throw error;
  });
  // A port that is free for TCP may be taken for UDP.
  if (!bound) return startDns(answer, overTcp);
  const place = `127.0.0.1:${port}`;
  return { asked, udp, place, resolver: new Resolver({ resolver: place }) };
}

function hostsFile(text) {
  const path = join(scratch(), 'hosts');
  writeFileSync(path, text);
  return path;
}

test('only a reply to the very question that was asked is believed', async () => {
  const forged = { answers: [a('192.0.2.66')] };
  const { resolver, asked } = await startDns((query) => [
    Buffer.from('noise'),
    reply(query, { ...forged, id: query.id ^ 1 }),
    reply(query, { ...forged, type: 'query' }),
    reply(query, { ...forged, questions: [] }),
    reply(query, { ...forged, questions: [{ name: NAME, type: 'MX' }] }),
    reply(query, { ...forged, questions: [{ name: 'other.test', type: 'A' }] }),
    reply(query, { answers: [a('192.0.2.1')], questions: [{ name: 'APP.lab.test', type: 'A' }] }),
  ]);
  const closed = spyOn(Socket.prototype, 'close');
  expect(dataOf(await resolver.resolve(NAME, 'A'))).toEqual(['192.0.2.1']);
  expect([asked.length, asked[0].flag_rd, closed.mock.calls.length]).toEqual([1, true, 1]);
});

const truncated = (query) => [reply(query, { flags: TRUNCATED_RESPONSE })];

test('a truncated reply is asked for again over TCP, and read however it is split', async () => {
  let ended;
  const { resolver } = await startDns(truncated, async (query, socket) => {
    ended = once(socket, 'close');
    const bytes = streamEncode(reply(query, { answers: [a('192.0.2.1')] }));
    for (const [from, to] of [[0, 1], [1, 2], [2, -1], [-1]]) {
      socket.write(bytes.subarray(from, to));
      await sleep(5);
    }
  });
  expect(dataOf(await resolver.resolve(NAME, 'A'))).toEqual(['192.0.2.1']);
  await ended;
});

test.each([
  [
    'another question',
    (query, socket) => socket.write(streamEncode(reply(query, { id: query.id ^ 1 }))),
  ],
  ['ECONNRESET', (_, socket) => socket.resetAndDestroy()],
])('over TCP, %s is a failure', async (said, overTcp) => {
  const { resolver } = await startDns(truncated, overTcp);
  expect((await resolver.resolve(NAME, 'A')).error).toContain(said);
});

test('a silent server is asked twice, for 2 s each time', async () => {
  const { resolver, asked, udp } = await startDns(() => []);
  heldTimers();
  const resolving = resolver.resolve(NAME, 'A');
  for (const _ of [1, 2]) {
    await once(udp, 'message');
    vi.advanceTimersByTime(2000);
  }
  expect(await resolving).toEqual({
    ...{ status: 'SERVFAIL', aliases: [], records: [] },
    error: 'the DNS server did not answer',
  });
  expect(asked).toHaveLength(2);
});

test('a question that cannot be sent fails at once, and leaves no timer', async () => {
  const { resolver } = await startDns(() => []);
  heldTimers();
  spyOn(Socket.prototype, 'send').mockImplementation((_, done) => done(new Error('no route')));
  expect([(await resolver.resolve(NAME, 'A')).error, vi.getTimerCount()]).toEqual(['no route', 0]);
});

test('a failure is not kept, and an answer is kept for its shortest life', async () => {
  const clock = heldClock();
  let more = { flags: 5 };
  const { resolver, asked } = await startDns((query) => [reply(query, more)]);
  expect((await resolver.resolve(NAME, 'A')).error).toBe('the DNS server answered REFUSED');
  expect([asked.length, resolver.knows(NAME, 'A')]).toEqual([2, false]);
  more = { answers: [a('192.0.2.1'), a('192.0.2.2', { ttl: 7 })] };
  await Promise.all([resolver.resolve(NAME, 'A'), resolver.resolve(NAME, 'A')]);
  clock.now += 6999;
  expect([resolver.knows(NAME, 'A'), resolver.knows(NAME, 'AAAA')]).toEqual([true, false]);
  await resolver.resolve('other.test', 'A');
  expect([dataOf(await resolver.resolve(NAME, 'A')).length, asked.length]).toEqual([2, 4]);
  clock.now += 1;
  more = { answers: [a('192.0.2.1', { ttl: 0 })] };
  await resolver.resolve(NAME, 'A');
  expect([asked.length, resolver.knows(NAME, 'A')]).toEqual([5, false]);
});

test('aliases are followed in any order, and records of other names are dropped', async () => {
  const answers = [
    a('192.0.2.1', { name: 'C.test' }),
    alias('b.test', 'c.test'),
    alias('stray.test', 'x.test'),
    a('192.0.2.66', { name: 'x.test' }),
    alias(NAME, 'b.test'),
    alias('c.test', NAME),
  ];
  const { resolver } = await startDns((query) => [reply(query, { answers })]);
  const { aliases, records } = await resolver.resolve(NAME, 'A');
  expect(aliases).toEqual(['b.test', 'c.test']);
  expect(records.map((record) => addressIn(record)?.text ?? record.type).join()).toBe(
    '192.0.2.1,CNAME,CNAME,CNAME',
  );
  expect(addressIn({ type: 'CNAME', data: '192.0.2.1' })).toBe(null);
});

test('both families are asked for, and an address in either is an answer', async () => {
  const six = [alias(NAME, 'b.test'), a('2001:db8::1', { type: 'AAAA', name: 'b.test' })];
  const { resolver } = await startDns((query) => {
    const [{ name, type }] = query.questions;
    return [reply(query, name === NAME && type === 'AAAA' ? { answers: six } : { flags: 3 })];
  });
  const found = await resolver.addresses(NAME);
  expect([found.status, found.aliases, addressIn(found.records[1]).text]).toEqual([
    'NOERROR',
    ['b.test'],
    '2001:db8::1',
  ]);
  expect(await resolver.addresses('gone.test')).toEqual({
    status: 'NXDOMAIN',
    validated: false,
    aliases: [],
    records: [],
  });
});

test('a hosts file and localhost are answered without a question', async () => {
  const { place, asked } = await startDns((query) => [reply(query)]);
  const hosts = hostsFile(`2001:db8::1 ${NAME}\n192.0.2.1 ${NAME}\n192.0.2.9 localhost\n`);
  const resolver = new Resolver({ resolver: place, hosts });
  expect(await resolver.resolve(NAME, 'A')).toEqual({
    ...{ status: 'NOERROR', aliases: [] },
    records: [{ type: 'A', name: NAME, ttl: 60, data: '192.0.2.1' }],
  });
  const found = [NAME, 'localhost', 'a.localhost'].map((name) => resolver.addresses(name));
  expect((await Promise.all(found)).map(dataOf)).toEqual([
    ['192.0.2.1', '2001:db8::1'],
    ['192.0.2.9'],
    ['127.0.0.1', '::1'],
  ]);
  const known = [NAME, 'xlocalhost', 'localhost.test'].map((name) => resolver.knows(name, 'A'));
  expect([known, asked]).toEqual([[true, false, false], []]);
});

test("with no server named, the system's are tried in turn", async () => {
  const failing = await startDns((query) => [reply(query, { flags: 5 })]);
  const sound = await startDns((query) => [reply(query, { answers: [a('192.0.2.1')] })]);
  const servers = [failing.place, sound.place];
  const system = spyOn(dns.Resolver.prototype, 'getServers').mockReturnValue(servers);
  const resolver = new Resolver();
  expect(resolver.settings.servers).toEqual(servers);
  expect(system, 'no real server may be asked').toHaveBeenCalled();
  expect([dataOf(await resolver.resolve(NAME, 'A')), failing.asked.length]).toEqual([
    ['192.0.2.1'],
    1,
  ]);
  servers.length = 0;
  expect((await new Resolver().resolve(NAME, 'A')).error).toBe('no DNS server is set up');
});

test('a server is an address, at port 53 unless it says otherwise', async () => {
  for (const resolver of ['dns.lab.test', '[', '127.0.0.1/path', ''])
    expect(() => new Resolver({ resolver })).toThrow('is not an address');
  spyOn(Socket.prototype, 'connect').mockImplementation(function (port, host) {
    this.emit('error', new Error(`${this.type} ${host} ${port}`));
  });
  const tried = async (resolver) => (await new Resolver({ resolver }).resolve(NAME, 'A')).error;
  expect([await tried('127.0.0.1'), await tried('[::1]:5353')]).toEqual([
    'udp4 127.0.0.1 53',
    'udp6 ::1 5353',
  ]);
});

test('a hosts file may have comments, tabs, invisible marks and repeats', () => {
  const text =
    '# note\r\n\r\n  192.0.2.1\t A.test  b\u200b.test # c.test\r\n192.0.2.2 a.test\n192.0.2.1 a.test';
  const read = [...readHosts(hostsFile(text))].map(([name, all]) => [
    name,
    all.map(({ text }) => text),
  ]);
  expect(read).toEqual([
    ['a.test', ['192.0.2.2', '192.0.2.1']],
    ['b.test', ['192.0.2.1']],
  ]);
});

test.each(['192.0.2.1', 'a.test b.test', '192.0.2.1 a.test b.test:80', '192.0.2.1 192.0.2.2'])(
  'the line %j is refused by its number, or passed over whole',
  (line) => {
    const path = hostsFile(`192.0.2.9 ok.test\n ${line} \n`);
    expect(() => readHosts(path)).toThrow(`${path}:2 "${line}" is not`);
    expect([...readHosts(path, true).keys()]).toEqual(['ok.test']);
  },
);

test("Windows's own hosts file is read there only, as far as it can be", async () => {
  const root = scratch();
  const platform = Object.getOwnPropertyDescriptor(process, 'platform');
  vi.stubEnv('SystemRoot', root);
  onTestFinished(
    () => void [vi.unstubAllEnvs(), Object.defineProperty(process, 'platform', platform)],
  );
  const knownOn = (value) => {
    Object.defineProperty(process, 'platform', { value });
    const resolver = new Resolver(OFFLINE);
    return [NAME, 'localhost'].filter((name) => resolver.knows(name, 'A'));
  };
  expect(knownOn('win32')).toEqual(['localhost']);
  mkdirSync(join(root, 'System32/drivers/etc'), { recursive: true });
  writeFileSync(join(root, 'System32/drivers/etc/hosts'), `nonsense\n192.0.2.1 ${NAME}\n`);
  expect([knownOn('win32'), knownOn('linux')]).toEqual([[NAME, 'localhost'], ['localhost']]);
});
