// An approval for a length of time: at the gate, at the target, and in the replay of forged ledgers.
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parseSpan } from '../../src/base/text.js';
import { answerProposal, propose, readProposal } from '../../src/control/approvals/approvals.js';
import { approvalPayload } from '../../src/policy/signatures/approval.js';
import { Engagement, sshKey, sshSign } from '../support/engagement.js';
import { amend, append, begin, gateAt, get, heldDate, inForce } from '../support/gate.js';
import { getThrough } from '../support/load.js';
import { overStdio } from '../support/mcp.js';
import { startTarget } from '../support/target.js';
import { bundleOf, forge, verifyText } from '../verify/proof.js';

const [junior, lead] = ['junior', 'lead'].map((name) => sshKey(`${name}@acme.test`));
const holder = ({ email, path }) => ({ email, key: readFileSync(`${path}.pub`, 'utf8').trim() });
const roeWith = (rules_of_engagement = {}) => ({
  in_scope_targets: ['app.lab.test', 'two.lab.test'],
  approvers: [holder(junior), holder(lead)],
  rules_of_engagement,
});
const WISH = { actor: 'agent', tool: 'curl', targets: ['app.lab.test'] };
const APP = 'https://app.lab.test/';

const approve = (at, id, seconds, key = lead, only = undefined) =>
  answerProposal(at, id, 'approved', { why: 'agreed', key: key.path, seconds, only });
const withdraw = (at, id) => answerProposal(at, id, 'rejected', { why: 'enough' });

async function standing(rules) {
  const { at, files } = await inForce(roeWith(rules));
  const { id } = await propose(at, WISH);
  await approve(at, id, 1800);
  return { at, files, id };
}

/** The verdict of a new gate. */
async function verdict(at, more, url = APP) {
  const gate = await gateAt(at, { door: 'proxy' });
  await begin(gate);
  return (await gate.admit(get(url, { actor: 'agent', ...more }))).reason;
}

async function faultsAfter(files, change = (record) => record) {
  const bundle = await bundleOf(files);
  const records = bundle.records.map((record) => change(record, bundle.records));
  const { faults } = await verifyText(forge(files, { ...bundle, records }), files.key.line);
  return faults.map(({ message }) => message).join('\n');
}
const changing = (type, fields) => (record, all) =>
  record.type === type && (type !== 'decision' || record.reason === 'ok')
    ? { ...record, ...fields(record, all) }
    : record;
const signed = (all, { proposal }, until) => ({
  until,
  signature: sshSign(lead, approvalPayload(all, all[proposal], undefined, until), 'remit-approval'),
});

test('it covers recon and probes by that actor on those hosts, and nothing else', async () => {
  const tools = ['mytool', 'curl'].map((tool) => ({ tool, action: 'probe' }));
  const { at, files } = await standing({
    require_approval: ['unclassified', 'recon'],
    tools,
  });
  for (const more of [{}, { action: 'recon' }, { tool: 'nmap' }, { tool: 'mytool' }])
    expect(await verdict(at, more)).toBe('ok');
  for (const more of [
    { action: 'exploit' },
    { action: 'destructive' },
    { action: 'unheard_of' },
    { tool: 'sqlmap', action: 'probe' },
    { tool: 'nmap', programs: [{ name: 'sqlmap' }, { name: 'nmap' }] },
    { tool: 'strange' },
    { actor: 'person', action: 'recon' },
    { also: [get('https://two.lab.test/').target] },
  ])
    expect([more, await verdict(at, more)]).toEqual([more, 'needs_approval']);
  expect(await verdict(at, {}, 'https://two.lab.test/')).toBe('needs_approval');
  expect(await faultsAfter(files)).toBe('');
});

test('it outlasts its proposal, and ends at its time, with the permits that rest on it', async () => {
  const { at, files, id } = await standing();
  const clock = heldDate();
  const gate = await gateAt(at, { door: 'proxy', actor: 'agent' });
  clock.now += 29 * 60_000;
  const permit = await gate.admit(get(APP));
  expect([permit.reason, gate.state.lapsed(permit)]).toEqual(['ok', null]);
  clock.now += 61_000;
  expect(gate.state.lapsed(permit).reason).toBe('needs_approval');
  expect((await gate.admit(get(APP))).reason).toBe('needs_approval');
  expect((await readProposal(at, id)).state).toBe('expired');
  expect(await faultsAfter(files)).toBe('');
});

test.for([
  ['a withdrawal', ({ at, id }) => withdraw(at, id)],
  [
    'a withdrawal after a forged use',
    async ({ at, id }) => {
      await append(at, { type: 'approval_used', proposal: id, approval: id + 1 });
      await withdraw(at, id);
    },
  ],
  ['an amendment', (open) => amend(open, { rules: ['Be gentle.'] })],
  [
    'a revocation',
    ({ files }) => files.must('revoke', '--signer', lead.email, '--reason', 'left', '--yes'),
  ],
])('it ends with %s', async ([, end]) => {
  const open = await standing();
  expect(await verdict(open.at)).toBe('ok');
  await end(open);
  expect(await verdict(open.at)).toBe('needs_approval');
  expect(await faultsAfter(open.files)).toBe('');
});

