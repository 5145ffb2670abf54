import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ask, policyOf } from '../../support/policy.js';
import { must, REMIT, run, scratch } from '../../support/run.js';

function drafted(roe) {
  const cwd = scratch();
  writeFileSync(join(cwd, 'roe.yaml'), JSON.stringify(roe));
  const remit = (...args) => run([...REMIT, 'export', '--roe', 'roe.yaml', ...args], { cwd });
  return { cwd, remit };
}

/** `-sL -n` sends nothing, and looks nothing up when its targets are addresses. */
async function nmapLists(cwd, ...args) {
  const { stdout } = await must(['nmap', '-sL', '-n', ...args], { cwd });
  return [...stdout.matchAll(/^Nmap scan report for (\S+)$/gm)].map((match) => match[1]);
}

test('nmap lists exactly the addresses in scope, with or without the exclude file', async () => {
  const roe = {
    in_scope_targets: ['192.0.2.0/24', '192.0.2.8/30', '198.51.100.250-198.51.101.3'],
    out_of_scope_targets: [
      { host: '192.0.2.64/26', except: ['192.0.2.70-192.0.2.73'] },
      '192.0.2.5',
      '::ffff:192.0.2.9',
      '198.51.101.0',
      '2001:db8::5',
      'billing.acme.example',
    ],
  };
  const { cwd, remit } = drafted(roe);
  expect((await remit('nmap', '--out', 'in', '--exclude-out', 'out')).status).toBe(0);
  const policy = policyOf(roe);
  const allowed = ['192.0.1', '192.0.2', '192.0.3', '198.51.100', '198.51.101']
    .flatMap((net) => Array.from({ length: 256 }, (_, host) => `${net}.${host}`))
    .filter((address) => ask(policy, address).allowed);
  expect(allowed).toHaveLength(256 - 60 - 2 + 9);
  // nmap 7.93 never ends if an address is excluded twice, as its IPv4-mapped twin too.
  expect(readFileSync(join(cwd, 'out'), 'utf8')).not.toContain('::ffff');
  expect(await nmapLists(cwd, '-iL', 'in')).toEqual(allowed);
  expect(await nmapLists(cwd, '-iL', 'in', '--excludefile', 'out')).toEqual(allowed);
  expect(await nmapLists(cwd, '--excludefile', 'out', '192.0.2.0/24')).toEqual(
    allowed.slice(0, -9),
  );
});

test('nmap lists exactly the IPv6 addresses in scope', async () => {
  const { cwd, remit } = drafted({
    in_scope_targets: ['2001:db8::/126'],
    out_of_scope_targets: ['2001:db8::2', '192.0.2.5'],
  });
  expect((await remit('nmap', '--out', 'in', '--exclude-out', 'out')).stderr).toContain('-6');
  const listed = await nmapLists(cwd, '-6', '-iL', 'in', '--excludefile', 'out');
  expect(listed).toEqual(['2001:db8::', '2001:db8::1', '2001:db8::3']);
});

test('what a format cannot express is left out and named', async () => {
  const lost = ['*.x.example', 'https://y.example/v2', 'z.example:8443', 'aws:123456789012'];
  const { stdout, stderr } = await drafted({
    in_scope_targets: ['a.example', ...lost, { host: 'm.example', methods: ['GET'] }, '192.0.2.1'],
    out_of_scope_targets: ['192.0.2.1:22'],
    rules_of_engagement: { forbidden: ['dos'] },
  }).remit('nmap');
  expect(stdout).toBe('a.example\n');
  for (const text of [...lost, 'm.example', '192.0.2.1:22', 'forbidden']) {
    expect(stderr).toContain(text);
  }
});

test('the short JSON keeps what is forbidden, and the end of the window', async () => {
  const { stdout } = await drafted({
    in_scope_targets: [{ host: 'a.example', ports: [22, 8443] }],
    out_of_scope_targets: ['b.example'],
    time_window: { start: '2026-06-01T00:00:00Z', end: '2026-06-14T23:59:59Z' },
    rules_of_engagement: { forbidden: ['ddos'] },
  }).remit('json');
  expect(JSON.parse(stdout)).toEqual({
    in_scope: ['a.example:22', 'a.example:8443'],
    out_of_scope: ['b.example'],
    rules_of_engagement: { forbidden: ['dos'] },
    valid_until: '2026-06-14T23:59:59.000Z',
  });
});

test('bad usage, and an export with no inclusions, write nothing', async () => {
  const { cwd, remit } = drafted({ in_scope_targets: ['*.x.example'] });
  const before = readFileSync(join(cwd, 'roe.yaml'), 'utf8');
  for (const [status, says, ...args] of [
    [1, 'Nothing in scope', 'nmap', '--out', 'a'],
    [2, 'burp, zap, nmap', 'nessus'],
    [2, 'is for nmap', 'list', '--exclude-out', 'a'],
    [2, 'another name', 'list', '--out', './roe.yaml'],
    [2, 'another name', 'nmap', '--out', 'a', '--exclude-out', 'a'],
  ]) {
    const stderr = expect.stringContaining(says);
    expect(await remit(...args)).toMatchObject({ status, stdout: '', stderr });
  }
  expect(existsSync(join(cwd, 'a'))).toBe(false);
  expect(readFileSync(join(cwd, 'roe.yaml'), 'utf8')).toBe(before);
});

test('a draft with an exclusion that nobody has resolved is not exported', async () => {
  const cwd = scratch();
  const scope = { include: [{ host: '^.*\\.x\\.example$' }], exclude: [{ host: 'db[a-f]+\\d' }] };
  writeFileSync(join(cwd, 'burp.json'), JSON.stringify({ target: { scope } }));
  const result = await run([...REMIT, 'export', 'list', '--roe', 'burp.json'], { cwd });
  expect(result).toMatchObject({ status: 1, stdout: '' });
  expect(result.stderr).toContain('db[a-f]');
});

test('without --roe, only an ROE in force is exported', async () => {
  const refused = { status: 1, stdout: '' };
  expect(await new Engagement().remit('export', 'list')).toMatchObject(refused);
  const engagement = await Engagement.authorized();
  expect((await engagement.must('export', 'list')).stdout).toBe('app.lab.test\n');
  await engagement.must('stop', '--reason', 'asked by the client');
  expect(await engagement.remit('export', 'list')).toMatchObject(refused);
});
