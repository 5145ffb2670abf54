// Rules that share a host or the ends of a label are still told apart.
import { expect, test } from 'vitest';
import { parseAddress, parseRange } from '../../src/policy/scope/address.js';
import { decide } from '../../src/policy/scope/decide.js';
import { parsePattern } from '../../src/policy/scope/pattern.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { recordedPath } from '../../src/policy/scope/telling-path.js';
import { ask, policyOf } from '../support/policy.js';

const scoped = (included, excluded = []) =>
  policyOf({ in_scope_targets: included, out_of_scope_targets: excluded });
const NINE_PORTS = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((port) => `a.test:${port}`);

test.each([
  [['a.test'], [], 'a.test', 'dokthiia.test'],
  [['intranet'], [], 'intranet', 'intranet.other.test'],
  [['a.test'], [...NINE_PORTS, { host: 'a.test', ports: ['20-30'] }], 'a.test:31', 'a.test:25'],
  [[...NINE_PORTS, 'a.test'], [], 'a.test:31', 'b.test:1'],
  [['*.a.test'], ['x*y.a.test', 'x*zz.a.test'], 'x1z.a.test', 'x1zz.a.test'],
  [['::ffff:10.0.0.0/121'], [], '::ffff:10.0.0.0/122', '::ffff:10.0.0.0/120'],
])('%j less %j allows %s, and not %s', (included, excluded, allowed, refused) => {
  const policy = scoped(included, excluded);
  expect([allowed, refused].map((text) => ask(policy, text).reason)).toEqual([
    'ok',
    'out_of_scope',
  ]);
});

test.each([
  ['*.x*.test', '.xy.test', 'out_of_scope'],
  ['*.*.b.test', '.b.test', 'ok'],
  ['shop.*', '.other', 'ok'],
])(
  'under the exclusion %s, the alias %s, with its empty label, is %s',
  (excluded, alias, reason) => {
    const answer = { address: null, aliases: [alias] };
    expect(ask(scoped(['a.test'], [excluded]), 'a.test', { answer }).reason).toBe(reason);
  },
);

test('an inclusion with a query and no path is an error, and not the whole site', () => {
  expect(parsePattern('https://a.test?tenant=acme', 'in').message).toContain('has a query');
});

test('an exclusion that applies in part is named once, and one that applies in full always', () => {
  const policy = scoped(['*.a.test'], ['*.a.test:22', 'hr.a.test']);
  const answer = { address: parseAddress('192.0.2.1'), aliases: ['y.a.test'] };
  expect(ask(policy, 'x.a.test', { answer }).limits).toEqual(['*.a.test:22']);
  // This path has more readings than are judged.
  expect(ask(policy, 'https://hr.a.test/%09%5c/.\\//%252f/.;x').rule).toBe('hr.a.test');
});

test('entries keep their meaning with spaces around them, or with one end that carries IPv4', () => {
  const { included, excluded } = compileScope({
    in_scope_targets: [{ host: 'a.test', resolves_to: [' 10.0.0.0/8 '] }],
    out_of_scope_targets: ['::-::1:0'],
  });
  expect(included.rules[0].resolvesTo).toEqual([parseRange('10.0.0.0/8')]);
  expect([excluded.rules.length, parseTarget('odd://a%zz').kind]).toEqual([1, 'name']);
});

test.each([
  [['a.test/a*', 'a.test/*b'], 'GET', '/ab', '/a*'],
  [[{ host: 'a.test/x*long', methods: ['GET'] }, 'a.test/*y*'], 'POST', '/xylong', '/y'],
])('under %j, a %s of %s is recorded as %s', (included, method, path, recorded) => {
  const policy = scoped(included);
  const request = { target: parseTarget(`https://a.test${path}`), stage: 'request', method };
  expect(recordedPath(policy, request, decide(policy, request, { now: 0 }), 0)).toBe(recorded);
});

test('a recorded path is cut down until no character of it can go', () => {
  const policy = scoped(
    [{ host: 'a.test/*a*****b', methods: ['GET'] }, 'a.test/*x*y*'],
    ['a.test/xay'],
  );
  const request = { target: parseTarget('https://a.test/xayb'), stage: 'request', method: 'POST' };
  expect(recordedPath(policy, request, decide(policy, request, { now: 0 }), 0)).toBe('/xy');
});
