import { describe, expect, test } from 'vitest';
import { parseAddress } from '../../src/policy/scope/address.js';
import { decide } from '../../src/policy/scope/decide.js';
import { extendScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { tellingPath } from '../../src/policy/scope/telling-path.js';
import { ask, policyOf } from '../support/policy.js';

const at = (text) => ({ now: Date.parse(text) });
const withRules = (rules, more) =>
  policyOf({ in_scope_targets: ['10.0.0.1'], rules_of_engagement: rules, ...more });

test('the first reason that applies is given', () => {
  const policy = withRules(
    {
      forbidden: ['exfil'],
      blackouts: [{ start: '2026-06-01T00:00:00Z', end: '2026-06-02T00:00:00Z' }],
    },
    { time_window: { start: '2026-06-01T12:00:00Z', end: '2026-06-14T00:00:00Z' } },
  );
  const early = { ...at('2026-06-01T06:00:00Z'), approval: 'rejected' };
  const reasons = [
    ask({ unauthorized: 'unsigned' }, '/', {}, { stopped: 'x' }),
    ask({ unauthorized: 'unsigned' }, '10.0.0.2', {}, { stopped: 'x' }),
    ask(policy, '10.0.0.2', { action: 'exfil' }, { ...early, stopped: '' }),
    ask(policy, '10.0.0.2', { action: 'exfil' }, early),
    ask(policy, '10.0.0.1', { action: 'exfil' }, early),
    ask(policy, '10.0.0.1', { action: 'dos' }, early),
    ask(policy, '10.0.0.1', { action: 'dos' }, { ...early, ...at('2026-06-15T00:00:00Z') }),
    ask(policy, '10.0.0.1', { action: 'dos' }, { ...early, ...at('2026-06-01T13:00:00Z') }),
    ask(policy, '10.0.0.1', { action: 'dos' }, { ...early, ...at('2026-06-03T00:00:00Z') }),
    ask(policy, '10.0.0.1', { action: 'dos' }, at('2026-06-03T00:00:00Z')),
    ask(
      policy,
      '10.0.0.1',
      { action: 'dos' },
      { ...at('2026-06-03T00:00:00Z'), approval: 'approved' },
    ),
  ].map(({ reason }) => reason);
  expect(reasons.join(' ')).toBe(
    'malformed_target unauthorized stopped out_of_scope forbidden not_started expired blackout rejected needs_approval ok',
  );
});

test('the window includes both its ends, and a date alone is a whole day', () => {
  const policy = withRules(
    {},
    { time_window: { start: '2026-06-01T02:00:00+02:00', end: '2026-06-14' } },
  );
  const times = [
    '2026-05-31T23:59:59.999Z',
    '2026-06-01T00:00:00Z',
    '2026-06-14T23:59:59.999Z',
    '2026-06-15T00:00:00Z',
    'never',
  ];
  expect(times.map((time) => ask(policy, '10.0.0.1', {}, at(time)).reason)).toEqual([
    'not_started',
    'ok',
    'ok',
    'expired',
    'not_started',
  ]);
});

test.each([
  ['2026-03-27T20:59:00Z', 'ok'],
  ['2026-03-27T21:00:00Z', 'blackout'],
  ['2026-03-28T04:59:00Z', 'blackout'],
  ['2026-03-28T05:00:00Z', 'ok'],
  // Summer time begins in this night, so 06:00 comes an hour sooner.
  ['2026-03-29T03:59:00Z', 'blackout'],
  ['2026-03-29T04:00:00Z', 'ok'],
  ['2026-03-29T21:00:00Z', 'ok'],
])('a blackout past midnight in a named zone: %s is %s', (time, reason) => {
  const policy = withRules({
    blackouts: [{ days: ['Friday', 'sat'], from: '22:00', to: '06:00', zone: 'Europe/Berlin' }],
  });
  expect(ask(policy, '10.0.0.1', {}, at(time)).reason).toBe(reason);
});

test('a decision names the first rule in the file, and what is excluded within it', () => {
  const policy = policyOf({
    in_scope_targets: ['b.x.test:80', '*.X.test', 'a.x.test', 'https://y.test/v2'],
    out_of_scope_targets: ['a.x.test:22', 'a.x.test/admin', 'deep.c.x.test', 'c.x.test'],
  });
  expect(ask(policy, 'a.x.test')).toMatchObject({
    rule: '*.X.test',
    limits: ['a.x.test:22', 'a.x.test/admin'],
  });
  expect(ask(policy, 'a.x.test:80').limits).toEqual(['a.x.test/admin']);
  expect(ask(policy, 'http://a.x.test/').limits).toEqual([]);
  expect(ask(policy, 'deep.c.x.test').rule).toBe('deep.c.x.test');
  expect(ask(policy, 'y.test')).toMatchObject({
    rule: null,
    message: expect.stringContaining('https://y.test/v2 (ports 80, 443)'),
  });
});

describe('actions', () => {
  const ACTIONS = [
    'recon',
    'probe',
    'exploit',
    'bruteforce',
    'something-new',
    'dos',
    'destructive',
    'pivot',
    'supply_chain',
    'evasion',
  ];
  const LETTERS = { ok: 'y', needs_approval: 'a', forbidden: 'n' };

  test.each([
    ['person', 'L0', 'yyyyyaaaaa'],
    ['agent', 'L0', 'nnnnnnnnnn'],
    ['agent', 'L1', 'nnnnnnnnnn'],
    ['agent', undefined, 'aaaaaaaaaa'],
    ['agent', 'L3', 'yyayaaaaaa'],
    ['agent', 'L4', 'yyyyyaaaaa'],
  ])('a %s at %s: %s', (actor, level, row) => {
    const policy = withRules(
      { max_autonomy: level, preapproved: ['brute-force', 'dos'] },
      { type: 'lab' },
    );
    expect(
      ACTIONS.map((action) => LETTERS[ask(policy, '10.0.0.1', { actor, action }).reason]).join(''),
    ).toBe(row);
  });

  test('L4 outside a private lab is the default level', () => {
    const policy = withRules(
      { max_autonomy: 'L4' },
      { type: 'lab', in_scope_targets: ['10.0.0.1', 'x.test'] },
    );
    expect(ask(policy, '10.0.0.1', { actor: 'agent' }).reason).toBe('needs_approval');
  });

  test.each([
    [{ action: 'Denial-of-Service' }, 'forbidden', 'dos'],
    [{ action: 'phishing' }, 'forbidden', 'socialeng'],
    [{ action: 'recon', tool: '/opt/SlowLoris.py' }, 'forbidden', 'dos'],
    [{ action: 'pivot', tool: 'slowloris' }, 'forbidden', 'pivot'],
    [{ tool: 'C:\\tools\\Hydra.exe' }, 'forbidden', 'bruteforce'],
    [{ action: 'recon', tool: 'sqlmap' }, 'needs_approval', 'exploit'],
    [{ action: 'recon', tool: 'nmap' }, 'ok', 'probe'],
    [{ action: 'recon', tool: 'constructor' }, 'ok', 'recon'],
  ])('%j is %s as %s', (request, reason, action) => {
    const policy = withRules({
      forbidden: 'ddos, social engineering',
      forbidden_tools: ['hydra'],
      require_approval: ['exploit'],
    });
    expect(ask(policy, '10.0.0.1', request)).toMatchObject({ reason, action });
  });
});

describe('on the wire', () => {
  const signed = policyOf({
    in_scope_targets: [
      'open.x.test',
      { host: 'pinned.x.test', resolves_to: ['10.20.0.0/16'] },
      { host: 'read.x.test', methods: ['get', 'HEAD'] },
      'https://api.x.test/v2',
      '10.1.0.0/24',
      '127.0.0.1:8080',
    ],
    out_of_scope_targets: [
      'pay.x.test',
      '203.0.113.9',
      '10.1.0.5:22',
      'open.x.test/admin/panel',
      'no.zone.test',
    ],
    supporting_hosts: ['sso.y.test', 'pay.x.test'],
    resolvable_zones: ['zone.test'],
    rules_of_engagement: { max_autonomy: 'L3' },
  });
  const policy = {
    ...signed,
    scope: extendScope(signed.scope, { 'pay.x.test': ['10.1.0.9'] }, [{ host: 'cdn.y.test' }]),
  };
  const via = (address, ...aliases) => ({ answer: { address: parseAddress(address), aliases } });

  test.each([
    ['api.x.test', 'lookup', {}, 'ok'],
    ['api.x.test:443', 'connect', {}, 'ok'],
    ['api.x.test:22', 'connect', {}, 'out_of_scope'],
    ['api.x.test:443', 'stream', {}, 'out_of_scope'],
    ['open.x.test:443', 'passthrough', {}, 'out_of_scope'],
    ['read.x.test:443', 'passthrough', {}, 'out_of_scope'],
    ['pinned.x.test:443', 'passthrough', {}, 'ok'],
    ['pinned.x.test:443', 'passthrough', { actor: 'agent' }, 'forbidden'],
    ['sso.y.test:443', 'passthrough', { actor: 'agent' }, 'ok'],
    ['pinned.x.test:53', 'datagram', {}, 'forbidden'],
    ['http://read.x.test/', 'request', { method: 'GET' }, 'ok'],
    ['http://read.x.test/', 'request', { method: 'POST' }, 'forbidden'],
    ['open.x.test:80', 'connect', via('203.0.113.8'), 'ok'],
    ['open.x.test:80', 'connect', via('203.0.113.9'), 'out_of_scope'],
    ['open.x.test:80', 'connect', via('64:ff9b::203.0.113.9'), 'out_of_scope'],
    [
      'open.x.test:80',
      'connect',
      via('203.0.113.8', 'cdn.z.test', 'eu.pay.x.test'),
      'out_of_scope',
    ],
    ...[
      '127.0.0.1',
      '0.0.0.0',
      '::1',
      '::',
      '::ffff:127.0.0.1',
      '169.254.169.254',
      '100.100.100.200',
      '168.63.129.16',
      'fd00:ec2::254',
      'fe80::1',
      '192.168.0.1',
    ].map((address) => ['open.x.test:80', 'connect', via(address), 'out_of_scope']),
    ['open.x.test:8080', 'connect', via('127.0.0.1'), 'ok'],
    ['open.x.test:22', 'connect', via('10.1.0.5'), 'out_of_scope'],
    ['open.x.test:80', 'connect', via('10.1.0.9'), 'ok'],
    ['10.1.0.9:80', 'connect', {}, 'out_of_scope'],
    ['pinned.x.test:80', 'connect', via('10.20.3.4'), 'ok'],
    ['pinned.x.test:80', 'connect', via('203.0.113.8'), 'out_of_scope'],
    ['10.20.3.4:80', 'connect', {}, 'out_of_scope'],
    ['db.zone.test', 'lookup', via('10.9.9.9'), 'ok'],
    ['a.no.zone.test', 'lookup', {}, 'out_of_scope'],
    ['db.zone.test', 'ask', {}, 'out_of_scope'],
    ['db.zone.test:80', 'connect', via('10.9.9.9'), 'out_of_scope'],
    ['db.zone.test:80', 'connect', via('10.1.0.8'), 'ok'],
    ['db.zone.test:80', 'connect', via('10.1.0.9'), 'out_of_scope'],
    ['https://sso.y.test/', 'ask', {}, 'out_of_scope'],
    ['https://sso.y.test/', 'request', {}, 'ok'],
    ['https://cdn.y.test/', 'request', {}, 'ok'],
    ['https://pay.x.test/', 'request', {}, 'out_of_scope'],
    ['sso.y.test:22', 'connect', {}, 'out_of_scope'],
    ['sso.y.test:443', 'stream', {}, 'out_of_scope'],
    [
      'http://open.x.test/',
      'request',
      { also: [parseTarget('http://pay.x.test/')] },
      'out_of_scope',
    ],
  ])('%s at %s with %j is %s', (target, stage, request, reason) => {
    expect(ask(policy, target, { stage, ...request }).reason).toBe(reason);
  });

  test("a `#` on the wire is judged both as a path's end and as part of it", () => {
    const onWire = (path) =>
      decide(
        policy,
        { target: { ...parseTarget('open.x.test:80'), path }, stage: 'request' },
        { now: 0 },
      );
    expect(
      ['/a#/../admin/panel', '/admin/panel#x', '/a#b'].map((path) => onWire(path).allowed),
    ).toEqual([false, false, true]);
  });

  test('an agent cannot reach a target unapproved by naming a supporting host too', () => {
    const agent = { stage: 'request', actor: 'agent', action: 'exploit' };
    expect(ask(policy, 'https://sso.y.test/', agent).reason).toBe('ok');
    const also = [parseTarget('https://open.x.test/')];
    expect(ask(policy, 'https://sso.y.test/', { ...agent, also }).reason).toBe('needs_approval');
  });

  test('a request that also names a supporting host is not testing', () => {
    const also = [parseTarget('https://sso.y.test/')];
    expect(ask(policy, 'https://open.x.test/', { stage: 'request', also }).role).toBe('supporting');
  });

  test("Remit's own listener is refused, though in scope", () => {
    const facts = { listeners: new Set([8080]) };
    expect(ask(policy, '127.0.0.1:8080', {}, facts).reason).toBe('out_of_scope');
    expect(
      ask(policy, 'open.x.test:8080', { stage: 'connect', ...via('127.0.0.1') }, facts).reason,
    ).toBe('out_of_scope');
  });

  test('a path with too many readings is refused only where paths matter', () => {
    const path = `/v2/${Array.from({ length: 12 }, (_, depth) => `a//%${'25'.repeat(depth)}2e/b%${'25'.repeat(depth)}3bc\\d`).join('/')}`;
    expect(ask(policy, `https://api.x.test${path}`).message).toContain('too many ways');
    expect(ask(policy, `https://open.x.test${path}`).message).toContain('too many ways');
    expect(ask(policy, `https://pinned.x.test${path}`).reason).toBe('ok');
  });

  test.each([
    ['https://api.x.test/v2/reset/secret', '/v2'],
    ['https://api.x.test/secret', '/'],
    ['https://open.x.test/%41dmin/panel/secret', '/admin/panel'],
    ['https://pinned.x.test/secret', '/'],
  ])('the ledger keeps of %s only %s', (url, kept) => {
    expect(tellingPath(policy.scope, parseTarget(url), null)).toBe(kept);
  });
});
