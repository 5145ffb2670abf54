// Keys that gpg made, from the signature to the client's one-file verifier.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { verifyPgp } from '../../dist/policy/signatures/pgp.js';
import { CISO, Engagement } from '../support/engagement.js';
import { PROJECT, REMIT, run, scratch } from '../support/run.js';
import { bundleOf, putInForce, saved } from './proof.js';

const PAYLOAD = Buffer.from('rules\n');

/** A key made 100 days ago. Each step takes the number of days ago at which it happens. */
function keyring(algorithm, { lasts = 'never', subkey = false } = {}) {
  const env = { ...process.env, GNUPGHOME: scratch() };
  chmodSync(env.GNUPGHOME, 0o700);
  onTestFinished(() => run(['gpgconf', '--kill', 'all'], { env }));
  const now = Math.floor(Date.now() / 1000);
  const gpg = (days, args, input) => {
    const time = ['--faked-system-time', `${now - days * 86_400}!`];
    const all = ['--batch', '--armor', '--passphrase', '', ...time, ...args];
    return execFileSync('gpg', all, { env, input, stdio: 'pipe', encoding: 'utf8' });
  };
  gpg(100, ['--quick-generate-key', `Client <${CISO}>`, algorithm, 'sign', lasts]);
  const fingerprint = /^fpr:+(\w+)/m.exec(gpg(0, ['--with-colons', '--list-keys']))[1];
  if (subkey) gpg(100, ['--quick-add-key', fingerprint, algorithm, 'sign', lasts]);
  return {
    fingerprint,
    gpg,
    sign: (days, payload = PAYLOAD) => gpg(days, ['--detach-sign'], payload),
    exported: () => gpg(0, ['--export']),
    expire(days, after) {
      gpg(days, ['--quick-set-expire', fingerprint, after]);
      if (subkey) gpg(days - 1, ['--quick-set-expire', fingerprint, after, '*']);
    },
  };
}

/** `sign` gives the flags of `remit sign`. Both verifiers must take the bundle. */
async function expectVerified(key, sign, clientsCopy = key.exported()) {
  const engagement = new Engagement();
  engagement.write('allowed-authorizers', `${CISO} ${key.fingerprint}`);
  const flags = sign((await engagement.must('sign', '--payload')).stdout);
  engagement.write('client.asc', key.exported());
  await engagement.must('sign', ...flags);
  await putInForce(engagement);
  const args = [saved((await bundleOf(engagement)).text), '--signers', saved(clientsCopy)];
  const cwd = scratch();
  copyFileSync(join(PROJECT, 'dist/remit-verify.cjs'), join(cwd, 'alone.cjs'));
  for (const command of [
    [...REMIT, 'verify'],
    [process.execPath, 'alone.cjs'],
  ])
    expect(await run([...command, ...args], { cwd })).toMatchObject({ status: 0 });
}

test.each(['brainpoolP256r1', 'brainpoolP384r1', 'brainpoolP512r1', 'secp256k1'])(
  'a key on %s signs an ROE, and nothing else verifies by it',
  async (curve) => {
    const key = keyring(curve);
    await expectVerified(key, (payload) => ['--signature', saved(key.sign(0, payload))]);
    expect(await verifyPgp(key.sign(0), Buffer.from('other'), [key.exported()])).toBeNull();
  },
);

test('Remit signs with an exported secp256k1 key', async () => {
  const key = keyring('secp256k1');
  await expectVerified(key, () => ['--key', saved(key.gpg(0, ['--export-secret-keys']))]);
});

test.each([
  ['is still valid', '1y', false],
  ['has since expired', '30d', false],
  ['has a signing subkey', '1y', true],
])('a signature holds when its key was extended afterwards, and %s', async (_, after, subkey) => {
  const key = keyring('ed25519', { lasts: '30d', subkey });
  await expectVerified(key, (payload) => {
    const signature = saved(key.sign(90, payload));
    key.expire(80, after);
    return ['--signature', signature];
  });
});

test('an old copy of a key does not hide its extension, and alone it is expired', async () => {
  const key = keyring('ed25519', { lasts: '30d' });
  const old = key.exported();
  key.expire(80, '1y');
  const signature = key.sign(10);
  await expect(verifyPgp(signature, PAYLOAD, [old])).rejects.toThrow(/expired.*gpg --import/);
  expect(await verifyPgp(signature, PAYLOAD, [old, key.exported()])).toMatchObject({
    emails: [CISO],
  });
  await expectVerified(key, (payload) => ['--signature', saved(key.sign(0, payload))], old);
});

test('a signature from after the extended expiry is refused', async () => {
  const key = keyring('ed25519', { lasts: '30d' });
  key.expire(80, '30d');
  const extended = key.exported();
  key.expire(60, '1y');
  await expect(verifyPgp(key.sign(10), PAYLOAD, [extended])).rejects.toThrow(/expired/);
});

test('an old copy of a key does not undo the revocation of a subkey', async () => {
  const key = keyring('ed25519', { subkey: true });
  const [old, signature] = [key.exported(), key.sign(50)];
  const answers = 'key 1\nrevkey\ny\n1\n\ny\nsave\n';
  key.gpg(10, ['--command-fd', '0', '--edit-key', key.fingerprint], answers);
  await expect(verifyPgp(signature, PAYLOAD, [key.exported(), old])).rejects.toThrow(/revoked/);
});
