// What a dial comes to, directly and through a jump host, and what that is taken to say of a host.
import { once } from 'node:events';
import { connect, createServer, Socket } from 'node:net';
import { setImmediate as tx } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { listenOnLoopback } from '../../src/base/listen.js';
import { recordStop } from '../../src/control/stop.js';
import { Dialer } from '../../src/gate/network/dialer.js';
import { JumpHost } from '../../src/gate/network/jump-host.js';
import { reset } from '../../src/gate/network/link.js';
import { Neighbours } from '../../src/gate/network/neighbours.js';
import { isLink } from '../../src/gate/network/network.js';
import { Contacts } from '../../src/monitor/contacts.js';
import { Distress } from '../../src/monitor/distress/distress.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { UNLIMITED } from '../support/engagement.js';
import {
  amend,
  append,
  begin,
  closeNetwork,
  failCommits,
  get,
  heldClock,
  heldTimers,
  listening,
  monitorOf,
  openGate,
  openNetwork,
  recorded,
  spyOn,
} from '../support/gate.js';

const FIELDS = {
  ...UNLIMITED,
  in_scope_targets: [{ host: '*.lab.test', resolves_to: ['127.0.0.0/28'] }, '127.0.0.1'],
  out_of_scope_targets: ['hr.lab.test', 'app.lab.test/admin'],
  supporting_hosts: [{ host: 'cdn.test', resolves_to: ['127.0.0.1'] }],
};
const at127 = (...lasts) => lasts.map((last) => ['A', `127.0.0.${last}`]);
const zone = {
  'app.lab.test': at127(1),
  'many.lab.test': at127(1, 2, 3, 4, 5),
  'stray.lab.test': at127(98, 99),
  'cdn.test': [['CNAME', 'x.bodis.com'], ...at127(1)],
};
const bare = (place) => ({ target: parseTarget(place), stage: 'connect' });
const contactsIn = async (at) =>
  [...(await recorded(at, 'reached')), ...(await recorded(at, 'skip'))].map(
    ({ host, reason = 'reached' }) => `${host} ${reason}`,
  );

/** No connection is made. Each dial fails with the next code, or with none stays unanswered. */
function dialsFail(...codes) {
  const tried = [];
  spyOn(Socket.prototype, 'connect').mockImplementation(function ([{ host }]) {
    const code = codes[Math.min(tried.push(host), codes.length) - 1];
    this.connecting = true;
    return code ? this.destroy(Object.assign(new Error(code), { code })) : this;
  });
  return tried;
}

async function untilThere(list, count) {
  while (list.length < count) await tx();
}

test.each([
  ['ECONNREFUSED', 'closed', 'reset', ['127.0.0.1 reached']],
  ['ETIMEDOUT', 'silent', 'silent', ['127.0.0.1 dead']],
  ['EHOSTUNREACH', 'unreachable', 'reset', ['127.0.0.1 dead']],
  ['EMFILE', 'unreachable', 'reset', []],
])('a dial that ends in %s is %s', async (code, failed, kind, contacts) => {
  const { network, at } = await openNetwork(FIELDS);
  const [report] = [spyOn(Distress.prototype, 'report'), heldClock(), dialsFail(code)];
  const failure = await network.connect(bare('127.0.0.1:81'));
  expect([failure.failed, isLink(failure), failure.inconclusive]).toEqual([
    failed,
    false,
    undefined,
  ]);
  expect(failure.message).toContain(failed === 'unreachable' ? `(${code})` : '127.0.0.1:81');
  const [{ index }] = await recorded(at, 'decision');
  expect(report.mock.calls).toEqual([
    ['127.0.0.1', { kind, ms: 0, port: 81, path: -index, connecting: true }],
  ]);
  await closeNetwork(network);
  expect(await contactsIn(at)).toEqual(contacts);
});

