// Autonomy and approvals, as counted at the target.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { engagementAt } from '../../dist/base/engagement.js';
import { answerProposal, listProposals, propose } from '../../dist/control/approvals/approvals.js';
import { Gate } from '../../dist/gate/gate.js';
import { withLedger } from '../../dist/ledger/open.js';
import { parseTarget } from '../../dist/policy/scope/target.js';
import { approvalPayload } from '../../dist/policy/signatures/approval.js';
import { enrolmentPayload, ledgerKeyOf } from '../../dist/policy/signatures/approvers.js';
import { sshFingerprint } from '../../dist/policy/signatures/sshsig.js';
import { Engagement, sshKey, sshSign } from '../support/engagement.js';
import { claim } from '../support/gate.js';
import { getThrough, sleep } from '../support/load.js';
import { startTarget } from '../support/target.js';

const engagementWith = (fields = {}) =>
  Engagement.authorized({ in_scope_targets: ['127.0.0.0/29'], ...fields });
const at = (engagement) => engagementAt(engagement.folder);
const idIn = ({ stderr }) => Number(/[Pp]roposal (\d+)/.exec(stderr)[1]);
const approve = (engagement, id, ...more) =>
  engagement.remit('approve', String(id), '--reason', 'agreed', '--yes', ...more);
const publicKeyOf = (key) => readFileSync(`${key.path}.pub`, 'utf8').trim();
const fingerprintOf = (key) =>
  sshFingerprint(Buffer.from(publicKeyOf(key).split(' ')[1], 'base64'));

/** One command that needs approval, a target that counts, and a first try, which proposes it. */
async function proposed(fields, ...flags) {
  const [target, engagement] = await Promise.all([startTarget(), engagementWith(fields)]);
  const all = ['--action', 'destructive', '--target', target.place, ...flags];
  const script = `touch started; curl -s ${target.url}/`;
  const exec = (text = script, ...more) => engagement.sh(text, ...all, ...more);
  const first = await exec();
  expect(first.status).toBe(125);
  expect(readdirSync(engagement.work)).toEqual([]);
  return { target, engagement, exec, script, id: idIn(first) };
}

/** Appends what a program with access to the files could. */
const append = (engagement, make) =>
  withLedger(at(engagement), async (ledger) => {
    const proposal = ledger.control.findLast(({ type }) => type === 'proposal');
    return ledger.record(make(ledger.control, proposal));
  });

const approvalBy = (key) => (control, proposal) => ({
  type: 'approval',
  proposal: proposal.index,
  who: 'lead',
  why: 'fine',
  key: fingerprintOf(key),
  signature: sshSign(key, approvalPayload(control, proposal), 'remit-approval'),
});

describe('each level and each class of action', () => {
  const ACTIONS =
    'recon probe exploit bruteforce unheard_of dos destructive pivot supply_chain evasion exfil socialeng';
  // y: is admitted. a: only once approved. n: never. The ROE preapproves bruteforce, forbids
  // exfil and requires approval for socialeng.
  test.for([
    ['person', 'L0', 'yyyyyaaaaana'],
    ['person', 'L2', 'yyyyyaaaaana'],
    ['agent', 'L0', 'nnnnnnnnnnnn'],
    ['agent', 'L1', 'nnnnnnnnnnnn'],
    ['agent', 'L2', 'aaaaaaaaaana'],
    ['agent', 'L3', 'yyayaaaaaana'],
    ['agent', 'L4', 'yyyyyaaaaana'],
  ])('%s at %s', async ([actor, max_autonomy, expected]) => {
    const engagement = await engagementWith({
      type: 'lab',
      rules_of_engagement: {
        max_autonomy,
        preapproved: ['bruteforce'],
        forbidden: ['exfil'],
        require_approval: ['socialeng'],
      },
    });
    const LETTERS = { 'ok ok': 'y', 'needs_approval ok': 'a', 'forbidden forbidden': 'n' };
    let found = '';
    for (const action of ACTIONS.split(' ')) {
      const gate = await Gate.open(at(engagement), { door: 'proxy', actor, action });
      const request = { target: parseTarget('127.0.0.1:9'), stage: 'connect' };
      const before = await gate.admit(request);
      const wish = { actor, action, targets: ['127.0.0.1'] };
      const { id } = await propose(at(engagement), wish);
      await answerProposal(at(engagement), id, 'approved', { why: 'agreed' });
      expect(await claim(gate, id, wish)).toBeNull();
      const after = await gate.admit(request);
      await gate.close();
      found += LETTERS[`${before.reason} ${after.reason}`];
    }
    expect(found).toBe(expected);
  });
});

