// OpenPGP signatures. A key is trusted by its fingerprint alone, so where it is found matters not.

import * as openpgp from 'openpgp';
import type { PublicKeys, VerifiedSignature } from './verified-signature.js';

/** Allowance for a signer whose clock runs ahead. */
const CLOCK_SKEW_MS = 10 * 60_000;

/** Null if the signature is for other bytes. Throws, saying why, where it cannot be checked. */
export async function verifyPgp(
  armoredSignature: string,
  payload: Buffer,
  publicKeys: PublicKeys,
): Promise<VerifiedSignature | null> {
  const signature = await openpgp.readSignature({ armoredSignature });
  const [keyId, ...others] = signature.getSigningKeyIDs();
  if (!keyId || others.length > 0) throw new Error('it must hold exactly one signature');
  const id = keyId.toHex().toUpperCase();
  for (const armoredKeys of typeof publicKeys === 'function' ? publicKeys(id) : publicKeys) {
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