test('four addresses are tried, for 5 s each but the last, and only that speaks of the host', async () => {
  heldTimers();
  const { network, at } = await openNetwork(FIELDS, { zone });
  const [report, tried] = [spyOn(Distress.prototype, 'report'), dialsFail('', '', '', 'EMFILE')];
  const dialling = network.connect(bare('many.lab.test:81'), { timeoutMs: 60_000 });
  for (const count of [1, 2, 3]) {
    await untilThere(tried, count);
    vi.advanceTimersByTime(5000);
  }
  expect([(await dialling).failed, tried.join()]).toEqual([
    'silent',
    '127.0.0.1,127.0.0.2,127.0.0.3,127.0.0.4',
  ]);
  await closeNetwork(network);
  expect([report.mock.calls.length, await contactsIn(at)]).toEqual([1, []]);
});

test.each([
  [undefined, 30_000],
  [700, 700],
])('with a limit of %s, the last address is given %i ms', async (timeoutMs, ms) => {
  heldTimers();
  const { network } = await openNetwork(FIELDS, { zone });
  const [report, tried] = [spyOn(Distress.prototype, 'report'), dialsFail()];
  const dialling = network.connect(bare('app.lab.test:81'), { timeoutMs });
  await untilThere(tried, 1);
  vi.advanceTimersByTime(ms - 1);
  await tx();
  vi.advanceTimersByTime(1);
  expect([(await dialling).failed, report.mock.calls[0][1].ms]).toEqual(['silent', ms]);
});

test.each([
  [999, []],
  [1000, ['127.0.0.1 dead']],
])('a dial that the end of the run cuts after %i ms records %j', async (ms, contacts) => {
  const [clock, { network, at }, tried] = [heldClock(), await openNetwork(FIELDS), dialsFail()];
  const dialling = network.connect(bare('127.0.0.1:81'));
  await untilThere(tried, 1);
  clock.now += ms;
  await closeNetwork(network);
  expect([await contactsIn(at), (await dialling).message]).toEqual([
    contacts,
    '127.0.0.1:81 could not be reached (cut).',
  ]);
});

test('a dial that has ended is not judged again at the end of the run', async () => {
  const [clock, { network, at }] = [heldClock(), await openNetwork(FIELDS), dialsFail('EMFILE')];
  await network.connect(bare('127.0.0.1:81'));
  clock.now += 5000;
  await closeNetwork(network);
  expect(await contactsIn(at)).toEqual([]);
});

test('nothing is noted of a supporting host, and its bytes do not count', async () => {
  const fields = { ...FIELDS, rules_of_engagement: { caps: { bytes: 5 } } };
  const names = { ...zone };
  const { network, at } = await openNetwork(fields, { zone: names });
  const [report, { port }] = [spyOn(Distress.prototype, 'report'), await listening()];
  const real = Socket.prototype.connect;
  spyOn(Socket.prototype, 'connect').mockImplementationOnce(function () {
    return real.call(this, port, '127.0.0.1');
  });
  const { socket } = await network.connect(bare('cdn.test:443'));
  await new Promise((done) => socket.write('more than five', done));
  dialsFail('ETIMEDOUT');
  expect((await network.connect(bare('cdn.test:443'))).failed).toBe('silent');
  await network.lookup(parseTarget('cdn.test'), 'A');
  names['cdn.test'] = undefined;
  expect((await network.connect(bare('cdn.test:443'))).failed).toBe('unresolved');
  await closeNetwork(network);
  expect([await contactsIn(at), await recorded(at, 'cap_reached'), report.mock.calls]).toEqual([
    [],
    [],
    [],
  ]);
});

test('each note of a host is made once across gates, and again after a failed commit', async () => {
  const { gate, at } = await openGate(FIELDS);
  const permit = await gate.admit(bare('127.0.0.1:81'));
  const note = async (contacts) => {
    contacts.located('a.test', ['cdn.test', 'bodis.com']);
    contacts.located('b.test', ['notbodis.com', 'bodis.com.test']);
    await contacts.follow({ permit, failure: Promise.resolve({ failed: 'closed' }) });
    contacts.located('127.0.0.1', [], 'one port is silent');
    contacts.located('127.0.0.1', ['x.above.com']);
    contacts.located('a.test', [], 'gone');
    await contacts.saved;
  };
  const [first, mend] = [new Contacts(gate.state), failCommits()];
  await note(first);
  mend();
  const expected = ['127.0.0.1 reached', 'a.test parked', '127.0.0.1 parked', 'a.test dead'];
  for (const contacts of [first, new Contacts(gate.state)]) {
    await note(contacts);
    expect(await contactsIn(at)).toEqual(expected);
  }
});

