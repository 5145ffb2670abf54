// A machine takes up another's amendments only as far as it can verify them for itself.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import { generateKey } from 'openpgp';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { obtainSignature } from '../../src/authoring/signing.js';
import { archivedRoe, engagementAt } from '../../src/base/engagement.js';
import { adoptAuthority } from '../../src/ledger/authority/adoption.js';
import { anchorAt, readAnchor, saveAnchor } from '../../src/ledger/authority/anchor.js';
import { fileStamp } from '../../src/ledger/authority/inspect.js';
import { installAuthority } from '../../src/ledger/authority/install.js';
import { PolicyLoader } from '../../src/ledger/authority/policy-loader.js';
import { packAuthority, verifyAuthority } from '../../src/ledger/authority/shared-authority.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { StoreFault } from '../../src/ledger/store.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { parseAuthorizers } from '../../src/policy/signatures/authorizers.js';
import { authorize } from '../support/authorize.js';
import { CISO, fromNow, sshKey } from '../support/engagement.js';
import {
  amend,
  append,
  beforeNextWrite,
  changeList,
  inForce,
  OFFLINE,
  recorded,
  spyOn,
} from '../support/gate.js';
import { scratch } from '../support/run.js';

const [DEPUTY, THIRD] = [sshKey('deputy@acme.test'), sshKey('third@acme.test')];

/** A founder, and a member whose folder is a copy that reads the founder's ledger. */
async function team() {
  const founder = await inForce();
  const folder = join(scratch(), 'member');
  cpSync(founder.at.folder, folder, { recursive: true });
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [at, files] = [
    engagementAt(folder),
    Object.assign(Object.create(founder.files), { folder }),
  ];
  files.write('.remit/store.json', '{"url":"postgres://127.0.0.1:9/x","ledger":"x"}');
  const open = async () => {
    const ledger = await Ledger.open(founder.at.private);
    onTestFinished(() => ledger.close());
    return ledger;
  };
  const warned = spyOn(process.stderr, 'write').mockReturnValue(true);
  const grow = async (...keys) => {
    const all = [founder.files.key, ...keys];
    const alone = keys.length === 1;
    const list = all.map(({ line }) => line).join('');
    await changeList(founder, list, all.slice(0, alone ? 1 : 2), { alone });
    await authorize(founder.at, OFFLINE);
  };
  const adopt = async () => adoptAuthority(at, await open());
  return { founder, at, files, open, adopt, warned, grow };
}

test('amendments and a new list are installed, archived and anchored', async () => {
  const { founder, at, files, adopt, open, grow } = await team();
  expect(await adopt()).toEqual({ upTo: 2, fault: null, displaced: [] });
  const first = await amend(founder, { rules: ['One'] });
  await grow(DEPUTY);
  const last = await amend(founder, { rules: ['Two'] });
  await append(founder.at, { type: 'pause', why: 'lunch' });
  expect(await adopt()).toEqual({ upTo: last.ledger_index, fault: null, displaced: [] });
  expect(files.read('roe.yaml')).toBe(founder.files.read('roe.yaml'));
  expect(files.read('allowed-authorizers')).toMatch(/^ciso@.*\ndeputy@.*\n$/);
  expect(readFileSync(archivedRoe(at, first.roe_digest), 'utf8')).toContain('One');
  expect(readAnchor(at, [])).toEqual(readAnchor(founder.at, []));
  await grow(DEPUTY, THIRD);
  await amend(founder, { rules: ['Three'] });
  const ledger = await open();
  const loader = new PolicyLoader(at).follow(ledger);
  await loader.reload();
  expect(loader.snapshot(ledger.control).authorization.roe.rules).toEqual(['Three']);
  expect([loader.stale, (await adoptAuthority(at, ledger)).displaced]).toEqual([false, []]);
  await amend(founder, { rules: ['Four'] });
  await ledger.catchUp();
  expect([loader.stale, loader.stale]).toEqual([true, true]);
});

