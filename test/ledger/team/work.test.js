// One engagement, worked on from two machines.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { sshKey } from '../../support/engagement.js';
import { getThrough } from '../../support/load.js';
import { founded, joined, teamDatabase } from '../../support/members.js';
import { PASSWORD } from '../../support/postgres.js';
import { must } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

const SECRET = 'planted-4f1c9a7be2d05863';
const BOTH = { in_scope_targets: ['127.0.0.1', '127.0.0.2'] };

let database;
let alpha;
let beta;
beforeAll(async () => {
  database = await teamDatabase();
  alpha = await founded(database.gateUrl, { in_scope_targets: ['127.0.0.1'] });
  beta = await joined(alpha, 'beta');
}, 120_000);
afterAll(() => database?.stop());

async function proxyOn(member) {
  const proxy = await member.proxy();
  onTestFinished(proxy.end);
  return proxy;
}

/** A command on `member` that needs approval, after the first try, which proposes it. */
async function proposedOn(member, target) {
  const flags = ['--action', 'destructive', '--target', target.place];
  const exec = () => member.sh(`curl -s ${target.url}/`, ...flags);
  return { exec, id: /[Pp]roposal (\d+)/.exec((await exec()).stderr)[1] };
}

const approve = (member, id, ...more) =>
  member.remit('approve', id, '--reason', 'agreed', '--yes', ...more);

test("a running gate adopts another machine's amendment, and keeps a local edit", async () => {
  const target = await startTarget(undefined, '127.0.0.2');
  const proxy = await proxyOn(beta);
  const refusal = async () => (await getThrough(proxy, target.url)).refusal;
  expect(await refusal()).toBe('out_of_scope');
  const edited = beta.read('roe.yaml').replace('127.0.0.1', '127.0.0.2');
  beta.write('roe.yaml', edited);
  await alpha.must('authorize', ...alpha.dns);
  expect(await refusal()).toBe('unauthorized');
  expect((await beta.json('status')).state).toBe('unauthorized');
  expect(target.connections).toBe(0);

  await alpha.amend(BOTH);
  expect(await refusal()).toBeUndefined();
  expect(target.requests).toHaveLength(1);
  expect(beta.read('roe.yaml')).toBe(alpha.read('roe.yaml'));
  const kept = readdirSync(beta.path('.remit/roes')).filter((name) => name.startsWith('replaced'));
  expect(kept.map((name) => beta.read(`.remit/roes/${name}`))).toEqual([edited]);
  expect(proxy.seen.stderr).toContain(kept[0]);

  await alpha.amend({});
  expect(await refusal()).toBe('out_of_scope');
  expect(target.requests).toHaveLength(1);
});

test("a listener is its own machine's, and a stop names each machine that was running", async () => {
  const proxy = await proxyOn(beta);
  expect((await beta.json('status')).proxy_ports).toEqual([proxy.port]);
  expect((await alpha.json('status')).proxy_ports).toEqual([]);
  const { running } = await alpha.json('stop', '--reason', 'a drill');
  expect(running).toMatchObject([{ door: 'proxy', machine: 'beta' }]);
  await beta.must('resume', '--reason', 'the drill is over', ...beta.dns);
  expect((await alpha.json('status')).state).toBe('ok');
});

test('without approvers, a colleague is enrolled from the machine that has the key', async () => {
  const [target, own] = [await startTarget(), sshKey('tester@beta')];
  await alpha.start(['approver', '--passphrase'], { input: 'a long passphrase\n' }).done;
  const { id, exec } = await proposedOn(alpha, target);
  expect((await approve(beta, id)).stderr).toContain('remit approver --add');
  expect((await approve(beta, id, '--key', own.path)).stderr).toMatch(/may not approve/);
  await alpha.start(['approver', '--add', `${own.path}.pub`], { input: 'a long passphrase\n' })
    .done;
  expect((await approve(beta, id, '--key', own.path)).status).toBe(0);
  expect((await exec()).stdout).toBe('reached\n');
});