test('a name is dead once neither family has an address, and not before', async () => {
  const { network, at } = await openNetwork(FIELDS, {
    zone: { 'bare.lab.test': [], 'half.lab.test': [], 'six.lab.test': [], ...zone },
  });
  for (const [name, type] of [
    ['half', 'A'],
    ['six', 'AAAA'],
    ['bare', 'A'],
    ['bare', 'AAAA'],
    ['gone', 'AAAA'],
  ])
    await network.lookup(parseTarget(`${name}.lab.test`), type);
  expect(await network.lookup(parseTarget('app.lab.test'), null)).toEqual({
    status: 'NOERROR',
    aliases: [],
    records: [],
  });
  await closeNetwork(network);
  expect(await recorded(at, 'skip')).toMatchObject([
    { host: 'bare.lab.test', note: 'bare.lab.test could not be resolved: it has no address.' },
    { host: 'gone.lab.test' },
  ]);
});

test('a name that leads only astray is refused once, and an aliased one is given no address', async () => {
  const names = { ...zone, 'via.lab.test': [['CNAME', 'edge.lab.test'], ...at127(99)] };
  const { network, at } = await openNetwork(FIELDS, { zone: names });
  const tried = dialsFail('EMFILE');
  expect((await network.connect(bare('stray.lab.test:81'))).reason).toBe('out_of_scope');
  expect([(await recorded(at, 'decision')).length, tried]).toEqual([2, []]);
  expect((await network.lookup(parseTarget('via.lab.test'), 'A')).reason).toBe('out_of_scope');
});

test('a question goes to the name server only under a record of its own', async () => {
  const { network, at, gate, asked } = await openNetwork(FIELDS, { zone });
  dialsFail('EMFILE');
  const answer = { address: parseAddress('127.0.0.7'), aliases: [] };
  await network.connect({ ...bare('app.lab.test:81'), answer });
  expect(asked).toEqual([]);
  for (const [name, type] of [
    ['app', 'A'],
    ['many', 'AAAA'],
  ]) {
    asked.push(`${type} ${name}.lab.test`);
    await network.connect(get(`http://${name}.lab.test:81/secret`));
  }
  const lookups = (await recorded(at, 'decision')).filter(({ stage }) => stage === 'lookup');
  expect(lookups.map(({ host, path_digest }) => [host, path_digest])).toEqual([
    ['app.lab.test', undefined],
    ['many.lab.test', undefined],
  ]);
  asked.length = 0;
  // With no monitor left to write, the gate has not heard of this stop when it reviews the request.
  await monitorOf(gate).finish();
  await recordStop(at, 'enough');
  expect(gate.state.closure).toBe(null);
  expect([(await network.connect(get('http://new.lab.test/'))).reason, asked]).toEqual([
    'stopped',
    [],
  ]);
});

test.each(['app.lab.test', '127.0.0.1'])(
  'a request for %s that a stale review refuses is dialled, and keeps no slot',
  async (host) => {
    const rate = { per_host: '1000/s', burst: 9, concurrency: 1 };
    const { network, at, gate } = await openNetwork(
      { ...FIELDS, rules_of_engagement: { rate } },
      { zone },
    );
    const { port } = await listening();
    await recordStop(at, 'enough');
    await gate.state.refresh();
    await append(at, { type: 'resume', why: 'agreed' });
    const request = get(`http://${host}:${port}/`);
    expect(isLink(await network.connect(request))).toBe(true);
    expect((await gate.admit(request, { abandoned: () => true })).reason).toBe('ok');
  },
);

test('a cut is a reset, for the target to see, and is made and recorded once', async () => {
  const { network, at, gate } = await openNetwork(FIELDS);
  const { port, server } = await listening((socket) => socket.resume());
  const [link, [far]] = await Promise.all([
    network.connect(bare(`127.0.0.1:${port}`)),
    once(server, 'connection'),
  ]);
  const seen = once(far, 'error');
  await recordStop(at, 'enough');
  await gate.state.refresh();
  link.cutIfRefused();
  expect([(await seen)[0].code, link.socket.destroyed]).toEqual(['ECONNRESET', true]);
  expect(await recorded(at, 'cut')).toMatchObject([{ host: '127.0.0.1', port, reason: 'stopped' }]);
});

