// Requests that go by several names, rules or facts at once, and the words that describe them.
import { expect, test } from 'vitest';
import { actionsOf, foldAction } from '../../src/policy/scope/actions.js';
import { isLoopback, parseAddress } from '../../src/policy/scope/address.js';
import { barred, closure, decide } from '../../src/policy/scope/decide.js';
import { NearMisses } from '../../src/policy/scope/near-misses.js';
import { extendScope } from '../../src/policy/scope/scope.js';
import { parseAuthority, parseTarget } from '../../src/policy/scope/target.js';
import { recordedPath } from '../../src/policy/scope/telling-path.js';
import { toolIn } from '../../src/policy/scope/tool-in.js';
import { toolName } from '../../src/policy/scope/tool-name.js';
import { nextBlackout, oneOff, parseMoment } from '../../src/policy/scope/window.js';
import { ask, policyOf } from '../support/policy.js';

const scoped = (included, excluded = [], more) =>
  policyOf({ in_scope_targets: included, out_of_scope_targets: excluded, ...more });
const at = (text, ...aliases) => ({ answer: { address: parseAddress(text), aliases } });
const also = (...names) => ({ stage: 'request', also: names.map(parseTarget) });

test('a halt or a spent cap holds for every name of a target, and not for a supporting host', () => {
  const policy = scoped(['a.test', 'b.test'], [], { supporting_hosts: ['cdn.test'] });
  const halted = new Map([
    ['b.test', 'errors'],
    ['cdn.test', 'errors'],
  ]);
  const under = (facts) =>
    [
      ['a.test/'],
      ['b.test/'],
      ['a.test/', 'b.test/'],
      ['cdn.test/'],
      ['cdn.test/', 'b.test/'],
      ['b.test/', 'cdn.test/'],
    ]
      .map(([first, ...rest]) => ask(policy, first, also(...rest), facts).reason)
      .join();
  expect(under({ halted })).toBe('ok,distress,distress,ok,distress,distress');
  expect(under({ exhausted: true })).toBe(
    'over_budget,over_budget,over_budget,ok,over_budget,over_budget',
  );
  expect(ask(policy, 'a.test/', also('cdn.test/')).role).toBe('supporting');
  expect(ask(policy, 'cdn.test/', also('a.test/')).role).toBe('supporting');
  expect(ask(policy, 'a.test/', also('b.test/')).rule).toBe('a.test');
  expect(ask(policy, 'a.test/', also('b.test/', 'c.test/')).message).toMatch(/^c\.test is not/);
});

test('methods add up over the rules of one name, and narrow over names', () => {
  const only = (host, ...methods) => ({ host, methods });
  const policy = scoped([
    only('a.test', 'get', 'PUT'),
    only('b.test', 'GET'),
    only('b.test', 'POST'),
    only('c.test', 'GET'),
    'c.test',
  ]);
  const allowed = (first, ...rest) =>
    ['GET', 'PUT', 'POST']
      .filter((method) => ask(policy, first, { ...also(...rest), method }).allowed)
      .join();
  expect([allowed('b.test/'), allowed('c.test/'), allowed('a.test/', 'b.test/')]).toEqual([
    'GET,POST',
    'GET,PUT,POST',
    'GET',
  ]);
  expect([allowed('a.test/', 'c.test/'), allowed('c.test/', 'a.test/')]).toEqual([
    'GET,PUT',
    'GET,PUT',
  ]);
  expect(ask(policy, 'a.test').reason).toBe('ok');
});

test("Remit's own port is refused however loopback is reached, and nowhere else", () => {
  const policy = scoped(['0.0.0.0/0', '::/0', 'a.test']);
  const reason = (host, more) =>
    ask(policy, `${host}:81`, more, { listeners: new Set([81]) }).reason;
  for (const host of ['127.0.0.1', '0.0.0.0', '[::]', '[::1]', '[::ffff:127.0.0.1]'])
    expect(reason(host), host).toBe('out_of_scope');
  expect([reason('a.test', at('127.0.0.1')), reason('a.test'), reason('10.0.0.1')]).toEqual([
    'out_of_scope',
    'ok',
    'ok',
  ]);
  expect(
    ['127.9.9.9', '::1', '128.0.0.0', '7f00::'].map((text) => isLoopback(parseAddress(text).hex)),
  ).toEqual([true, true, false, false]);
});

