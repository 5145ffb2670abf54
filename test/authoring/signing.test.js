import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { CISO, Engagement, NO_DNS, sshKey, sshSign } from '../support/engagement.js';
import { REMIT, run, scratch } from '../support/run.js';

const authorize = (engagement) => engagement.json('authorize', ...NO_DNS);

/** The signed bytes and the path of the signature, taken out with nothing of Remit's. */
function unpack(engagement) {
  const roe = parse(engagement.read('roe.yaml'));
  const { signature, ...block } = roe.signature_block;
  return [
    canonicalize({ ...roe, signature_block: block }),
    engagement.write('ours.sig', signature),
  ];
}

describe('OpenSSH', () => {
  test.each(['ed25519', 'rsa -b 2048', 'ecdsa -b 384'])(
    'a signature by ssh-keygen over --payload verifies: %s',
    async (type) => {
      const engagement = new Engagement();
      const key = sshKey(CISO, '-t', ...type.split(' '));
      engagement.write('allowed-authorizers', key.line);
      const { stdout } = await engagement.must('sign', '--payload');
      const mailed = sshSign(key, stdout).replaceAll('\n', '\r\n');
      await engagement.must('sign', '--signature', engagement.write('theirs.sig', mailed));
      expect(await authorize(engagement)).toMatchObject({
        authorized: true,
        assurance: 'signed',
        scheme: 'openssh',
      });
    },
  );

  test('ours verifies with ssh-keygen, survives reflowing, and not a changed value', async () => {
    const engagement = new Engagement({ 'x-ticket': 'one' });
    engagement.write('roe.yaml', `# a comment\n${engagement.read('roe.yaml')}`);
    await engagement.must('sign', '--key', engagement.key.path);
    expect(engagement.read('roe.yaml')).toMatch(/^# a comment/);
    const [input, signature] = unpack(engagement);
    const list = engagement.path('allowed-authorizers');
    const verify = ['-Y', 'verify', '-n', 'remit-roe', '-I', CISO, '-f', list, '-s', signature];
    expect((await run(['ssh-keygen', ...verify], { input })).stdout).toMatch(/^Good/);

    const roe = parse(engagement.read('roe.yaml'));
    engagement.write(
      'roe.yaml',
      stringify(roe, { sortMapEntries: true, collectionStyle: 'flow', lineWidth: 40 }),
    );
    expect((await authorize(engagement)).authorized).toBe(true);
    engagement.write('roe.yaml', stringify({ ...roe, 'x-ticket': 'two' }));
    expect((await authorize(engagement)).errors[0].message).toMatch(/does not match/);
  });

  test('a signature over other bytes, or for another purpose, changes nothing', async () => {
    const engagement = new Engagement();
    const { stdout } = await engagement.must('sign', '--payload');
    const before = engagement.read('roe.yaml');
    for (const signature of [
      sshSign(engagement.key, `${stdout} `),
      sshSign(engagement.key, stdout, 'git'),
    ]) {
      const { status } = await engagement.remit(
        'sign',
        '--signature',
        engagement.write('s', signature),
      );
      expect(status).toBe(1);
    }
    expect(
      (await engagement.remit('sign', '--payload', '--out', engagement.path('roe.yaml'))).status,
    ).toBe(2);
    expect(engagement.read('roe.yaml')).toBe(before);
  });

  test('signing the ROE in force again leaves it in force', async () => {
    const engagement = await Engagement.authorized();
    expect((await engagement.remit('sign', '--key', engagement.key.path)).stderr).toMatch(
      /remit amend/,
    );
    expect((await engagement.remit('check', 'app.lab.test')).status).toBe(0);
  });
});

describe.each(['ed25519', 'rsa2048', 'nistp256'])('OpenPGP with %s', (algorithm) => {
  let env;
  let fingerprint;
  const gpg = (args, input) =>
    execFileSync('gpg', ['--batch', '--passphrase', '', ...args], {
      env: { ...process.env, ...env },
      input,
      stdio: 'pipe',
    });
  const withKeyring = (engagement, ...args) => run([...engagement.command, ...args], { env });

  beforeAll(() => {
    env = { GNUPGHOME: scratch() };
    chmodSync(env.GNUPGHOME, 0o700);
    gpg(['--quick-generate-key', `Client <${CISO}>`, algorithm, 'sign']);
    fingerprint = /^fpr:+(\w+)/m.exec(gpg(['--with-colons', '--list-keys']))[1];
    if (algorithm === 'ed25519') gpg(['--quick-add-key', fingerprint, algorithm, 'sign']);
  });
  afterAll(() => run(['gpgconf', '--kill', 'all'], { env }));

  test('a signature by gpg verifies, with armour or without', async () => {
    const flags = algorithm === 'rsa2048' ? [] : ['--armor'];
    const engagement = new Engagement();
    engagement.write('allowed-authorizers', fingerprint);
    const { stdout } = await engagement.must('sign', '--payload');
    const file = engagement.write('theirs.sig', gpg([...flags, '--detach-sign'], stdout));
    expect((await engagement.remit('sign', '--signature', file)).stderr).toMatch(/gpg --import/);
    expect((await withKeyring(engagement, 'sign', '--signature', file)).status).toBe(0);
    expect(await authorize(engagement)).toMatchObject({
      authorized: true,
      scheme: 'openpgp',
      key: fingerprint,
    });
    engagement.write('roe.yaml', engagement.read('roe.yaml').replace('app.lab', 'api.lab'));
    expect((await engagement.json('check', 'api.lab.test')).message).toMatch(/does not match/);
  });

  test.each(['--gpg', '--key'])('ours by %s verifies with gpg', async (flag) => {
    const engagement = new Engagement();
    engagement.write('allowed-authorizers', `${CISO} ${'0'.repeat(40)}`);
    const secret = join(scratch(), 'secret.asc');
    writeFileSync(secret, gpg(['--armor', '--export-secret-keys']));
    expect(
      (await withKeyring(engagement, 'sign', flag, flag === '--gpg' ? CISO : secret)).status,
    ).toBe(0);
    const [input, signature] = unpack(engagement);
    expect((await run(['gpg', '--verify', signature, '-'], { env, input })).status).toBe(0);
    expect((await authorize(engagement)).errors[0].message).toMatch(/does not trust the key/);
    engagement.write('allowed-authorizers', `${CISO} ${fingerprint}`);
    expect((await authorize(engagement)).authorized).toBe(true);
  });

  test('a client who signs a lone file is left with no engagement', async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, 'draft.yaml'), new Engagement().read('roe.yaml'));
    expect((await run([...REMIT, 'sign', 'draft.yaml', '--gpg', CISO], { cwd, env })).status).toBe(
      0,
    );
    expect(readdirSync(cwd)).toEqual(['draft.yaml']);
  });

  test('a key that its holder revoked is refused', async () => {
    const engagement = new Engagement();
    engagement.write('allowed-authorizers', fingerprint);
    await withKeyring(engagement, 'sign', '--gpg', CISO);
    const certificate = readFileSync(
      join(env.GNUPGHOME, 'openpgp-revocs.d', `${fingerprint}.rev`),
      'utf8',
    );
    gpg(['--import'], certificate.replace(':-----', '-----'));
    expect((await withKeyring(engagement, 'authorize', ...NO_DNS)).stdout).toMatch(/is revoked/);
  });
});

