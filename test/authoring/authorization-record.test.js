// What a check of authorization records, leaves on disk, and refuses.
import { hash } from 'node:crypto';
import fs, { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveExclusions } from '../../src/authoring/authorize/exclusion-addresses.js';
import { archivedRoe, engagementAt } from '../../src/base/engagement.js';
import { pause, readControlState, revoke } from '../../src/control/controls.js';
import { recordStop } from '../../src/control/stop.js';
import { Resolver } from '../../src/gate/network/resolver.js';
import { saveRecord } from '../../src/ledger/authority/authorization-record.js';
import { peekPolicy } from '../../src/ledger/authority/peek.js';
import { operatorName } from '../../src/ledger/ledger.js';
import { compileTerms } from '../../src/policy/roe/terms.js';
import { authorize } from '../support/authorize.js';
import { CISO, Engagement, fromNow, roeWith, sshKey } from '../support/engagement.js';
import {
  amend,
  append,
  beforeNextWrite,
  changeList,
  gateAt,
  get,
  inForce,
  OFFLINE,
  recorded,
  signBlock,
  spyOn,
} from '../support/gate.js';

const COLLEAGUE = sshKey('deputy@acme.test');
const modeOf = (path) => statSync(path).mode & 0o777;
const lineOf = (files, start) =>
  files
    .read('roe.yaml')
    .split('\n')
    .findIndex((line) => line.trim().startsWith(start)) + 1;

function signed(fields) {
  const files = new Engagement(fields);
  files.sign();
  const at = engagementAt(files.folder);
  return { files, at, check: async () => (await authorize(at, OFFLINE)).record };
}

test('the record of a check repeats what was checked, and is saved as it is given', async () => {
  const window = { start: '2020-01-01T00:00:00Z', end: '2090-01-01T00:00:00Z' };
  const { files, at } = signed({
    time_window: window,
    out_of_scope_targets: ['hr.lab.test'],
    rules: ['Be kind'],
    evidence_rules: { redacted_tail_days: 10, ledger_years: 3 },
  });
  const { record, path, stopped } = await authorize(at, OFFLINE);
  const [[entry], [list]] = [
    await recorded(at, 'authorization'),
    await recorded(at, 'authorizers'),
  ];
  expect(record).toEqual({
    ...{ authorized: true, checked_at: entry.time, operator: operatorName(), supersedes: null },
    ...{ engagement_id: 'ACME-TEST', roe_digest: entry.roe, assurance: 'signed', attests: null },
    ...{ authorizer: files.roe.authorizer, signer: CISO, scheme: 'openssh', key: entry.key },
    ...{ authorizers_digest: list.digest, time_window: window, rules_not_enforced: ['Be kind'] },
    ...{ in_scope_targets: ['app.lab.test'], out_of_scope_targets: ['hr.lab.test'] },
    ...{ excluded_addresses: {}, errors: [], ledger_index: entry.index },
    warnings: expect.any(Array),
    checkpoint: expect.stringContaining(`\n${entry.index + 1}\n`),
  });
  expect([JSON.parse(readFileSync(path, 'utf8')), stopped]).toEqual([record, false]);
  expect(entry.retention).toEqual({
    window_end: '2090-01-01T00:00:00.000Z',
    restricted_until: '2090-01-31T00:00:00.000Z',
    redacted_tail_days: 10,
    ledger_years: 3,
  });
  expect([list.signatures, await recorded(at, 'exclusion_lookup')]).toEqual([[], []]);
  expect(readFileSync(archivedRoe(at, entry.roe), 'utf8')).toBe(files.read('roe.yaml'));
  expect(modeOf(join(at.private, 'roes'))).toBe(0o700);
  expect(modeOf(join(at.private, 'anchor.json'))).toBe(0o600);
});

test('a second check overwrites no record and no archive, and closes the private folder', async () => {
  const { at, files } = await inForce();
  const text = files.read('roe.yaml');
  files.write('roe.yaml', `# A comment\n${text}`);
  chmodSync(at.private, 0o755);
  const { record } = await authorize(at, OFFLINE);
  expect(readFileSync(archivedRoe(at, record.roe_digest), 'utf8')).toBe(text);
  expect([modeOf(at.private), (await recorded(at, 'authorizers')).length]).toEqual([0o700, 1]);
  const save = (checked_at) => basename(saveRecord(at, { checked_at }));
  expect([1, 2, 3].map(() => save('2001-02-03T04:05:06Z'))).toEqual(
    ['', '-2', '-3'].map((count) => `authz-check-20010203${count}.json`),
  );
  expect(() => save('no/such/folder')).toThrow('ENOENT');
});

