// Where an engagement finds and keeps the OpenPGP keys of its signers.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { childEnvironment } from '../../base/child-environment.js';
import type { Engagement } from '../../base/engagement.js';
import { readBytes } from '../../base/text-file.js';
import type { PublicKeys } from '../../policy/signatures/verified-signature.js';

const signersFolder = (engagement: Engagement): string => join(engagement.private, 'signers');

const fromKeyring = (keyId: string): string =>
  process
    .getBuiltinModule('node:child_process')
    .spawnSync('gpg', ['--batch', '--no-autostart', '--armor', '--export', keyId], {
      encoding: 'utf8',
      env: childEnvironment(process.env),
    }).stdout ?? '';

/** The engagement's keys and the user's keyring. The keyring knows of revocations, so `fresh` asks it first. */
export const publicKeysOf = (engagement: Engagement, { fresh }: { fresh: boolean }): PublicKeys =>
  function* (keyId) {
    if (fresh) yield fromKeyring(keyId);
    const { folder } = engagement;
    for (const place of [signersFolder(engagement), folder, join(folder, 'keys')]) {
      for (const name of existsSync(place) ? readdirSync(place) : []) {
        if (name.endsWith('.asc')) yield readBytes(join(place, name)).toString();
      }
    }
    if (!fresh) yield fromKeyring(keyId);
  };

/** Keeps a verified signer's key in the engagement, so that gates need no keyring. */
export async function keepPublicKey(engagement: Engagement, armoredKey: string): Promise<void> {
  const { readKey } = await import('openpgp');
  const fingerprint = (await readKey({ armoredKey })).getFingerprint().toUpperCase();
  mkdirSync(signersFolder(engagement), { recursive: true, mode: 0o700 });
  writeFileSync(join(signersFolder(engagement), `${fingerprint}.asc`), armoredKey);
}
