import { describe, expect, test } from 'vitest';
import { diffRoes } from '../../src/authoring/diff/roe-diff.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { parseAddress } from '../../src/policy/scope/address.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { toolIn } from '../../src/policy/scope/tool-in.js';
import { parseMoment } from '../../src/policy/scope/window.js';
import { ask, policyOf } from '../support/policy.js';

const roeWith = (rules) => ({
  in_scope_targets: ['*.acme.test', '192.0.2.0/24'],
  rules_of_engagement: { max_autonomy: 'L3', ...rules },
});
const draftOf = (roe) => new Draft('roe.yaml', JSON.stringify(roe));
const remarksOn = (roe, words) =>
  draftOf(roe)
    .lint()
    .filter(({ message }) => words.test(message));

describe('critical targets', () => {
  const policy = policyOf(roeWith({ critical_targets: ['Pay.acme.test:443', '192.0.2.9'] }));
  const at = (address, ...aliases) => ({
    stage: 'connect',
    answer: { address: parseAddress(address), aliases },
  });

  test.each([
    ['pay.acme.test', {}],
    ['http://eu.pay.acme.test:8080/x', {}],
    ['192.0.2.9', {}],
    ['192.0.2.8/30', {}],
    ['www.acme.test:80', at('192.0.2.9')],
    ['www.acme.test:80', at('192.0.2.1', 'pay.acme.test')],
    ['www.acme.test:80', { also: [parseTarget('pay.acme.test:80')] }],
  ])('a critical host is only probed, whoever approves: %s', (target, request) => {
    const reason = (more, of = policy) =>
      ask(of, target, { ...request, ...more }, { approval: 'approved' }).reason;
    for (const mild of [{}, { action: 'recon' }, { tool: 'nmap' }]) expect(reason(mild)).toBe('ok');
    for (const harsh of [{ action: 'exploit' }, { action: 'dos' }, { tool: 'sqlmap' }]) {
      expect([reason(harsh), reason(harsh, policyOf(roeWith({})))]).toEqual(['forbidden', 'ok']);
    }
  });

  test('other hosts are as before, and none is put in scope', () => {
    for (const target of ['www.acme.test', '192.0.2.10', '192.0.2.16/30'])
      expect(ask(policy, target, { action: 'exploit' }).reason).toBe('ok');
    const elsewhere = policyOf(roeWith({ critical_targets: ['other.test'] }));
    expect(ask(elsewhere, 'other.test').reason).toBe('out_of_scope');
  });

  test('an unreadable entry is an error', () => {
    const faults = remarksOn(roeWith({ critical_targets: ['192.0.2.0/99'] }), /192\.0\.2\.0\/99/);
    expect(faults).toMatchObject([{ severity: 'error' }]);
  });
});

describe('agent_tools', () => {
  const reason = (agent_tools, request) =>
    ask(policyOf(roeWith({ agent_tools })), '192.0.2.1', { actor: 'agent', ...request }).reason;

  test('an agent runs only the listed tools, and a person any', () => {
    expect(reason('Curl, nmap', { tool: '/usr/bin/curl' })).toBe('ok');
    expect(reason('Curl, nmap', { tool: 'wget' })).toBe('forbidden');
    expect(reason([], { tool: 'curl' })).toBe('forbidden');
    expect(reason([], {})).toBe('ok');
    expect(reason([], { tool: 'curl', actor: 'person' })).toBe('ok');
  });

  test('a listed word does not stand in for an unlisted shell', () => {
    const command = ['bash', '-c', 'sqlmap -h; wget x'];
    const seenBy = (agent_tools) =>
      toolIn(command, policyOf(roeWith({ agent_tools })).conduct, 'agent');
    expect(seenBy(['sqlmap'])).toBe('bash');
    expect(seenBy(['bash'])).toBe('sqlmap');
  });

  test('left blank, it is an error', () => {
    expect(remarksOn(roeWith({ agent_tools: null }), /agent_tools/)).toMatchObject([
      { severity: 'error' },
    ]);
  });
});

test.each([
  [{}, { agent_tools: ['curl'] }, 'narrows'],
  [{ agent_tools: [] }, {}, 'widens'],
  [{ agent_tools: ['curl'] }, { agent_tools: ['curl', 'nmap'] }, 'widens'],
  [{ critical_targets: ['pay.acme.test'] }, {}, 'widens'],
])('from %j to %j %s', (before, after, effect) => {
  expect(diffRoes(draftOf(roeWith(before)), draftOf(roeWith(after)))).toMatchObject([{ effect }]);
});

test('lint warns of a scope that covers a metadata service', () => {
  const warnings = (roe) => remarksOn(roe, /metadata/).length;
  const in_scope_targets = ['169.254.0.0/24', '169.254.169.0/24'];
  expect(warnings({ in_scope_targets })).toBe(1);
  expect(warnings({ in_scope_targets, out_of_scope_targets: ['169.254.169.128/25'] })).toBe(0);
  expect(warnings({ in_scope_targets: [{ host: 'a.test', resolves_to: 'fd00::/8' }] })).toBe(1);
});

test('an offset of more than 14 hours is refused', () => {
  const read = (offset) => parseMoment(`2026-06-02T00:00:00${offset}`, 'start').time;
  expect(read('+14:00')).toBe(Date.parse('2026-06-01T10:00:00Z'));
  expect(['+14:01', '-15', '+2000'].map(read)).toEqual([null, null, null]);
});
