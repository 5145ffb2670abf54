// Who can answer a proposal, with which key, and what the answer then says.
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../src/base/errors.js';
import {
  addApprover,
  answerProposal,
  awaitAnswer,
  listProposals,
  needsPassphrase,
  propose,
  protectKey,
  readApprovers,
  readProposal,
} from '../../src/control/approvals/approvals.js';
import { keyPath, signWith } from '../../src/control/approvals/approver-key.js';
import { appendProposal, checkProposalInput } from '../../src/control/approvals/proposal.js';
import { revoke } from '../../src/control/controls.js';
import { recordStop } from '../../src/control/stop.js';
import { peekPolicy } from '../../src/ledger/authority/peek.js';
import { Ledger, operatorName } from '../../src/ledger/ledger.js';
import { withLedger } from '../../src/ledger/open.js';
import { sshFingerprint } from '../../src/policy/signatures/sshsig.js';
import { CISO, sshKey } from '../support/engagement.js';
import {
  amend,
  append,
  beforeNextWrite,
  claim,
  gateAt,
  inForce,
  recorded,
  spyOn,
} from '../support/gate.js';

const WISH = { actor: 'agent', action: 'exploit', targets: ['app.lab.test'] };
const NAMED = { approvers: [{ name: 'Client', email: CISO }] };
const COLLEAGUE = sshKey('colleague@acme.test');
const FINGERPRINT = sshFingerprint(Buffer.from(COLLEAGUE.line.split(' ')[2], 'base64'));
const approve = (at, id, more) => answerProposal(at, id, 'approved', { why: 'seen', ...more });
const reject = (at, id, more) => answerProposal(at, id, 'rejected', { why: 'no', ...more });
const keysIn = (at) =>
  readdirSync(join(at.private, 'keys')).filter((name) => /^(approver|tmp)-/.test(name));

async function proposed(fields, wish = WISH) {
  const open = await inForce(fields);
  return { ...(await propose(open.at, wish)), ...open };
}

test('a person is shown all that was proposed, and then what became of it', async () => {
  const { at } = await inForce();
  const request = { method: 'POST', url: 'https://app.lab.test/' };
  const details = { command: ['nmap'], request, evidence: 'plan', setting: ['--via x'] };
  const wish = { ...WISH, ...details, tool: 'nmap', action: 'recon', lifetime: 60 };
  await propose(at, WISH);
  const shown = await propose(at, wish);
  const [bare, record] = await recorded(at, 'proposal');
  expect(shown).toMatchObject({
    ...{ id: record.index, state: 'pending', actor: 'agent', tool: 'nmap', targets: WISH.targets },
    ...{ action: record.action, second_action: record.second_action, ...details, intact: true },
    ...{ run: null, proposed_by: operatorName(), proposed_at: record.time, answer: null },
    expires_at: new Date(Date.parse(record.time) + 60_000).toISOString(),
    ...{ used_at: null, digest: expect.stringMatching(/^[0-9a-f]{64}$/) },
  });
  const none = { tool: null, second_action: null, command: null, request: null, evidence: null };
  expect(await readProposal(at, bare.index)).toMatchObject({ ...none, setting: [] });
  await approve(at, shown.id, { why: ' fine ', digest: shown.digest });
  await claim(await gateAt(at), shown.id, wish);
  const [[approval], [use]] = [await recorded(at, 'approval'), await recorded(at, 'approval_used')];
  expect(await readProposal(at, shown.id)).toMatchObject({
    answer: { who: operatorName(), why: 'fine', at: approval.time },
    used_at: use.time,
  });
  await expect(readProposal(at, 99)).rejects.toThrow('no proposal 99');
});

test('a proposal whose details cannot be read still shows its targets, and can be rejected', async () => {
  const { at, id } = await proposed();
  spyOn(Ledger.prototype, 'attachment').mockRejectedValue(new Error('unsealing failed'));
  await expect(approve(at, id)).rejects.toThrow('missing or altered');
  expect(await reject(at, id)).toMatchObject({
    ...{ state: 'rejected', targets: WISH.targets, intact: false, setting: [] },
    answer: { who: operatorName(), why: 'no' },
  });
});

test('an answer has a reason of up to 1,000 characters, and is given once', async () => {
  const { at, id, files } = await proposed(NAMED);
  const key = files.key.path;
  await expect(approve(at, id, { why: 'x'.repeat(1001), key })).rejects.toThrow('1,000');
  expect((await approve(at, id, { why: 'x'.repeat(1000), key })).answer.who).toBe(CISO);
  await expect(approve(at, id, { key })).rejects.toThrow('approved already');
  expect(await recorded(at, 'approval')).toHaveLength(1);
});

test('a rejection that comes while an approval is being signed wins', async () => {
  const { at, id, files } = await proposed(NAMED);
  beforeNextWrite(() => reject(at, id));
  await expect(approve(at, id, { key: files.key.path })).rejects.toThrow('was rejected');
  expect(await recorded(at, 'approval')).toEqual([]);
});

