// UDP and ping in a scope, and in all that reads one. test/vectors/scope.json has the spellings.
import { expect, test } from 'vitest';
import { diffRoes } from '../../src/authoring/diff/roe-diff.js';
import { writeList } from '../../src/authoring/export/lists.js';
import { Losses } from '../../src/authoring/export/losses.js';
import { webRules } from '../../src/authoring/export/web-rules.js';
import { partsOf } from '../../src/authoring/import/narrow.js';
import { readTable } from '../../src/authoring/import/table.js';
import { readToolLine } from '../../src/authoring/import/tool-line.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { lintScope } from '../../src/policy/scope/lint.js';
import { NearMisses } from '../../src/policy/scope/near-misses.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { among } from '../../src/policy/signatures/approval.js';
import { ask, policyOf } from '../support/policy.js';

const H = 'h.x.test';
const on = (...ports) => ({ host: H, ports });
const scope = (included, excluded = []) => ({
  in_scope_targets: included,
  out_of_scope_targets: excluded,
});
const draftOf = (roe) => new Draft('roe.yaml', JSON.stringify(roe));
const HEADERS = { rules_of_engagement: { required_headers: { 'X-Test': 'yes' } } };
const AGENT = { rules_of_engagement: { max_autonomy: 'L3' } };

test.each([
  ['a whole host', scope([H]), 'ok ok ok'],
  ['an excluded path', scope([H], [`https://${H}/admin`]), 'ok out_of_scope ok'],
  ['one on another port', scope([H], [`https://${H}:8443/a`]), 'ok out_of_scope ok'],
  ['an included path', scope([`https://${H}/v2`, on('udp', 'icmp')]), 'ok out_of_scope ok'],
  ['methods', scope([{ host: H, methods: ['GET'] }]), 'out_of_scope out_of_scope ok'],
  ['required headers', { ...scope([H]), ...HEADERS }, 'ok forbidden ok'],
  [
    'a supporting host',
    { supporting_hosts: [on('udp', 'icmp')] },
    'out_of_scope '.repeat(3).trim(),
  ],
])('UDP, QUIC and ping with %s', (_, roe, reasons) => {
  const asked = [
    [`${H}:udp/443`, 'datagram'],
    [`${H}:udp/443`, 'passthrough'],
    [`${H}:icmp`, 'datagram'],
  ];
  const given = asked.map(([place, stage]) => ask(policyOf(roe), place, { stage }).reason);
  expect(given.join(' ')).toBe(reasons);
});

test('an agent may send UDP, and no QUIC', () => {
  const policy = policyOf({ ...scope([H]), ...AGENT });
  const as = (stage) => ask(policy, `${H}:udp/443`, { stage, actor: 'agent' });
  expect(as('datagram').reason).toBe('ok');
  expect(as('passthrough').message).toMatch(/^QUIC is refused, since an agent/);
});

test.each([{ stage: 'connect' }, { stage: 'request' }, { stage: 'stream' }, { method: 'GET' }])(
  'a UDP port allows nothing that goes over TCP: %j',
  (request) => {
    const policy = policyOf(scope([on('udp/80')]));
    expect(ask(policy, `${H}:80/udp`, request).reason).toBe('forbidden');
  },
);

test.each([
  ['224.0.0.251', 'forbidden'],
  ['239.255.255.250', 'forbidden'],
  ['255.255.255.255', 'forbidden'],
  ['[ff02::1]', 'forbidden'],
  ['[::ffff:224.0.0.1]', 'forbidden'],
  ['192.0.2.127', 'forbidden'],
  ['192.0.2.255', 'ok'],
  ['223.255.255.255', 'ok'],
])('with every address in scope, and this machine in 192.0.2.0/25, %s is %s', (host, reason) => {
  const [policy, broadcasts] = [policyOf(scope(['0.0.0.0/0', '::/0'])), new Set(['c000027f'])];
  for (const port of ['udp/5353', 'icmp'])
    expect(ask(policy, `${host}:${port}`, {}, { broadcasts }).reason).toBe(reason);
});

test.each([
  [on('udp/0'), /not a list of ports/],
  [on('udp/tcp/53'), /not a list of ports/],
  [on('udp/53/tcp'), /not a list of ports/],
  [on('icmp/8'), /not a list of ports/],
  [{ host: `${H}:udp/161`, ports: [53] }, /a port of its own/],
  [`${H}:161/udp,162/udp`, /a protocol or a path/],
  [`${H}/udp`, /a protocol or a path/],
])('the exclusion %j is an error, and excludes its host meanwhile', (entry, message) => {
  const diagnostics = [];
  compileScope(scope([H], [entry]), diagnostics);
  expect(diagnostics).toMatchObject([
    { severity: 'error', message: expect.stringMatching(message) },
  ]);
  expect(ask(policyOf(scope([H], [entry])), `${H}:udp/161`).reason).toBe('out_of_scope');
});

