// The last value on each side of a rule about time, class, alias or spelling.
import { describe, expect, test } from 'vitest';
import { parseAddress } from '../../src/policy/scope/address.js';
import { criticalityOf } from '../../src/policy/scope/criticality.js';
import { barred } from '../../src/policy/scope/decide.js';
import { hasOneOwner, isHostName } from '../../src/policy/scope/domain.js';
import { isGated } from '../../src/policy/scope/gating.js';
import { fragilePorts, overlappingRanges } from '../../src/policy/scope/hints.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { toolIn } from '../../src/policy/scope/tool-in.js';
import { splitUrl } from '../../src/policy/scope/url-parts.js';
import { parseMoment } from '../../src/policy/scope/window.js';
import { instantOf, zoneNamed } from '../../src/policy/scope/zone.js';
import { ask, policyOf } from '../support/policy.js';

const SCOPE = { in_scope_targets: ['*.acme.test'] };
const ruled = (rules) =>
  policyOf({ ...SCOPE, rules_of_engagement: { max_autonomy: 'L3', ...rules } });
const at = Date.parse;

describe('time', () => {
  const [start, end] = ['2030-01-01T10:00:00Z', '2030-01-01T11:00:00Z'];
  const reasonAt = (rules, now, resumed) =>
    ask(ruled(rules), 'a.acme.test', {}, { now, resumed }).reason;

  test('a blackout holds its last millisecond, and outlasts it only where the ROE says so', () => {
    const blackouts = [{ start, end }];
    const [before, after] = [at(start) - 1, at(end) + 1];
    expect([reasonAt({ blackouts }, at(end)), reasonAt({ blackouts }, after, before)]).toEqual([
      'blackout',
      'ok',
    ]);
    const waiting = { blackouts, wait_after_blackout: true };
    expect([before, at(end), after].map((resumed) => reasonAt(waiting, after, resumed))).toEqual([
      'blackout',
      'blackout',
      'ok',
    ]);
  });

  test.each([
    ['Pacific/Kiritimati', '00:00', '02:00', '2030-01-06T10:00:00Z', '2030-01-06T12:00:00Z'],
    ['Etc/GMT+12', '23:00', '22:00', '2030-01-08T11:00:00Z', '2030-01-09T10:00:00Z'],
  ])("Monday's blackout in %s falls on other days in UTC", (zone, from, to, first, over) => {
    const rules = { blackouts: [{ days: ['mon'], from, to, zone }] };
    const moments = [at(first) - 1, at(first), at(over) - 1, at(over)];
    expect(moments.map((now) => reasonAt(rules, now))).toEqual([
      'ok',
      'blackout',
      'blackout',
      'ok',
    ]);
  });

  test.each([
    ['skipped', '2030-03-31T02:30:00Z', '2030-03-31T00:30:00Z', '2030-03-31T01:30:00Z'],
    ['repeated', '2030-10-27T02:30:00Z', '2030-10-27T00:30:00Z', '2030-10-27T01:30:00Z'],
  ])('a local time that is %s starts early and ends late', (_, wall, ...readings) => {
    const read = (edge) => instantOf(at(wall), zoneNamed('Europe/Berlin'), edge);
    expect([read('start'), read('end')]).toEqual(readings.map(at));
    expect(zoneNamed('Europe/Nowhere')).toBeNull();
  });

  test('a date alone is the whole of that day', () => {
    expect(['start', 'end'].map((edge) => parseMoment('2030-01-01', edge))).toEqual([
      { time: at('2030-01-01T00:00:00Z'), dateOnly: true },
      { time: at('2030-01-01T23:59:59.999Z'), dateOnly: true },
    ]);
  });
});

describe('classes', () => {
  test('critical hosts alone leave the others with no class', () => {
    const { conduct } = ruled({ critical_targets: ['pay.acme.test'] });
    const classOf = (...names) => {
      const [target, ...also] = names.map(parseTarget);
      return criticalityOf(conduct, { target, also });
    };
    expect(classOf('www.acme.test', 'http://[', 'pay.acme.test')).toBe('critical');
    expect([classOf('www.acme.test'), classOf('http://[')]).toEqual([undefined, undefined]);
  });

  test('a run that needs approval for its action needs it with no target', () => {
    const { conduct } = ruled({ require_approval: ['exploit'] });
    expect(['exploit', 'probe'].map((action) => isGated(conduct, { action }, []))).toEqual([
      true,
      false,
    ]);
  });

  test('a tool of a forbidden class is refused, however mild the class', () => {
    const tools = [{ tool: 'subfinder', action: 'recon' }];
    const reason = (forbidden) =>
      ask(ruled({ tools, forbidden }), 'a.acme.test', { tool: 'subfinder' }).reason;
    expect([reason(['recon']), reason([])]).toEqual(['forbidden', 'ok']);
  });

  test('only words that begin with a dash are options, and only of a tool that lists some', () => {
    const tools = [
      { tool: 'curl', action: 'probe', agent_options: ['-s'] },
      { tool: 'wget', action: 'probe' },
    ];
    const cause = (...command) => barred(ruled({ tools }).conduct, { actor: 'agent', command });
    for (const command of [
      ['curl', '-s', 'my-app.acme.test'],
      ['wget', '-r'],
      ['dig', '-x'],
    ])
      expect(cause(...command)).toBeNull();
    expect(cause('curl', ' -o')).toEqual(['forbidden', expect.stringContaining('-s')]);
  });

  test("a wrapper is seen through for a person, whatever an agent's tools are", () => {
    const { conduct } = ruled({
      agent_tools: ['curl'],
      tools: [{ tool: 'sqlmap', action: 'recon' }],
    });
    const command = ['sh', '-c', 'nmap; sqlmap'];
    expect([toolIn(command, conduct, 'person'), toolIn(command, conduct, 'agent')]).toEqual([
      'sqlmap',
      'sh',
    ]);
    expect([toolIn(command, ruled({}).conduct, 'agent'), toolIn(command)]).toEqual([
      'sqlmap',
      'sqlmap',
    ]);
  });
});

