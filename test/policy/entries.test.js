// How entries are read: what is an error, what lint says, and what an entry then allows.
import { expect, test } from 'vitest';
import { lintScope } from '../../src/policy/scope/lint.js';
import { reachNetwork } from '../../src/policy/scope/network.js';
import { reach } from '../../src/policy/scope/reach.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';

const lists = (included, excluded, more) => ({
  in_scope_targets: included,
  out_of_scope_targets: excluded,
  ...more,
});
const words = (text) => text.split(' ').filter(Boolean);

function problemsOf(...args) {
  const problems = [];
  const scope = compileScope(lists(...args), problems);
  return [...problems, ...lintScope(scope)].map(
    ({ severity, at }) => `${severity} ${at.join('.').replace(/_.*?(?=\.)/, '')}`,
  );
}

test.each([
  ...words(
    'ssh://a.test/x odd://a.test 192.0.2.* 1.*.3.4 *.com *.co.uk *.github.io *.compute.amazonaws.com *.kawasaki.jp * a.* xn--a*.a.test a.xn--a*.a.test a!b.test a..test',
  ),
  ...words(
    'a.test:0 u@a.test a.test/x?y a.test/a%2Fb a.test/a%2ab a.test/a/../b a.test/a;b aws:12345678901 azure:x 10.0.0.1/8 10.0.0.0/33 10.0.0.9-10.0.0.1 10.0.0.1-9 10.0.0.1-::1 10.0.0.0/24:443 https://10.0.0.0/24',
  ),
  `${'a'.repeat(64)}.test`,
  `${'a.'.repeat(125)}test`,
  ...[[], [0], [65_536], ['9-1'], ['80x'], ['x80']].map((ports) => ({ host: 'a.test', ports })),
  { host: 'a.test:80', ports: [443] },
  { host: 'as64496', ports: [443] },
])('%j is an error as an inclusion, and allows nothing', (entry) => {
  expect(problemsOf([entry])).toEqual(['error in.0']);
  expect(compileScope(lists([entry])).included.rules).toEqual([]);
});

const ALL = ['*.a.test', '10.0.0.0/8', '::/0', 'as64496'];

test.each([
  [['ssh://a.test'], [], 'a.test:22', 'a.test:23 a.test'],
  [['ssh://a.test:2222/', 'odd://b.test:7'], [], 'a.test:2222 b.test:7', 'a.test:22 b.test:8'],
  [[' a.test ', 'app:80', 'AS64496'], [], 'a.test app:80 as64496', 'as64497 app:81'],
  [
    [`${'a.'.repeat(125)}org`, '10.0.0.1-10.0.0.1'],
    [],
    `${'a.'.repeat(125)}org 10.0.0.1`,
    '10.0.0.2',
  ],
  [
    [{ host: 'a.test', ports: [1, ' 65535 ', '10 - 12'] }],
    [],
    'a.test:1 a.test:65535 a.test:11',
    'a.test:2 a.test:13',
  ],
  [['a.test/'], [], 'a.test:80 a.test:443', 'a.test:22'],
  [
    ['https://10.0.0.1/24', 'https://10.0.0.2/99', '10.0.0.3:80/24'],
    [],
    '10.0.0.1/24/x 10.0.0.2/99/x http://10.0.0.3/24',
    '10.0.0.1',
  ],
  [
    ['a.test/v*/x'],
    [],
    'a.test/v1/x a.test/v/x/y',
    'a.test/v1 a.test/v1/y/x a.test/w/x a.test/V1/x',
  ],
  [['a.test/x/*/y', 'a.test/a%20b'], [], 'a.test/x/1/y a.test/a%20b', 'a.test/x a.test/a'],
  [
    ['a.test/ab*ba', 'a.test/x*m*n*y'],
    [],
    'a.test/abba a.test/ab-ba a.test/xmny',
    'a.test/aba a.test/abx a.test/xba a.test/xnmy a.test/xmy a.test/xny',
  ],
  [['a.test/*m*'], [], 'a.test/m', 'a.test/n'],
  [['10.0.0.8-10.0.0.39', '::/96'], [], '10.0.0.8 10.0.0.39', '10.0.0.7 10.0.0.40 0.0.0.1'],
  [['10.0.0.0/8'], [], '10.1.1.1', '[a00::1]'],
  [ALL, ['*'], 'as64496', 'x.a.test 10.0.0.1 [::5]'],
  [
    ALL,
    ['10.1.*', '10.2.3.*', '10.3.*.*'],
    '10.0.255.255 10.2.4.0',
    '10.1.0.0 10.1.255.255 10.2.3.255 10.3.9.9',
  ],
  [ALL, ['ssh://x.a.test/only'], 'y.a.test', 'x.a.test/other y.x.a.test'],
  [ALL, ['x.a.test/a*z'], 'x.a.test/a/y y.x.a.test/az', 'x.a.test/a/b/z x.a.test/AZ/x'],
  [ALL, ['x.a.test/p, y.a.test/q'], 'x.a.test/q y.a.test/p', 'x.a.test/p y.a.test/q'],
  [
    ALL,
    ['::ffff:10.0.0.0/120', '::ffff:10.9.0.0-64:ff9b::10.9.0.9'],
    '10.0.1.0 10.9.0.1',
    '10.0.0.0 10.0.0.255',
  ],
  [
    ['0.0.0.0/0', '::/0'],
    ['127.0.0.1', '::1'],
    '0.0.0.1 [::2] 32.2.0.1',
    '0.0.0.0 [::] [::ffff:0.0.0.0] [2002:7f00:1::]',
  ],
  [ALL, ['10.0.0.9/24'], '10.0.1.0', '10.0.0.1'],
  [
    ALL,
    ['10.0.0.0 / 255.255.255.128 (old)', 'not x.a.test/12 !'],
    '10.0.0.128',
    '10.0.0.127 x.a.test',
  ],
  [ALL, [{ host: '10.0.0.0/24', except: ['10.0.0.0/25'] }], '10.0.0.0/25', '10.0.0.0/24'],
  [
    ['10.0.0.0/25', '10.0.1.0/24', 'a.test'],
    ['10.0.1.77'],
    '10.0.0.0/25 10.0.1.0/26',
    '10.0.0.0/24 10.0.1.0/24',
  ],
  [
    ALL,
    ['10.0.0.77', '::9'],
    '::ffff:10.0.0.0/122 ::/125',
    '::ffff:10.0.0.0/120 64:ff9b::10.0.0.0/120 ::/124',
  ],
])('%j less %j', (included, excluded, allowed, refused) => {
  const scope = compileScope(lists(included, excluded));
  const reached = (text) => {
    const target = parseTarget(text);
    return (target.network ? reachNetwork(scope, target.network) : reach(scope, target, 'ask'))
      .role;
  };
  expect(words(`${allowed} ${refused}`).filter(reached)).toEqual(words(allowed));
});

