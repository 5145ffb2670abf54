// Ledgers that the operator's own key has signed, each with one thing that no gate would allow.
import { beforeAll, expect, test } from 'vitest';
import { proofText } from '../../src/casework/bundle.js';
import { answerProposal, propose } from '../../src/control/approvals/approvals.js';
import { Gate } from '../../src/gate/gate.js';
import { withLedger } from '../../src/ledger/open.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { CISO, Engagement, fromNow, sshKey } from '../support/engagement.js';
import { begin, claim, closeGate } from '../support/gate.js';
import { REMIT, run, scratch } from '../support/run.js';
import { at, bundleOf, forge, packing, putInForce, saved, verifyText } from './proof.js';

let engagement, honest, plain, approved, first, digest;
const lead = sshKey('lead@acme.test');
const keys = () => engagement.key.line + lead.line;
const NOW = fromNow(600);

beforeAll(async () => {
  engagement = new Engagement({
    in_scope_targets: [
      'app.lab.test',
      'two.lab.test',
      { host: 'ro.lab.test', methods: ['GET'] },
      { host: 'port.lab.test', ports: [443] },
    ],
    out_of_scope_targets: ['app.lab.test/admin', 'billing.lab.test', '192.0.2.9'],
    approvers: [lead.email],
    rules_of_engagement: {
      forbidden: ['exfil'],
      forbidden_tools: ['hydra'],
      require_approval: ['exploit'],
      caps: { requests: 3, bytes: 1000 },
      blackouts: [{ start: fromNow(1800), end: fromNow(2400) }],
    },
  });
  engagement.write('allowed-authorizers', keys());
  engagement.sign({ in_scope_targets: ['old.lab.test'], out_of_scope_targets: [] });
  first = await putInForce(engagement);
  engagement.sign({ supersedes: first });
  digest = await putInForce(engagement);
  const wish = { actor: 'person', action: 'exploit', targets: ['app.lab.test'] };
  const { id } = await propose(at(engagement), wish);
  await answerProposal(at(engagement), id, 'approved', { why: 'agreed', key: lead.path });
  const gate = await Gate.open(at(engagement), { door: 'proxy' });
  await begin(gate);
  await claim(gate, id, wish);
  const request = {
    target: parseTarget('https://app.lab.test/'),
    stage: 'request',
    method: 'POST',
  };
  await gate.admit(request);
  await gate.admit({ ...request, action: 'exploit' });
  await gate.admit({ target: parseTarget('billing.lab.test') });
  await closeGate(gate);
  honest = await bundleOf(engagement);
  [plain, approved] = honest.records.filter(({ reason }) => reason === 'ok');
});

function allowed(changes = {}, base = plain) {
  const record = { ...base, time: NOW, ...changes };
  return { ...record, scope_ref: changes.scope_ref ?? refOf(record) };
}
const refOf = ({ host, action, time }) => `${host}::${action}::${time}`;
const stamped = (event) => ({ time: NOW, operator: 'someone', ...event });
const ending = (...more) =>
  forge(engagement, { ...honest, records: [...honest.records, ...more.map(stamped)] });
const callback = (changes) => allowed({ stage: 'callback', port: 4444, ...changes });
const why = 'a reason';
const support = (host) => ({ type: 'support', host, why });
const halt = { type: 'distress', host: 'app.lab.test', state: 'halted', signal: 'errors' };

test.each([
  ['nothing', () => []],
  ['one more allowed request', () => [allowed()]],
  ['a callback from a target', () => [callback({})]],
  ['an approved request', () => [allowed({}, approved)]],
  ['a stop that was lifted', () => [{ type: 'stop', why }, { type: 'resume', why }, allowed()]],
  ['a halt that was lifted', () => [halt, { type: 'lift', host: halt.host, why }, allowed()]],
  ['an added host', () => [support('cdn.test'), allowed({ host: 'cdn.test', role: 'supporting' })]],
  ['a capture', () => [{ type: 'capture', kind: 'http', of: plain.index }]],
])('control: a ledger that ends in %s verifies', async (_, more) => {
  expect((await verifyText(ending(...more()), keys())).faults).toEqual([]);
});

