// `remit-verify` as a client has it: one file, copied to an empty folder.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as openpgp from 'openpgp';
import { beforeAll, expect, test } from 'vitest';
import { CISO, Engagement } from '../support/engagement.js';
import { PROJECT, REMIT, run, scratch, start } from '../support/run.js';
import { bundleOf, forge, putInForce, saved } from './proof.js';

const BUILT = join(PROJECT, 'dist/remit-verify.cjs');
const MODULES = ['crypto', 'events', 'fs', 'fs/promises', 'stream', 'util', 'zlib'].map(
  (name) => `node:${name}`,
);
const fixture = (release, name) => join(PROJECT, 'test/fixtures', release, name);
const bundleIn = (release) => [
  fixture(release, 'bundle.jsonl.gz'),
  '--signers',
  fixture(release, 'signers'),
];

let cwd;
beforeAll(() => {
  cwd = scratch();
  copyFileSync(BUILT, join(cwd, 'remit-verify.cjs'));
});

const alone = (args, node = []) =>
  run([process.execPath, ...node, 'remit-verify.cjs', ...args], { cwd });

/** Gives what the file printed, which must be just what `remit verify` prints. */
async function verify(...args) {
  const [own, full] = await Promise.all([alone(args), run([...REMIT, 'verify', ...args], { cwd })]);
  expect(own).toEqual(full);
  return own;
}

test.each([
  ['release-0.1', 126],
  ['format-2', 138],
])('the bundle in %s verifies, and nothing is written', async (release, records) => {
  const { status, stdout } = await verify(...bundleIn(release));
  expect(status).toBe(0);
  expect(stdout).toContain(`The bundle verifies: ${records} records`);
  const verdict = JSON.parse((await verify(...bundleIn(release), '--json')).stdout);
  expect(verdict).toMatchObject({ ok: true, own_keys: true, records, replay: { approvals: 2 } });
  expect(readdirSync(cwd)).toEqual(['remit-verify.cjs']);
});

test('a changed record, a cut file and the wrong key each fail', async () => {
  const [path, ...signers] = bundleIn('format-2');
  const bytes = readFileSync(path);
  const changed = saved(gunzipSync(bytes).toString().replace('client called', 'nobody called'));
  for (const [args, words] of [
    [[changed, ...signers], /Record \d+ was changed/],
    [[saved(bytes.subarray(0, -100)), ...signers], /cut short/],
    [[path, '--signers', fixture('release-0.1', 'signers')], /which --signers does not give/],
  ]) {
    expect(await verify(...args)).toMatchObject({
      status: 1,
      output: expect.stringMatching(words),
    });
  }
});

test('a proof verifies, and a forgery with the key of the operator does not', async () => {
  const engagement = new Engagement();
  engagement.sign();
  await putInForce(engagement);
  await engagement.must('check', 'https://app.lab.test/');
  const checkpoint = ['--checkpoint', saved((await engagement.must('checkpoint')).stdout)];
  const signers = ['--signers', `${engagement.key.path}.pub`];
  const honest = await bundleOf(engagement);
  const { index } = honest.records.find(({ type }) => type === 'decision');

  const { file } = await engagement.json('prove', String(index), ...checkpoint);
  const proved = await verify(join(engagement.work, file), ...signers, ...checkpoint);
  expect(proved).toMatchObject({ status: 0, stdout: expect.stringMatching(/^The proof verifies/) });

  const records = honest.records.with(index, { ...honest.records[index], host: 'other.test' });
  const forged = saved(forge(engagement, { ...honest, records }));
  const replayed = await verify(forged, ...signers);
  expect(replayed.status).toBe(1);
  expect(replayed.stdout).toMatch(/allowed other\.test.*should not have.*out_of_scope/);
  expect((await verify(forged, ...signers, ...checkpoint)).stdout).toContain('was rewritten');

  const unread = start([process.execPath, 'remit-verify.cjs', forged, ...signers], { cwd });
  unread.child.stdout.destroy();
  expect((await unread.done).status).toBe(1);
});

test.each([
  ['Ed25519', {}],
  ['RSA', { type: 'rsa', rsaBits: 2048 }],
  ['P-256', { curve: 'nistP256' }],
])('an ROE signed with an OpenPGP %s key verifies by that key alone', async (_, kind) => {
  const generate = (more) => openpgp.generateKey({ userIDs: [{ email: CISO }], ...more });
  const [client, other] = [await generate(kind), await generate()];
  const key = await openpgp.readKey({ armoredKey: client.publicKey });
  const engagement = new Engagement();
  engagement.write('allowed-authorizers', `${CISO} ${key.getFingerprint()}`);
  await engagement.must('sign', '--key', saved(client.privateKey));
  await putInForce(engagement);
  const bundle = saved((await bundleOf(engagement)).text);
  expect((await verify(bundle, '--signers', saved(client.publicKey))).status).toBe(0);
  expect((await alone([bundle, '--signers', saved(other.publicKey)])).status).toBe(1);
});

test('a mistake in the command exits with 2, and says what to do', async () => {
  const [path] = bundleIn('format-2');
  for (const [args, words] of [
    [[], 'Name one bundle or proof'],
    [[path, path], 'Name one bundle or proof'],
    [[path], 'give your own copy of their public key: --signers FILE'],
    [[path, '--signer', 'x'], `'--signer'. "remit-verify --help" lists the flags`],
    [['missing'], 'missing does not exist'],
  ]) {
    expect(await alone(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  }
  expect(await alone(['--help'])).toMatchObject({ status: 0, stderr: '' });
});

test('it loads no store, native module, child process or network', async () => {
  const text = readFileSync(BUILT, 'utf8').replace(/^\s*(?:\/\/|\/?\*).*$/gm, '');
  const named = [...text.matchAll(/\brequire\((.*?)\)/g)].map(([, name]) => JSON.parse(name));
  expect([...new Set(named)].sort()).toEqual(MODULES);
  expect(text).not.toMatch(/\b(?:import|fetch|eval)\(|WebSocket|getBuiltinModule|dlopen|binding\(/);

  // Node lists the parts of itself that a process has loaded.
  const listing = saved(
    "process.on('exit', () => console.error(process.moduleLoadList.join('\\n')));",
    'list.cjs',
  );
  const forbidden = /^NativeModule (?:child_process|dgram|dns|https?|http2|tls|worker_threads)$/m;
  const { status, stderr } = await alone(bundleIn('format-2'), ['--require', listing]);
  expect(status).toBe(0);
  expect(stderr).not.toMatch(forbidden);
  const control = await run([process.execPath, '--require', listing, '-e', "require('dns')"]);
  expect(control.stderr).toMatch(forbidden);
});

test('it is readable, and holds the licence of each library in it', () => {
  const text = readFileSync(BUILT, 'utf8');
  expect(text).toMatch(/^async function checkLedger\(.*\n(?:.*\n){1,8} +\/\/! 1\. Each record/m);
  const libraries = new Set(text.match(/(?<=^\/\/ node_modules\/)(?:@[^/]+\/)?[^/]+/gm));
  expect(libraries).toContain('openpgp');
  for (const name of libraries) expect(text).toContain(`// ===== Licence: ${name} `);
});