test('an approval lets one run through, once, and keeps the command out of the ledger', async () => {
  const { target, engagement, exec, id } = await proposed({}, '--evidence', 'sesame-plan');
  expect(idIn(await exec())).toBe(id);
  expect(target.connections).toBe(0);
  expect((await approve(engagement, id)).stdout).toMatch(/touch started.*sesame-plan/s);
  const asked = await engagement.json('check', '--action', 'destructive', target.url);
  expect(asked.reason).toBe('needs_approval');

  const racers = await Promise.all([exec(), exec(), exec()]);
  expect(racers.map(({ status }) => status).sort()).toEqual([0, 125, 125]);
  expect(target.requests).toHaveLength(1);

  const log = await engagement.log();
  const approval = log.find(({ type }) => type === 'approval');
  const allowed = log.filter(({ reason }) => reason === 'ok');
  expect(new Set(allowed.map((each) => each.approval))).toEqual(new Set([approval.index]));
  expect(JSON.stringify(log)).not.toMatch(/touch started|sesame/);

  // The same signature, for the proposal that it was made for and for a later one just like it.
  const again = idIn(await exec());
  for (const proposal of [id, again]) await append(engagement, () => ({ ...approval, proposal }));
  expect((await exec()).status).toBe(125);
  expect(target.requests).toHaveLength(1);
  expect((await engagement.remit('verify')).status).toBe(0);
});

test('an approval does not fit another command, target, action or variable', async () => {
  const { target, engagement, exec, script, id } = await proposed();
  await approve(engagement, id);
  const altered = await Promise.all([
    exec(`${script}x`),
    exec(script, '--target', '127.0.0.2'),
    exec(script, '--action', 'dos'),
    exec(script, '--env', 'A=1'),
  ]);
  expect(altered.map(({ status }) => status)).toEqual([125, 125, 125, 125]);
  expect(target.connections).toBe(0);
  expect((await exec()).stdout).toBe('reached\n');
});

test('an approval fails once its proposal is edited in the store', async () => {
  const { target, engagement, exec, id } = await proposed();
  await approve(engagement, id);
  const edit = (from, to) => {
    const db = new Database(engagement.path('.remit/ledger.db'));
    const sql = `UPDATE records SET leaf = replace(leaf, ?, ?) WHERE leaf LIKE '%"type":"proposal"%'`;
    expect(db.prepare(sql).run(from, to).changes).toBe(1);
    db.close();
  };
  edit('"expires":"2', '"expires":"3');
  expect((await exec()).status).toBe(125);
  expect(target.connections).toBe(0);
  edit('"expires":"3', '"expires":"2');
  expect((await exec()).stdout).toBe('reached\n');
});

test('an approval expires, and no answer is a no', async () => {
  const { target, engagement, exec, script, id } = await proposed({}, '--expires-in', '10');
  const { expires_at } = await answerProposal(at(engagement), id, 'approved', { why: 'agreed' });
  const unanswered = await exec(`${script}x`, '--wait', '--expires-in', '1');
  expect([unanswered.status, unanswered.stderr]).toEqual([125, expect.stringMatching(/is a no/)]);
  expect((await approve(engagement, idIn(unanswered))).stderr).toMatch(/has expired/);
  await sleep(Date.parse(expires_at) + 50 - Date.now());
  const late = await exec(script, '--expires-in', '600');
  expect([late.status, target.connections]).toEqual([125, 0]);
  await approve(engagement, idIn(late));
  expect((await exec()).stdout).toBe('reached\n');
});

