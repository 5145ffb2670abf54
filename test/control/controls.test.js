// What an operator can and cannot change, as a gate then sees it.
import { expect, test } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import {
  addSupportingHost,
  liftHalt,
  readControlState,
  revoke,
  roeToRevoke,
  signerToRevoke,
} from '../../src/control/controls.js';
import { recordNotified, recordStop } from '../../src/control/stop.js';
import { authorize } from '../support/authorize.js';
import { CISO, Engagement, fromNow, sshKey } from '../support/engagement.js';
import { append, gateAt, get, inForce, OFFLINE, openGate, recorded } from '../support/gate.js';

const FIELDS = { in_scope_targets: ['app.lab.test:443'], out_of_scope_targets: ['hr.lab.test'] };
const reasonOf = async (gate, host) =>
  (await gate.admit({ ...get(`https://${host}/`), stage: 'lookup' })).reason;

test('a supporting host is one exact host that is neither excluded nor a target', async () => {
  const { gate, at } = await openGate(FIELDS);
  for (const [host, said, ranges] of [
    ['*.lab.test', 'not one exact host'],
    ['cdn.lab.test:0', 'not one exact host'],
    ['cdn.lab.test/x', 'not one exact host'],
    ['hr.lab.test', 'is excluded'],
    ['app.lab.test:8443', 'is a target'],
    ['cdn.lab.test', 'not an address', ['10.0.0.1/8']],
    ['cdn.lab.test', 'not an address', ['nowhere']],
  ])
    await expect(async () => addSupportingHost(at, host, 'why', ranges)).rejects.toThrow(said);
  expect(await reasonOf(gate, 'cdn.lab.test')).toBe('out_of_scope');
  expect(await addSupportingHost(at, 'CDN.lab.test', 'why', ['10.0.0.0/8', '10.0.0.1'])).toBe(
    'cdn.lab.test',
  );
  expect(await addSupportingHost(at, 'idp.lab.test:8443', 'why')).toBe('idp.lab.test:8443');
  expect(await reasonOf(gate, 'cdn.lab.test')).toBe('ok');
});

test('where the ROE forbids added hosts, not even a record adds one', async () => {
  const { gate, at } = await openGate({ operator_may_add_supporting_hosts: false });
  await expect(addSupportingHost(at, 'cdn.lab.test', 'why')).rejects.toThrow('does not let');
  await append(at, { type: 'support', host: 'cdn.lab.test', why: 'why' });
  expect(await reasonOf(gate, 'cdn.lab.test')).toBe('out_of_scope');
});

test('only a halted or slowed host can be lifted, and only that one is', async () => {
  const { gate, at } = await openGate(FIELDS);
  const distress = (host, state) => append(at, { type: 'distress', host, state, rate: 2 });
  await distress('app.lab.test', 'halted');
  await distress('api.lab.test', 'slowed');
  expect(await liftHalt(at, 'api.lab.test', 'why')).toEqual({ host: 'api.lab.test', rate: null });
  await expect(liftHalt(at, 'api.lab.test', 'why')).rejects.toThrow('These are: app.lab.test.');
  expect(await reasonOf(gate, 'app.lab.test')).toBe('distress');
  expect(await liftHalt(at, 'https://APP.lab.test/', 'why')).toEqual({
    host: 'app.lab.test',
    rate: 2,
  });
  expect(await reasonOf(gate, 'app.lab.test')).toBe('ok');
});

