// The gate itself, in this process: what closes it, and what opens it again.
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { machineName } from '../../src/base/machine.js';
import { pause, revoke } from '../../src/control/controls.js';
import { recordStop } from '../../src/control/stop.js';
import { outOfScope } from '../../src/gate/run.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { Engagement, fromNow, sshKey, UNLIMITED } from '../support/engagement.js';
import {
  append,
  begin,
  claim,
  closeGate,
  failCommits,
  gateAt,
  get,
  heldDate,
  inForce,
  openGate,
  recorded,
  spyOn,
} from '../support/gate.js';
import { scratch } from '../support/run.js';

const [APP, OUT] = [get('https://app.lab.test/'), get('https://out.lab.test/')];
const ONE_SLOT = {
  rules_of_engagement: { rate: { per_host: '1000/s', burst: 9, concurrency: 1 } },
};
const CAPTURE = {
  about: { kind: 'http', of: 1, host: 'app.lab.test' },
  bytes: Buffer.from('seen'),
};
const reasonOf = async (gate, request = APP, manner) => (await gate.admit(request, manner)).reason;

test('a decision is in the store by the time that it is given', async () => {
  const { gate, at } = await openGate(UNLIMITED, { tool: 'curl', action: 'recon' });
  const announced = [];
  gate.state.events.on('outcome', ({ event }) => announced.push(event.reason));
  const given = await Promise.all([gate.admit({ ...APP, action: 'probe' }), gate.admit(OUT)]);
  expect(await recorded(at, 'decision')).toMatchObject([
    { reason: 'ok', index: given[0].index, door: 'library', tool: 'curl', action: 'recon' },
    { reason: 'out_of_scope', index: given[1].index },
  ]);
  expect(announced).toEqual(['ok', 'out_of_scope']);
});

test("a request cannot say that it is a person's at an agent's gate", async () => {
  const { gate } = await openGate(UNLIMITED, { actor: 'agent' });
  expect(await reasonOf(gate, { ...APP, actor: 'person' })).toBe('needs_approval');
});

const SPOILERS = {
  'a stop': ['stopped', ({ at }) => recordStop(at, 'enough')],
  'a revocation': [
    'unauthorized',
    ({ at, gate }) => revoke(at, [gate.state.snapshot.authorization.digest], 'no'),
  ],
  'an edit': [
    'unauthorized',
    ({ files }) => files.write('roe.yaml', files.read('roe.yaml').replace('app.', 'apps.')),
  ],
  'a signed ROE that was never authorized': [
    'unauthorized',
    ({ files }) => files.sign({ engagement_id: 'B' }),
  ],
  'a removed ROE': ['unauthorized', ({ files }) => rmSync(files.path('roe.yaml'))],
  'one more authorizer': [
    'unauthorized',
    ({ files }) => files.write('allowed-authorizers', files.key.line + sshKey('x@acme.test').line),
  ],
};

for (const [name, [reason, spoil]] of Object.entries(SPOILERS)) {
  test(`${name} refuses the very next request, and a new run`, async () => {
    const open = await openGate(UNLIMITED);
    const { gate, at } = open;
    const idle = await gateAt(at);
    expect([await reasonOf(gate), gate.state.closure]).toEqual(['ok', null]);
    await spoil(open);
    const changed = once(gate.state.events, 'change');
    expect(await reasonOf(gate)).toBe(reason);
    await changed;
    await idle.state.refresh();
    expect(idle.state.review(APP).reason).toBe(reason);
    expect([(await begin(idle))[0], idle.state.run]).toEqual([reason, undefined]);
    expect(await recorded(at, 'run')).toMatchObject([{ refused: reason }]);
  });
}

test.each([
  ['a stop', 'stopped'],
  ['an edit', 'unauthorized'],
])('a run notices %s with no request to prompt it', async (name, reason) => {
  const open = await openGate(UNLIMITED);
  expect(await begin(open.gate)).toBe(null);
  const changed = once(open.gate.state.events, 'change');
  await SPOILERS[name][1](open);
  await changed;
  expect(open.gate.state.closure[0]).toBe(reason);
});