test.each([
  ['missing', (files) => rmSync(files.path('roe.yaml'))],
  ['not YAML', (files) => files.write('roe.yaml', 'a: [')],
])('an ROE that is %s is refused on the record, with no facts', async (_, spoil) => {
  const { at, files } = await inForce();
  const anchor = files.read('.remit/anchor.json');
  files.write('.remit/cosignatures.json', '[]');
  spoil(files);
  rmSync(files.path('allowed-authorizers'));
  const { record } = await authorize(at, OFFLINE);
  expect(record).toMatchObject({
    ...{ authorized: false, engagement_id: null, roe_digest: null, assurance: null, signer: null },
    ...{ scheme: null, key: null, authorizers_digest: null, time_window: null, warnings: [] },
    ...{ in_scope_targets: [], out_of_scope_targets: [], rules_not_enforced: [] },
  });
  expect(record.errors.map(({ file }) => file)).toEqual(['roe.yaml', 'allowed-authorizers']);
  expect(await recorded(at, 'authorization_refused')).toMatchObject([
    { roe: null, errors: 2, index: record.ledger_index },
  ]);
  expect([files.read('.remit/anchor.json'), existsSync(at.cosignatures)]).toEqual([anchor, true]);
});

test('all faults are listed at once, by file and line, and warnings apart', async () => {
  const { at, files, check } = signed({
    asset_owner: { organization: 'Other' },
    time_window: { start: fromNow(-99), end: fromNow(-9) },
    in_scope_targets: ['app.lab.test', 'http://['],
  });
  files.write('roe.yaml', files.read('roe.yaml').replace('Duty', 'Other'));
  files.write('allowed-authorizers', `${files.key.line}nonsense\n`);
  const { errors, warnings, roe_digest } = await check();
  expect(errors.map(({ file, line }) => `${file}:${line}`)).toEqual([
    ...['- http://[', 'end:', 'signature:'].map((start) => `roe.yaml:${lineOf(files, start)}`),
    'allowed-authorizers:2',
  ]);
  expect(warnings.map(({ line }) => line)).toContain(lineOf(files, 'asset_owner'));
  expect(await recorded(at, 'authorization_refused')).toMatchObject([{ roe: roe_digest }]);
});

test('a window is refused only after its end, and remarked on only before its start', async () => {
  const [start, end] = ['2080-01-01T00:00:00Z', '2080-01-02T00:00:00Z'];
  const { files, check } = signed({ time_window: { start, end } });
  const [seen, now] = [[], spyOn(Date, 'now')];
  for (const time of [
    Date.parse(start) - 1,
    Date.parse(start),
    Date.parse(end),
    Date.parse(end) + 1,
  ]) {
    now.mockReturnValue(time);
    const { authorized, warnings } = await check();
    seen.push(`${authorized} ${warnings.some(({ line }) => line === lineOf(files, 'start:'))}`);
  }
  expect(seen).toEqual(['true true', 'true false', 'true false', 'false false']);
});

test('an attested ROE is refused once its document has changed', async () => {
  const files = new Engagement();
  const attests = { file: 'letter.pdf', sha256: hash('sha256', 'abc') };
  signBlock(files, { attests });
  const check = async (text) => {
    files.write('letter.pdf', text);
    return (await authorize(engagementAt(files.folder), OFFLINE)).record;
  };
  expect((await check('abd')).authorized).toBe(false);
  expect(await check('abc')).toMatchObject({ authorized: true, assurance: 'attested', attests });
});

test('a change to the list needs two signatures, which are recorded and then used up', async () => {
  const open = await inForce();
  const { at, files } = open;
  const both = files.key.line + COLLEAGUE.line;
  await changeList(open, both, [files.key], { alone: true });
  await authorize(at, OFFLINE);
  const said = [];
  for (const keys of [[], [files.key], [files.key, COLLEAGUE]]) {
    await changeList(open, `${both}legal@acme.test`, keys);
    const { errors } = (await authorize(at, OFFLINE)).record;
    said.push(errors.map(({ file, message }) => `${file} ${message}`).join());
  }
  expect(said).toEqual([...Array(2).fill(expect.stringMatching(/^allowed-authorizers /)), '']);
  const { signatures, lines } = (await recorded(at, 'authorizers')).at(-1);
  expect(signatures.map(({ signer }) => signer)).toEqual([CISO, COLLEAGUE.email]);
  expect([lines.length, existsSync(at.cosignatures)]).toEqual([3, false]);
});

test('an amendment becomes roe.yaml, and an edit that it replaces is archived', async () => {
  const open = await inForce();
  const replaced = () =>
    readdirSync(join(open.at.private, 'roes'))
      .filter((name) => name.startsWith('replaced'))
      .map((name) => open.files.read(`.remit/roes/${name}`));
  const { roe } = (await readControlState(open.at)).authorized[0];
  expect((await amend(open, { rules: ['One'] })).supersedes).toBe(roe);
  await amend(open, { rules: ['Two'] });
  expect(replaced()).toEqual([]);
  open.files.write('roe.yaml', 'my notes');
  await amend(open, { rules: ['Three'] });
  expect([replaced(), open.files.read('roe.yaml')]).toEqual([
    ['my notes'],
    open.files.read('next.yaml'),
  ]);
});

const RACES = {
  'a revocation': ({ at }) => revoke(at, ['someone@acme.test'], 'left'),
  'another amendment': (open) => amend(open, { rules: ['Theirs'] }),
  'a change of the list': ({ at }) => append(at, { type: 'authorizers', digest: 'x', lines: [] }),
  'the close': ({ at }) => append(at, { type: 'close' }),
  'a stop': ({ at }) => recordStop(at, 'enough'),
  'a pause': ({ at }) => pause(at, 'lunch'),
  'a gentle stop': ({ at }) => append(at, { type: 'stopping', why: 'done', until: fromNow(600) }),
};

