// Ceilings, pairs, narrowing, deadlines and reasons: at the gate, and in the replay of forged ledgers.
import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import {
  answerProposal,
  awaitAnswer,
  propose,
  readProposal,
} from '../../src/control/approvals/approvals.js';
import { withLedger } from '../../src/ledger/open.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { approvalPayload } from '../../src/policy/signatures/approval.js';
import { Engagement, roeWith, sshKey, sshSign } from '../support/engagement.js';
import { append, begin, claim, gateAt, get, inForce, raise, recorded } from '../support/gate.js';
import { bundleOf, at as folderOf, forge, verifyText } from '../verify/proof.js';

const [junior, lead, laptop, client] = ['junior', 'lead', 'lead', 'client'].map((name) =>
  sshKey(`${name}@acme.test`),
);
const holder = ({ email, path }, up_to) => ({
  email,
  key: readFileSync(`${path}.pub`, 'utf8').trim(),
  up_to,
});
const TEAM = {
  in_scope_targets: ['app.lab.test', 'two.lab.test', 'three.lab.test'],
  approvers: [holder(junior, 'medium'), holder(lead), holder(laptop), holder(client)],
  rules_of_engagement: {
    require_approval: ['exploit', 'bruteforce'],
    two_approvers_from: 'critical',
    approval_minutes: 10,
  },
};
const wishFor = (action, more) => ({
  actor: 'person',
  action,
  targets: ['app.lab.test', 'two.lab.test'],
  ...more,
});
const approve = (at, id, { path }, only) =>
  answerProposal(at, id, 'approved', { why: 'agreed', key: path, only });

/** An approval that is signed, whatever `remit approve` would have said to it. */
const signedBy = (key, control, proposal, only) => ({
  type: 'approval',
  proposal: proposal.index,
  who: key.email,
  why: 'fine',
  key: 'unchecked',
  only,
  signature: sshSign(key, approvalPayload(control, proposal, only), 'remit-approval'),
});
const slipIn = (at, id, key) =>
  withLedger(at, (ledger) => {
    const proposal = ledger.control.find(({ index }) => index === id);
    return ledger.record(signedBy(key, ledger.control, proposal));
  });

/** Runs what was approved, and gives the verdict for each host. */
async function verdicts(at, id, wish, hosts = ['app']) {
  const gate = await gateAt(at, { door: 'proxy', action: wish.action });
  await begin(gate);
  await claim(gate, id, wish);
  const all = [];
  for (const host of hosts) all.push(await gate.admit(get(`https://${host}.lab.test/`)));
  return all;
}
const reasons = async (...given) => (await verdicts(...given)).map(({ reason }) => reason).join();

/** The faults that the replay finds, once the operator has changed each record with `change`. */
async function faultsAfter(files, change = (record) => record) {
  const bundle = await bundleOf(files);
  const records = bundle.records.map((record) => change(record, bundle.records));
  const { faults } = await verifyText(forge(files, { ...bundle, records }), files.key.line);
  return faults.map(({ message }) => message).join('\n');
}
const resigned = (by, key, only) => (record, all) =>
  record.type === 'approval' && record.who === by.email
    ? { ...record, ...signedBy(key, all, all[record.proposal], only) }
    : record;

test('an approver cannot approve above their ceiling, and is told who can', async () => {
  const { at, files } = await inForce(TEAM);
  const mild = await propose(at, wishFor('bruteforce'));
  expect((await approve(at, mild.id, junior)).state).toBe('approved');

  const wish = wishFor('exploit');
  const { id } = await propose(at, wish);
  await expect(approve(at, id, junior)).rejects.toThrow(
    'junior@acme.test may approve up to medium impact, and that of exploit is high. Ask lead@acme.test or client@acme.test.',
  );
  await slipIn(at, id, junior);
  expect(await reasons(at, id, wish)).toBe('needs_approval');
  await approve(at, id, lead);
  expect(await reasons(at, id, wish)).toBe('ok');

  expect(await faultsAfter(files)).toBe('');
  expect(await faultsAfter(files, resigned(lead, client))).toBe('');
  expect(await faultsAfter(files, resigned(lead, junior))).toMatch(/no approval of it/);
});

test('a grave action cannot hide behind a mild one', async () => {
  const { at } = await inForce(TEAM);
  const { id } = await propose(at, wishFor('probe'));
  const [honest] = await recorded(at, 'proposal');
  const forged = await append(at, { ...honest, second_action: 'dos' });
  await slipIn(at, id, junior);
  await slipIn(at, forged, junior);
  expect((await readProposal(at, id)).state).toBe('approved');
  expect(await readProposal(at, forged)).toMatchObject({ state: 'pending', approvals_needed: 2 });
});