test('a self-made approval fails, and a passphrase withdraws the open key', async () => {
  const { target, engagement, exec, id } = await proposed();
  const typing = (input, ...args) => engagement.start(args, { input }).done;
  await approve(engagement, id);
  const keys = engagement.path('.remit/keys');
  const open = readdirSync(keys).find((name) => name.startsWith('approver-'));
  const copy = join(engagement.folder, 'copy');
  copyFileSync(join(keys, open), copy);
  expect((await typing('correct horse\n', 'approver', '--passphrase')).status).toBe(0);

  const own = sshKey('agent@lab.test');
  await append(engagement, (control) => {
    const follows = control.findLast(({ type }) => type === 'approver').index;
    const enrolment = { key: fingerprintOf(own), passphrase: false, withdraws: [], follows };
    const payload = enrolmentPayload(ledgerKeyOf(control), enrolment);
    return { type: 'approver', ...enrolment, signature: sshSign(own, payload, 'remit-approver') };
  });
  await append(engagement, approvalBy(own));
  await append(engagement, (...all) => ({ ...approvalBy(own)(...all), signature: 'none' }));
  await append(engagement, (...all) => ({
    ...approvalBy(own)(...all),
    signature: sshSign({ path: copy }, approvalPayload(...all), 'remit-approval'),
  }));
  const answer = ['approve', String(id), '--reason', 'agreed', '--yes'];
  expect((await typing('', ...answer)).stderr).toMatch(/none was given/);
  expect((await typing('wrong horse\n', ...answer)).stderr).toMatch(/passphrase is wrong/);
  expect((await typing('', ...answer, '--key', own.path)).stderr).toMatch(/may not approve/);
  expect((await typing('wrong\nanother one\n', 'approver', '--passphrase')).status).toBe(2);
  expect([(await exec()).status, target.connections]).toEqual([125, 0]);

  expect((await typing('correct horse\n', ...answer)).status).toBe(0);
  expect((await exec()).stdout).toBe('reached\n');
});

test("the sandbox does not show the approver's key or the ledger", async () => {
  const { engagement, id } = await proposed();
  await approve(engagement, id);
  const look = `cat ${engagement.folder}/.remit/keys/approver-* ${engagement.folder}/.remit/ledger.db`;
  expect(readdirSync(engagement.path('.remit/keys')).join()).toMatch(/approver-/);
  const seen = await engagement.sh(`echo ran; ${look}`, '--agent', '--work', engagement.folder);
  expect(seen.stdout).toBe('ran\n');
});

test('where the ROE names approvers, only they approve', async () => {
  const lead = sshKey('lead@acme.test');
  const approvers = [{ email: lead.email, key: publicKeyOf(lead) }];
  const { target, engagement, exec, id } = await proposed({ approvers });
  expect((await approve(engagement, id)).stderr).toMatch(/only lead@acme.test approve/);
  await append(engagement, approvalBy(engagement.key));
  expect([(await exec()).status, target.connections]).toEqual([125, 0]);
  await append(engagement, approvalBy(lead));
  expect((await exec()).stdout).toBe('reached\n');

  await engagement.amend({ approvers: [engagement.key.email] });
  const next = idIn(await exec());
  expect((await approve(engagement, next, '--key', lead.path)).status).toBe(2);
  expect((await approve(engagement, next, '--key', engagement.key.path)).stdout).toMatch(
    /by ciso@/,
  );
});

test('an approval covers its targets alone, and never what the ROE excludes', async () => {
  const targets = await Promise.all([1, 2, 3].map((n) => startTarget(undefined, `127.0.0.${n}`)));
  const engagement = await engagementWith({ out_of_scope_targets: ['127.0.0.3'] });
  const script = targets.map(({ url }) => `curl -s ${url}/in/token ${url}/other`).join(';');
  const counts = () => targets.map(({ requests }) => requests.splice(0).length);
  for (const [flags, expected] of [
    [
      ['--target', `${targets[0].url}/in/token`],
      [1, 0, 0],
    ],
    [
      ['--target', '127.0.0.2-127.0.0.3'],
      [0, 2, 0],
    ],
    [[], [2, 2, 0]],
  ]) {
    const exec = engagement.start([
      'exec',
      ...engagement.dns,
      '--wait',
      '--action',
      'dos',
      ...flags,
      '--',
      'sh',
      '-c',
      script,
    ]);
    await approve(engagement, (await exec.says(/Proposal (\d+)/))[1]);
    await exec.done;
    expect(counts()).toEqual(expected);
  }
  expect(JSON.stringify(await engagement.log())).not.toMatch(/token/);
  const outside = await engagement.sh(script, '--action', 'dos', '--target', '127.0.0.3');
  expect([outside.status, outside.stderr]).toEqual([125, expect.stringMatching(/out_of_scope/)]);
  expect(await listProposals(at(engagement))).toHaveLength(3);
});