test.each([
  ['an unlisted host', () => [allowed({ host: 'other.test' })], /out_of_scope/],
  ['a host of the superseded ROE', () => [allowed({ host: 'old.lab.test' })], /out_of_scope/],
  ['the superseded ROE', () => [allowed({ host: 'old.lab.test', roe: first })], /not in force/],
  ['an excluded path', () => [allowed({ path: '/admin' })], /out_of_scope/],
  ['an excluded path, escaped', () => [allowed({ path: '/x/../%61dmin' })], /out_of_scope/],
  ['an unlisted port', () => [allowed({ host: 'port.lab.test', port: 22 })], /out_of_scope/],
  ['an excluded address', () => [allowed({ address: '192.0.2.9' })], /out_of_scope/],
  ['a private address', () => [allowed({ address: '10.0.0.1' })], /out_of_scope/],
  ['an excluded alias', () => [allowed({ aliases: ['billing.lab.test'] })], /out_of_scope/],
  ['another name', () => [allowed({ also: ['billing.lab.test:443'] })], /out_of_scope/],
  ['a method', () => [allowed({ host: 'ro.lab.test' })], /forbidden/],
  ['an action', () => [allowed({ action: 'exfil' })], /forbidden/],
  ['a tool', () => [allowed({ tool: 'hydra' })], /forbidden/],
  [
    'a subprocess',
    () => [allowed({ tool: 'curl', programs: [{ name: 'curl' }, { name: 'hydra' }] })],
    /forbidden/,
  ],
  ["a stranger's callback", () => [callback({ host: '192.0.2.8' })], /out_of_scope/],
  [
    'a callback from an excluded address',
    () => [callback({ address: '192.0.2.9' })],
    /out_of_scope/,
  ],
  ['a datagram', () => [allowed({ stage: 'datagram' })], /forbidden/],
  ['an agent with no approval', () => [allowed({ actor: 'agent' })], /needs_approval/],
  ['an action with no approval', () => [allowed({ action: 'exploit' })], /needs_approval/],
  [
    'an approval for another host',
    () => [allowed({ host: 'two.lab.test' }, approved)],
    /no approval/,
  ],
  [
    'an approval for one name of two',
    () => [allowed({ also: ['two.lab.test:443'] }, approved)],
    /no approval/,
  ],
  ['an approval for another action', () => [allowed({ action: 'dos' }, approved)], /no approval/],
  ['an approval for another run', () => [allowed({ run: 99 }, approved)], /no approval/],
  [
    'an approver who was revoked',
    () => [{ type: 'revocation', revoked: [lead.email], why }, allowed({}, approved)],
    /no approval/,
  ],
  ['a time past the window', () => [allowed({ time: fromNow(9000) })], /expired/],
  ['a blackout', () => [allowed({ time: fromNow(2000) })], /blackout/],
  ['a time that goes back', () => [allowed({ time: fromNow(-600) })], /before the record/],
  ['a stop', () => [{ type: 'stop', why }, allowed()], /stopped by record/],
  ['a pause', () => [{ type: 'pause', why }, allowed()], /paused by record/],
  ['a halt', () => [halt, allowed()], /distress/],
  ['a close', () => [{ type: 'close', report: '' }, { type: 'resume', why }, allowed()], /closed/],
  ['a revoked ROE', () => [{ type: 'revocation', revoked: [digest], why }, allowed()], /revoked/],
  ['a revoked signer', () => [{ type: 'revocation', revoked: [CISO], why }, allowed()], /revoked/],
  ['the cap on requests', () => [allowed(), allowed()], /cap of 3/],
  [
    'the cap on bytes',
    () => [{ type: 'cap_reached', cap: 'bytes', limit: 1000 }, allowed()],
    /over_budget/,
  ],
  [
    'an added host that is excluded',
    () => [support('billing.lab.test'), allowed({ host: 'billing.lab.test', role: 'supporting' })],
    /out_of_scope/,
  ],
  [
    'an added host as a target',
    () => [support('cdn.test'), allowed({ host: 'cdn.test' })],
    /misstates/,
  ],
  ['an added wildcard', () => [support('*.other.test')], /not one host/],
  [
    "another host's scope_ref",
    () => [allowed({ scope_ref: `x.test::probe::${NOW}` })],
    /scope_ref/,
  ],
  [
    'a capture of a refusal',
    () => [{ type: 'capture', kind: 'http', of: approved.index + 1 }],
    /allowed nothing/,
  ],
  ['an earlier ROE again', () => [{ ...honest.records[2], time: NOW }], /superseded/],
  ['a record of no known shape', () => [allowed({ stage: 'other' })], /no such record/],
  ['a misshapen control record', () => [{ type: 'revocation' }], /not one that Remit writes/],
])('the replay names the record that breaks a rule: %s', async (_, more, message) => {
  const index = honest.records.length + more().length - 1;
  expect(await verifyText(ending(...more()), keys())).toMatchObject({
    ok: false,
    faults: [{ first: index, message: expect.stringMatching(message) }],
  });
});

