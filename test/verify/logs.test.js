// The comparison of a ledger with the client's logs, on made-up records and lines.
import { describe, expect, test } from 'vitest';
import { logComparer } from '../../src/verify/logs/compare.js';
import { wasItThem } from '../../src/verify/logs/lookup.js';
import { WhichHost } from '../../src/verify/logs/sites.js';
import { Traffic } from '../../src/verify/logs/traffic.js';
import { logStatement } from '../../src/verify/logs/wording.js';
import { decision } from '../support/fill-ledger.js';

const T0 = Date.parse('2027-06-02T12:00:00Z');
const [TESTER, OTHER, SERVER] = ['203.0.113.7', '198.51.100.1', '192.0.2.7'];

function random(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Seconds after T0: `count` of them, at about `rate` a second. */
function irregular(count, rate, seed = 1, from = 0) {
  const next = random(seed);
  let at = from;
  return Array.from({ length: count }, () => {
    at += -Math.log(1 - next()) / rate;
    return at;
  });
}
const steady = (count, rate, from = 0.3) =>
  Array.from({ length: count }, (_, at) => from + at / rate);

/** Each is a time, a record, or `{ at, took, ...fields }`. A `took` of null was never answered. */
function ledger(sent) {
  const events = sent.flatMap((each) => {
    if (each.type) return [each];
    const { at, took = 0.1, ...fields } = typeof each === 'number' ? { at: each } : each;
    const first = { at, ...decision({ address: SERVER, ...fields }) };
    if (took === null || first.stage === 'connect') return [first];
    const end = first.stage === 'request' ? { type: 'capture', kind: 'http' } : {};
    return [first, { at: at + took, type: 'stream_end', ...end, status: 200, first }];
  });
  const traffic = new Traffic();
  for (const [index, event] of events.sort((a, b) => a.at - b.at).entries()) {
    event.index = index;
    const time = new Date(T0 + event.at * 1000).toISOString();
    traffic.follow({ ...event, time, of: event.first?.index });
  }
  return traffic;
}

function log(seen, { skew = 0, name = 'access.log', unread = [], ...common } = {}) {
  const lines = seen.map((each, number) => {
    const { at, ...fields } = typeof each === 'number' ? { at: each } : each;
    const time = T0 + Math.floor(at + skew + 0.004) * 1000;
    const line = { number: number + 1, time, kind: 'request', client: TESTER, method: 'GET' };
    return { ...line, ...common, ...fields };
  });
  return { name, pages: [{ lines, unread }] };
}
const connections = (seen) =>
  log(seen, { name: 'conn.log', kind: 'connection', method: undefined, address: SERVER });
const others = (...times) => times.map((at) => ({ at, client: OTHER }));

const compare = async (sent, files, options) =>
  (await logComparer({ files: [files].flat(), from: [TESTER], ...options }))(ledger(sent));

describe.each([0, 3, -41.5, -19_800])('with a skew of %d seconds', (skew) => {
  test.each([
    ['irregular', irregular(3000, 10)],
    ['steady', steady(3000, 10)],
    ['sparse', irregular(12, 0.02)],
    ['fast', irregular(3000, 2000)],
  ])('%s traffic is explained, and three more lines are counted', async (_, sent) => {
    const honest = await compare(sent, log(sent, { skew }));
    expect(honest).toMatchObject({ unexplained: 0, confirmed_share: 1 });
    expect(Math.abs(honest.skew_seconds - skew)).toBeLessThanOrEqual(1);
    const around = [-600, sent[sent.length >> 1], sent.at(-1) + 20];
    const found = await compare(sent, log([...sent, ...around], { skew }));
    expect(found).toMatchObject({ unexplained: 3, explained: sent.length });
  });

  test('a log of only part of the test confirms only that part', async () => {
    const sent = irregular(6000, 10);
    const found = await compare(sent, log(sent.slice(2000, 3000), { skew }));
    expect(found).toMatchObject({ unexplained: 0, confirmed: 1000, ledger: 6000 });
  });
});

test('gives the second of a line among many, and names only a line that stands alone', async () => {
  const sent = steady(3000, 10);
  const found = await compare(sent, log([...sent, 100.5, 900], { skew: 60 }));
  expect(found.unexplained_at).toMatchObject([
    { time: '2027-06-02T12:02:40Z', count: 1, among: 11, lines: undefined },
    { time: '2027-06-02T12:16:00Z', count: 1, among: 1, lines: [3002] },
  ]);
  expect(logStatement(found)).toEqual([
    "Your logs have 3,002 lines from the tester's addresses. The ledger does not explain 2 of them:",
    '  2027-06-02T12:02:40Z  1 of 11 GET requests to app.lab.test (access.log)',
    '  2027-06-02T12:16:00Z  1 GET request to app.lab.test (access.log, line 3002)',
    expect.stringContaining('no one line is accused'),
    "The logs confirm 100% of the ledger's requests (3,000 of 3,000).",
    "The logs' clock is 60 seconds ahead of the ledger's, which was allowed for.",
  ]);
});

describe('no skew is made up to explain lines', () => {
  const sent = irregular(3000, 10);
  test.each([
    ['three lines', [400, 400, 401]],
    ['a short scan', irregular(25, 10, 2, 400)],
    ['a long scan at the same rate, hours later', irregular(500, 10, 3, 20_000)],
  ])('%s, alone in a log', async (_, around) => {
    const found = await compare(sent, log(around));
    expect(found).toMatchObject({ unexplained: around.length, skew_seconds: null });
  });

  test('a rotated file that holds only a repeat of the test', async () => {
    const files = [log(sent, { skew: 7200, name: 'b' }), log(sent, { name: 'a' })];
    expect((await compare(sent, files)).unexplained).toBe(3000);
  });

  test('far more was sent around Remit than through it', async () => {
    const few = irregular(20, 1);
    const found = await compare(few, log([...few, ...irregular(2000, 10, 2, 300)], { skew: 30 }));
    expect(found).toMatchObject({ unexplained: 2000, skew_seconds: 30 });
  });
});

test.each([
  [90, -300],
  [0, 12],
  [3600, -7200],
])('each server has its own clock: %d and %d seconds', async (first, second) => {
  const [a, b] = [irregular(500, 2), irregular(500, 2, 2)];
  const sent = [...a, ...b.map((at) => ({ at, host: 'api.lab.test' }))];
  const found = await compare(sent, [
    log(a, { skew: first, host: 'app.lab.test' }),
    log([...b, b[100]], { skew: second, host: 'api.lab.test', name: 'api.log' }),
  ]);
  expect(found.unexplained).toBe(1);
  expect(found.files.map((file) => file.skew_seconds)).toEqual([first, second]);
});

test('two servers behind a load balancer share the ledger, in rotated files', async () => {
  const [sent, next] = [irregular(1000, 5), random(7)];
  const sides = sent.map(() => next() < 0.5);
  const [a, b] = [true, false].map((side) => sent.filter((_, at) => sides[at] === side));
  const found = await compare(sent, [
    log(b.slice(200), { skew: 40, name: 'b' }),
    log(a, { name: 'a' }),
    log(b.slice(0, 200), { skew: 40, name: 'b.1' }),
  ]);
  expect(found).toMatchObject({ unexplained: 0, confirmed_share: 1 });
});

test('a log that knows the host by another name is told which it is', async () => {
  const named = () => log([1, 2], { host: 'web-01' });
  expect(logStatement(await compare([1, 2], named())).join()).toContain('--host');
  expect((await compare([1, 2], named(), { hosts: ['app.lab.test'] })).unexplained).toBe(0);
});

test('slow and unanswered requests are explained, and lend nothing to other times', async () => {
  const [quick, slow] = [irregular(100, 1), irregular(200, 2, 2)];
  const sent = [...quick, ...slow.map((at) => ({ at, took: 20 })), { at: 1000, took: null }];
  const lines = [...quick, ...slow.map((at) => at + 20), 1060];
  expect(await compare(sent, log(lines))).toMatchObject({ unexplained: 0, skew_seconds: 0 });
  const unlogged = await compare([...quick, 500], log([...quick, 520]));
  expect(unlogged).toMatchObject({ unexplained: 1, covered: 101, confirmed: 100 });
});

test('another method, another host or a refused request explains nothing', async () => {
  const sent = [1, 2, { at: 3, reason: 'out_of_scope' }, { at: 3, stage: 'ask' }];
  const seen = [1, { at: 2, method: 'DELETE' }, { at: 2, host: 'other.lab.test' }, 60];
  expect((await compare(sent, log(seen))).unexplained).toBe(3);
});

test('asks whose a log is that names no host', async () => {
  const sent = [1, { at: 2, host: 'api.lab.test' }, { at: 2, port: 8443 }, { at: 2, port: 80 }];
  const asked = await compare(sent, log([1, 2, 2])).catch((error) => error);
  expect(asked).toBeInstanceOf(WhichHost);
  expect(asked.hosts).toEqual(['api.lab.test', 'app.lab.test', 'app.lab.test:8443']);
  const as = async (...hosts) => (await compare(sent, log([1, 2, 2]), { hosts })).unexplained;
  expect(await as('https://APP.lab.test/')).toBe(1);
  expect(await as('app.lab.test:8443')).toBe(2);
  expect(await as('app.lab.test', 'api.lab.test')).toBe(0);
  await expect(as('ap.lab.test')).rejects.toThrow('The ledger has no request to ap.lab.test');
  expect((await compare(sent, log([1, 2, 2], { address: SERVER, port: 443 }))).unexplained).toBe(0);
});

test('lines during an unopened connection are unchecked, and SSH excuses none', async () => {
  const sent = [
    { at: 0, took: 60, stage: 'passthrough' },
    { at: 0, took: 900, stage: 'stream', port: 22 },
    { at: 200, stage: 'connect' },
  ];
  const found = await compare(sent, log([10, 11, 50, { at: 230, method: undefined }, 300]));
  expect(found).toMatchObject({ unchecked: 3, explained: 1, unexplained: 1 });
});

test('an unopened connection that carried nothing excuses no request', async () => {
  const empty = { at: 0, took: null, stage: 'passthrough', run: 0 };
  const sent = [
    { at: 0, type: 'run', passthrough: true },
    { ...empty, door: 'proxy' },
    { at: 900, type: 'run_end', run: 0 },
  ];
  const found = await compare(sent, log([{ at: 20, method: undefined }, 100, 500]));
  expect(found).toMatchObject({ explained: 1, unchecked: 0, unexplained: 2 });
  const outlives = [...sent, { ...empty, took: 1000 }];
  expect(await compare(outlives, log([100, 950]))).toMatchObject({ unchecked: 2, unexplained: 0 });
});

test('a probe of the address explains a malformed line of the name that has it', async () => {
  const sent = [1, { at: 100, stage: 'connect', host: SERVER }];
  const seen = [1, ...[100, 101].map((at) => ({ at, method: undefined }))];
  expect(await compare(sent, log(seen))).toMatchObject({ explained: 2, unexplained: 1 });
});

test('the turns of an unopened connection are not requests that need a line', async () => {
  const turns = [2, 3].map((at) => ({ at, took: null, method: undefined }));
  const sent = [1, { at: 2, took: 5, stage: 'passthrough' }, ...turns, 100];
  const found = await compare(sent, log([1, 3, 100, { at: 200, method: 'undefined' }]));
  expect(found).toMatchObject({ ledger: 2, confirmed: 2, unchecked: 1, unexplained: 1 });
  const asked = { host: 'app.lab.test', time: T0 };
  expect(wasItThem(ledger(turns), asked).answer).toBe('yes');
});

test('a connection that the sensor logs again is one connection', async () => {
  const sent = [0, 1].map((at) => ({ at, stage: 'connect', port: 22 }));
  const [idle, slow] = [40_000, 40_001].map((clientPort) => ({ port: 22, clientPort }));
  const first = [
    { at: 0, ...idle },
    { at: 1, ...slow, unanswered: true },
    { at: 8, ...slow },
  ];
  const again = [4000, 9000].map((at) => ({ at, ...idle, midstream: true }));
  const newestFirst = (...more) => [connections([...again, ...more]), connections(first)];
  expect(await compare(sent, newestFirst())).toMatchObject({ lines: 2, unexplained: 0 });
  const around = [
    { at: 60, ...slow },
    { at: 5000, ...idle },
    { at: 5000, port: 22, clientPort: 40_002, midstream: true },
  ];
  const { unexplained_at } = await compare(sent, newestFirst(...around));
  expect(unexplained_at.flatMap(({ lines }) => lines)).toEqual([3, 4, 5]);
});

describe('logs that overlap', () => {
  const sent = irregular(600, 10);
  const seen = sent.map((at, page) => ({ at, path: `/${page}` }));

  test.each([
    ['an earlier copy', 0, 20],
    ['a piece from the middle', 200, 500],
  ])('%s accuses nobody, in either order', async (_, from, to) => {
    const files = [log(seen), log(seen.slice(from, to), { name: 'copy' })];
    for (const given of [files, files.toReversed()])
      await expect(compare(sent, given)).rejects.toThrow(/repeats lines of (access.log|copy)/);
  });

  test('two servers that were sent the same requests in step are compared', async () => {
    const both = [...sent, ...sent];
    const files = [log(seen), log([...others(0), ...seen], { name: 'b' })];
    expect((await compare(both, files)).unexplained).toBe(0);
  });
});

test.each(['src:$', 'client:$:443', 'seen from $.', '::ffff:$'])(
  'an unreadable line with %s is counted',
  async (text) => {
    const unread = [TESTER, `${TESTER}0`, `1${TESTER}`].map((address, at) => ({
      number: at + 2,
      text: text.replace('$', address),
    }));
    expect((await compare([1], log([1], { unread }))).files[0].unread_lines).toEqual([2]);
  },
);

test('a skew that moves lines to another time asks for the clock to be checked', async () => {
  const sent = steady(300, 10);
  const said = async (skew) => logStatement(await compare(sent, log(sent, { skew }))).at(-1);
  expect(await said(10_800)).toContain('If it was right, those lines were sent around Remit');
  expect(await said(30)).toMatch(/allowed for\.$/);
});

test('a connection log is compared with connections, flows and lookups', async () => {
  const ports = irregular(200, 20).map((at, port) => ({ at, port: port + 100 }));
  const sent = [
    ...ports.map((each) => ({ ...each, stage: 'connect' })),
    ...steady(50, 10),
    { at: 0, stage: 'lookup', took: null },
    { at: 0, took: 200, stage: 'datagram', protocol: 'udp', port: 161 },
  ];
  const syn = { ...ports[0], unanswered: true, clientPort: 40_000 };
  const seen = [
    ...ports.slice(1),
    ...[0, 7, 15].map((later) => ({ ...syn, at: syn.at + later })),
    ...[0, 100].map((at) => ({ at, protocol: 'udp', port: 161 })),
    { at: 0, protocol: 'udp', port: 53, address: '192.0.2.53' },
    { at: 5, port: 3389 },
  ];
  const found = await compare(sent, [connections(seen), log(steady(50, 10))]);
  expect(found).toMatchObject({ unexplained: 1, unchecked: 2, ledger: 251, confirmed: 251 });
  expect(found.unexplained_at).toMatchObject([{ host: '192.0.2.7:3389', kind: 'connection' }]);
});

test('reads addresses and ranges as people and servers spell them', async () => {
  const seen = [
    { at: 1, client: '::ffff:203.0.113.7' },
    { at: 1, client: '2001:DB8:0::7' },
    { at: 1, client: OTHER, forwarded: [TESTER] },
    ...others(1),
  ];
  for (const from of [
    ['203.0.113.0/28', '2001:db8::/64'],
    ['203.0.113.1 - 203.0.113.9, [2001:db8::7]'],
    ['::ffff:203.0.113.7', '2001:db8::7'],
  ])
    expect(await compare([1], log(seen), { from })).toMatchObject({ lines: 3, forwarded: 1 });
  const partly = await compare([1], log([1]), { from: [TESTER, '203.0.113.8'] });
  expect(logStatement(partly).join()).toContain('No line is from 203.0.113.8');
});

test('a mistake in the input is never a clean result', async () => {
  const fails = (files, from) => expect(compare([1], files, { from })).rejects;
  await fails(log([1]), ['203.0.113.70']).toThrow('No line is from 203.0.113.70');
  await fails(log([1]), ['tester.example']).toThrow('is not an address or a range');
  await fails(log([1]), []).toThrow('--from ADDRESS');
  await fails([log([1]), log([1], { name: 'copy' })], [TESTER]).toThrow('the same lines as');
  const unread = [TESTER, OTHER].map((text, at) => ({ number: at + 2, text: `${text}:80 - [` }));
  expect(await compare([1], log([1], { unread }))).toMatchObject({
    unexplained: 1,
    files: [{ unread: 2, unread_lines: [2] }],
  });
});

test('answers whether it was the testers', () => {
  const traffic = ledger([10, 20, { at: 1000, took: 3000, stage: 'stream', port: 22 }, 9000]);
  const ask = (host, at) => wasItThem(traffic, { host, time: T0 + at * 1000 });
  expect(ask('https://App.lab.test/login', 60).lines[0]).toMatch(/^Yes\..*: 2 GET requests\.$/);
  expect(ask(SERVER, 60).around[0].text).toBe(
    'GET request to app.lab.test, port 443, by ffuf (record 0)',
  );
  const answers = [
    ask('app.lab.test', 2000),
    ask('app.lab.test:443', 2000),
    ask('api.lab.test', 60),
    ask('app.lab.test', 20_000),
  ];
  expect(answers.map(({ answer }) => answer)).toEqual(['possibly', 'no', 'no', 'possibly']);
});