test('a clock that is set back closes the gate', async () => {
  const { gate } = await openGate(UNLIMITED);
  await gate.admit(APP);
  const spy = vi.spyOn(Date, 'now').mockReturnValue(Date.now() - 60_000);
  onTestFinished(() => spy.mockRestore());
  const reasons = [gate.state.closure[0], gate.state.review(APP).reason, await reasonOf(gate)];
  expect(reasons).toEqual(Array(3).fill('unrecordable'));
});

test.each([
  ['unauthorized', {}],
  ['expired', { time_window: { start: fromNow(-7200), end: fromNow(-3600) } }],
])('an ROE that is signed and was never authorized is %s', async (reason, fields) => {
  const files = new Engagement(fields);
  files.sign();
  const gate = await gateAt(engagementAt(files.folder));
  expect(await reasonOf(gate)).toBe(reason);
  const { end } = files.roe.time_window;
  const date = heldDate();
  for (const ms of [-1000, -1, 0, 1]) {
    date.now = Date.parse(end) + ms;
    expect(gate.state.review(APP).allowed).toBe(false);
  }
});

test('with no engagement, or no ledger, all is refused', async () => {
  const nowhere = await gateAt(engagementAt(join(scratch(), 'none')));
  expect(await nowhere.admit(APP)).toMatchObject({ reason: 'unauthorized', index: null });
  const { at } = await inForce(UNLIMITED);
  writeFileSync(join(at.private, 'ledger.db'), 'not a database'.repeat(99));
  const gate = await gateAt(at);
  expect(await gate.admit(APP)).toMatchObject({ reason: 'unrecordable', index: null });
  expect(await reasonOf(gate, get('http://['))).toBe('malformed_target');
  expect((await claim(gate, 1, {}))[0]).toBe('unrecordable');
  expect((await begin(gate))[0]).toBe('unrecordable');
  expect([await gate.state.transact([], () => {}), await gate.capture(CAPTURE)]).toEqual([
    false,
    null,
  ]);
});

test('a commit that fails gives no permit, to those who wait either, until one succeeds', async () => {
  const { gate, at } = await openGate(ONE_SLOT);
  const [first, waiting] = [gate.admit(APP), gate.admit(APP)];
  const permit = await first;
  const mend = failCommits();
  const changed = once(gate.state.events, 'change');
  gate.release(permit);
  const refused = await Promise.all([waiting, gate.admit(OUT), gate.capture(CAPTURE)]);
  expect(refused).toMatchObject([
    { reason: 'unrecordable', index: null },
    { reason: 'out_of_scope', index: null },
    null,
  ]);
  await changed;
  expect([gate.state.closure[0], gate.state.review(APP).reason]).toEqual([
    'unrecordable',
    'unrecordable',
  ]);
  mend();
  expect([await reasonOf(gate), gate.state.closure]).toEqual(['ok', null]);
  expect(await recorded(at, 'decision')).toHaveLength(2);
});

test.each([
  ['record', (gate) => gate.state.record({ type: 'run_end', run: 1, status: 0 }), null],
  ['transaction', (gate) => gate.state.transact([], () => {}), false],
  ['claim', async (gate) => (await claim(gate, 1, {}))[0], 'unrecordable'],
])('a %s that fails closes the gate', async (_, act, result) => {
  const { gate } = await openGate(UNLIMITED);
  failCommits();
  expect([await act(gate), gate.state.closure[0]]).toEqual([result, 'unrecordable']);
});

test('a slot is held against every gate, and a second release frees nothing', async () => {
  const { gate, at } = await openGate(ONE_SLOT);
  const other = await gateAt(at);
  const impatient = (each) => reasonOf(each, APP, { abandoned: () => true });
  const first = await gate.admit(APP);
  expect([await impatient(gate), await impatient(other)]).toEqual(['over_budget', 'over_budget']);
  const next = gate.admit(APP);
  gate.release(first);
  expect((await next).allowed).toBe(true);
  gate.release(first);
  expect(await impatient(gate)).toBe('over_budget');
  const waiting = [gate.admit(APP), gate.admit(APP, { abandoned: () => false })];
  await gate.admit(OUT);
  await Promise.all([gate.close(), ...waiting]);
  expect(await gate.admit(APP)).toMatchObject({ allowed: false, index: null });
  expect(await reasonOf(other)).toBe('ok');
});