test('lint knows which exclusions leave nothing of an entry', () => {
  const lint = (roe) => lintScope(compileScope(roe)).map(({ message }) => message);
  expect(lint(scope([on('udp/161')], [on(161)]))).toEqual([
    expect.stringMatching(/wholly covered/),
  ]);
  expect(lint(scope([on('udp/161')], [on('tcp/161')]))).toEqual([]);
  expect(lint(scope([H], [on('tcp')]))).toEqual([]);
  expect(lint({ supporting_hosts: [on(443, 'udp/53')] }).join()).toMatch(/only web requests/);
});

test.each([
  [scope([on(53)]), scope([on(53, 'udp/53')]), 'Now in scope: h.x.test (ports 53, udp/53)'],
  [scope([on('tcp')]), scope([H]), 'Now in scope: h.x.test'],
  [
    scope([on('tcp', 'udp')]),
    scope([on('tcp', 'udp'), on('icmp')]),
    'Now in scope: h.x.test (ping)',
  ],
  [scope([H], [on(161)]), scope([H], [on('tcp/161')]), 'No longer excluded: h.x.test (port 161)'],
  [scope([on('udp/161')]), scope([`${H}:161/UDP`]), ''],
])('an amendment from %j to %j widens by "%s"', (before, after, widened) => {
  const changes = diffRoes(draftOf(before), draftOf(after));
  const widens = changes.filter(({ effect }) => effect === 'widens');
  expect(widens.map(({ message }) => message).join()).toBe(widened);
});

test('a list spells each protocol, and a web tool is given TCP alone', () => {
  const draft = draftOf(
    scope([on(443, 'udp/161-162', 'icmp'), 'u.x.test:udp/53'], ['*:udp/69', '*:23', '*:tcp/25']),
  );
  expect(writeList(draft, new Losses('list')).text.trim().split('\n')).toEqual([
    ...[443, 'udp/161', 'udp/162', 'icmp'].map((port) => `${H}:${port}`),
    ...['u.x.test:udp/53', '!*:udp/69', '!*:23', '!*:tcp/25'],
  ]);
  const losses = new Losses('Burp');
  const { include, exclude } = webRules(draft.terms.scope, losses);
  expect([...include, ...exclude].map(({ ports }) => `${ports}`)).toEqual([
    '443,443',
    '23,23',
    '25,25',
  ]);
  expect(losses.lines().join()).toMatch(/no TCP port: "u.x.test:udp\/53"/);
});

test.each([
  ['Host,UDP ports\na.test,"53, 161"', 'udp/53, udp/161'],
  ['Host,Port,Protocol\na.test,161,UDP', 'udp/161'],
  ['Host,TCP ports,UDP ports\na.test,all,500', 'all tcp, udp/500'],
  ['Host,TCP ports\na.test,443', '443'],
])('a table gives its ports their protocol: %j', (text, ports) => {
  expect(readTable({ name: 'a.csv', bytes: Buffer.from(text) }).entries).toMatchObject([{ ports }]);
});

test('filter narrows a host to its TCP ports, and reads the protocol of a JSON line', () => {
  const policy = policyOf(scope([on(22, 'udp/161')]));
  expect(partsOf(policy.scope, parseTarget(H))).toEqual([`${H}:22`]);
  const { target } = readToolLine(JSON.stringify({ host: H, port: 22, protocol: 'udp' }));
  expect(target).toEqual(parseTarget(`${H}:udp/22`));
});

test('a refusal says what is in scope instead', () => {
  const policy = policyOf(scope([on('udp/161')]));
  expect(new NearMisses(policy).of(parseTarget(`${H}:161`))).toMatchObject([
    { message: 'this host on port udp/161' },
  ]);
  expect(ask(policy, `${H}:icmp`).message).toMatch(/\(port udp\/161\).*nmap -Pn/);
});

test("an approval's port covers one protocol, and its host covers all", () => {
  const covers = (entry, place) =>
    among([entry])({ target: parseTarget(place), stage: 'datagram' });
  expect(covers(H, `${H}:udp/161`)).toBe(true);
  expect(covers(`${H}:udp/161`, `${H}:udp/161`)).toBe(true);
  expect(covers(`${H}:161`, `${H}:udp/161`)).toBe(false);
  expect(covers(`${H}:udp/161`, `${H}:161`)).toBe(false);
});
