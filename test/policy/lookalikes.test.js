// Names, entries and requests that are one small step from something that is allowed.
import { expect, test } from 'vitest';
import { parseAddress } from '../../src/policy/scope/address.js';
import { decide } from '../../src/policy/scope/decide.js';
import { readingsOf } from '../../src/policy/scope/path.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { recordedPath } from '../../src/policy/scope/telling-path.js';
import { ask, policyOf } from '../support/policy.js';

const scoped = (included, excluded = [], more) =>
  policyOf({ in_scope_targets: included, out_of_scope_targets: excluded, ...more });
const allowedOf = (policy, texts, request) =>
  texts.filter((text) => ask(policy, text, request).allowed);

test('a glob needs its middle, and its ends may not overlap', () => {
  const policy = scoped(['a*m*z.x.test', 'ab*ba.x.test', 'c*d.x.test', 'c*dd.y.x.test']);
  const names = ['amz', 'abba', 'cd', 'cdd.y', 'az', 'anz', 'aba', 'cd.y'].map(
    (label) => `${label}.x.test`,
  );
  expect(allowedOf(policy, names)).toEqual(names.slice(0, 4));
});

test.each([
  '*.ck',
  '*.x.compute.amazonaws.com',
  'a.*.com',
  'a.b.test*',
  'aws:not-an-account',
  '10.0.0.1-10.0.0.2-10.0.0.3',
])('%s includes nothing', (entry) => {
  expect(compileScope({ in_scope_targets: [entry] }).included.rules).toEqual([]);
});

test('bytes that are not HTTP cannot go where paths or methods are ruled', () => {
  const policy = scoped(
    ['a.test', 'b.test', { host: 'c.test', methods: ['GET'] }],
    ['b.test/admin'],
  );
  for (const stage of ['stream', 'passthrough'])
    expect(allowedOf(policy, ['a.test:443', 'b.test:443', 'c.test:443'], { stage })).toEqual([
      'a.test:443',
    ]);
});

test("naming a supporting host as well lifts neither a target's methods nor L1", () => {
  const policy = scoped([{ host: 'a.test', methods: ['GET'] }], [], {
    supporting_hosts: ['cdn.test'],
    rules_of_engagement: { max_autonomy: 'L1' },
  });
  const reason = (more) =>
    ask(policy, 'cdn.test/', { stage: 'request', method: 'GET', ...more }).reason;
  const also = [parseTarget('a.test/')];
  expect([reason({ also }), reason({ actor: 'agent' })]).toEqual(['ok', 'ok']);
  expect([reason({ also, method: 'PUT' }), reason({ also, actor: 'agent' })]).toEqual([
    'forbidden',
    'forbidden',
  ]);
});

test('a remark after an excluded path leaves that path excluded', () => {
  const policy = scoped(['a.test', 'old'], ['a.test/admin old']);
  expect(allowedOf(policy, ['a.test/admin', 'a.test/other', 'old'])).toEqual([
    'a.test/other',
    'old',
  ]);
});

test('the recorded path is allowed in the same role as the real one', () => {
  const policy = scoped(['a.test/*x'], [{ host: 'a.test/*', except: ['a.test/k*'] }], {
    supporting_hosts: ['a.test', 'cdn.test'],
  });
  const recorded = (first, ...rest) => {
    const request = {
      target: parseTarget(first),
      stage: 'request',
      also: rest.length ? rest.map(parseTarget) : undefined,
    };
    return recordedPath(policy, request, decide(policy, request, { now: 0 }), 0);
  };
  expect([recorded('a.test/kept-x'), recorded('cdn.test/kept-x', 'a.test/kept-x')]).toEqual([
    '/kx',
    '/kx',
  ]);
});

test.each([
  ['https://a.test/admin?x=/y#z', 'a.test 443 /admin'],
  ['https://a.test?x', 'a.test 443 /'],
  ['https://a.test/admin \t\n', 'a.test 443 /admin'],
  ['https://a.test:pw@b.test/', 'b.test 443 /'],
  ['u@a.test:22', 'a.test 22 null'],
  ['::1', '[::1] null null'],
  ['https://XN--A.test./', 'xn--a.test 443 /'],
  ...[
    'mailto:u@a.test',
    ':u@a.test',
    'http://::1',
    '::1/x',
    'u@::1',
    'file://a.test:1/',
    'https://a.test%/',
    'a%.test',
  ].map((text) => [text, 'malformed']),
])('%j is read as %s', (text, meaning) => {
  const { kind, host, port, path } = parseTarget(text);
  expect(kind === 'malformed' ? kind : `${host} ${port} ${path}`).toBe(meaning);
});

test('nothing but an address is read as one', () => {
  expect(['::1]/x[', '::1]@[::2', ':::', '1.2.3'].map(parseAddress)).toEqual([
    null,
    null,
    null,
    null,
  ]);
});

test('an excluded path with too many readings excludes every path of its host', () => {
  const tangle = `/a${'/%252525252e%252e//..;x\\\\b%2f.%09%3b%255c/'.repeat(4)}z`;
  expect(readingsOf(tangle)).toBe(null);
  expect(
    allowedOf(scoped(['a.test', 'b.test'], [`a.test${tangle}`]), ['a.test/x', 'b.test/x']),
  ).toEqual(['b.test/x']);
});

test('a remark leaves the path excluded on a host of one label too', () => {
  expect(allowedOf(scoped(['wiki'], ['wiki/admin old']), ['wiki/admin', 'wiki/x'])).toEqual([
    'wiki/x',
  ]);
});