test('a host with many rules is judged as it would be with few', () => {
  const paths = [...'abcdefghij'].map((name) => `a.test/${name}`);
  const ports = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((port) => `b.test:${port}`);
  const more = [
    'a.test/Deep/er',
    'a.test/g*/x',
    'a.test/k/*/x',
    'a.test:8443/a',
    'a.test:22',
    { host: 'b.test', ports: ['20-30', 40] },
  ];
  const scope = compileScope(lists(['a.test', 'b.test'], [...paths, ...ports, ...more]));
  const refused =
    'a.test/a a.test/j/x a.test/deep/ER/x a.test/go/x a.test/k/1/x a.test:22 b.test:1 b.test:9 b.test:25 b.test:40';
  const at = (text) => reach(scope, parseTarget(text), 'ask');
  expect(
    words(`a.test/z a.test/deep b.test:10 ${refused}`).filter((text) => !at(text).role),
  ).toEqual(words(refused));
  expect(['a.test:443', 'b.test'].map((text) => at(text).limits.length)).toEqual([13, 10]);
});

const except = (host, ...lifted) => ({ host, except: lifted });

test.each([
  ['error in.0', ['a.test/x/y'], ['a.test/x']],
  ['', ['a.test/x', 'a.test'], ['a.test/x/y', 'a.test:22']],
  ['error in.0', [{ host: 'a.test', ports: ['1-9'] }], [{ host: 'a.test', ports: ['1-4', '5-9'] }]],
  ['', [{ host: 'a.test', ports: [1, '3-9'] }], [{ host: 'a.test', ports: ['1-4', '6-9'] }]],
  ['error in.0', ['a.test'], [{ host: 'a.test', ports: ['1-65535'] }]],
  ['error in.0,error in.1', ['*.a.test', 'as1'], ['a.test', 'as1']],
  ['error in.0', ['10.0.0.0/24'], ['10.0.0.0/25', '10.0.0.128/25']],
  ['', ['10.0.0.0/24'], ['10.0.0.0/25', '10.0.0.129-10.0.0.255']],
  ['', ['*.a.test', 'x.a.test'], [except('a.test', 'x.a.test')]],
  ['error in.1', ['x.a.test', 'y.a.test'], [except('a.test', 'x.a.test')]],
  ['error in.1', ['10.0.0.0/24', '10.0.1.0/24'], [except('10.0.0.0/8', '10.0.0.9', '10.0.2.0/24')]],
  ['warning out.0.except.0', ['b.test'], [except('a.test', 'x.a.test', '*.y.a.test', 'z*.a.test')]],
  ['warning in.2', ['a.test', 'a.test:1', 'A.test']],
  [
    'warning in.1,warning in.3',
    ['8.8.0.0/16', '8.8.0.0-8.9.0.0', '3fff::/32', '3fff::/31', '10.0.0.0/8'],
  ],
  ['warning in.0', ['10.0.0.0/7']],
  [
    'warning in.0,warning in.1',
    [
      'localhost',
      'a.localhost',
      'localhost.test',
      'xlocalhost',
      { host: 'b.localhost', resolves_to: [' ::1 '] },
    ],
  ],
  ['', ['localhost', '127.0.0.1']],
  [
    'error supporting.0,warning supporting.1',
    ['b.test', 'c.test:22'],
    ['a.test'],
    { supporting_hosts: ['a.test', 'b.test', 'c.test'] },
  ],
  [
    'error in.0.resolves_to.0,error in.0.resolves_to.1',
    [{ host: 'a.test', resolves_to: ['10.0.0.1/8', 'x'] }],
  ],
  [
    'error resolvable.1,error resolvable.2,error resolvable.3',
    [],
    [],
    { resolvable_zones: [' *.a.test ', 'a.test:1', 'com', 'a.*.test'] },
  ],
  [
    'warning out.0,warning out.1,warning out.2,error out.3',
    [],
    ['10.0.0.1/8', 'a.test/x?y', 'a.test/x b.test', 'a!b'],
  ],
])('lint says "%s" of %j less %j', (said, ...args) => {
  expect(problemsOf(...args).join()).toBe(said);
});