test('revoking a person revokes their keys, and an ROE is named by 8 digits or more', async () => {
  const { gate, at } = await openGate(FIELDS);
  const controlState = await readControlState(at);
  const [{ roe, key }] = controlState.authorized;
  for (const prefix of [undefined, roe.slice(0, 8), `SHA256:${roe.toUpperCase()}`])
    expect(roeToRevoke(controlState, prefix)).toBe(roe);
  for (const prefix of [roe.slice(0, 7), 'zzzzzzzz'])
    expect(() => roeToRevoke(controlState, prefix)).toThrow('No authorized ROE');
  expect(roeToRevoke(controlState, '0'.repeat(64))).toBe('0'.repeat(64));
  expect([key, CISO, 'x@acme.test'].map((text) => signerToRevoke(controlState, text))).toEqual([
    [key],
    [CISO, key],
    ['x@acme.test'],
  ]);
  await revoke(at, [key], 'left');
  expect(await reasonOf(gate, 'app.lab.test')).toBe('unauthorized');
  await expect(addSupportingHost(at, 'cdn.lab.test', 'why')).rejects.toThrow('revoked');
});

test('a stop outlasts authorization, unless that says to resume', async () => {
  const { gate, at } = await openGate(FIELDS);
  await expect(recordNotified(at, 'desk')).rejects.toThrow('never been stopped');
  const { stop } = await recordStop(at, 'enough');
  await recordNotified(at, 'desk', 'again');
  expect(await recorded(at, 'stop')).toHaveLength(1);
  expect(await recorded(at, 'stop_notified')).toMatchObject([{ stop: stop.index, call: 'desk' }]);
  expect([(await authorize(at, OFFLINE)).stopped, await reasonOf(gate, 'app.lab.test')]).toEqual([
    true,
    'stopped',
  ]);
  await authorize(at, { ...OFFLINE, resume: 'agreed' });
  expect(await reasonOf(gate, 'app.lab.test')).toBe('ok');
  await recordNotified(at, 'desk', 'once more');
  expect(await reasonOf(gate, 'app.lab.test')).toBe('stopped');
});

test('a signed amendment takes effect at a running gate, and a faulty one changes nothing', async () => {
  const { gate, at, files } = await openGate(FIELDS);
  const amend = async (more, key) => {
    const changes = {
      in_scope_targets: ['new.lab.test'],
      supersedes: gate.state.snapshot.authorization.digest,
      ...more,
    };
    const file = files.sign(changes, { file: 'next.yaml', key });
    return (await authorize(at, { ...OFFLINE, file })).record.authorized;
  };
  expect(await amend({}, sshKey(CISO))).toBe(false);
  expect(await amend({ time_window: { start: fromNow(-99), end: fromNow(-9) } })).toBe(false);
  expect(await reasonOf(gate, 'new.lab.test')).toBe('out_of_scope');
  expect(await recorded(at, 'authorization_refused')).toHaveLength(2);
  expect(await amend({})).toBe(true);
  expect([await reasonOf(gate, 'new.lab.test'), await reasonOf(gate, 'app.lab.test')]).toEqual([
    'ok',
    'out_of_scope',
  ]);
});

test('the list of authorizers cannot grow without consent', async () => {
  const { at, files } = await inForce(FIELDS);
  files.write('allowed-authorizers', files.key.line + sshKey('x@acme.test').line);
  expect((await authorize(at, OFFLINE)).record.authorized).toBe(false);
});

test("an excluded name's address is refused, even after a later lookup fails", async () => {
  const files = new Engagement({
    in_scope_targets: ['127.0.0.0/29', 'app.lab.test'],
    out_of_scope_targets: ['hr.lab.test', '*.old.test', '127.0.0.7'],
  });
  files.sign();
  const at = engagementAt(files.folder);
  for (const hosts of [files.write('hosts', '127.0.0.2 hr.lab.test # payroll\n'), undefined]) {
    const { record } = await authorize(at, { ...OFFLINE, hosts });
    expect(record.excluded_addresses).toEqual({ 'hr.lab.test': ['127.0.0.2'] });
    expect(JSON.stringify(record.warnings)).toContain('*.old.test');
  }
  const gate = await gateAt(at);
  expect([await reasonOf(gate, '127.0.0.2'), await reasonOf(gate, '127.0.0.3')]).toEqual([
    'out_of_scope',
    'ok',
  ]);
  expect((await recorded(at, 'exclusion_lookup'))[0].names).toEqual(['hr.lab.test']);
});
