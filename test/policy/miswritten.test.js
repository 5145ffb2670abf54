import { expect, test } from 'vitest';
import { decide } from '../../dist/policy/scope/decide.js';
import { compileScope } from '../../dist/policy/scope/scope.js';
import { parseTarget } from '../../dist/policy/scope/target.js';
import { policyOf } from '../support/policy.js';

function excluding(exclusion) {
  const problems = [];
  const in_scope_targets = ['192.0.2.0/24', '*.one.test'];
  const scope = compileScope({ in_scope_targets, out_of_scope_targets: [exclusion] }, problems);
  const policy = { ...policyOf({ in_scope_targets }), scope };
  return {
    severities: problems.map(({ severity }) => severity),
    allows: (text) => decide(policy, { target: parseTarget(text) }, { now: 0 }).rule !== exclusion,
  };
}

test.each([
  '192.0.2.0/28 (production)',
  '192.0.2.0/28:443',
  '192.0.2.0/28,198.51.100.0/24',
  '192.0.2.0/28/',
  'https://192.0.2.0/28',
  '192.0.2.0/255.255.255.240',
  '192.0.2.0 / 28',
])('%s is an error, and excludes its network meanwhile', (exclusion) => {
  const { severities, allows } = excluding(exclusion);
  expect(severities).toEqual(['error']);
  expect(['https://192.0.2.5/', 'https://192.0.2.16/'].map(allows)).toEqual([false, true]);
});

test.each(['https://192.0.2.5/28', '192.0.2.5/28/items', '192.0.2.5/2fa'])(
  '%s is a path',
  (path) => {
    const { severities, allows } = excluding(path);
    expect(severities).toEqual([]);
    expect([`https://${path.replace('https://', '')}`, 'https://192.0.2.5/'].map(allows)).toEqual([
      false,
      true,
    ]);
  },
);

test.each([
  'https://pay.one.test/ (PCI)',
  'https://pay.one.test/cards PCI only',
  'pay.one.test/* - never',
  'https://pay.one.test/, https://b.one.test/',
  'https://b.one.test/x,https://pay.one.test/',
  'https://b.one.test/x pay.one.test',
])('%s warns, and excludes each part', (exclusion) => {
  const { severities, allows } = excluding(exclusion);
  expect(severities).toEqual(['warning']);
  expect(['https://pay.one.test/cards', 'https://app.one.test/'].map(allows)).toEqual([
    false,
    true,
  ]);
});

test('a path with a space in it is still excluded, and its host is not', () => {
  const { allows } = excluding('a.one.test/my files');
  expect(['https://a.one.test/my%20files', 'https://a.one.test/'].map(allows)).toEqual([
    false,
    true,
  ]);
});

test.each(['file:/etc/passwd', 'file://localhost/x', 'blob:', 'http:/', '../x'])(
  '%s has no host',
  (text) => {
    expect(parseTarget(text)).toEqual({ kind: 'malformed', flaw: 'no_host' });
  },
);

test.each(['https:/app.one.test', 'https:///app.one.test', 'https:app.one.test'])(
  '%s has the host that WHATWG gives it',
  (text) => {
    expect(parseTarget(text)).toMatchObject({ host: new URL(text).hostname, port: 443 });
  },
);