test('files that were edited here are kept and named, and only when they are replaced', async () => {
  const { founder, files, adopt, warned, grow } = await team();
  const list = `${THIRD.line}# mine\n`;
  files.write('roe.yaml', 'my draft');
  files.write('allowed-authorizers', list);
  await authorize(founder.at, OFFLINE);
  expect([(await adopt()).displaced, files.read('roe.yaml')]).toEqual([[], 'my draft']);
  expect(files.read('allowed-authorizers')).toBe(list);
  await grow(DEPUTY);
  await amend(founder, { rules: ['One'] });
  const { displaced } = await adopt();
  expect(displaced.map((path) => readFileSync(path, 'utf8'))).toEqual(['my draft', list]);
  expect(warned.mock.calls).toEqual(displaced.map((path) => [expect.stringContaining(path)]));
  await amend(founder, { rules: ['Two'] });
  await adopt();
  files.write('roe.yaml', 'my next draft');
  await authorize(founder.at, OFFLINE);
  expect([(await adopt()).displaced, files.read('roe.yaml')]).toEqual([[], 'my next draft']);
});

test('files that are missing are written, and those that are right are left alone', async () => {
  const { founder, at, files, adopt, grow } = await team();
  await grow(DEPUTY);
  await amend(founder, { rules: ['One'] });
  for (const path of [at.roe, at.authorizers[0]]) rmSync(path);
  expect((await adopt()).displaced).toEqual([]);
  expect([at.roe, at.authorizers[0]].map(existsSync)).toEqual([true, true]);
  await grow(DEPUTY, THIRD);
  await amend(founder, { rules: ['Two'] });
  const list = `# mine\n${founder.files.read('allowed-authorizers')}`;
  files.write('allowed-authorizers', list);
  const { ino } = statSync(files.write('roe.yaml', founder.files.read('roe.yaml')));
  expect([(await adopt()).displaced, statSync(at.roe).ino]).toEqual([[], ino]);
  expect(files.read('allowed-authorizers')).toBe(list);
});

test('an ROE that cannot be read as text is kept too, where the archive has none', async () => {
  const { founder, at, files, adopt } = await team();
  const bytes = Buffer.from([0x50, 0x4b, 3, 4, 0, 0, 0, 0xff, 0, 0xfe, 0]);
  files.write('roe.yaml', bytes);
  rmSync(join(at.private, 'roes'), { recursive: true });
  await amend(founder, { rules: ['One'] });
  expect((await adopt()).displaced.map((path) => readFileSync(path))).toEqual([bytes]);
});

test('a forged authorization closes the gate, and changes no file', async () => {
  const { founder, at, files, open } = await team();
  const [text, [record]] = [files.read('roe.yaml'), await recorded(founder.at, 'authorization')];
  const ledger = await open();
  const { type, roe, key, signer } = record;
  await ledger.record({ type, roe, key, signer, excluded_addresses: {} });
  const loader = new PolicyLoader(at).follow(ledger);
  await loader.reload();
  expect(loader.snapshot(ledger.control)).toMatchObject({
    authorization: null,
    terms: { unauthorized: expect.stringMatching(/does not verify.*record 3: the text/) },
  });
  expect([files.read('roe.yaml'), readAnchor(at, []).index]).toEqual([text, 2]);
  expect(await adoptAuthority(at, ledger)).toMatchObject({ upTo: 3, displaced: [] });
});

test('a ledger whose verified past has changed, or is unknown here, is refused', async () => {
  const { at, adopt } = await team();
  saveAnchor(at, { index: 2, digest: 'of other records' });
  expect((await adopt()).fault).toContain('not those that it verified before');
  for (const name of ['anchor.json', 'roes']) rmSync(join(at.private, name), { recursive: true });
  expect((await adopt()).fault).toContain('remit join');
});

test('an anchor covers each change of authority up to its own, and nothing else', () => {
  const types = ['genesis', 'authorizers', 'stop', 'authorization', 'authorization'];
  const control = types.map((type, index) => ({ type, index }));
  const moved = (at) => anchorAt(control.with(at, { ...control[at], more: 1 }), 3).digest;
  const same = types.map((_, at) => moved(at) === anchorAt(control, 3).digest);
  expect(same).toEqual([true, false, true, false, true]);
});

