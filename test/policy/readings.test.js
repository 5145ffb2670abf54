// Where clients and servers read one text in different ways, every reading is judged.
import { expect, test } from 'vitest';
import { causeOf, codeOf } from '../../src/base/errors.js';
import { foldTool, KNOWN_ACTIONS } from '../../src/policy/scope/actions.js';
import { parseRange } from '../../src/policy/scope/address.js';
import { barred, decide } from '../../src/policy/scope/decide.js';
import { hasOneOwner } from '../../src/policy/scope/domain.js';
import { readingsOf } from '../../src/policy/scope/path.js';
import { parseAuthority, parseTarget, unreadable } from '../../src/policy/scope/target.js';
import { recordedPath, tellingPath } from '../../src/policy/scope/telling-path.js';
import { splitUrl } from '../../src/policy/scope/url-parts.js';
import { nextBlackout, recurring } from '../../src/policy/scope/window.js';
import { zoneNamed } from '../../src/policy/scope/zone.js';
import { ask, policyOf } from '../support/policy.js';

const scoped = (included, excluded = [], more) =>
  policyOf({ in_scope_targets: included, out_of_scope_targets: excluded, ...more });
const shown = ({ flaw, host, port, path }) => flaw ?? `${host}:${port}${path ?? ''}`;

test.each([
  ['a.test/x', 'a.test:80/x'],
  ['ftp.a.test/x', 'ftp.a.test:80/x ftp.a.test:21/x'],
  ['https://a.test:0/x', 'a.test:443/x'],
  ...['a.test', 'a.test:0', 'a.test:8443/x', 'https://A.test/x', 'odd://a.test:0'].map((text) => [
    text,
    undefined,
  ]),
  ...['ftpx.test', 'a.ftp.test'].map((host) => [`${host}/`, `${host}:80/`]),
  ['https://faß.test:8443/x', 'fass.test:8443/x'],
  ['faß.test/x', 'xn--fa-hia.test:80/x fass.test:443/x fass.test:80/x'],
  ['https://fa%C3%9F.test', 'fass.test:443/'],
  ...['ας', 'α%CF%82', 'α%cf%82'].map((name) => [`https://${name}.test`, 'xn--mxa0b.test:443/']),
  ['https://क्%E2%80%8Dष.test', 'xn--11b2ezc.test:443/'],
  ['https://क्\u200dष.test', 'xn--11b2ezc.test:443/'],
])('%s may also be taken for %s', (text, elsewhere) => {
  expect(parseTarget(text).elsewhere?.map(shown).join(' ')).toBe(elsewhere);
});

test('a target is refused unless every place that it may be taken for is in scope', () => {
  const reasons = (policy) =>
    ['a.test/x', 'https://faß.test/'].map((text) => ask(policy, text).reason);
  const narrow = ['a.test:443', 'faß.test'];
  expect(reasons(scoped(narrow))).toEqual(['out_of_scope', 'out_of_scope']);
  expect(reasons(scoped([...narrow, 'a.test:80', 'fass.test']))).toEqual(['ok', 'ok']);
});

test.each([
  ['/a/..', '/a/.. /'],
  ['/a/.', '/a/. /a'],
  ['/a./.b/c../..d/.', '/a./.b/c../..d/. /a./.b/c../..d'],
  ['/a%00bc/d', '/a%00bc/d /a\0bc/d /a'],
  ['/%EF%BB%BFa', '/%EF%BB%BFa /\ufeffa'],
])('the path %j is read as %j', (path, readings) => {
  expect(readingsOf(path)).toEqual(readings.split(' '));
});

test.each(
  [
    ['ftp:21/x', 'ftp:21/x'],
    ['ftp:21', 'ftp:21'],
    ['http:1a.test', '1a.test:80/'],
    ['..', 'no_host'],
    ['AS64496', 'AS64496:null'],
    ['GCP:Project', 'gcp:project:null'],
    ['2001:DB8::/32', '2001:db8::/32:null'],
    ['@::1', 'invalid'],
    ['https://xn--a.test%2Fx', 'invalid'],
    [`https://a.test/${'x'.repeat(65_521)}`, `a.test:443/${'x'.repeat(65_521)}`],
    [`https://a.test/${'x'.repeat(65_522)}`, 'too_long'],
  ].map(([text, read]) => [text.slice(0, 30), text, read]),
)('%s is read in one way (%#)', (_, text, read) => {
  expect(shown(parseTarget(text))).toBe(read);
});

