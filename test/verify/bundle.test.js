import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as openpgp from 'openpgp';
import { beforeAll, expect, test } from 'vitest';
import { readSigners } from '../../src/cli/verifier/files.js';
import { withLedger } from '../../src/ledger/open.js';
import { MAX_LINE_BYTES } from '../../src/verify/lines.js';
import { wordingOf } from '../../src/verify/wording.js';
import { CISO, Engagement } from '../support/engagement.js';
import { REMIT, run, scratch } from '../support/run.js';
import { at, bundleOf, forge, putInForce, saved, verifyText } from './proof.js';

let engagement, early, file, text;

beforeAll(async () => {
  engagement = new Engagement();
  engagement.sign();
  await putInForce(engagement);
  await engagement.remit('check', 'https://app.lab.test/SECRET?a=SECRET', 'other.test');
  early = saved((await engagement.must('checkpoint')).stdout);
  await withLedger(at(engagement), async (ledger) => {
    const event = { type: 'known_good', host: 'app.lab.test', port: 443 };
    await ledger.write((turn) => turn.append(event, Buffer.from('SECRET')));
    await ledger.record({ type: 'support', host: 'cdn.test', why: 'fonts\x1b[2J' });
  });
  file = join(engagement.work, (await engagement.json('bundle')).file);
  text = gunzipSync(readFileSync(file)).toString();
});

const verify = (...args) => run([...REMIT, 'verify', ...args], { cwd: scratch() });

test('a bundle verifies in an empty folder, and says what it does not prove', async () => {
  const cwd = scratch();
  const args = [file, '--signers', `${engagement.key.path}.pub`, '--checkpoint', early];
  const { status, stdout } = await run([...REMIT, 'verify', ...args], { cwd });
  expect(status).toBe(0);
  expect(stdout).toMatch(/^The bundle verifies: 7 records.*a key that you supplied/s);
  expect(stdout).toMatch(/operator added 1 supporting host.*cdn\.test \(record 6\)/s);
  expect(stdout).toMatch(/first 5 records are as they were.*does not prove.*last 2 records/s);
  expect(stdout).not.toContain('\x1b');
  expect(readdirSync(cwd)).toEqual([]);
  expect(JSON.parse((await verify(...args, '--json')).stdout)).toMatchObject({
    ok: true,
    subject: 'bundle',
    witnessed: 5,
    replay: { advised: 1, refused: 1, roes: [{ signer: CISO, assurance: 'signed' }] },
  });
});

test('it holds the ROE and the leaves, and no attachment or key', async () => {
  const lines = text.trimEnd().split('\n').map(JSON.parse);
  expect(Object.keys(lines[0])).toEqual(['format', 'version', 'checkpoint', 'roes']);
  expect(lines[1]).toEqual({ roe: lines[4].roe, text: engagement.read('roe.yaml') });
  expect(lines.slice(2).map(({ index }) => index)).toEqual([0, 1, 2, 3, 4, 5, 6]);
  expect(text).not.toMatch(/SECRET|PRIVATE KEY/);
});

test('a changed, dropped or added record is named, and a rewrite shows against a checkpoint', async () => {
  const lines = text.trimEnd().split('\n');
  const faultsOf = async (edited, options) =>
    (await verifyText(edited, engagement.key.line, options)).faults.map(
      ({ kind, first }) => `${kind} ${first}`,
    );
  expect(await faultsOf(`\uFEFF${lines.join('\r\n')}`)).toEqual([]);
  expect(await faultsOf(text.replaceAll('other.test', 'more.test'))).toEqual(['changed 4']);
  expect(await faultsOf(lines.toSpliced(5, 1).join('\n'))).toEqual(['dropped 3']);
  expect(await faultsOf(lines.slice(0, -1).join('\n'))).toEqual(['dropped 6']);
  const bundle = await bundleOf(engagement);
  const longer = forge(engagement, { ...bundle, records: [...bundle.records, bundle.records[6]] });
  expect(await faultsOf(longer.replace(/.*/, () => lines[0]))).toEqual(['checkpoint 7']);
  const rewritten = forge(engagement, { ...bundle, records: bundle.records.toSpliced(4, 1) });
  expect(await faultsOf(rewritten)).toEqual([]);
  const kept = [{ name: 'kept', note: readFileSync(early, 'utf8') }];
  expect(await faultsOf(rewritten, { saved: kept })).toEqual(['rewritten 0']);
});