test('two different people approve what is critical', async () => {
  const { at, files } = await inForce(TEAM);
  const wish = wishFor('destructive');
  const { id } = await propose(at, wish);
  expect((await approve(at, id, lead)).state).toBe('pending');
  await expect(approve(at, id, laptop)).rejects.toThrow('second person. Ask client@acme.test.');
  for (const key of [lead, laptop, junior]) await slipIn(at, id, key);
  expect(await reasons(at, id, wish)).toBe('needs_approval');
  await approve(at, id, client);
  expect(await reasons(at, id, wish)).toBe('ok');

  expect(await faultsAfter(files)).toBe('');
  for (const key of [lead, laptop, junior])
    expect(await faultsAfter(files, resigned(client, key))).toMatch(/no approval of it/);
});

test('bare public keys of two approvers count as two people', async () => {
  const approvers = [lead, client].map(({ email }) => ({ email }));
  const files = new Engagement({ ...TEAM, approvers });
  files.write('allowed-authorizers', files.key.line + lead.line + client.line);
  files.sign();
  await files.must('authorize', ...files.dns);
  const [at, wish] = [folderOf(files), wishFor('destructive')];
  const { id } = await propose(at, wish);
  for (const key of [lead, client]) await approve(at, id, key);
  expect(await reasons(at, id, wish)).toBe('ok');

  const { text } = await bundleOf(files);
  const bare = (...keys) => keys.map(({ path }) => readFileSync(`${path}.pub`, 'utf8')).join('');
  expect((await verifyText(text, bare(files.key, lead, client))).faults).toEqual([]);
  expect((await verifyText(text, bare(files.key, lead))).faults).toMatchObject([
    { kind: 'replay' },
  ]);
});

test('an ROE that asks for two approvers must name two', () => {
  const errors = (approvers) =>
    new Draft('roe.yaml', stringify(roeWith({ ...TEAM, approvers })))
      .lint()
      .filter(({ severity }) => severity === 'error')
      .map(({ message }) => message);
  expect(errors(TEAM.approvers)).toEqual([]);
  for (const approvers of [undefined, TEAM.approvers.slice(0, 3)])
    expect(errors(approvers)).toEqual([expect.stringMatching(/fewer than two/)]);
});

test('an approver narrows the targets, and can never widen them', async () => {
  const { at, files } = await inForce(TEAM);
  const wish = wishFor('destructive');
  const { id } = await propose(at, wish);
  await expect(approve(at, id, lead, ['three.lab.test'])).rejects.toThrow('cannot be widened');
  await expect(approve(at, id, lead, ['app.lab.test/token'])).rejects.toThrow('with no path');
  await approve(at, id, lead, ['app.lab.test:443']);
  await approve(at, id, client, ['*.lab.test']);
  const [app, two, three] = await verdicts(at, id, wish, ['app', 'two', 'three']);
  expect([app.reason, two.reason, three.reason].join()).toBe('ok,needs_approval,needs_approval');
  expect(two.message).toContain('lead@acme.test approved it only for app.lab.test:443: agreed');

  expect(await faultsAfter(files)).toBe('');
  const stripped = (record) => ({ ...record, only: undefined });
  expect(await faultsAfter(files, stripped)).toMatch(/no approval of it/);
  expect(await faultsAfter(files, resigned(lead, lead, ['two.lab.test']))).toMatch(/no approval/);
});

test("a rejection's words reach an agent that asks host by host", async () => {
  const { at } = await inForce();
  const gate = await gateAt(at, { door: 'proxy', actor: 'agent' });
  await begin(gate, { byHost: true });
  await gate.admit(get('https://app.lab.test/'));
  const [{ index }] = await recorded(at, 'proposal');
  await answerProposal(at, index, 'rejected', { why: 'use the staging copy' });
  expect(await gate.admit(get('https://app.lab.test/'))).toMatchObject({
    reason: 'rejected',
    message: expect.stringContaining('use the staging copy'),
  });
});