test('a pause refuses a check, and holds a request until it is resumed', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  await begin(gate);
  await pause(at, 'lunch');
  expect(await reasonOf(await gateAt(at, { door: 'check' }))).toBe('stopped');
  const held = gate.admit(APP);
  await gate.admit(OUT);
  const resumed = await append(at, { type: 'resume', why: 'back' });
  expect(await held).toMatchObject({ reason: 'ok', index: resumed + 1 });
});

test('a run is recorded from start to end, with its captures', async () => {
  const fields = { rules_of_engagement: { forbidden: ['dos'] } };
  const { gate, at } = await openGate(fields, { tool: 'curl -u me:secret' });
  const barred = await gateAt(at, { action: 'dos' });
  expect((await begin(barred, { command: ['curl'], upFront: true }))[0]).toBe('forbidden');
  expect(await begin(gate, { passthrough: true, command: ['curl'] })).toBe(null);
  const id = await gate.capture(CAPTURE);
  expect(String(await gate.state.ledger.attachment(id))).toBe('seen');
  const last = gate.capture(CAPTURE);
  await closeGate(gate, 3);
  expect(await last).toBeGreaterThan(id);
  expect(await recorded(at, 'run')).toMatchObject([
    { refused: 'forbidden' },
    { index: gate.state.run, tool: 'curl', passthrough: true, command_digest: expect.any(String) },
  ]);
  expect(await recorded(at, 'run_end')).toMatchObject([{ run: gate.state.run, status: 3 }]);
});

test('a run whose record fails does not begin, though the next write succeeds', async () => {
  const { gate } = await openGate(UNLIMITED);
  const { record } = gate.state;
  spyOn(gate.state, 'record').mockImplementationOnce(async function (event) {
    const mend = failCommits();
    const index = await record.call(this, event);
    mend();
    await this.transact([], () => {});
    return index;
  });
  expect([(await begin(gate))[0], gate.state.closure]).toEqual(['unrecordable', null]);
});

test('nothing is captured where the ROE says so', async () => {
  const { gate, at } = await openGate({ evidence_rules: { capture: false } });
  expect([await gate.capture(CAPTURE), await recorded(at, 'capture')]).toEqual([null, []]);
});

test('a named refusal is recorded once, whichever gate meets it', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  for (const [each, name] of [
    [gate, 'a'],
    [await gateAt(at), 'a'],
    [gate, 'b'],
  ])
    await each.admit(OUT, { once: name });
  expect(await recorded(at, 'decision')).toHaveLength(2);
});

test('a proposed target that no approval could help is refused at once', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  expect(await outOfScope(gate, ['app.lab.test', '*.lab.test', '10.0.0.1-10.0.0.9', '['])).toBe(
    null,
  );
  expect(await recorded(at, 'decision')).toEqual([]);
  expect((await outOfScope(gate, ['app.lab.test', 'out.lab.test'])).reason).toBe('out_of_scope');
});

test("Remit's own port is refused while its process lives", async () => {
  const { gate, at } = await openGate({ in_scope_targets: ['127.0.0.1'] });
  for (const [port, pid] of [
    [81, process.pid],
    [82, 2 ** 30],
  ])
    await append(at, { type: 'listen', port, pid, machine: machineName() });
  expect(await reasonOf(gate, get('http://127.0.0.1:81/'))).toBe('out_of_scope');
  expect(gate.state.review(get('http://127.0.0.1:82/')).reason).toBe('ok');
});

test("an ROE that was never authorized does not borrow an earlier one's record", async () => {
  const { gate, files } = await openGate(UNLIMITED);
  files.sign({
    in_scope_targets: ['out.lab.test'],
    supersedes: gate.state.snapshot.authorization.digest,
  });
  expect(await reasonOf(gate, OUT)).toBe('unauthorized');
});

test('a run acts on a stop even while it cannot write', async () => {
  const { gate, at } = await openGate(UNLIMITED);
  await begin(gate);
  const changed = once(gate.state.events, 'change');
  const { write } = Ledger.prototype;
  const stopper = await Ledger.open(at.private);
  const spy = vi.spyOn(Ledger.prototype, 'write').mockImplementation(async function (...args) {
    if (this !== stopper) await changed;
    return write.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  await stopper.record({ type: 'stop', why: 'enough' });
  await changed;
  expect(gate.state.closure[0]).toBe('stopped');
  await stopper.close();
});