test.each(['', '{"index":"2","digest":"x"}', '{"index":2}'])(
  'the archive stands in for the damaged anchor %j',
  async (text) => {
    const { founder, at, files, open } = await team();
    const anchor = readAnchor(at, []);
    const lookup = { type: 'authorization_refused', roe: (await open()).control[2].roe, index: 9 };
    await amend(founder, { rules: ['One'] });
    files.write('.remit/anchor.json', text);
    expect(readAnchor(at, [...(await open()).control, lookup])).toEqual(anchor);
  },
);

test('processes of one machine adopt once between them, and never go back to an earlier ROE', async () => {
  const { founder, at, files, open, adopt, warned } = await team();
  const behind = await open();
  await amend(founder, { rules: ['One'] });
  let [last, written] = [];
  beforeNextWrite(async () => {
    last = await amend(founder, { rules: ['Two'] });
    await adopt();
    written = fileStamp(at);
  });
  expect(await adopt()).toMatchObject({ fault: null, displaced: [] });
  expect([files.read('roe.yaml'), warned.mock.calls]).toEqual([expect.stringContaining('Two'), []]);
  expect(fileStamp(at)).toBe(written);
  expect(await adoptAuthority(at, behind)).toEqual({
    upTo: last.ledger_index,
    fault: null,
    displaced: [],
  });
});

/** The founder's chain (list, ROE, list, ROE), as `forge` leaves it, verified from the start. */
let chain;
async function verdictOn(forge, after = -1) {
  if (!chain) {
    const { open, grow } = await team();
    await grow(DEPUTY);
    const ledger = await open();
    const papers = await Promise.all(ledger.control.map(({ index }) => ledger.attachment(index)));
    chain = JSON.stringify([ledger.control, papers.map((each) => JSON.parse(each))]);
  }
  const [control, papers] = JSON.parse(chain);
  forge(control, papers);
  const attachment = async (index) => papers[index] && packAuthority(papers[index]);
  const verdict = await verifyAuthority({ control, attachment }, after);
  return Array.isArray(verdict) ? verdict.map(({ record }) => record.index) : verdict;
}

function rewrite(change) {
  return (control, papers) => {
    const roe = parse(papers[2].text);
    change(roe);
    papers[2].text = stringify(roe);
    control[2].roe = new Draft('', papers[2].text).digest;
  };
}

test.each([
  ['1: its authorizer list was changed', (control) => control[1].lines.push(THIRD.line)],
  ['3: it changes the authorizer list without', (control) => control[3].signatures.pop()],
  ['2: the text of its ROE is missing', (_, papers) => papers.fill(null)],
  ['2: the text of its ROE is missing', (_, papers) => Object.assign(papers[2], { text: 7 })],
  ['2: the text of its ROE was changed', (control) => Object.assign(control[2], { roe: 'x' })],
  ['2: the signature does not match', rewrite((roe) => roe.in_scope_targets.push('hr.test'))],
  ['2: the ROE is not signed', rewrite((roe) => Reflect.deleteProperty(roe, 'signature_block'))],
  ['2: ', (control) => control.splice(1, 1)],
  ...['engagement_id', 'assurance', 'signer', 'key', 'authorizers', 'retention'].map((field) => [
    '4: it misstates its ROE',
    (control) => Object.assign(control[4], { [field]: 'other' }),
  ]),
])('a forged chain is refused at record %s', async (fault, forge) => {
  expect(await verdictOn(() => {})).toEqual([2, 4]);
  expect(await verdictOn(forge)).toContain(`record ${fault}`);
});

test('a change that a newcomer signed is taken only from a ledger of the first format', async () => {
  const { founder, open } = await team();
  await changeList(founder, founder.files.key.line + DEPUTY.line, [founder.files.key, DEPUTY]);
  const list = parseAuthorizers('', founder.files.read('allowed-authorizers'));
  const signatures = JSON.parse(readFileSync(founder.at.cosignatures, 'utf8'));
  const ledger = await open();
  const lines = list.entries.map(({ line }) => line);
  await ledger.record({ type: 'authorizers', digest: list.digest, lines, signatures });
  const verdictIn = (format) => {
    const control = ledger.control.with(0, { ...ledger.control[0], format });
    return verifyAuthority({ control, attachment: async () => null }, 2);
  };
  expect(await verdictIn(1)).toEqual([]);
  expect(await verdictIn(2)).toContain('without the signatures of two people');
});