test('where the ROE names approvers, no other key approves and none is enrolled', async () => {
  const { at, id } = await proposed(NAMED);
  await expect(approve(at, id)).rejects.toThrow(`only ${CISO} approve`);
  await expect(approve(at, id, { key: COLLEAGUE.path })).rejects.toThrow(FINGERPRINT);
  await expect(protectKey(at, '')).rejects.toThrow('names its approvers');
  await expect(addApprover(at, FINGERPRINT)).rejects.toThrow('names its approvers');
  expect([await recorded(at, 'approval'), await recorded(at, 'approver')]).toEqual([[], []]);
});

test('an enrolled key stops counting once an amendment names approvers', async () => {
  const open = await inForce();
  expect(await readApprovers(open.at)).toEqual({ approvers: [], key: null, passphrase: false });
  const key = await protectKey(open.at, '');
  expect(await readApprovers(open.at)).toEqual({ approvers: [], key, passphrase: false });
  expect(await needsPassphrase(open.at)).toBe(false);
  await amend(open, NAMED);
  expect(await readApprovers(open.at)).toEqual({ approvers: [CISO], key: null, passphrase: false });
});

test("a colleague's key approves once it is added, until the key that added it is replaced", async () => {
  const { at, id } = await proposed();
  const theirs = (id) => approve(at, id, { key: COLLEAGUE.path });
  await expect(theirs(id)).rejects.toThrow('not enrolled');
  for (const _ of [1, 2]) await addApprover(at, FINGERPRINT);
  const [own, ...added] = await recorded(at, 'approver');
  expect(added).toMatchObject([{ key: FINGERPRINT, passphrase: false, withdraws: [] }]);
  expect([(await theirs(id)).state, (await readApprovers(at)).key]).toEqual(['approved', own.key]);
  await addApprover(at, 'SHA256:third');
  const key = await protectKey(at, '');
  expect((await recorded(at, 'approver'))[3].withdraws).toEqual([
    own.key,
    FINGERPRINT,
    'SHA256:third',
  ]);
  await expect(theirs(id)).rejects.toThrow('not enrolled');
  expect([keysIn(at).length, existsSync(keyPath(at, key))]).toEqual([1, true]);
  rmSync(keyPath(at, key));
  await expect(approve(at, id)).rejects.toThrow(`${key} is not at`);
  await expect(protectKey(at, '')).rejects.toThrow(`${key} is not at`);
});

test('of two enrolments at once, one is recorded, and the other leaves no key', async () => {
  const { at } = await inForce();
  for (const enrol of [() => protectKey(at, ''), () => addApprover(at, FINGERPRINT)]) {
    let winner;
    beforeNextWrite(async () => {
      winner = await protectKey(at, '');
    });
    await expect(enrol()).rejects.toThrow('enrolled meanwhile');
    expect([keysIn(at).length, existsSync(keyPath(at, winner))]).toEqual([1, true]);
  }
  expect(await recorded(at, 'approver')).toHaveLength(2);
});

test('a protected key signs only with its passphrase', async () => {
  const { at, id } = await proposed();
  const passphrase = ' two words $HOME\\';
  const key = await protectKey(at, passphrase);
  expect(await readApprovers(at)).toEqual({ approvers: [], key, passphrase: true });
  expect(await needsPassphrase(at)).toBe(true);
  expect(atob(readFileSync(keyPath(at, key), 'utf8').split('\n')[1].slice(0, 64))).toContain(
    'bcrypt',
  );
  await expect(approve(at, id)).rejects.toThrow('needs its passphrase');
  await expect(protectKey(at, '')).rejects.toThrow('needs its passphrase');
  expect((await approve(at, id, { passphrase })).state).toBe('approved');
  rmSync(keyPath(at, key));
  expect(await needsPassphrase(at)).toBe(false);
});

const LOCKED = sshKey(CISO, '-t', 'ed25519', '-a', '1', '-N', 'right');