test('a named approver approves on another machine, and an unnamed one cannot', async () => {
  const [target, lead, other] = [await startTarget(), sshKey('lead@t.test'), sshKey('x@t.test')];
  const key = readFileSync(`${lead.path}.pub`, 'utf8').trim();
  await beta.amend({ approvers: [{ email: lead.email, key }] });
  const { id, exec } = await proposedOn(alpha, target);
  expect((await approve(beta, id, '--key', other.path)).stderr).toMatch(/may not approve/);
  expect((await exec()).status).toBe(125);
  expect(target.connections).toBe(0);
  expect((await approve(beta, id, '--key', lead.path)).stdout).toContain('Approved by lead@t.test');
  expect((await exec()).stdout).toBe('reached\n');
});

test('a change of the authorizer list that its key holder signed reaches the others', async () => {
  const deputy = sshKey('deputy@acme.test');
  alpha.write('allowed-authorizers', alpha.key.line + deputy.line);
  const { path, email } = alpha.key;
  await alpha.must('authorizers', 'sign', '--key', path, '--signer', email, '--alone');
  await alpha.must('authorize', ...alpha.dns);
  await beta.must('check', '127.0.0.1');
  expect(beta.read('allowed-authorizers')).toContain(deputy.email);
});

test('evidence is shared, unreadable in a dump, and destroyed for all', async () => {
  const target = await startTarget((_, response) => response.end(SECRET));
  await alpha.sh(
    `curl -s -H 'Authorization: Bearer ${SECRET}' '${target.url}/${SECRET}?q=${SECRET}'`,
  );
  const [{ index }] = (await beta.log('--type', 'capture'))
    .filter(({ kind }) => kind === 'http')
    .slice(-1);
  const id = String(index);
  expect((await beta.must('evidence', 'show', id)).stdout).toContain(SECRET);

  const { stdout: dump } = await must(['pg_dump', database.url()]);
  const written = (text) => [text, Buffer.from(text).toString('hex')];
  expect(dump).toContain('tester@alpha');
  const keys = ['salt', 'vault'].map((name) => alpha.read(`.remit/keys/${name}`));
  const signing = alpha.read('.remit/keys/ledger.pem').split('\n')[1];
  for (const text of [SECRET, PASSWORD, signing, 'Duty desk', ...keys].flatMap(written))
    expect(dump.includes(text), text).toBe(false);

  await beta.must('evidence', 'destroy', id, '--yes');
  for (const member of [alpha, beta])
    expect((await member.remit('evidence', 'show', id)).output).toMatch(/destroyed/);
  expect((await database.sql(`SELECT count(*) FROM remit.items WHERE idx = ${id}`)).stdout).toBe(
    '0\n',
  );
});

test('a machine that joins late reports, bundles and closes', async () => {
  writeFileSync(join(alpha.work, 'proof.txt'), 'seen');
  const { id } = await alpha.json('evidence', 'add', 'proof.txt', '--target', '127.0.0.1');
  const finding = ['--title', 'Open listing', '--target', '127.0.0.1', '--severity', 'low'];
  await beta.must('finding', 'add', ...finding, '--evidence', String(id));
  const gamma = await joined(alpha, 'gamma');
  await gamma.must('report', '--out', 'report.md');
  expect(readFileSync(join(gamma.work, 'report.md'), 'utf8')).toContain('Open listing');
  await alpha.amend(BOTH);
  await beta.must('verify');
  await gamma.must('bundle');
  await gamma.must('verify', 'remit-bundle.jsonl.gz', '--signers', `${alpha.key.path}.pub`);
  await gamma.must('close', '--yes');
  expect(gamma.read('evidence/destruction-certificate.txt')).toContain('replicas were not');
  expect((await alpha.json('status')).message).toMatch(/closed/);
});