test.each(Object.keys(RACES))('%s during the check is not overruled', async (name) => {
  const open = await inForce();
  beforeNextWrite(() => RACES[name](open));
  await expect(amend(open, { rules: ['Ours'] }, { resume: 'go' })).rejects.toThrow('Run it again');
  expect([await recorded(open.at, 'resume'), open.files.read('roe.yaml')]).toEqual([
    [],
    expect.not.stringContaining('Ours'),
  ]);
});

test('a race is noticed after earlier amendments and lists too', async () => {
  const open = await inForce();
  await changeList(open, open.files.key.line + COLLEAGUE.line, [open.files.key], { alone: true });
  await amend(open, { rules: ['First'] });
  for (const name of ['another amendment', 'a change of the list']) {
    beforeNextWrite(() => RACES[name](open));
    await expect(amend(open, { rules: [name] })).rejects.toThrow('Run it again');
  }
});

test('a stop during a check that does not resume simply stands', async () => {
  const { at } = await inForce();
  beforeNextWrite(() => Promise.all([recordStop(at, 'enough'), pause(at, 'lunch')]));
  expect(await authorize(at, OFFLINE)).toMatchObject({
    record: { authorized: true },
    stopped: true,
  });
});

test('a signature by another listed key is not the one that was authorized', async () => {
  const files = new Engagement();
  const [at, second] = [engagementAt(files.folder), { ...COLLEAGUE, email: CISO }];
  files.write('allowed-authorizers', files.key.line + second.line.replace(COLLEAGUE.email, CISO));
  const signed_at = fromNow(0);
  signBlock(files, { signed_at });
  await authorize(at, OFFLINE);
  const gate = await gateAt(at);
  const reason = async () => (await gate.admit(get('https://app.lab.test/'))).reason;
  expect(await reason()).toBe('ok');
  signBlock(files, { signed_at }, second);
  expect(await reason()).toBe('unauthorized');
});

test('a what-if sees what is in force, and starts no ledger', async () => {
  const { at } = await inForce();
  await recordStop(at, 'enough');
  expect(await peekPolicy(at)).toMatchObject({
    authorization: { signer: CISO },
    terms: { scope: expect.anything() },
    facts: { stopped: 'enough' },
  });
  const past = signed({ time_window: { start: fromNow(-99), end: fromNow(-9) } });
  expect((await peekPolicy(past.at)).terms).toEqual({
    unauthorized: expect.stringContaining('remit authorize'),
  });
  past.files.write('roe.yaml', past.files.read('roe.yaml').replace('Duty', 'Other'));
  expect((await peekPolicy(past.at)).terms.unauthorized).toContain('does not match');
  expect(existsSync(past.at.private)).toBe(false);
});

test('the archive, the anchor and the record of a check are synced to disk', async () => {
  const { at, files, check } = signed();
  await readControlState(at);
  const [synced, { fsyncSync }] = [[], fs];
  spyOn(fs, 'fsyncSync').mockImplementation((file) => {
    synced.push(fs.fstatSync(file).ino);
    fsyncSync(file);
  });
  const { roe_digest, ledger_index } = await check();
  const paths = [
    archivedRoe(at, roe_digest),
    join(at.private, 'anchor.json'),
    join(at.evidence, readdirSync(at.evidence)[0]),
  ];
  expect(synced).toEqual(expect.arrayContaining(paths.map((path) => statSync(path).ino)));
  const papers = JSON.parse(await (await gateAt(at)).state.ledger.attachment(ledger_index));
  expect(papers).toEqual({ text: files.read('roe.yaml'), keys: [] });
});

test('an edit to roe.yaml during its own check is left as it is', async () => {
  const { at, files } = await inForce();
  beforeNextWrite(() => files.write('roe.yaml', 'edited'));
  await authorize(at, OFFLINE);
  expect(files.read('roe.yaml')).toBe('edited');
});

test('each excluded name whose address stays unknown is warned of, at its own place', async () => {
  const terms = compileTerms(
    roeWith({
      in_scope_targets: ['192.0.2.0/24'],
      out_of_scope_targets: ['192.0.2.1', 'hr.lab.test', 'gone.lab.test', '*.old.test'],
    }),
  );
  const found = [
    { type: 'CNAME', data: 'x.test' },
    { type: 'A', data: '192.0.2.2' },
  ];
  const resolver = new Resolver(OFFLINE);
  resolver.addresses = async (name) => ({ records: name === 'hr.lab.test' ? found : [] });
  const { addresses, problems } = await resolveExclusions({ terms }, resolver, {
    control: [],
    record() {},
  });
  expect([addresses, problems.map(({ at }) => at.join('.'))]).toEqual([
    { 'hr.lab.test': ['192.0.2.2'] },
    ['out_of_scope_targets.3', 'out_of_scope_targets.2'],
  ]);
});
