// OpenPGP signatures. A key is trusted by its fingerprint alone, so where it is found matters not.

import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as openpgp from 'openpgp';
import { childEnvironment } from '../../base/child-environment.js';
import type { Engagement } from '../../base/engagement.js';
import { readBytes } from '../../base/text-file.js';
import type { Seal } from './signature.js';

/** Where the public key of each verified signer is kept, so that gates need no keyring. */
export const signersFolder = (engagement: Engagement): string =>
  join(engagement.private, 'signers');

/** Allowance for a signer whose clock runs ahead. */
const CLOCK_SKEW_MS = 10 * 60_000;

/** Armored keys that may hold `keyId`. The keyring knows of revocations, so `fresh` asks it first. */
function* candidates(engagement: Engagement, keyId: string, fresh: boolean): Generator<string> {
  const keyring = (): string =>
    spawnSync('gpg', ['--batch', '--no-autostart', '--armor', '--export', keyId], {
      encoding: 'utf8',
      env: childEnvironment(process.env),
    }).stdout ?? '';
  if (fresh) yield keyring();
  const { folder } = engagement;
  for (const place of [signersFolder(engagement), folder, join(folder, 'keys')]) {
    for (const name of existsSync(place) ? readdirSync(place) : []) {
      if (name.endsWith('.asc')) yield readBytes(join(place, name)).toString();
    }
  }
  if (!fresh) yield keyring();
}

/** Null if the signature is for other bytes. Throws, saying why, where it cannot be checked. */
export async function verifyPgp(
  armoredSignature: string,
  payload: Buffer,
  source: Engagement | readonly string[],
  fresh: boolean,
): Promise<Seal | null> {
  const signature = await openpgp.readSignature({ armoredSignature });
  const [keyId, ...others] = signature.getSigningKeyIDs();
  if (!keyId || others.length > 0) throw new Error('it must hold exactly one signature');
  const id = keyId.toHex().toUpperCase();
  for (const armoredKeys of 'folder' in source ? candidates(source, id, fresh) : source) {
    const keys = await openpgp.readKeys({ armoredKeys }).catch(() => []);
    const key = keys.find((each) => each.getKeys(keyId).length > 0);
    if (!key) continue;
    const date = new Date(Date.now() + CLOCK_SKEW_MS);
    if (await key.isRevoked(undefined, undefined, date))
      throw new Error(`its key ${id} is revoked`);
    const message = await openpgp.createMessage({ binary: payload });
    const { signatures } = await openpgp.verify({
      message,
      signature,
      verificationKeys: key,
      date,
    });
    try {
      if (!(await signatures[0]?.verified)) return null;
    } catch (error) {
      if (/digest did not match|verification failed/i.test(String(error))) return null;
      throw error;
    }
    const fingerprints = [key, ...key.getKeys(keyId)].map((each) =>
      each.getFingerprint().toUpperCase(),
    );
    return {
      scheme: 'openpgp',
      key: fingerprints[0] as string,
      fingerprints,
      emails: await certifiedEmails(key, signature.packets[0]?.created ?? date),
      publicKey: key.toPublic().armor(),
    };
  }
  throw new Error(
    `the public key ${id} was not found; import it with "gpg --import", or save it in the engagement as keys/signer.asc`,
  );
}

/** Anyone can append a user ID to a key, so only those that the key itself signed count. */
async function certifiedEmails(key: openpgp.Key, signed: Date): Promise<string[]> {
  const emails: string[] = [];
  for (const user of key.users) {
    const { verify } = user as unknown as { verify(date: Date): Promise<true> };
    const valid = (date: Date): Promise<boolean> => verify.call(user, date).catch(() => false);
    const email = user.userID?.email || user.userID?.userID;
    if (email && ((await valid(new Date())) || (await valid(signed))))
      emails.push(email.toLowerCase());
  }
  return emails;
}

export const armorSignature = async (binarySignature: Uint8Array): Promise<string> =>
  (await openpgp.readSignature({ binarySignature })).armor();

/** Signs with an exported secret key that has no passphrase. */
export async function signWithKeyFile(
  armoredKey: string,
  payload: Buffer,
): Promise<{ signature: string; publicKey: string }> {
  const key = await openpgp.readPrivateKey({ armoredKey });
  if (!key.isDecrypted()) throw new Error('it has a passphrase; import it into gpg and use --gpg');
  const message = await openpgp.createMessage({ binary: payload });
  const signature = await openpgp.sign({ message, signingKeys: key, detached: true });
  return { signature: String(signature), publicKey: key.toPublic().armor() };
}

export const fingerprintOf = async (armoredKey: string): Promise<string> =>
  (await openpgp.readKey({ armoredKey })).getFingerprint().toUpperCase();
