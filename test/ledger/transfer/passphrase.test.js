import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { engagementAt } from '../../../dist/base/engagement.js';
import { writeArchive } from '../../../dist/ledger/transfer/archive.js';
import { isEncrypted } from '../../../dist/ledger/transfer/encryption.js';
import { restore } from '../../../dist/ledger/transfer/restore.js';
import { Engagement } from '../../support/engagement.js';
import { REMIT, run, scratch } from '../../support/run.js';

const PASSPHRASE = 'correct horse é';

test('a backup under a passphrase is compressed and unreadable, and restores only whole', async () => {
  const engagement = await Engagement.authorized();
  const noise = randomBytes(1_000_000);
  engagement.write('evidence/noise', noise);
  engagement.write('evidence/text', 'in the clear '.repeat(200_000));
  mkdirSync(engagement.path('.remit/sandbox'));
  engagement.write('.remit/sandbox/cached', 'x');
  const file = join(scratch(), 'backup');
  const input = `${PASSPHRASE}\n`;
  const made = await engagement.start(['backup', '--out', file, '--passphrase'], { input }).done;
  expect(made).toMatchObject({ status: 0, stderr: '' });
  const bytes = readFileSync(file);
  expect(bytes.length).toBeLessThan(1_200_000);
  expect(bytes.includes(noise.subarray(500, 532))).toBe(false);

  const folder = join(scratch(), 'again');
  const flipped = Buffer.from(bytes);
  flipped[bytes.length >> 1] ^= 1;
  for (const [content, passphrase] of [
    [bytes, 'another one'],
    [bytes.subarray(0, -1), PASSPHRASE],
    [bytes.subarray(0, 600_000), PASSPHRASE],
    [bytes.subarray(0, 20), PASSPHRASE],
    [flipped, PASSPHRASE],
  ]) {
    writeFileSync(`${file}.bad`, content);
    const options = { askPassphrase: async () => passphrase };
    await expect(restore(`${file}.bad`, engagementAt(folder), options)).rejects.toThrow(/damaged/);
    expect(existsSync(folder)).toBe(false);
  }
  const restored = await run([...REMIT, '-C', folder, 'restore', file], { input });
  expect(restored).toMatchObject({ status: 0, stderr: '' });
  expect(readFileSync(join(folder, 'evidence/noise')).equals(noise)).toBe(true);
  const left = readdirSync(join(folder, '.remit'));
  expect(left.filter((name) => /sandbox|decrypted/.test(name))).toEqual([]);
});

test('a script gets an encrypted backup unasked, and its passphrase is saved and shown once', async () => {
  const engagement = await Engagement.authorized();
  const [home, file] = [{ XDG_CONFIG_HOME: scratch() }, join(scratch(), 'backup')];
  const saved = join(home.XDG_CONFIG_HOME, 'remit/backup-passphrase');
  const backUp = (out, env = home) => engagement.start(['backup', '--out', out], { env }).done;
  const first = await backUp(`${file}.1`);
  const passphrase = readFileSync(saved, 'utf8');
  expect(first.stderr).toContain(passphrase);
  expect(statSync(saved).mode & 0o777).toBe(0o600);
  const second = await backUp(file);
  expect(second).toMatchObject({ status: 0, stderr: '', stdout: expect.stringContaining(saved) });
  expect(second.stdout).not.toContain(passphrase.trim());
  expect(await isEncrypted(file)).toBe(true);
  expect(readFileSync(file).includes(engagement.read('.remit/keys/vault'))).toBe(false);

  const restored = (options) => run([...REMIT, '-C', scratch(), 'restore', file], options);
  const env = { XDG_CONFIG_HOME: scratch() };
  expect(await restored({ env: home })).toMatchObject({ status: 0 });
  expect((await restored({ env })).stderr).toMatch(/Passphrase: none was given/);
  expect(await restored({ env, input: passphrase })).toMatchObject({ status: 0 });

  // No backup may depend on a passphrase that was not kept.
  expect((await backUp(`${file}.2`, { XDG_CONFIG_HOME: file })).stderr).toMatch(/cannot be saved/);
  writeFileSync(saved, '\n');
  expect((await backUp(`${file}.2`)).stderr).toMatch(/shorter than 8/);
  expect(existsSync(`${file}.2`)).toBe(false);
});

test('a fault while encrypting is not taken for the end of the backup', async () => {
  async function* failing() {
    yield { file: 'roe.yaml', bytes: randomBytes(500_000) };
    throw new Error('the store went away');
  }
  const written = writeArchive(join(scratch(), 'backup'), failing(), PASSPHRASE);
  await expect(written).rejects.toThrow('went away');
});