test('it needs the quorum for a probe, and lasts as long as the shortest answer', async () => {
  const { at } = await inForce(roeWith({ two_approvers_from: 'low', approval_minutes: 20 }));
  const { id } = await propose(at, WISH);
  await expect(approve(at, id, 1800)).rejects.toThrow("the ROE's approval_minutes, which is 20");
  const first = await approve(at, id, 600);
  expect([first.state, await verdict(at)]).toEqual(['pending', 'needs_approval']);
  const both = await approve(at, id, 1200, junior);
  expect([both.until, await verdict(at)]).toEqual([first.approvals[0].until, 'ok']);

  const other = await propose(at, { ...WISH, targets: ['two.lab.test'] });
  await approve(at, other.id, 600);
  expect(await approve(at, other.id, undefined, junior)).toMatchObject({ until: null });
  expect(await verdict(at, {}, 'https://two.lab.test/')).toBe('needs_approval');
});

test('it is refused for an exploit, and for the whole scope', async () => {
  const { at } = await inForce(roeWith());
  const exploit = await propose(at, { ...WISH, action: 'exploit' });
  await expect(approve(at, exploit.id, 60)).rejects.toThrow('Approve it once');
  const { id } = await propose(at, { ...WISH, targets: [] });
  await expect(approve(at, id, 60)).rejects.toThrow('Name them with --only');
  await approve(at, id, 60, lead, ['two.lab.test']);
  expect(await verdict(at)).toBe('needs_approval');
  expect(await verdict(at, {}, 'https://two.lab.test/')).toBe('ok');
});

test('the replay fails traffic that it did not cover', async () => {
  const { at, files, id } = await standing();
  await append(at, { type: 'rejection', proposal: id + 1000, who: 'lead', why: 'another' });
  heldDate().now += 60_000;
  await verdict(at);
  expect(await faultsAfter(files)).toBe('');
  const after = (record, ms) => new Date(Date.parse(record.time) + ms).toISOString();
  const lasting = (ms) => changing('approval', (each, all) => signed(all, each, after(each, ms)));
  expect(await faultsAfter(files, lasting(3_600_000))).toBe('');
  for (const forgery of [
    lasting(30_000),
    lasting(25 * 3_600_000),
    changing('approval', (record) => ({ until: after(record, 3_600_000) })),
    changing('approval', (record, all) => signed(all, record, undefined)),
    changing('rejection', () => ({ proposal: id })),
    changing('decision', () => ({ host: 'two.lab.test' })),
    changing('decision', () => ({ action: 'exploit' })),
    changing('decision', () => ({ action: 'dos' })),
    changing('decision', () => ({ tool: 'sqlmap' })),
  ])
    expect(await faultsAfter(files, forgery)).toMatch(/no approval of it/);
});

test.for([
  ['30m', 1_800_000],
  [' 30 Min', 1_800_000],
  ['1h30m', 5_400_000],
  ['1.5 hours', 5_400_000],
  ['30', undefined],
  ['30ms', undefined],
  ['-5m', undefined],
  ['', undefined],
])('%j is a length of %s ms', ([text, length]) => expect(parseSpan(text)).toBe(length));

test('one approval serves every door, is shown, and cuts its connections when it ends', async () => {
  const target = await startTarget();
  const engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  const hooked = (path) => engagement.sh(`curl -s ${target.url}${path}`, '--agent', '--tool-call');
  const answer = (...words) => engagement.must(...words, '--reason', 'agreed');
  const offered = ({ stderr }) => /approve (\d+) .*--for 30m/.exec(stderr)[1];
  const id = offered(await hooked('/first'));
  expect(target.connections).toBe(0);
  await answer('approve', id, '--for', '30m', '--yes');

  const [mcp, proxy] = [await overStdio(engagement), await engagement.proxy('--agent')];
  onTestFinished(proxy.end);
  await hooked('/hook');
  await mcp.call('http_request', { url: `${target.url}/request` });
  await mcp.call('run_command', {
    command: ['curl', `${target.url}/command`],
    targets: [target.place],
  });
  await mcp.call('http_request', { url: `${target.url}/exploit`, action: 'exploit' });
  expect(target.requests.map(({ url }) => url)).toEqual(['/hook', '/request', '/command']);
  expect((await engagement.must('status')).stdout).toMatch(
    /Approved +all recon and probes by agents on 127.0.0.1, until/,
  );

  const isStreaming = () => target.requests.at(-1).url === '/stream' && target.open > 0;
  const stream = getThrough(proxy, `${target.url}/stream`);
  await expect.poll(isStreaming, { timeout: 20_000 }).toBe(true);
  await answer('reject', id);
  await stream;
  expect((await getThrough(proxy, target.url)).refusal).toBe('needs_approval');

  const asked = (await engagement.json('approvals')).at(-1).id;
  await answer('approve', `${asked}`, '--for', '4s', '--yes');
  await getThrough(proxy, `${target.url}/stream`);
  expect(target.requests.slice(3).map(({ url }) => url)).toEqual(['/stream', '/stream']);
  await expect.poll(() => target.open).toBe(0);

  await engagement.must('verify');
  expect((await engagement.must('log')).stdout).toMatch(
    /approved by .*all recon and probes there until/,
  );
  await engagement.must('report', '--format', 'markdown', '--out', engagement.path('report.md'));
  expect(readFileSync(engagement.path('report.md'), 'utf8')).toMatch(
    /Approved for all recon and probes.*Withdrawn by/,
  );
});