test('a URL is cut into its parts as written', () => {
  expect(splitUrl('https://@a.test/x?y#z')).toMatchObject({
    userinfo: true,
    path: '/x',
    tail: '?y#z',
  });
  expect(['a b.test', '@a.test'].map((text) => parseAuthority(text, 1).flaw)).toEqual([
    'ambiguous_text',
    'invalid',
  ]);
  const refusal = decide(scoped(['a.test']), { target: unreadable('odd bytes') }, { now: 0 });
  expect(refusal).toMatchObject({
    reason: 'malformed_target',
    limits: [],
    message: expect.stringContaining('odd bytes'),
  });
});

test('a range has two ends of one family, with or without spaces', () => {
  expect([parseRange('10.0.0.1 - 10.0.0.2'), parseRange('10.0.0.1-ffff::')]).toEqual([
    { first: '0a000001', last: '0a000002' },
    null,
  ]);
});

test('a wildcard is not allowed where the names below a domain belong to others', () => {
  expect(['acme.test', 'kawasaki.jp', 'compute.amazonaws.com'].map(hasOneOwner)).toEqual([
    true,
    false,
    false,
  ]);
});

test('a critical address is found behind an IPv4-mapped one', () => {
  const policy = scoped(['::/0'], [], { rules_of_engagement: { critical_targets: ['192.0.2.9'] } });
  const reason = (text) => ask(policy, text, { action: 'exploit' }).reason;
  expect(['[::ffff:192.0.2.9]', '[::ffff:192.0.2.8]'].map(reason)).toEqual(['forbidden', 'ok']);
});

test('a supporting host that is named first does not lift what holds for a target named second', () => {
  const policy = scoped(['a.test'], [], { supporting_hosts: ['cdn.test'] });
  const also = (text) => ({ stage: 'request', also: [parseTarget(text)] });
  const pairs = [
    ['cdn', 'a'],
    ['a', 'cdn'],
    ['cdn', 'cdn'],
  ].map((names) => names.map((name) => `https://${name}.test/`));
  expect(
    pairs.map(([first, second]) => ask(policy, first, also(second), { exhausted: true }).reason),
  ).toEqual(['over_budget', 'over_budget', 'ok']);
});

test('an agent with no list of tools may run any, and at L1 is barred from every target', () => {
  const at = (max_autonomy) => scoped(['a.test'], [], { rules_of_engagement: { max_autonomy } });
  const caller = { actor: 'agent', tool: 'curl' };
  expect([barred(at('L3').conduct, caller), barred(at('L1').conduct, caller)[0]]).toEqual([
    null,
    'forbidden',
  ]);
  expect([foldTool('my.shell.sh'), KNOWN_ACTIONS.includes('bruteforce')]).toEqual([
    'my.shell',
    true,
  ]);
});

test('the path that is recorded is the least that is judged alike', () => {
  const recorded = (policy, url) => {
    const request = { target: parseTarget(url), stage: 'request' };
    return recordedPath(policy, request, decide(policy, request, { now: 0 }), 0);
  };
  const lifted = scoped(['a.test'], [{ host: 'a.test:443', except: ['a.test/open'] }]);
  expect(recorded(lifted, 'https://a.test/open/secret')).toBe('/open');
  expect(tellingPath(lifted.scope, parseTarget('https://a.test/open/x'), null)).toBe('/open');
  expect([recorded(lifted, 'a.test:22'), recorded(scoped(['a.test']), 'https://a.test/x')]).toEqual(
    [null, '/'],
  );
});

test("a zone's offset is read to the second, and a weekly blackout is found a week ahead", () => {
  expect(zoneNamed('Africa/Monrovia')(0)).toBe(-(44 * 60 + 30) * 1000);
  const weekly = (from, to) => recurring({ days: ['thu'], from, to }, zoneNamed('UTC'), 'x');
  const day = 86_400_000;
  expect(nextBlackout([weekly(0, 60)], day / 2)).toMatchObject({ start: 7 * day });
  expect(nextBlackout([weekly(60, 60)], 0)).toMatchObject({
    start: 3_600_000,
    end: day + 3_599_999,
  });
});

test('a system error is put in words', () => {
  const errors = [{ code: 'ENOSPC' }, Object.assign(new Error('odd'), { code: 'EODD' }), null];
  expect([errors.map(causeOf), errors.map(codeOf)]).toEqual([
    ['the disk is full', 'odd', 'null'],
    ['ENOSPC', 'EODD', ''],
  ]);
});