test.each([
  ['empty', () => '', 'is not a bundle'],
  ['another kind of file', () => 'a: 1\n', 'is not a bundle'],
  ['cut short', () => readFileSync(file).subarray(0, -20), 'cut short'],
  ['newer', () => text.replace('"version":2', '"version":3'), 'newer Remit'],
  ['short of an ROE', () => text.replace('"roes":1', '"roes":2'), 'should be an ROE'],
  ['deeply nested', () => `${text}${'['.repeat(100_000)}\n`, 'nests deeper'],
  [
    'one endless line',
    () => gzipSync(Buffer.alloc(MAX_LINE_BYTES + 1, 'a'), { level: 1 }),
    'longer than',
  ],
])('a file that is %s is refused, saying why', async (_, content, message) => {
  await expect(verifyText(content(), engagement.key.line)).rejects.toThrow(message);
});

test('mistakes get a clear error, and no other file is written over', async () => {
  await expect(readSigners([engagement.key.path])).rejects.toThrow('is a private key');
  await expect(readSigners([saved('# nobody\n')])).rejects.toThrow('names nobody');
  const roe = engagement.read('roe.yaml');
  for (const [args, message] of [
    [['bundle', '--out', engagement.path('roe.yaml')], 'belongs to the engagement'],
    [['bundle', '--out', engagement.write('notes.txt', 'mine')], 'is not a bundle'],
    [['bundle', '--out', 'no/folder'], 'Cannot write'],
    [['prove', '99'], 'covers records 0 to 6'],
  ]) {
    expect(await engagement.remit(...args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  }
  expect(engagement.read('roe.yaml')).toBe(roe);
});

test('a record is proved against the checkpoint that the client kept', async () => {
  const proof = join(
    engagement.work,
    (await engagement.json('prove', '3', '--checkpoint', early)).file,
  );
  expect(readFileSync(proof, 'utf8')).not.toContain('other.test');
  const { stdout } = await verify(
    proof,
    '--signers',
    engagement.path('allowed-authorizers'),
    '--checkpoint',
    early,
  );
  expect(stdout).toMatch(/record 3 is one of 5 records.*as they were.*app\.lab\.test:443/s);
});

test("an OpenPGP signature verifies by the client's fingerprint or key, and by no other", async () => {
  const generate = () => openpgp.generateKey({ userIDs: [{ email: CISO }] });
  const [client, other] = [await generate(), await generate()];
  const fingerprint = (await openpgp.readKey({ armoredKey: client.publicKey })).getFingerprint();
  const signed = new Engagement();
  signed.write('allowed-authorizers', `${CISO} ${fingerprint}`);
  await signed.must('sign', '--key', saved(client.privateKey));
  await putInForce(signed);
  const bundle = (await bundleOf(signed)).text;
  expect(bundle).not.toContain('PRIVATE KEY');
  expect((await verifyText(bundle, `${CISO} ${fingerprint}`)).faults).toEqual([]);
  expect((await verifyText(bundle, client.publicKey)).faults).toEqual([]);
  expect((await verifyText(bundle, other.publicKey)).faults).toMatchObject([{ kind: 'authority' }]);
});

test("an attested ROE is called the operator's word, with the document's digest", async () => {
  const attested = new Engagement();
  await attested.must(
    'sign',
    '--attest',
    attested.write('letter.pdf', 'a letter'),
    '--signer',
    'op@firm.test',
  );
  await putInForce(attested);
  const verdict = await verifyText((await bundleOf(attested)).text);
  expect(verdict.faults).toEqual([]);
  const { statement, not_proved } = wordingOf(verdict);
  expect(statement[1]).toMatch(/not signed by the client.*word of the operator/);
  expect(statement[1]).toContain(hash('sha256', 'a letter'));
  expect(not_proved.join()).toContain('That the client agreed');
});