test('what was verified before is not read again, and a failing store is not a forgery', async () => {
  expect(await verdictOn((_, papers) => papers.fill(null, 0, 3), 2)).toEqual([4]);
  const control = JSON.parse(chain)[0];
  const attachment = () => Promise.reject(new StoreFault('gone'));
  await expect(verifyAuthority({ control, attachment }, -1)).rejects.toThrow('gone');
});

test('OpenPGP keys travel with the list and the ROE that they signed', async () => {
  const { founder, at, adopt, open } = await team();
  const made = await generateKey({
    userIDs: [{ email: CISO }],
    format: 'object',
    date: new Date(Date.now() - 9000),
  });
  const key = founder.files.write('secret.asc', made.privateKey.armor());
  const sign = (payload) => obtainSignature(founder.at, { key }, payload, '');
  const fingerprint = made.publicKey.getFingerprint().toUpperCase();
  const list = `${founder.files.key.line}pgp@acme.test ${fingerprint}\n`;
  await changeList(founder, list, [founder.files.key], { alone: true });
  await authorize(founder.at, OFFLINE);
  const both = [founder.files.key, { email: 'pgp@acme.test', sign }];
  await changeList(founder, `${list}legal@acme.test`, both);
  const { record } = await authorize(founder.at, OFFLINE);
  const roe = {
    ...founder.files.roe,
    supersedes: record.roe_digest,
    delegates: [{ name: 'Deputy', email: 'pgp@acme.test' }],
    signature_block: { signer: 'pgp@acme.test', signed_at: fromNow(0) },
  };
  roe.signature_block.signature = await sign(canonicalize(roe));
  founder.files.write('roe.yaml', stringify(roe));
  expect((await authorize(founder.at, OFFLINE)).record.errors).toEqual([]);
  expect((await adopt()).fault).toBe(null);
  const kept = readdirSync(at.private, { recursive: true }).filter((name) => name.endsWith('.asc'));
  expect(kept).toEqual([expect.stringContaining(fingerprint)]);
  const ledger = await open();
  const keyless = async (index) =>
    packAuthority({ ...JSON.parse(await ledger.attachment(index)), keys: [] });
  const source = { control: ledger.control, attachment: keyless };
  expect(await verifyAuthority(source, 2)).toContain('record 5');
  expect(await verifyAuthority(source, 2, [made.publicKey.armor()])).toHaveLength(3);
});

test('a folder with its own ledger adopts nothing', async () => {
  const { founder, open } = await team();
  saveAnchor(founder.at, { index: 2, digest: 'of other records' });
  expect((await adoptAuthority(founder.at, await open())).fault).toBe(null);
});

test('a new list is installed only with the ROE that was authorized under it', async () => {
  const { at, files, open, grow } = await team();
  await grow(DEPUTY);
  const ledger = await open();
  ledger.control.pop();
  expect(await adoptAuthority(at, ledger)).toEqual({ upTo: 3, fault: null, displaced: [] });
  expect(files.read('allowed-authorizers')).toBe(files.key.line);
});

test('adoption needs no saved anchor', async () => {
  const { founder, at, files, adopt } = await team();
  await amend(founder, { rules: ['One'] });
  rmSync(join(at.private, 'anchor.json'));
  await adopt();
  expect(files.read('roe.yaml')).toContain('One');
});

test('the same ROE under another key is installed, as is the first that a folder meets', async () => {
  const { at, files } = await inForce();
  const controlState = (key, lists = []) => ({ authorized: [{ roe: 'same', key }], lists });
  installAuthority(at, 'signed anew', controlState('old'), controlState('new'));
  expect(files.read('roe.yaml')).toBe('signed anew');
  const after = controlState('new', [{ digest: 'x', lines: [THIRD.line.trim()] }]);
  expect(installAuthority(at, 'first', { authorized: [], lists: [] }, after)).toHaveLength(2);
  expect([files.read('roe.yaml'), files.read('allowed-authorizers')]).toEqual([
    'first',
    THIRD.line,
  ]);
});
