// What an approval lets through a gate, and what it does not.
import { expect, onTestFinished, test, vi } from 'vitest';
import { answerProposal, listProposals, propose } from '../../src/control/approvals/approvals.js';
import { checkNarrowing, checkProposalInput } from '../../src/control/approvals/proposal.js';
import { revoke } from '../../src/control/controls.js';
import { recordStop } from '../../src/control/stop.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { UNLIMITED } from '../support/engagement.js';
import {
  begin,
  claim,
  failCommits,
  gateAt,
  get,
  heldDate,
  openGate,
  recorded,
} from '../support/gate.js';

const FIELDS = { ...UNLIMITED, in_scope_targets: ['*.lab.test'] };
const CALLER = { actor: 'agent', action: 'exploit' };
const WISH = { ...CALLER, targets: ['a.lab.test'], command: ['true'] };
const [A, B] = [get('https://a.lab.test/x'), get('https://b.lab.test/x')];
const reasonOf = async (gate, request) => (await gate.admit(request)).reason;
const answer = (at, id, verdict = 'approved', more) =>
  answerProposal(at, id, verdict, { why: 'seen', ...more });

async function approved(wish = WISH) {
  const open = await openGate(FIELDS, CALLER);
  const { id } = await propose(open.at, wish);
  await answer(open.at, id);
  return { ...open, id };
}

test('an approval is spent once, on exactly what was proposed, by one gate', async () => {
  const { gate, at, id } = await approved();
  expect(await reasonOf(gate, A)).toBe('needs_approval');
  for (const change of [
    { targets: [] },
    { command: ['false'] },
    { actor: 'person' },
    { tool: 'curl' },
    { action: 'dos' },
    { setting: ['x'] },
  ])
    expect((await claim(gate, id, { ...WISH, ...change }))[0]).toBe('needs_approval');
  expect((await claim(gate, id + 99, WISH))[0]).toBe('needs_approval');
  expect(await claim(gate, id, WISH)).toBe(null);
  const [{ index }] = await recorded(at, 'approval');
  expect([await reasonOf(gate, A), await reasonOf(gate, A)]).toEqual(['ok', 'ok']);
  expect((await recorded(at, 'decision')).at(-1).approval).toBe(index);
  for (const request of [B, { ...A, also: [B.target] }, { ...B, also: [A.target] }])
    expect(await reasonOf(gate, request)).toBe('needs_approval');
  const other = await gateAt(at, CALLER);
  expect([(await claim(other, id, WISH))[0], await reasonOf(other, A)]).toEqual([
    'needs_approval',
    'needs_approval',
  ]);
  expect(await listProposals(at)).toMatchObject([{ ...WISH, state: 'used', intact: true }]);
  await expect(answer(at, id, 'rejected')).rejects.toThrow('used');
  expect((await propose(at, WISH)).id).not.toBe(id);
});

test('what is pending, rejected or stopped cannot be spent', async () => {
  const { gate, at } = await openGate(FIELDS, CALLER);
  const { id } = await propose(at, WISH);
  expect((await claim(gate, id, WISH))[0]).toBe('needs_approval');
  await expect(answer(at, id, 'approved', { digest: 'other' })).rejects.toThrow(String(id));
  await expect(answer(at, id, 'approved', { why: ' ' })).rejects.toThrow('reason');
  await answer(at, id);
  await answer(at, id, 'rejected');
  await expect(answer(at, id)).rejects.toThrow('rejected');
  expect([(await claim(gate, id, WISH))[0], (await propose(at, WISH)).id]).toEqual([
    'rejected',
    id,
  ]);
  await recordStop(at, 'enough');
  expect((await claim(gate, id, WISH))[0]).toBe('stopped');
  expect(await recorded(at, 'approval_used')).toEqual([]);
});

test('an approval expires, even where the gate has already seen it', async () => {
  const { gate, id } = await approved({ ...WISH, lifetime: 600 });
  await claim(gate, id, { ...WISH, command: [] });
  const spy = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 601_000);
  onTestFinished(() => spy.mockRestore());
  expect(await claim(gate, id, WISH)).toEqual([
    'needs_approval',
    expect.stringContaining('expired'),
  ]);
});