describe('names', () => {
  test.each([
    ['edge.acme.test', 'ok'],
    ['cdn.test', 'ok'],
    ['a.cdn.test', 'ok'],
    ['notcdn.test', 'out_of_scope'],
  ])('an alias to %s is %s', (alias, reason) => {
    const policy = policyOf({
      in_scope_targets: ['www.acme.test'],
      alias_domains: [' *.cdn.test '],
    });
    const answer = { address: parseAddress('93.184.216.34'), aliases: [alias] };
    expect(ask(policy, 'www.acme.test:443', { stage: 'connect', answer }).reason).toBe(reason);
  });

  test.each(['a.*.cdn.test', '192.0.2.1', 'cdn', 'a b'])('%j is no alias domain', (domain) => {
    const problems = [];
    const { aliasDomains } = compileScope({ alias_domains: ['cdn.test', domain] }, problems);
    expect(aliasDomains).toEqual(['cdn.test']);
    expect(problems).toMatchObject([{ severity: 'error', at: ['alias_domains', 1] }]);
  });

  test('a wildcard covers only names that DNS can hold', () => {
    const name = (length) =>
      `${'a'.repeat(length - 202)}.${`${'b'.repeat(63)}.`.repeat(3)}acme.test`;
    expect([isHostName(name(253)), isHostName(name(254))]).toEqual([true, false]);
    const names = [name(253), name(254), 'a$b.acme.test'];
    expect(names.map((each) => ask(ruled({}), each).allowed)).toEqual([true, false, false]);
  });

  test('a name below which strangers register has no one owner', () => {
    const names = ['acme.test', 'compute.amazonaws.com', 'kawasaki.jp'];
    expect(names.map(hasOneOwner)).toEqual([true, false, false]);
  });

  test.each([
    ['ftp:21', { scheme: null, host: 'ftp', port: 21 }],
    ['ftp:21/pub', { scheme: null, host: 'ftp', port: 21 }],
    ['ws:a.test', { scheme: 'ws', host: 'a.test' }],
    ['a.test/?to=http://b.test', { scheme: null, host: 'a.test' }],
    ['a.test/?to=gopher://b.test', { scheme: null, host: 'a.test' }],
    ['file://a.test/etc', { scheme: 'file', host: 'a.test' }],
    ['file://localhost/etc', 'no_host'],
    ['file:/etc', 'no_host'],
    ['blob:', 'no_host'],
    ['..', 'no_host'],
    ['http://fd00::1', 'invalid'],
    [`http://a.test/${'a'.repeat(65_536 - 14)}`, { host: 'a.test' }],
    [`http://a.test/${'a'.repeat(65_537 - 14)}`, 'too_long'],
  ])('spelling %# has the host that a client would find', (text, parts) => {
    expect({ parts: splitUrl(text) }).toMatchObject({ parts });
  });
});

describe('entries', () => {
  test.each([
    [{ host: 'a.test', ports: [443, 'https'] }, 'port'],
    [{ host: 'a.test', ports: [70_000] }, 'port'],
    ['192.0.2.0/33', 'range'],
    ['192.0.2.19 - 192.0.2.10', 'range'],
    ['192.0.2.19-192.0.2.10', 'range'],
    ['192.0.2.0/8:443', 'range'],
    ['192.0.2.0/24 (lab)', 'range'],
  ])('%j is an error, and includes nothing', (entry, word) => {
    const problems = [];
    expect(compileScope({ in_scope_targets: [entry] }, problems).included.rules).toEqual([]);
    expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining(word) }]);
  });

  test('a range is said to overlap the one that reaches furthest, and not its twin', () => {
    const in_scope_targets = [
      ...['10.0.0.0-10.0.0.9', '10.0.0.2-10.0.0.3', '10.0.0.9-10.0.0.20', '10.0.0.15-10.0.0.16'],
      ...['10.1.0.0/24', { host: '10.1.0.0/24', ports: [22] }, '10.1.0.0/25'],
    ];
    const hints = overlappingRanges(compileScope({ in_scope_targets }));
    expect(hints.map(({ at, message }) => `${at[1]} ${message.split(' ').at(-1)}`)).toEqual([
      '1 "10.0.0.0-10.0.0.9"',
      '2 "10.0.0.0-10.0.0.9"',
      '3 "10.0.0.9-10.0.0.20"',
      '6 "10.1.0.0/24"',
    ]);
  });

  test('a fragile port is not noted once it is excluded whole', () => {
    const in_scope_targets = [{ host: 'a.test', ports: [3306, 5432] }];
    const noted = (out) =>
      JSON.stringify(fragilePorts(compileScope({ in_scope_targets, out_of_scope_targets: [out] })));
    expect(noted('a.test:3306')).not.toContain('3306');
    expect(noted('a.test:3306/admin')).toContain('3306');
  });
});