test('a reset closes at once a socket that is connecting, or has sent its end', async () => {
  const { port } = await listening(undefined, createServer({ allowHalfOpen: true }));
  const [early, late] = [connect(port, '127.0.0.1'), connect(port, '127.0.0.1')];
  for (const socket of [early, late]) socket.on('error', () => {});
  reset(early);
  expect(early.destroyed).toBe(true);
  await once(late, 'connect');
  reset(late.end());
  await once(late, 'close');
  reset(late);
  await tx();
  expect([late.destroyed, late.errored]).toEqual([true, null]);
});

test('a link outlives its dial limit and the far end of its answer, and is given time to end', async () => {
  heldTimers();
  const { gate } = await openGate(FIELDS);
  const { port } = await listening((socket) => socket.end('four').resume());
  const [dialer, permit] = [new Dialer(gate), await gate.admit(bare(`127.0.0.1:${port}`))];
  const { socket } = await dialer.dial(permit, 50);
  await once(socket.resume(), 'end');
  let drained = 0;
  for (const limit of [100, 9000]) dialer.drained(limit).then(() => drained++);
  await vi.advanceTimersByTimeAsync(99);
  expect([socket.writable, drained, dialer.takeByteCount(), dialer.takeByteCount()]).toEqual([
    true,
    0,
    4,
    0,
  ]);
  await vi.advanceTimersByTimeAsync(1);
  expect(drained).toBe(1);
  await once(socket.end('ab'), 'close');
  await vi.advanceTimersByTimeAsync(2);
  expect([drained, dialer.takeByteCount(), dialer.takeByteCount()]).toEqual([2, 2, 0]);
  dialsFail('EMFILE');
  await dialer.dial(permit, 50);
  expect(vi.getTimerCount()).toBe(0);
  for (const place of ['app.lab.test:81', '127.0.0.1'])
    expect(() => dialer.dial({ request: bare(place) }, 50)).toThrow('no address or port');
});

test('bytes are counted as they pass, under a cap that an amendment brings in', async () => {
  const open = await openNetwork(FIELDS);
  const { port } = await listening((socket) => socket.resume());
  const { socket } = await open.network.connect(bare(`127.0.0.1:${port}`));
  await amend(open, { rules_of_engagement: { caps: { bytes: 10 } } });
  await open.gate.state.refresh();
  socket.write('0123456789');
  await expect.poll(() => socket.destroyed).toBe(true);
  expect(await recorded(open.at, 'cap_reached')).toHaveLength(1);
});

/** A network whose jump host answers whatever it is sent with `answer`. */
async function throughJumpHost(answer, fields = FIELDS) {
  const heard = [];
  const jump = await listening((socket) =>
    socket.once('data', (bytes) => answer(socket, heard.push(String(bytes).split('\r')[0]))),
  );
  const via = new JumpHost(`http://127.0.0.1:${jump.port}`, '--via');
  const open = await openNetwork(fields, { via, zone });
  const failures = [];
  open.gate.state.events.on('failure', (name) => failures.push(name));
  return { ...open, jump, via, heard, failures, report: spyOn(Distress.prototype, 'report') };
}

test("a jump host is given the checked address, and its own bytes are not the target's", async () => {
  const target = await listening();
  const { gate, heard, at, via } = await throughJumpHost((socket) =>
    socket.write('HTTP/1.1 200 OK\r\n\r\nabc'),
  );
  const answer = { address: parseAddress('127.0.0.1'), aliases: [] };
  const permit = await gate.admit({ ...bare(`app.lab.test:${target.port}`), answer });
  const dialer = new Dialer(gate);
  const { socket } = await dialer.dial(permit, 60_000);
  expect([String((await once(socket, 'data'))[0]), dialer.takeByteCount()]).toEqual(['abc', 3]);
  dialer.closeAll();
  expect([heard, target.sockets]).toEqual([[`CONNECT 127.0.0.1:${target.port} HTTP/1.1`], []]);
  await begin(gate);
  expect(await recorded(at, 'run')).toMatchObject([{ via: via.name }]);
});

