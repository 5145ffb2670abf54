// The ROE's keys that narrow by a class of action, tool or host, and by depth or alias.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { diffRoes } from '../../src/authoring/diff/roe-diff.js';
import { exportScope } from '../../src/authoring/export/export.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { KNOWN_ACTIONS } from '../../src/policy/scope/actions.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { criticalityOf } from '../../src/policy/scope/criticality.js';
import { barred } from '../../src/policy/scope/decide.js';
import { isGated } from '../../src/policy/scope/gating.js';
import { IMPACTS } from '../../src/policy/scope/impact.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { toolIn } from '../../src/policy/scope/tool-in.js';
import { ask, policyOf } from '../support/policy.js';

const SCOPE = { in_scope_targets: ['*.acme.test', '192.0.2.0/24'] };
const ruled = (rules) => ({ ...SCOPE, rules_of_engagement: { max_autonomy: 'L3', ...rules } });
const draftOf = (roe) => new Draft('roe.yaml', JSON.stringify(roe));
const via = (address, ...aliases) => ({
  stage: 'connect',
  answer: { address: parseAddress(address), aliases },
});
const reasonBy = (rules, request) => ask(policyOf(ruled(rules)), 'a.acme.test', request).reason;

describe('impact', () => {
  test('every action has an impact, and the manual gives each as it is', () => {
    expect([...IMPACTS.keys()].sort()).toEqual([...KNOWN_ACTIONS].sort());
    const manual = readFileSync('docs/scope.md', 'utf8').replace(/ +/g, ' ');
    for (const [action, impact] of IMPACTS) {
      const { level, confidentiality, integrity, availability, reversible } = impact;
      expect(manual).toContain(
        `| \`${action}\` | ${level} | ${confidentiality} ${integrity} ${availability} | ${reversible ? 'yes' : 'no'} |`,
      );
    }
  });

  test.each(['read-data', 'backdoor', 'change config', 'clear_logs', 'exfil', 'exploit', 'novel'])(
    'an irreversible action waits for a person: %s',
    (action) => {
      const rules = { require_approval: ['irreversible'], preapproved: [action] };
      for (const actor of ['person', 'agent']) {
        expect(reasonBy({ preapproved: [action] }, { actor, action })).toBe('ok');
        expect(reasonBy(rules, { actor, action })).toBe('needs_approval');
      }
      expect(reasonBy({ forbidden: ['irreversible'] }, { action })).toBe('forbidden');
      expect(reasonBy(rules, { action: 'bruteforce' })).toBe('ok');
    },
  );

  test.each([
    ['forbidden', 'forbidden'],
    ['require_approval', 'needs_approval'],
  ])('an unclassified tool or action does not run: %s', (key, reason) => {
    const rules = { [key]: ['unclassified'], tools: [{ tool: 'Curl', action: 'scan' }] };
    for (const request of [{ tool: 'wget' }, { action: 'novel' }])
      expect([reasonBy(rules, request), reasonBy({}, request)]).toEqual([reason, 'ok']);
    for (const request of [{}, { tool: '/bin/curl' }, { tool: 'nmap' }, { action: 'exploit' }])
      expect(reasonBy(rules, request)).toBe('ok');
  });
});

describe('tools', () => {
  const tools = [
    { tool: 'poc.py', action: 'exploit' },
    { tool: 'sqlmap', action: 'probe' },
    { tool: 'nmap', action: 'probe', agent_options: ['-sT', '-p', '--top-ports', -6] },
  ];
  const { conduct } = policyOf(ruled({ tools }));

  test("a tool's class must be declared, and never lowers a known one", () => {
    expect(reasonBy({ tools }, { tool: 'poc' })).toBe('forbidden');
    expect(reasonBy({ tools }, { tool: 'poc', action: 'exploit' })).toBe('ok');
    expect(reasonBy({ tools }, { tool: 'sqlmap', actor: 'agent' })).toBe('needs_approval');
    expect(toolIn(['timeout', '9', 'python3', './poc.py'], conduct)).toBe('poc');
  });

  test('a known word does not stand in for an unclassified shell', () => {
    const seenBy = (rules) => toolIn(['sh', '-c', 'sqlmap -h; x'], policyOf(ruled(rules)).conduct);
    expect([seenBy({ forbidden: ['unclassified'] }), seenBy({})]).toEqual(['sh', 'sqlmap']);
  });

  test('lint warns where a shell would get round the options', () => {
    const warnings = (agent_tools) => draftOf(ruled({ tools, agent_tools })).faults().length;
    expect([undefined, ['nmap', 'bash'], ['nmap']].map(warnings)).toEqual([1, 1, 0]);
  });

  test.each([
    ['-sT -6 -p 80 --top-ports=5 -', undefined],
    ['--script x', 'forbidden'],
    ['-sTV', 'forbidden'],
    ['-p80', 'forbidden'],
    ['-p=80', 'forbidden'],
    ['--top 5', 'forbidden'],
    ['-- -sV', 'forbidden'],
  ])("an agent's nmap %s is %s", (words, reason) => {
    const command = ['/usr/bin/nmap', ...words.split(' ')];
    expect(barred(conduct, { actor: 'agent', tool: 'nmap', command })?.[0]).toBe(reason);
    expect(barred(conduct, { actor: 'person', tool: 'nmap', command })).toBeNull();
  });
});