test("revoking the approver's key ends an approval that is in use", async () => {
  const { gate, at, id } = await approved();
  await claim(gate, id, WISH);
  expect(await reasonOf(gate, A)).toBe('ok');
  await revoke(at, [(await recorded(at, 'approval'))[0].key], 'lost');
  expect(await reasonOf(gate, A)).toBe('needs_approval');
});

test('an approval for one request admits one, of that method, and no raw stream', async () => {
  const wish = {
    ...CALLER,
    targets: ['a.lab.test'],
    request: { method: 'POST', url: 'https://a.lab.test/x' },
  };
  const { gate, id } = await approved(wish);
  await claim(gate, id, wish);
  const post = { ...A, method: 'POST' };
  const each = [
    A,
    { ...post, stage: 'stream' },
    { ...A, stage: 'lookup' },
    { ...A, stage: 'connect' },
    post,
    post,
  ];
  expect((await Promise.all(each.map((request) => reasonOf(gate, request)))).join()).toBe(
    'needs_approval,needs_approval,ok,ok,ok,needs_approval',
  );
  expect(gate.state.review(post).reason).toBe('ok');
});

test('a run proposes each host once, and goes only where the answer is yes', async () => {
  const { gate, at } = await openGate(FIELDS, CALLER);
  const asked = [];
  gate.state.events.on('proposal', (id, host) => asked.push([id, host]));
  await begin(gate, { byHost: true, command: ['true'] });
  await Promise.all([A, A, get('https://out.test/')].map((request) => gate.admit(request)));
  expect(await reasonOf(gate, A)).toBe('needs_approval');
  await answer(at, asked[0][0]);
  const other = await gateAt(at, CALLER);
  expect((await claim(other, asked[0][0], WISH))[0]).toBe('needs_approval');
  expect(await reasonOf(gate, A)).toBe('ok');
  const both = { ...A, also: [B.target] };
  expect(await reasonOf(gate, both)).toBe('needs_approval');
  await answer(at, asked[1][0], 'rejected');
  expect([await reasonOf(gate, both), await reasonOf(gate, A)]).toEqual(['rejected', 'ok']);
  expect(asked.map(([, host]) => host)).toEqual(['a.lab.test', 'b.lab.test']);
  expect(await recorded(at, 'approval_used')).toMatchObject([{ run: gate.state.run }]);
  const many = Array.from({ length: 25 }, (_, at) => ({ target: parseTarget(`h${at}.lab.test`) }));
  await Promise.all(many.map((request) => gate.admit(request)));
  expect(asked).toHaveLength(2 + 20);
});

test("a proposal's record has no path, query or password", async () => {
  const { at } = await openGate(FIELDS);
  const targets = ['https://a.lab.test/reset/secret', 'b.lab.test:8443', '10.0.0.0/8'];
  expect((await propose(at, { ...WISH, targets })).targets).toEqual(targets);
  expect((await recorded(at, 'proposal'))[0].targets).toEqual([
    'https://a.lab.test',
    ...targets.slice(1),
  ]);
});

test.each([
  [{ lifetime: 1 }, { lifetime: 0.9 }],
  [{ lifetime: 86_400 }, { lifetime: 86_401 }],
  [{}, { lifetime: Number.NaN }],
  [{ targets: Array(100).fill('a.test') }, { targets: Array(101).fill('a.test') }],
  [{ action: 'x'.repeat(255) }, { action: 'x'.repeat(256) }],
  [{ tool: 'curl' }, { tool: 'curl -u me:secret' }],
  [{}, { targets: ['http://['] }],
])('a wish at a limit passes, and one past it does not (%#)', (within, past) => {
  expect(() => checkProposalInput({ ...WISH, ...within })).not.toThrow();
  expect(() => checkProposalInput({ ...WISH, ...past })).toThrow();
});