test("an approval counts only if it is signed, and by a key of the client's", async () => {
  const records = honest.records.map((each) =>
    each.type === 'approval' ? { ...each, signature: '' } : each,
  );
  const fault = { faults: [{ first: approved.index }] };
  expect(await verifyText(forge(engagement, honest), keys())).toMatchObject({ ok: true });
  expect(await verifyText(forge(engagement, { ...honest, records }), keys())).toMatchObject(fault);
  expect(await verifyText(honest.text, engagement.key.line)).toMatchObject(fault);
});

test('no key is trusted for being in the bundle, and no ROE may be changed or left out', async () => {
  const messages = async (...given) =>
    (await verifyText(...given)).faults.map(({ message }) => message);
  expect(await messages(honest.text, sshKey(CISO).line)).toEqual([
    expect.stringMatching(/^Record 2 .*--signers does not give/),
    expect.stringMatching(/^Record 3 .*--signers does not give/),
  ]);
  await expect(verifyText(honest.text)).rejects.toThrow('--signers FILE');
  expect(await messages(honest.text.replace('- two.lab', '- ten.lab'), keys())).toEqual([
    expect.stringMatching(/^Record 3 .*was changed/),
  ]);
  expect(
    await messages(forge(engagement, { ...honest, roes: honest.roes.slice(1) }), keys()),
  ).toEqual([expect.stringMatching(/^Record 2 .*is missing/)]);
});

test('each record can be proved alone, and not once it is changed', async () => {
  for (const record of honest.records) {
    const proof = await packing(engagement, (what) => proofText(what, record.index));
    expect(await verifyText(proof, keys())).toMatchObject({ faults: [], record });
    const lines = proof.split('\n');
    const place = lines.findLastIndex((line) => line && JSON.parse(line).index === record.index);
    const forged = lines
      .with(place, lines[place].replace('"operator":"', '"operator":"x'))
      .join('\n');
    expect((await verifyText(forged, keys())).faults).toMatchObject([{ first: record.index }]);
  }
});

test('the command names an out-of-scope record: in the engagement, in a bundle and alone', async () => {
  const { index: _, prev, operator, ...event } = allowed({ host: 'other.test' });
  const index = await withLedger(at(engagement), (ledger) => ledger.record(event));
  const [bundle, proof] = [saved(honest.text), saved(honest.text)];
  await engagement.must('bundle', '--out', bundle);
  await engagement.must('prove', String(index), '--out', proof);
  const signers = ['--signers', saved(keys())];
  for (const args of [
    ['-C', engagement.folder],
    [bundle, ...signers],
    [proof, ...signers],
  ]) {
    expect(await run([...REMIT, 'verify', ...args], { cwd: scratch() })).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(`does not verify.\n  Record ${index} allowed other.test:443/ `),
    });
  }
});