describe('criticality', () => {
  const classes = {
    preapproved: ['exploit'],
    critical_targets: ['pay.dev.acme.test'],
    production_targets: ['live.dev.acme.test', '192.0.2.9'],
    non_production_targets: ['*.dev.acme.test', '192.0.2.0/28', 'mixed.acme.test:8443'],
  };
  const policy = policyOf(ruled(classes));

  test.each([
    ['pay.dev.acme.test', {}, 'critical', 'forbidden'],
    ['a.live.dev.acme.test', {}, 'production', 'needs_approval'],
    ['a.dev.acme.test:80', via('192.0.2.9'), 'production', 'needs_approval'],
    ['a.dev.acme.test:80', via('192.0.2.1', 'live.dev.acme.test'), 'production', 'needs_approval'],
    ['192.0.2.8/30', {}, 'production', 'needs_approval'],
    ['a.dev.acme.test', {}, 'non_production', 'ok'],
    ['192.0.2.0/30', {}, 'non_production', 'ok'],
    ['mixed.acme.test:8443', {}, 'non_production', 'ok'],
    ['mixed.acme.test:443', {}, 'unknown', 'needs_approval'],
    ['dev.acme.test', {}, 'unknown', 'needs_approval'],
    [
      'a.dev.acme.test:80',
      { also: [parseTarget('www.acme.test:80')] },
      'unknown',
      'needs_approval',
    ],
  ])('each of four classes of host has its own limit: %s', (text, more, criticality, reason) => {
    expect(criticalityOf(policy.conduct, { target: parseTarget(text), ...more })).toBe(criticality);
    expect(ask(policy, text, more).reason).toBe('ok');
    for (const actor of ['person', 'agent']) {
      const request = { ...more, actor, action: 'exploit' };
      expect(ask(policy, text, request).reason).toBe(reason);
      expect(ask(policy, text, request, { approval: 'approved' }).allowed).toBe(
        reason !== 'forbidden',
      );
    }
  });

  test('it is off until the ROE tells production from the rest', () => {
    const exploit = { action: 'exploit' };
    expect(reasonBy({ critical_targets: ['pay.acme.test'] }, exploit)).toBe('ok');
    expect(reasonBy({ non_production_targets: [] }, exploit)).toBe('needs_approval');
    expect(reasonBy({ production_targets: ['b.acme.test'] }, exploit)).toBe('needs_approval');
  });

  test('a run that names production is asked about before it starts', () => {
    const gated = (...targets) => isGated(policy.conduct, { action: 'exploit' }, targets);
    expect([gated(), gated('a.dev.acme.test', '*.dev.acme.test')]).toEqual([false, false]);
    expect(gated('a.dev.acme.test', 'www.acme.test')).toBe(true);
  });
});

const ONE_LEVEL = { in_scope_targets: [{ host: '*.acme.test', depth: 1 }] };

test('a wildcard of depth 1 covers one level, in the gate and in exports', () => {
  const allowed = (text) => ask(policyOf(ONE_LEVEL), text).allowed;
  expect(['a.acme.test', 'b.a.acme.test', 'acme.test'].map(allowed)).toEqual([true, false, false]);
  for (const format of ['list', 'json']) {
    const { count, losses } = exportScope(format, draftOf(ONE_LEVEL));
    expect([count, losses[0]]).toEqual([0, expect.stringContaining('depth')]);
  }
});

test.each([
  [['www.acme.test', 'edge.acme.test'], [], 'ok'],
  [['www.acme.test', 'shop.brand.test'], [], 'ok'],
  [['www.acme.test', 'd1.cloudfront.net'], undefined, 'ok'],
  [['www.acme.test', 'd1.cloudfront.net'], ['*.CloudFront.net'], 'ok'],
  [['www.acme.test', 'd1.cloudfront.net'], [], 'out_of_scope'],
  [['www.acme.test', 'd1.notcdn.test'], ['cdn.test'], 'out_of_scope'],
  [['www.acme.test', 'a.cdn.test', 'b.other.test'], ['cdn.test'], 'out_of_scope'],
  [['sso.idp.test', 'a.other.test'], [], 'ok'],
])(
  "an alias into a third party's domain is refused: %j, given %j",
  (chain, alias_domains, reason) => {
    const [name, ...aliases] = chain;
    const policy = policyOf({
      in_scope_targets: ['*.acme.test', 'shop.brand.test', '192.0.2.1'],
      supporting_hosts: ['sso.idp.test'],
      alias_domains,
    });
    expect(ask(policy, `${name}:443`, via('192.0.2.1', ...aliases)).reason).toBe(reason);
  },
);