test('an agent is approved host by host, for its own run, until the ROE changes', async () => {
  const [one, two] = await Promise.all([1, 2].map((n) => startTarget(undefined, `127.0.0.${n}`)));
  const engagement = await engagementWith({ in_scope_targets: ['127.0.0.0/26'] });
  const [proxy, other] = await Promise.all([1, 2].map(() => engagement.proxy('--agent')));
  onTestFinished(() => Promise.all([proxy.end(), other.end()]));
  const verdict = async (url, door = proxy) => (await getThrough(door, url)).refusal ?? 'ok';
  await Promise.all([one, one, one, two].map(({ url }) => verdict(url)));
  const proposals = await engagement.json('approvals');
  expect(proposals).toHaveLength(2);
  const idFor = (host) => String(proposals.find(({ targets }) => targets[0] === host).id);
  await proxy.says(/127.0.0.1 needs approval/);
  expect(one.connections + two.connections).toBe(0);

  await approve(engagement, idFor('127.0.0.1'));
  await engagement.must('reject', idFor('127.0.0.2'), '--reason', 'fragile');
  expect(await verdict(one.url, other)).toMatch(/needs_approval/);
  expect([await verdict(one.url), await verdict(one.url)]).toEqual(['ok', 'ok']);
  expect(await verdict(two.url)).toMatch(/rejected/);
  await engagement.amend({ rules: ['Be gentle.'] });
  expect(await verdict(one.url)).toMatch(/needs_approval/);
  expect([one.requests.length, two.connections]).toEqual([2, 0]);

  for (let n = 10; n < 40; n++) await verdict(`http://127.0.0.${n}:${new URL(one.url).port}/`);
  const all = await listProposals(at(engagement));
  expect(all.filter(({ state }) => state === 'pending')).toHaveLength(20);
});

test('a sandboxed agent goes on once its host is approved', async () => {
  const [target, engagement] = await Promise.all([startTarget(), engagementWith()]);
  const script = `until curl -sf ${target.url}/; do sleep 0.2; done`;
  const agent = engagement.start(['exec', ...engagement.dns, '--agent', '--', 'sh', '-c', script]);
  const [, id] = await agent.says(/remit approve (\d+)/);
  expect(target.connections).toBe(0);
  await approve(engagement, id);
  expect((await agent.done).stdout).toBe('reached\n');
});

test('an approval for one request admits one', async () => {
  const engagement = await engagementWith();
  const url = 'http://127.0.0.1:9/a';
  const wish = { actor: 'agent', targets: [url], request: { method: 'GET', url } };
  const { id } = await propose(at(engagement), wish);
  const answer = (digest) => answerProposal(at(engagement), id, 'approved', { why: 'ok', digest });
  await expect(answer('0'.repeat(64))).rejects.toThrow(/not what was shown/);
  await answer();
  const gate = await Gate.open(at(engagement), { door: 'proxy', actor: 'agent' });
  onTestFinished(() => gate.close());
  expect(await claim(gate, id, { ...wish, targets: [] })).not.toBeNull();
  expect(await claim(gate, id, wish)).toBeNull();
  const admit = (method) => gate.admit({ target: parseTarget(url), stage: 'request', method });
  const reasons = (await Promise.all(['POST', 'GET', 'GET'].map(admit))).map((each) => each.reason);
  expect(reasons).toEqual(['needs_approval', 'ok', 'needs_approval']);
});

test('a rejection stands, and escapes in a proposal stay text', async () => {
  const { engagement, exec, id } = await proposed({}, '--evidence', 'a\x1b[2K\rb\u202e');
  const hidden = idIn(await exec('true\nfalse \x1b[1A'));
  const shown = await approve(engagement, hidden);
  expect(shown.stdout).toContain(String.raw`$'true\u000afalse \u001b[1A'`);
  expect(shown.stdout).toContain(String.raw`a\u001b[2K\u000db\u202e`);
  expect((await engagement.remit('approvals')).stdout).not.toContain('\x1b');
  await engagement.must('reject', String(id), '--reason', 'too risky');
  expect((await exec()).stderr).toMatch(/\[rejected\].*too risky/);
  expect((await approve(engagement, id)).status).toBe(2);
});