test('an approval whose use was not committed is not held', async () => {
  const { gate, id } = await approved();
  const mend = failCommits();
  expect((await claim(gate, id, WISH))[0]).toBe('unrecordable');
  mend();
  expect(await reasonOf(gate, A)).toBe('needs_approval');
});

test('a host that reads as a pattern is never proposed, and a lapsed one is proposed again', async () => {
  const { gate, at } = await openGate(FIELDS, CALLER);
  await begin(gate, { byHost: true, command: ['true'], lifetime: 600 });
  for (const request of [get('https://*.lab.test/'), A, A]) await gate.admit(request);
  const spy = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 601_000);
  onTestFinished(() => spy.mockRestore());
  await gate.admit(A);
  expect((await recorded(at, 'proposal')).flatMap(({ targets }) => targets)).toEqual([
    'a.lab.test',
    'a.lab.test',
  ]);
});

test('a proposal whose details were altered cannot be approved', async () => {
  const { at } = await openGate(FIELDS);
  const { id } = await propose(at, WISH);
  const altered = Buffer.from(JSON.stringify({ targets: ['a.lab.test'], command: ['ls'] }));
  const spy = vi.spyOn(Ledger.prototype, 'attachment').mockResolvedValue(altered);
  onTestFinished(() => spy.mockRestore());
  expect(await listProposals(at)).toMatchObject([{ intact: false, command: null }]);
  await expect(answer(at, id)).rejects.toThrow(String(id));
});

test('a run proposes at most 500 hosts, however many have lapsed', async () => {
  const { gate } = await openGate(FIELDS, CALLER);
  const date = heldDate();
  await begin(gate, { byHost: true, lifetime: 1 });
  const ask = (n) => gate.admit(get(`https://host${n}.lab.test/`));
  for (let from = 0; from < 500; from += 20, date.now += 2000) {
    const asked = await Promise.all(Array.from({ length: 20 }, (_, n) => ask(from + n)));
    expect(asked.at(-1).message).not.toContain('500');
  }
  expect((await ask(500)).message).toContain('500');
});

test('each proposed host is announced once', async () => {
  const { gate } = await openGate(FIELDS, CALLER);
  const announced = [];
  gate.state.events.on('proposal', (_, host) => announced.push(host));
  await begin(gate, { byHost: true });
  for (const request of [A, B, A]) await gate.admit(request);
  expect(announced).toEqual(['a.lab.test', 'b.lab.test']);
});

test('a host that one approval was narrowed away from may be covered by another', async () => {
  const { gate, at } = await openGate(FIELDS, CALLER);
  for (const only of ['a.lab.test', 'b.lab.test']) {
    const wish = { ...WISH, targets: ['*.lab.test'], command: [only] };
    const { id } = await propose(at, wish);
    const { approvals } = await answer(at, id, 'approved', { only: [only, only] });
    expect(approvals).toMatchObject([{ why: 'seen', only: [only] }]);
    await claim(gate, id, wish);
  }
  const requests = [A, B, get('https://c.lab.test/')];
  const reasons = await Promise.all(requests.map((request) => reasonOf(gate, request)));
  expect(reasons).toEqual(['ok', 'ok', 'needs_approval']);
});

test('an approval is not spent under an ROE that was edited since the gate last looked', async () => {
  const { gate, at, files, id } = await approved();
  files.write('roe.yaml', files.read('roe.yaml').replace('*.lab.test', '*.test'));
  expect(await claim(gate, id, WISH)).not.toBe(null);
  expect(await recorded(at, 'approval_used')).toEqual([]);
});

test.each([
  ['10.0.0.1-10.0.0.200', true],
  ['10.0.0.1', true],
  ['10.0.0.1:443', true],
  ['10.0.0.1:22', false],
  ['10.0.1.1', false],
  ['a1-2', false],
  ['1-2a', false],
])('narrowing to %s is within the proposal: %s', (only, within) => {
  const record = { index: 1, targets: ['10.0.0.1:443'] };
  const check = expect(() => checkNarrowing(record, [only]));
  (within ? check.not : check).toThrow('cannot be widened');
});