const curl = (more) => ({ tools: [{ tool: 'curl', action: 'probe', ...more }] });
const excluding = (more) => ({
  ...SCOPE,
  out_of_scope_targets: [{ host: 'db.acme.test', ...more }],
});

test.each([
  [{ in_scope_targets: [{ host: 'a.test', depth: 1 }] }, /depth/],
  [{ in_scope_targets: [{ host: '*.a.test', depth: 2 }] }, /depth/],
  [{ in_scope_targets: [{ host: '*.a.test', depth: null }] }, /depth/],
  [{ ...ONE_LEVEL, out_of_scope_targets: ['*.acme.test'] }, /wholly covered/],
  [{ ...SCOPE, alias_domains: ['net'] }, /not a domain/],
  [{ ...SCOPE, alias_domains: null }, /alias_domains/],
  [excluding({ permanent: true, except: ['a.db.acme.test'] }), /permanent/],
  [ruled({ non_production_targets: ['a.acme.test/dev'] }), /has a path/],
  [ruled({ non_production_targets: null }), /non_production_targets/],
  [ruled(curl({ action: 'novel' })), /known impact/],
  [ruled(curl({ agent_options: '-s, -k' })), /not one option/],
  [ruled(curl({ agent_options: null })), /agent_options/],
  [ruled({ tools: [...curl().tools, ...curl().tools] }), /twice/],
])('%j is an error', (roe, words) => {
  const found = draftOf(roe)
    .lint()
    .filter(({ message, severity }) => severity === 'error' && words.test(message));
  expect(found).toHaveLength(1);
});

const screened = { forbidden: ['unclassified'] };

test.each([
  [ONE_LEVEL, { in_scope_targets: ['*.acme.test'] }],
  [{ ...SCOPE, alias_domains: [] }, SCOPE],
  [
    { ...SCOPE, alias_domains: [] },
    { ...SCOPE, alias_domains: ['cdn.test'] },
  ],
  [excluding({ permanent: true }), excluding()],
  [ruled({ non_production_targets: [] }), ruled()],
  [ruled({ non_production_targets: [] }), ruled({ non_production_targets: ['a.acme.test'] })],
  [ruled({ production_targets: ['a.acme.test'] }), ruled({ production_targets: [] })],
  [ruled(screened), ruled({ ...screened, ...curl() })],
  [ruled(curl({ action: 'exploit' })), ruled(curl())],
  [ruled(curl({ agent_options: [] })), ruled(curl({ agent_options: ['-k'] }))],
  [ruled(curl({ agent_options: [] })), ruled(curl())],
  [ruled({ on_alert: { dns: 'stop' } }), ruled({ on_alert: { dns: 'pause' } })],
  [ruled({ on_alert: { dns: 'Pause' } }), ruled()],
  [ruled({ two_approvers_from: 'high' }), ruled({ two_approvers_from: 'critical' })],
  [ruled({ require_reason: 'yes' }), ruled({ require_reason: false })],
  [{ ...SCOPE, cosigners: ['cto@acme.test'] }, SCOPE],
])('diff: from %j to %j allows more, and back allows less', (a, b) => {
  const effects = (from, to) =>
    diffRoes(draftOf(from), draftOf(to)).flatMap(({ effect }) =>
      effect === 'other' ? [] : effect,
    );
  expect([effects(a, b), effects(b, a)]).toEqual([['widens'], ['narrows']]);
});

test('lint notes private and overlapping ranges, and fragile ports', () => {
  const notes = (roe) =>
    draftOf(roe)
      .notes()
      .map(({ message }) => message);
  const in_scope_targets = ['10.0.0.0/16', '10.1.0.0/24', '10.0.9.5-10.0.9.9', 'fd00::1'];
  const overlap = '"10.0.9.5-10.0.9.9" overlaps "10.0.0.0/16"';
  expect(notes({ in_scope_targets })).toEqual([
    expect.stringContaining('and 3 more are private'),
    overlap,
    expect.stringMatching(/ports of databases, directories, control systems$/),
  ]);
  expect(notes({ type: 'lab', in_scope_targets })).toEqual([overlap]);
  expect(notes({ in_scope_targets: ['a.test', 'https://b.test', '192.0.2.1'] })).toEqual([]);
  expect(notes({ in_scope_targets: ['a.test:5432'] })).toEqual([
    expect.stringMatching(/databases$/),
  ]);

  const internal = { type: 'internal', in_scope_targets: ['10.0.0.0/24', '10.0.1.0/24'] };
  const [{ fix }, ...others] = draftOf(internal).notes();
  const entry = /\{.*\}/.exec(fix)[0];
  const heeded = new Draft(
    'roe.yaml',
    `${JSON.stringify(internal).slice(0, -1)}, out_of_scope_targets: [${entry}]}`,
  );
  expect([others, heeded.notes(), heeded.faults()]).toEqual([[], [], []]);
  expect(
    ['10.0.1.1:502', '10.0.1.1:80'].map(
      (text) => ask(heeded.terms, text).reason === 'out_of_scope',
    ),
  ).toEqual([true, false]);
});