describe('attestation', () => {
  test('an email alone suffices for attested, and not for signed', async () => {
    const engagement = new Engagement();
    engagement.write('allowed-authorizers', CISO);
    engagement.sign();
    expect((await authorize(engagement)).errors[0].message).toMatch(/does not trust the key/);
    await engagement.must('sign', '--attest', engagement.write('letter.pdf', 'abc'));
    expect(await authorize(engagement)).toMatchObject({
      assurance: 'attested',
      attests: {
        file: 'letter.pdf',
        sha256: 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad',
      },
    });
    engagement.write('letter.pdf', 'abd');
    expect((await authorize(engagement)).errors[0].message).toMatch(/not the document/);
  });

  test("the operator's key is pinned, and attested never supersedes signed", async () => {
    const engagement = new Engagement();
    const letter = engagement.write('letter.pdf', 'abc');
    const file = engagement.path('amendment.yaml');
    const next = async (...flags) => {
      await engagement.must('sign', file, ...flags);
      return (await engagement.json('authorize', file, ...NO_DNS)).errors.map(
        ({ message }) => message,
      );
    };
    await engagement.must('sign', '--attest', letter);
    await engagement.must('authorize', ...NO_DNS);
    await engagement.must('amend');
    expect(await next('--attest', letter, '--key', sshKey('').path)).toEqual([
      expect.stringMatching(/pinned/),
    ]);
    expect(await next('--key', engagement.key.path)).toEqual([]);
    await engagement.must('amend');
    expect(await next('--attest', letter)).toEqual([expect.stringMatching(/cannot supersede/)]);
  });
});
