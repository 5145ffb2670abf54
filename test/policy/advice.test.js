// What a person is told: which mistake an entry has, which rule decided, and what is allowed nearby.
import { expect, test } from 'vitest';
import { parseAddress } from '../../src/policy/scope/address.js';
import { coveringExclusion, lintScope } from '../../src/policy/scope/lint.js';
import { NearMisses } from '../../src/policy/scope/near-misses.js';
import { mentionedHosts, parsePattern, piecesOf } from '../../src/policy/scope/pattern.js';
import { compileScope, extendScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { ask, policyOf } from '../support/policy.js';

const lists = (in_scope_targets, out_of_scope_targets = [], more) => ({
  in_scope_targets,
  out_of_scope_targets,
  ...more,
});
const except = (host, ...lifted) => ({ host, except: lifted });

test.each([
  ['aws:12345678901', 'not a whole identifier'],
  ['laws:x', 'cannot be read'],
  ['10.0.0.256/24', 'not an address, CIDR or range'],
  ['10.0.0.9 - 10.0.0.1', 'not an address, CIDR or range'],
  ['10.0.0.9-10.0.0.1', 'not an address, CIDR or range'],
  ['10.0.0.9/24', 'Write 10.0.0.0/24 for the network'],
  ['10.1.*', 'Write 10.1.0.0/16.'],
  ['1.*.33.*', 'Write a CIDR or a range.'],
  ['10.*.3.*', 'Write a CIDR or a range.'],
  ['1*1.2.*', 'Write a CIDR or a range.'],
  ['ab*é.a.test', 'not a host name'],
])('the entry %j is told "%s"', (text, said) => {
  const { message, fix } = parsePattern(text, 'in');
  expect(`${message}. ${fix}`).toContain(said);
});

test.each([
  ['1.2.a.test', 'name'],
  ['a1.*', 'name'],
  ['10.0.0.1/a/24', 'addresses'],
  ['10.0.0.1/v/', 'addresses'],
])('the exclusion %j is read as a %s', (text, kind) => {
  expect(parsePattern(text, 'out').hosts.kind).toBe(kind);
});

test('an unreadable exclusion still names its hosts and networks', () => {
  const texts = ['10.0.0.0/ 24 old', '10.0.0.0 /24 old', 'see 1.2.3.400 or a.test', '???'];
  expect(texts.map(mentionedHosts)).toEqual([['10.0.0.0/24'], ['10.0.0.0/24'], ['a.test'], []]);
  expect(piecesOf(' a.test/x ')).toEqual([]);
  const half = compileScope(
    lists([], ['::ffff:10.0.0.0-1::', '::1-::ffff:10.0.0.0', 'a.test/x b.test:0']),
  );
  expect(half.excluded.rules.map(({ order }) => order)).toEqual([0, 1, 2, 2]);
});

test.each([
  [
    ['a.test'],
    [{ host: 'b.test', except: ['a.test', 'x y'] }],
    {},
    ['out_of_scope_targets.0.except.1'],
  ],
  [['a.test:22', 'a.test'], [], { supporting_hosts: ['a.test'] }, ['supporting_hosts.0']],
  [['169.254.169.254'], ['169.254.169.254:80'], {}, ['in_scope_targets.0']],
  [['169.254.169.254'], ['https://169.254.169.254/latest'], {}, ['in_scope_targets.0']],
])('%j less %j is remarked on in the right place', (included, excluded, more, places) => {
  const problems = [];
  const scope = compileScope(lists(included, excluded, more), problems);
  expect([...problems, ...lintScope(scope)].map(({ at }) => at.join('.'))).toEqual(places);
});

test.each([
  ['10.0.0.0/24', [except('10.0.0.0/8', '9.0.0.0-10.0.0.0', 'a.test')], false],
  ['10.0.0.0/24', [except('10.0.0.0/8', 'a.test')], true],
  ['*.x.a.test', [except('a.test', 'y.a.test', '10.0.0.1')], true],
  ['a.test:8443/x/y', [...'abcdefgh'].map((name) => `a.test/${name}`).concat('a.test/x'), true],
  ['a.test:9', [1, 2, 3, 4, 5, 6, 7, 8, 9].map((port) => `a.test:${port}`), true],
])('that %s is wholly covered by %j is %s', (included, excluded, covered) => {
  const scope = compileScope(lists([included], excluded));
  expect(coveringExclusion(scope, scope.included.rules[0]) !== undefined).toBe(covered);
});

test('a refusal names the rule or the address that caused it', () => {
  const policy = policyOf(
    lists(['a.test', '10.0.0.0/24'], ['a.test/admin', '10.0.0.200', '10.0.0.9'], {
      resolvable_zones: ['z.test'],
    }),
  );
  const astray = { answer: { address: parseAddress('192.0.2.1'), aliases: [] } };
  expect(ask(policy, 'a.test:443', { stage: 'stream' }).rule).toBe('a.test/admin');
  expect(ask(policy, 'x.z.test', astray).message).toContain('its address 192.0.2.1');
  const unlisted = policyOf(lists(['10.0.0.200-10.0.0.201', '10.0.0.0/26']));
  expect(ask(unlisted, '10.0.0.0/24').message).toContain('holds 10.0.0.64,');
});

test('a signed supporting host is named before one that was added', () => {
  const signed = compileScope({ supporting_hosts: ['a.test', 'b.test', 'c.test'] });
  const { supporting } = extendScope(signed, {}, ['d.test', 'e.test']);
  expect(supporting.rules.map(({ order }) => order)).toEqual([0, 1, 2, 3, 4]);
  const bare = extendScope(compileScope({}), { 'a.test': ['nonsense'] }, ['d.test']);
  expect([bare.supporting.rules.length, bare.excludedNames.size]).toEqual([1, 0]);
});

const PORTS = [1, 2, 3, 4, 5, 6].map((port) => `a.test:${port}`);

test.each([
  ['a.test:22', PORTS, [], 'port,port,port,port,port'],
  ['a.test:22', [{ host: 'a.test', ports: ['30-40'] }], [], 'this host on ports 30-40'],
  ['a.test:8443/y', ['a.test:8443/x'], [], 'this host under /x'],
  ['a.test:8443/y', ['a.test:8443'], ['a.test:8443'], ''],
  ['a.test:22', ['a.test'], ['a.test:22', 'a.test:443', 'a.test:80'], 'other ports of this host'],
  ['x.a.test', ['a.test'], [], 'apex'],
  ['y.x.a.test', ['x.a.test'], [], 'parent'],
  ['a.test', ['b.test'], [], ''],
])('near %s, under %j less %j, is %j', (text, included, excluded, said) => {
  const misses = new NearMisses(policyOf(lists(included, excluded))).of(parseTarget(text));
  expect(misses.map(({ kind, message }) => (said.includes(' ') ? message : kind)).join()).toBe(
    said,
  );
});
