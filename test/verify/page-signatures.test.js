// The page has its own cryptography, so each kind of signature is tried there, whole and altered.
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, hash, sign } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { CHROMIUM } from '../support/chromium.js';
import { CISO, Engagement, sshKey, sshSign } from '../support/engagement.js';
import { run, scratch } from '../support/run.js';
import { commandSays, withPage } from './page.js';
import { bundleOf, putInForce, saved } from './proof.js';

const armored = (bytes) =>
  `-----BEGIN SSH SIGNATURE-----\n${bytes.toString('base64')}\n-----END SSH SIGNATURE-----\n`;

function ssh(...type) {
  const key = sshKey(CISO, '-t', ...type);
  return { line: key.line, copy: key.line, sign: (payload) => sshSign(key, payload) };
}

/** What a FIDO token would sign, following PROTOCOL.u2f in the OpenSSH sources. */
function securityKey(curve) {
  const wire = (...parts) =>
    Buffer.concat(
      parts.flatMap((part) => {
        const length = Buffer.alloc(4);
        length.writeUInt32BE(Buffer.byteLength(part));
        return [length, Buffer.from(part)];
      }),
    );
  const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
  const sha256 = (data) => hash('sha256', data, 'buffer');
  const type = `sk-${curve ? 'ecdsa-sha2-nistp256' : 'ssh-ed25519'}@openssh.com`;
  const pair = generateKeyPairSync(curve ? 'ec' : 'ed25519', { namedCurve: curve });
  const point = pair.publicKey.export({ format: 'der', type: 'spki' }).subarray(curve ? -65 : -32);
  const key = wire(type, ...(curve ? ['nistp256'] : []), point, 'ssh:');
  const line = `${CISO} ${type} ${key.toString('base64')}\n`;
  const [fields, touch] = [wire('remit-roe', '', 'sha256'), [1, 0, 0, 0, 7]];
  function signed(payload) {
    const data = join(sha256('ssh:'), touch, sha256(join('SSHSIG', fields, wire(sha256(payload)))));
    const raw = sign(curve ? 'sha256' : null, data, {
      key: pair.privateKey,
      dsaEncoding: 'ieee-p1363',
    });
    const halves = [raw.subarray(0, 32), raw.subarray(32)].map((half) => join([0], half));
    const blob = join(wire(type, curve ? wire(...halves) : raw), touch);
    return armored(join('SSHSIG', [0, 0, 0, 1], wire(key), fields, wire(blob)));
  }
  return { line, copy: line, sign: signed };
}

function pgp(algorithm) {
  const env = { ...process.env, GNUPGHOME: scratch() };
  chmodSync(env.GNUPGHOME, 0o700);
  onTestFinished(() => run(['gpgconf', '--kill', 'all'], { env }));
  const gpg = (args, input) =>
    execFileSync('gpg', ['--batch', '--armor', '--passphrase', '', ...args], {
      env,
      input,
      stdio: 'pipe',
      encoding: 'utf8',
    });
  gpg(['--quick-generate-key', `Client <${CISO}>`, algorithm, 'sign']);
  const line = `${CISO} ${/^fpr:+(\w+)/m.exec(gpg(['--with-colons', '--list-keys']))[1]}`;
  return { line, copy: gpg(['--export']), sign: (payload) => gpg(['--detach-sign'], payload) };
}

const PGP =
  'ed25519 rsa2048 nistp256 nistp384 nistp521 brainpoolP256r1 brainpoolP384r1 brainpoolP512r1 secp256k1';
const KINDS = [
  ['SSH Ed25519', () => ssh('ed25519')],
  ['SSH RSA', () => ssh('rsa', '-b', '3072')],
  ...['256', '384', '521'].map((bits) => [`SSH P-${bits}`, () => ssh('ecdsa', '-b', bits)]),
  ['an Ed25519 security key', () => securityKey()],
  ['a P-256 security key', () => securityKey('P-256')],
  ...PGP.split(' ').map((algorithm) => [`OpenPGP ${algorithm}`, () => pgp(algorithm)]),
];

describe.skipIf(!CHROMIUM)('in Chromium, offline', () => {
  const open = withPage();

  test('an attested bundle needs no key, and with one is still not shown as signed', async () => {
    const attested = new Engagement();
    const letter = attested.write('letter.pdf', 'a letter');
    await attested.must('sign', '--attest', letter, '--signer', 'op@firm.test');
    await putInForce(attested);
    const bundle = attested.write('bundle.jsonl', (await bundleOf(attested)).text);
    const heading = expect.arrayContaining(['Verified, under rules that the client did not sign']);
    for (const keys of [[], [attested.write('key.pub', sshKey(CISO).line)]]) {
      const { drop, shows } = await open();
      await drop(bundle, ...keys);
      await shows().toEqual(heading);
    }
  });

  test.each(KINDS)('%s verifies, and not for other text', async (_, makeKey) => {
    const key = makeKey();
    const engagement = new Engagement();
    engagement.write('allowed-authorizers', key.line);
    engagement.write('client.asc', key.copy);
    const payload = (await engagement.must('sign', '--payload')).stdout;
    const signature = key.sign(payload);
    await engagement.must('sign', '--signature', saved(signature));
    await putInForce(engagement);
    const { text, roes } = await bundleOf(engagement);
    // The ROE's digest does not cover its signature, so only the mathematics can refuse this one.
    const roe = parse(roes[0].text);
    roe.signature_block.signature = key.sign('other text');
    const swapped = text.replace(JSON.stringify(roes[0]), () =>
      JSON.stringify({ ...roes[0], text: stringify(roe) }),
    );
    for (const [bundle, verdict] of [
      [text, 'Verified'],
      [swapped, 'Not verified'],
    ]) {
      const paths = [saved(bundle, 'bundle'), saved(key.copy, 'key')];
      const { drop, shows } = await open();
      await drop(...paths);
      const said = await commandSays(scratch(), paths[0], '--signers', paths[1]);
      expect(said[0]).toBe(verdict);
      await shows().toEqual(said);
    }
  });
});