test('a name may lead to any address that one of its rules pins, in that family only', () => {
  const pin = (...resolves_to) => ({ host: 'a.test', resolves_to });
  const policy = scoped([pin('10.0.0.0/8', '192.0.2.1'), pin('192.0.2.2'), 'a.test']);
  const addresses = ['10.1.1.1', '192.0.2.1', '192.0.2.2', '192.0.2.3', 'a01::1'];
  expect(addresses.filter((text) => ask(policy, 'a.test:443', at(text)).allowed)).toEqual(
    addresses.slice(0, 3),
  );
});

test('a zone is reached only at an address in scope where no excluded name lives', () => {
  const signed = scoped(['10.0.0.0/24'], ['old.test:22', 'hr.test'], {
    resolvable_zones: ['a.test'],
  });
  const resolved = { 'old.test': ['10.0.0.2', '10.0.0.3'], 'hr.test': ['10.0.0.3'] };
  const policy = { ...signed, scope: extendScope(signed.scope, resolved, []) };
  const reached = ['10.0.0.2', '10.0.0.3', '10.0.1.1'].map(
    (text) => ask(policy, 'a.test:443', at(text)).allowed,
  );
  expect(reached).toEqual([true, false, false]);
  expect([ask(policy, '10.0.0.0/31').allowed, ask(policy, '10.0.0.0/30').allowed]).toEqual([
    true,
    false,
  ]);
});

test('a refusal names the earliest exclusion, or what is allowed instead', () => {
  const policy = scoped(
    ['a.test', 'b.test/x', '10.0.0.0/24'],
    ['a.test/one', 'a.test/two', 'b.test/y', '10.0.0.9', '10.0.0.5:22'],
    { supporting_hosts: ['cdn.test'] },
  );
  const rules = ['a.test/two/../one', 'a.test/one/../two', 'b.test/z/../y', 'b.test/y/../z'].map(
    (text) => ask(policy, text).rule,
  );
  expect(rules).toEqual(['a.test/one', 'a.test/one', 'b.test/y', 'b.test/y']);
  expect(ask(policy, '10.0.0.0/29').limits).toEqual(['10.0.0.5:22']);
  for (const [text, said] of [
    ['b.test/z', 'Only a part of b.test is in scope: b.test/x'],
    ['cdn.test:22', 'for web use of cdn.test'],
    ['c.test', 'c.test is not in scope'],
    ['10.0.0.0/24', 'holds 10.0.0.9'],
  ])
    expect(ask(policy, text).message).toContain(said);
});

test('what refuses every target is known without one', () => {
  const policy = scoped(['a.test'], [], {
    rules_of_engagement: { forbidden: ['exfil'], max_autonomy: 'L1' },
  });
  expect(closure({ unauthorized: 'unsigned' }, { now: 0 })).toEqual(['unauthorized', 'unsigned']);
  expect([closure(policy, { now: 0, stopped: '' })[0], closure(policy, { now: 0 })]).toEqual([
    'stopped',
    null,
  ]);
  expect(
    [{ action: 'exfil' }, { actor: 'agent' }, {}].map(
      (caller) => barred(policy.conduct, caller)?.[0],
    ),
  ).toEqual(['forbidden', 'forbidden', undefined]);
});