test('each way in which signing fails is named, and leaves nothing behind', async () => {
  const { at } = await inForce();
  const sign = (passphrase, path = LOCKED.path) => signWith(at, { path, passphrase }, 'x', 'test');
  expect(await sign('right')).toContain('BEGIN SSH SIGNATURE');
  await expect(sign('é'.repeat(500))).rejects.toThrow('passphrase is wrong');
  for (const passphrase of ['right\n', 'a\rb', 'a\0b', `${'é'.repeat(500)}x`])
    await expect(sign(passphrase)).rejects.toThrow('one line of up to 1000 bytes');
  await expect(sign('', at.roe)).rejects.toThrow(/could not use the key: .*\S$/s);
  vi.stubEnv('PATH', at.folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(sign('right')).rejects.toThrow('not installed');
  expect(keysIn(at)).toEqual([]);
});

test('asking again gives the same proposal, until it lapses or the ROE changes', async () => {
  const open = await proposed({}, { ...WISH, lifetime: 60 });
  const { at, id, expires_at } = open;
  const again = async () => (await propose(at, WISH)).id;
  const now = spyOn(Date, 'now').mockReturnValue(Date.parse(expires_at));
  expect(await again()).toBe(id);
  now.mockReturnValue(Date.parse(expires_at) + 1);
  const second = await again();
  await amend(open, { rules: ['One'] });
  expect(new Set([id, second, await again()]).size).toBe(3);
});

test("at most 100 wait for an answer, and a run's own proposal is not handed to another", async () => {
  const { at, id } = await proposed();
  const { authorization } = await peekPolicy(at);
  const wish = (count) => ({ ...WISH, evidence: `plan ${count}` });
  await withLedger(at, (ledger) =>
    ledger.write((tx) => {
      for (let count = 2; count <= 99; count++)
        appendProposal(tx, ledger, authorization, wish(count), 7);
    }),
  );
  expect([(await propose(at, wish(99))).run, (await readProposal(at, id + 1)).run]).toEqual([
    null,
    7,
  ]);
  await expect(propose(at, wish(101))).rejects.toThrow(/^100 proposals wait/);
  await reject(at, id);
  expect((await propose(at, wish(101))).state).toBe('pending');
});

test('nothing is proposed past a limit, or with no ROE in force', async () => {
  const { at, files } = await inForce();
  await expect(propose(at, { ...WISH, lifetime: 0 })).rejects.toThrow('lasts from 1');
  await revoke(at, [CISO], 'left');
  await expect(propose(at, WISH)).rejects.toThrow('revoked');
  expect([await listProposals(at), (await readApprovers(at)).approvers]).toEqual([[], []]);
  const late = await inForce();
  late.files.sign({ rules: ['Late'], supersedes: (await recorded(at, 'authorization'))[0].roe });
  spyOn(Date, 'now').mockReturnValue(Date.parse(files.roe.time_window.end) + 1);
  await expect(propose(late.at, WISH)).rejects.toThrow('window has ended');
  for (const more of [
    { evidence: 'x'.repeat(10_001) },
    { command: ['x'.repeat(4_000_000)] },
    { tool: 'x'.repeat(256) },
  ])
    expect(() => checkProposalInput({ ...WISH, ...more })).toThrow(InputError);
});

test.each([
  ['rejected', ({ at, id }) => reject(at, id)],
  ['expired', ({ files }) => files.write('roe.yaml', 'edited')],
  ['pending', ({ at }) => recordStop(at, 'enough')],
  ['expired', ({ at }) => append(at, { type: 'close' })],
  ['pending', (_, control) => control.abort()],
])('a wait for an answer ends as %s (%#)', async (state, happen) => {
  const open = await proposed();
  const [control, { catchUp }] = [new AbortController(), Ledger.prototype];
  let looks = 0;
  spyOn(Ledger.prototype, 'catchUp').mockImplementation(async function () {
    // The first is made as the ledger opens.
    if (++looks === 2) await happen(open, control);
    return catchUp.call(this);
  });
  const options = happen.length > 1 ? { signal: control.signal } : undefined;
  expect([(await awaitAnswer(open.at, open.id, options)).state, looks > 1]).toEqual([state, true]);
});

test.each([
  ['app.lab.test:8443', 'app.lab.test:8443'],
  ['app.lab.test/reset/secret', 'app.lab.test'],
  ['https://app.lab.test:8443/a//b@c', 'https://app.lab.test:8443'],
  ['https://me:secret@app.lab.test/', 'https://app.lab.test'],
  ['app.lab.test/a//b', 'app.lab.test'],
  ['app.lab.test?token=secret', 'app.lab.test'],
  ['app.lab.test#secret', 'app.lab.test'],
])('the record of a proposal for %s names %s', (target, named) => {
  const tx = { now: 0, append: (event) => event };
  const wish = { ...WISH, targets: [target, target] };
  expect(appendProposal(tx, { keys: { digest() {} } }, { roe: {} }, wish).targets).toEqual([named]);
});

test('a key is kept under a name that stays the same, and the one that is kept here is used', async () => {
  const { at } = await inForce();
  expect(keyPath(at, 'abc')).toBe(join(at.private, 'keys', 'approver-ba7816bf8f01cfea'));
  await addApprover(at, FINGERPRINT);
  cpSync(COLLEAGUE.path, keyPath(at, FINGERPRINT));
  expect((await readApprovers(at)).key).toBe(FINGERPRINT);
});

test("ssh-keygen is given none of Remit's passwords, and one that cannot run is not called missing", async () => {
  const { at, files } = await inForce();
  const program = files.write('ssh-keygen', '#!/bin/sh\necho "[$PGPASSWORD]" >&2\nexit 1\n');
  vi.stubEnv('PATH', at.folder);
  vi.stubEnv('PGPASSWORD', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const sign = () => signWith(at, { path: LOCKED.path }, 'x', 'test');
  await expect(sign()).rejects.toThrow('EACCES');
  chmodSync(program, 0o700);
  await expect(sign()).rejects.toThrow('could not use the key: []');
});