test('no flag lengthens the deadline of the ROE, and the replay holds to it', async () => {
  const seconds = async (at, lifetime) => {
    const made = await propose(at, wishFor('exploit', { lifetime, evidence: `${lifetime}` }));
    return (Date.parse(made.expires_at) - Date.parse(made.proposed_at)) / 1000;
  };
  const [{ at, files }, plain] = [await inForce(TEAM), await inForce()];
  expect([await seconds(plain.at), await seconds(plain.at, 7200)]).toEqual([900, 7200]);
  expect([await seconds(at), await seconds(at, 7200), await seconds(at, 300)]).toEqual([
    600, 600, 300,
  ]);

  const wish = wishFor('exploit');
  const { id } = await propose(at, wish);
  await approve(at, id, lead);
  expect(await reasons(at, id, wish)).toBe('ok');
  const lasting = (more) => (record, all) => {
    const expires = new Date(Date.parse(all[id].expires) + more).toISOString();
    const proposal = { ...all[id], expires };
    if (record.index === id) return proposal;
    return record.type === 'approval' ? { ...record, ...signedBy(lead, all, proposal) } : record;
  };
  expect(await faultsAfter(files, lasting(-1000))).toBe('');
  expect(await faultsAfter(files, lasting(1000))).toMatch(/no approval of it/);
});

test('silence raises one alert at half-time and one at expiry, however many wait', async () => {
  const { at } = await inForce(TEAM);
  const answered = await propose(at, wishFor('bruteforce', { lifetime: 600 }));
  await approve(at, answered.id, junior);
  const clock = { ahead: 0 };
  const { now } = Date;
  const spy = vi.spyOn(Date, 'now').mockImplementation(() => now() + clock.ahead);
  const messages = async () => (await recorded(at, 'alert')).map(({ message }) => message);
  try {
    const { id } = await propose(at, wishFor('exploit'));
    const gate = await gateAt(at, { door: 'proxy' });
    await begin(gate);
    expect(await messages()).toEqual([]);
    clock.ahead = 301_000;
    await expect.poll(messages, { timeout: 10_000 }).toHaveLength(1);
    const waiting = Promise.all([awaitAnswer(at, id), awaitAnswer(at, id)]);
    clock.ahead = 601_000;
    expect((await waiting).map(({ state }) => state)).toEqual(['expired', 'expired']);
    expect(await messages()).toEqual([
      expect.stringMatching(`^Proposal ${id} .*half-time.*lead@acme.test, client@acme.test.$`),
      `Proposal ${id} has expired without approval, which is a no.`,
    ]);
  } finally {
    spy.mockRestore();
  }
});

test('a proposal shows its impact, the limits and recent alerts', async () => {
  const rate = { from_impact: { high: { per_host: '2/s' } } };
  const rules_of_engagement = { ...TEAM.rules_of_engagement, rate };
  const { at, files } = await inForce({ ...TEAM, rules_of_engagement });
  const { id } = await propose(at, wishFor('exploit', { actor: 'agent' }));
  const gate = await gateAt(at);
  await raise(gate, { kind: 'blocked', message: 'app.lab.test turns requests away.' });
  const remit = (...args) => files.remit('-C', files.folder, ...args);
  const asked = await remit('approve', `${id}`, '--reason', 'agreed', '--key', lead.path);
  expect(asked.stdout).toMatch(
    /Impact +high.*Autonomy +L2.*Limits +10 requests a second.*from high: 2\/s a host.*Alert .*turns requests away.*Needs +lead@acme.test or client@/s,
  );
  expect((await readProposal(at, id)).state).toBe('approved');
});

test('the ROE can require a reason for each run, which is on record', async () => {
  const { files } = await inForce({ rules_of_engagement: { require_reason: true } });
  const exec = (...flags) => files.remit('-C', files.folder, 'exec', ...flags, '--', 'echo', 'ran');
  const why = 'Check the login form for lockout';
  for (const { status, stdout, stderr } of [await exec(), await exec('--reason', 'because')])
    expect([status, stdout, stderr]).toEqual([125, '', expect.stringContaining('--reason TEXT')]);
  expect((await exec('--reason', why)).stdout).toBe('ran\n');
  expect((await recorded(folderOf(files), 'run')).at(-1)).toMatchObject({ why });
  expect(await faultsAfter(files)).toBe('');
  const silent = (record) => ({ ...record, why: undefined });
  expect(await faultsAfter(files, silent)).toMatch(/without the reason/);
});

test('what is above every ceiling is shown with its reason, and nobody is asked for a key', async () => {
  const { at } = await inForce({ approvers: [holder(junior, 'medium')] });
  const { id, reason } = await propose(at, wishFor('exploit', { reason: 'confirms F-1' }));
  expect(reason).toBe('confirms F-1');
  await expect(approve(at, id, {})).rejects.toThrow(/amendment/);
});