test.each([
  [['a.test'], [], 'a.test/secret', '/'],
  [['a.test/x', 'a.test/x/y'], [], 'a.test/x/y/secret', '/x/y'],
  [['a.test/x/y', 'a.test/x'], [], 'a.test/x/y/secret', '/x/y'],
  [['a.test'], ['a.test/admin'], 'a.test/admin/secret', '/admin'],
  [['a.test'], [{ host: 'a.test', except: ['a.test/open'] }], 'a.test/open/secret', '/open'],
  [['a.test'], ['192.0.2.1/admin'], 'a.test/admin/secret', '/admin'],
  [['a.test/v*'], [{ host: 'a.test/*', except: ['a.test/*1'] }], 'a.test/version1/secret', '/v1'],
  [['a.test/x'], [], 'a.test:443', null],
])('under %j less %j, %s is recorded as %s', (included, excluded, text, path) => {
  const [policy, request] = [
    scoped(included, excluded),
    { target: parseTarget(text), ...at('192.0.2.1') },
  ];
  expect(recordedPath(policy, request, decide(policy, request, { now: 0 }), 0)).toBe(path);
});

test.each([
  [
    'a.test:22',
    ['a.test:443', 'a.test/x'],
    [],
    'port this host on port 443|port this host under /x on ports 80, 443',
  ],
  ['a.test', ['a.test/x'], [], 'path this host under /x on ports 80, 443'],
  ['a.test/y', ['a.test/x'], [], 'path this host under /x'],
  ['a.test/y', ['a.test'], ['a.test/y'], 'path other paths of this host'],
  ['a.test:22', ['a.test'], ['a.test:22'], 'port other ports of this host'],
  ['a.test:22', ['a.test:443', 'a.test', 'x.a.test', 'b.test'], ['a.test'], ''],
  ['x.a.test', ['*.a.test'], ['x.a.test'], 'sibling other hosts of this entry'],
  [
    'x.y.a.test',
    ['z.a.test', 'y.a.test', 'a.test', '*.x.y.a.test', 'w.x.y.a.test', 'v.a.test'],
    [],
    /^subdomain.*\|subdomain.*\|apex.*\|parent.*\|sibling[^|]*$/,
  ],
  [
    '10.0.1.200',
    ['10.0.0.0-10.0.1.9', '10.0.2.1', 'as1'],
    ['10.0.0.0'],
    'address nearby addresses',
  ],
  ['[3fff::9]', ['3fff::1', '3fff:0:0:1::1'], [], 'address nearby addresses'],
  ['10.0.0.0/24', ['10.0.0.0/25'], [], 'address other hosts of this entry'],
  ['as2', ['as1', 'as2'], [], ''],
])('what is allowed near %s, under %j less %j', (text, included, excluded, said) => {
  const misses = new NearMisses(scoped(included, excluded)).of(parseTarget(text));
  const all = misses.map(({ kind, message }) => `${kind} ${message}`).join('|');
  expect(all).toEqual(typeof said === 'string' ? said : expect.stringMatching(said));
});

test.each([
  ['grep sqlmap notes.txt', 'bash'],
  ['cat out/sqlmap > hydra; ls /opt/sqlmap.py', 'bash'],
  ['echo "then; sqlmap -u x" \'| hydra\'', 'bash'],
  ['curl "https://a.test/?a=1&hydra" -A sqlmap', 'bash'],
  ['which sqlmap || command -v sqlmap hydra', 'bash'],
  ["ls # don't; sqlmap", 'bash'],
  ['cat >notes <<E\nsqlmap found nothing\nE', 'bash'],
  ['timeout 9 grep -r sqlmap . | python3 count.py sqlmap', 'bash'],
  ["# don't wait\nsqlmap -u 'x'", 'sqlmap'],
  ['cd x && A=1 timeout -s KILL 9 sudo -u root ./sqlmap.py', 'sqlmap'],
  ['cat urls | xargs -I {} sqlmap -u {}', 'sqlmap'],
  ['for u in a b; do out=$(sqlmap -u $u); done', 'sqlmap'],
  ['python3 -m sqlmap', 'sqlmap'],
  ['sh -c "env python3 /opt/sqlmap.py"', 'sqlmap'],
])('a word is a tool only where it is run: %j', (script, tool) =>
  expect(toolIn(['bash', '-c', '--', script])).toBe(tool),
);

