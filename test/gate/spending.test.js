// Approvals at a gate that holds several, asks for many, or has fallen behind its engagement.
import { expect, test } from 'vitest';
import { answerProposal, propose } from '../../src/control/approvals/approvals.js';
import { recordStop } from '../../src/control/stop.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { UNLIMITED } from '../support/engagement.js';
import { amend, beforeNextWrite, begin, claim, get, openGate, recorded } from '../support/gate.js';

const FIELDS = { ...UNLIMITED, in_scope_targets: ['*.lab.test', '10.0.0.0/8'] };
const CALLER = { actor: 'agent', action: 'exploit' };
const [A, B] = [get('https://a.lab.test/'), get('https://b.lab.test/')];
const wishFor = (host, more) => ({ ...CALLER, targets: [host], ...more });
const oneRequest = (host) => wishFor(host, { request: { method: 'GET', url: `https://${host}/` } });
const hostsIn = async (at) => (await recorded(at, 'proposal')).flatMap(({ targets }) => targets);

async function approve(at, wish) {
  const { id } = await propose(at, wish);
  await answerProposal(at, id, 'approved', { why: 'seen' });
  return id;
}

async function asking(about = {}) {
  const open = await openGate(FIELDS, CALLER);
  await begin(open.gate, { byHost: true, ...about });
  return open;
}

test('an approval is not spent under an ROE that has been edited since the gate read it', async () => {
  const { gate, at, files } = await openGate(FIELDS, CALLER);
  const wish = wishFor('a.lab.test');
  const id = await approve(at, wish);
  await gate.state.refresh();
  files.write('roe.yaml', 'edited');
  expect((await claim(gate, id, wish))[1]).toContain('no longer in force');
  expect([await recorded(at, 'approval_used'), gate.state.closure[0]]).toEqual([
    [],
    'unauthorized',
  ]);
});

test('a claim says that its proposal waits, and brings the gate up to date', async () => {
  const { gate, at } = await openGate(FIELDS, CALLER);
  const wish = wishFor('a.lab.test');
  const { id } = await propose(at, wish);
  expect((await claim(gate, id, wish))[1]).toBe(`Proposal ${id} waits for a person to approve it.`);
  beforeNextWrite(() => recordStop(at, 'enough'));
  expect([(await claim(gate, id, wish))[0], gate.state.closure[0]]).toEqual(['stopped', 'stopped']);
});

test('each approval for one request is used up by its own request alone', async () => {
  const { gate, at } = await asking();
  for (const wish of ['a.lab.test', 'b.lab.test'].map(oneRequest))
    await claim(gate, await approve(at, wish), wish);
  const reasons = [];
  for (const request of [A, { ...B, also: [A.target] }, B, B])
    reasons.push((await gate.admit(request)).reason);
  expect(reasons).toEqual(['ok', 'needs_approval', 'ok', 'needs_approval']);
  expect((await hostsIn(at)).slice(2)).toEqual(['a.lab.test', 'b.lab.test']);
});

test('a refusal says that an approval does not cover it, only where there is one', async () => {
  const { gate, at } = await openGate(FIELDS, CALLER);
  expect([(await gate.admit(B)).message, await hostsIn(at)]).toEqual([
    expect.stringMatching(/at L\d\.$/),
    [],
  ]);
  const wish = wishFor('a.lab.test');
  await claim(gate, await approve(at, wish), wish);
  expect((await gate.admit(B)).message).toMatch(/at L\d\. The approval .* does not cover this\.$/);
  expect((await gate.admit(get('https://out.test/'))).message).not.toContain('approval');
});

test('a host that was rejected, and then approved in its own right, does not stand in the way of another', async () => {
  const { gate, at } = await asking();
  await gate.admit(A);
  await answerProposal(at, (await recorded(at, 'proposal'))[0].index, 'rejected', { why: 'no' });
  const wish = wishFor('a.lab.test');
  await claim(gate, await approve(at, wish), wish);
  expect((await gate.admit({ ...A, also: [B.target] })).reason).toBe('needs_approval');
});

test('a target that would not be a sound scope entry is never proposed', async () => {
  const { gate, at } = await asking();
  for (const text of ['10.0.0.9/24', '10.0.0.0/24'])
    expect((await gate.admit({ target: parseTarget(text) })).reason).toBe('needs_approval');
  expect(await hostsIn(at)).toEqual(['10.0.0.0/24']);
});

test('an amendment that comes during a claim does not close the gate', async () => {
  const open = await openGate(FIELDS, CALLER);
  const wish = wishFor('a.lab.test');
  const id = await approve(open.at, wish);
  beforeNextWrite(() => amend(open, { rules: ['One'] }));
  expect([(await claim(open.gate, id, wish))[0], open.gate.state.closure]).toEqual([
    'needs_approval',
    null,
  ]);
});

test('an approval is not cited for a request that needs none', async () => {
  const { gate, at } = await openGate(FIELDS);
  const wish = { actor: 'person', targets: [] };
  await claim(gate, await approve(at, wish), wish);
  await gate.admit(A);
  expect(
    (await recorded(at, 'decision')).map(({ reason, approval }) => [reason, approval]),
  ).toEqual([['ok', undefined]]);
});