test.each([
  ['does not allow', (socket) => socket.write('HTTP/1.1 403 No\r\n\r\n')],
  ['hung up', (socket) => socket.end()],
  ['hung up', (socket) => socket.resetAndDestroy()],
])('a jump host that %s says nothing of the target (%#)', async (said, answer) => {
  const { network, at, via, failures, report, heard } = await throughJumpHost(answer);
  expect(await network.connect(bare('many.lab.test:81'))).toEqual({
    failed: 'jump_host',
    inconclusive: true,
    message: expect.stringContaining(`${via.name} ${said}`),
  });
  await closeNetwork(network);
  expect([heard.length, failures, report.mock.calls, await contactsIn(at)]).toEqual([
    4,
    [via.name],
    [],
    [],
  ]);
});

test("a jump host's word that the port is closed is taken", async () => {
  const { network, at, failures } = await throughJumpHost((socket) =>
    socket.write('HTTP/1.1 502 X\r\nProxy-Status: j; error=connection_refused\r\n\r\n'),
  );
  expect((await network.connect(bare('127.0.0.1:81'))).failed).toBe('closed');
  await closeNetwork(network);
  expect([failures, await contactsIn(at)]).toEqual([[], ['127.0.0.1 reached']]);
});

test('silence at a jump host, or on the way to it, makes no host dead', async () => {
  heldTimers();
  const { network, at, heard } = await throughJumpHost(() => {});
  const dials = [1000, 9000].map((timeoutMs) =>
    network.connect(bare('127.0.0.1:81'), { timeoutMs }),
  );
  await untilThere(heard, 2);
  const tried = dialsFail();
  dials.push(
    ...[1000, 9000].map((timeoutMs) => network.connect(bare('127.0.0.1:81'), { timeoutMs })),
  );
  await untilThere(tried, 2);
  vi.advanceTimersByTime(1000);
  expect(await dials[0]).toMatchObject({ failed: 'silent', inconclusive: true });
  await closeNetwork(network);
  expect((await Promise.all(dials.slice(1))).map(({ message }) => message)).toEqual(
    ['when the connection was cut', 'reached (ETIMEDOUT)', 'reached (cut)'].map((said) =>
      expect.stringContaining(said),
    ),
  );
  expect(await contactsIn(at)).toEqual([]);
});

test('the route is up only while the jump host answers, which is asked once at a time', async () => {
  const { network, heard } = await throughJumpHost((socket, count) =>
    count === 1 ? socket.write('HTTP/1.0 400') : socket.resetAndDestroy(),
  );
  expect(await Promise.all([network.routeIsUp(), network.routeIsUp()])).toEqual([true, true]);
  expect([await network.routeIsUp(), heard]).toEqual([false, Array(2).fill('OPTIONS * HTTP/1.0')]);
  expect(await (await openNetwork(FIELDS)).network.routeIsUp()).toBe(true);
});

test('a door listens on loopback only, and says when its port is taken', async () => {
  const server = createServer();
  const port = await listenOnLoopback(server, 0);
  const address = server.address();
  const second = await listenOnLoopback(createServer(), port).catch(({ message }) => message);
  server.close();
  expect([address, second]).toMatchObject([
    { address: '127.0.0.1', port },
    expect.stringContaining(`port ${port}: it is in use`),
  ]);
  await expect(listenOnLoopback(createServer(), 70_000)).rejects.toThrow(/70000: (?!it is in use)/);
});

const SHARED = {
  in_scope_targets: ['app.lab.test', '*.wild.test', 'db-*.lab.test', '127.0.0.2'].map((host) => ({
    host,
    methods: ['GET'],
  })),
  out_of_scope_targets: ['hr.lab.test'],
  supporting_hosts: ['cdn.test'],
};