test('a tool is seen through wrappers, and only through those', () => {
  const seen = (line, ...forbidden_tools) =>
    toolIn(line.split('|'), policyOf({ rules_of_engagement: { forbidden_tools } }).conduct);
  for (const wrapper of ['sh', 'bash'])
    expect(seen(`${wrapper}|-c|nmap x;'sql'map.py&&hydra`), wrapper).toBe('sqlmap');
  for (const wrapper of ['proxychains', 'proxychains4', 'python', 'python3.12', '/usr/bin/ENV'])
    expect(seen(`${wrapper}|sqlmap.py|hydra`), wrapper).toBe('sqlmap');
  expect(
    ['echo|sqlmap', 'ssh|sqlmap', 'shred|sqlmap', 'sh|curl http://a.test/sqlmap'].map((line) =>
      seen(line),
    ),
  ).toEqual(['echo', 'ssh', 'shred', 'sh']);
  expect([seen('sh|-c|t50; nikto', 'nikto'), seen('sh|t50', 'sh'), toolIn([])]).toEqual([
    'nikto',
    'sh',
    'unnamed',
  ]);
  expect([
    actionsOf(undefined, 'sqlmap'),
    actionsOf('scan', 'nmap'),
    actionsOf('recon', 'sqlmap'),
  ]).toEqual([['exploit'], ['probe'], ['exploit', 'recon']]);
  expect(['Cache Poisoning', '!!'].map(foldAction)).toEqual(['cache_poisoning', 'unknown']);
});

test('no argument and no password goes along with a name', () => {
  const tools = [
    'Burp Suite Pro',
    ' a b c d',
    'curl -u',
    'curl me:pw x',
    'KEY=secret curl',
    '-x',
    './bin/x.sh',
  ];
  expect(tools.map(toolName)).toEqual([
    'Burp Suite Pro',
    'a',
    'curl',
    'curl',
    'unnamed',
    'unnamed',
    './bin/x.sh',
  ]);
});

test('an authority has a host and perhaps a port, and nothing else', () => {
  for (const text of ['u@a.test', 'a.test/', 'a.test?x', 'a.test:65536', '', '0x7f.1'])
    expect(parseAuthority(text, 80).kind, text).toBe('malformed');
  expect(['AS1', '[::1]:65535'].map((text) => parseAuthority(text, 80))).toMatchObject([
    { kind: 'name', host: 'as1', port: 80 },
    { kind: 'address', host: '[::1]', port: 65_535 },
  ]);
});

test.each([
  [' 2030-01-02 03:04 UTC ', '2030-01-02T03:04:00Z'],
  ['2030-01-02T03:04:05.25-0530', '2030-01-02T08:34:05.250Z'],
  ['2030-01-02T03:04+02', '2030-01-02T01:04:00Z'],
  ['2030-01-02', '2030-01-02T23:59:59.999Z'],
  ['2030-01-02T03:04', 'no_zone'],
  [' 1/2/2030', 'ambiguous'],
  ['01.02.2030', 'ambiguous'],
  ...['2030-02-30', '2030-13-01', '2030-01-02T25:00Z', 'by 2030-01-02', '2030-01-02 or so'].map(
    (text) => [text, 'invalid'],
  ),
])('as an end, %j is %s', (text, meaning) => {
  const { time, flaw } = parseMoment(text, 'end');
  expect(flaw ?? time).toBe(meaning.endsWith('Z') ? Date.parse(meaning) : meaning);
});

test('the next blackout is the earliest that is not over, with those that follow without a gap', () => {
  const spans = [
    [40, 50],
    [21, 30],
    [10, 20],
    [12, 13],
    [1, 4],
  ].map(([start, end]) => oneOff({ start, end }, 'x'));
  expect(nextBlackout(spans, 5)).toMatchObject({ start: 10, end: 30 });
  expect([nextBlackout(spans, 50).start, nextBlackout(spans, 51)]).toEqual([40, null]);
});