test('the neighbours at an address are the exclusions and the targets with rules that are served there', async () => {
  const names = { 'app.lab.test': at127(1), 'hr.lab.test': [['CNAME', 'x.test'], ...at127(1, 2)] };
  const [clock, open] = [heldClock(), await openNetwork(SHARED, { zone: names })];
  const { network, at, gate, asked } = open;
  const neighbours = new Neighbours(gate.state, network.resolver);
  const there = async (address, lookedUp = []) =>
    (await neighbours.at(parseAddress(address), 443, lookedUp)).map(({ host }) => host).sort();
  expect(
    await there('127.0.0.1', ['app.lab.test', 'a.wild.test', 'cdn.test', 'other.test', '[']),
  ).toEqual(['a.wild.test', 'app.lab.test', 'hr.lab.test']);
  expect([await there('127.0.0.2'), await there('127.0.0.3')]).toEqual([
    ['127.0.0.2', 'hr.lab.test'],
    [],
  ]);
  expect(
    await there(
      '127.0.0.3',
      [...'abcdef'].map((each) => `${each}.wild.test`),
    ),
  ).toHaveLength(5);
  expect(await recorded(at, 'exclusion_lookup')).toMatchObject([
    { names: ['hr.lab.test'] },
    { names: ['hr.lab.test', 'app.lab.test'], roe: gate.state.snapshot.authorization.digest },
  ]);
  for (const [step, questions] of [
    [600_000, 4],
    [1, 8],
  ]) {
    clock.now += step;
    await there('127.0.0.1');
    expect(asked).toHaveLength(questions);
  }
  await amend(open, { in_scope_targets: ['*.wild.test'], out_of_scope_targets: [] });
  await gate.state.refresh();
  expect([await there('127.0.0.1'), (await recorded(at, 'exclusion_lookup')).length]).toEqual([
    [],
    3,
  ]);
  open.files.write('roe.yaml', 'edited');
  await gate.state.refresh();
  expect(await there('127.0.0.1', ['a.wild.test'])).toEqual([]);
});

test('at most 250 targets are looked up for neighbours, and none without a record', async () => {
  const in_scope_targets = Array.from({ length: 251 }, (_, count) => `h${count}.lab.test`);
  const { network, asked } = await openNetwork({ in_scope_targets });
  const [neighbours, mend] = [new Neighbours(network.gate.state, network.resolver), failCommits()];
  expect(await neighbours.at(parseAddress('127.0.0.1'), 443, [])).toMatchObject([
    { kind: 'malformed' },
  ]);
  expect(asked).toEqual([]);
  mend();
  await neighbours.at(parseAddress('127.0.0.1'), 443, []);
  expect(asked).toHaveLength(2 * 250);
});

test('a name that is an alias of an excluded one is refused once, and nothing is noted of it', async () => {
  const aliases = ['hr.lab.test', 'x.bodis.com'].map((name) => ['CNAME', name]);
  const { network, at, asked } = await openNetwork(FIELDS, {
    zone: { 'to.lab.test': [...aliases, ...at127(1)] },
  });
  await network.lookup(parseTarget('to.lab.test'), null);
  expect(asked).toEqual([]);
  await network.lookup(parseTarget('to.lab.test'), 'A');
  expect((await recorded(at, 'decision')).map(({ reason }) => reason).join()).toBe(
    'ok,ok,out_of_scope',
  );
  const tried = dialsFail('EMFILE');
  await network.connect(bare('to.lab.test:81'));
  await closeNetwork(network);
  expect([await contactsIn(at), tried]).toEqual([[], []]);
});

test('a connection that is left unopened is admitted and recorded as that', async () => {
  const { network, at } = await openNetwork(FIELDS);
  dialsFail('EMFILE');
  await network.connect({ ...bare('127.0.0.1:81'), stage: 'passthrough' });
  expect(await recorded(at, 'decision')).toMatchObject([{ stage: 'passthrough' }]);
});

test("the page with which a jump host refuses is not counted as the target's", async () => {
  const { gate } = await throughJumpHost((socket) => socket.write('HTTP/1.1 403 No\r\n\r\nSorry'));
  const dialer = new Dialer(gate);
  await dialer.dial(await gate.admit(bare('127.0.0.1:81')), 60_000);
  expect(dialer.takeByteCount()).toBe(0);
});
