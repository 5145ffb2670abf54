// OpenPGP signatures. A key is trusted by its fingerprint alone, so where it is found matters not.

import * as openpgp from 'openpgp';
import { messageOf } from '../../base/errors.js';
import type { PublicKeys, VerifiedSignature } from './verified-signature.js';

/** Allowance for a signer whose clock runs ahead. */
const CLOCK_SKEW_MS = 10 * 60_000;

// OpenPGP.js refuses secp256k1 only because RFC 9580 does not list it. gpg makes such keys.
// Its build for Node needs the package eckey-utils for that curve and Brainpool, and does not say so.
export const PGP_CONFIG: openpgp.Config = { ...openpgp.config, rejectCurves: new Set() };

/** Null if the signature is for other bytes. Throws, saying why, where it cannot be checked. */
export async function verifyPgp(
  armoredSignature: string,
  payload: Buffer,
  publicKeys: PublicKeys,
): Promise<VerifiedSignature | null> {
  const [signature, ...others] = (await openpgp.readSignature({ armoredSignature })).packets;
  if (!signature || others.length > 0) throw new Error('it must hold exactly one signature');
  const { signatureType: type, issuerKeyID: keyId } = signature;
  if (type !== openpgp.enums.signature.binary && type !== openpgp.enums.signature.text) return null;
  const now = new Date(Date.now() + CLOCK_SKEW_MS);
  const [key, validAt] = await signerOf(signature, publicKeys, now);
  const [signer] = key.getKeys(keyId) as [openpgp.Key | openpgp.Subkey];
  const [data] = (await openpgp.createMessage({ binary: payload })).packets;
  try {
    await signature.verify(signer.keyPacket, type, data as object, now, true, PGP_CONFIG);
  } catch (error) {
    if (/digest did not match|verification failed/i.test(String(error))) return null;
    throw error;
  }
  const fingerprints = [key, signer].map((each) => each.getFingerprint().toUpperCase());
  return {
    scheme: 'openpgp',
    key: fingerprints[0] as string,
    fingerprints,
    emails: await certifiedEmails(key, validAt),
    publicKey: key.toPublic().armor(),
  };
}

/** A copy of the key may be from before it was extended, so each is merged with the next until it is valid. */
async function signerOf(
  signature: openpgp.SignaturePacket,
  publicKeys: PublicKeys,
  now: Date,
): Promise<[openpgp.Key, validAt: Date]> {
  const id = signature.issuerKeyID.toHex().toUpperCase();
  let key: openpgp.Key | undefined;
  let fault = `the public key ${id} was not found; import it`;
  for (const armoredKeys of typeof publicKeys === 'function' ? publicKeys(id) : publicKeys) {
    const keys = await openpgp.readKeys({ armoredKeys }).catch(() => []);
    const copy = keys.find((each) => each.getKeys(signature.issuerKeyID).length > 0);
    if (!copy) continue;
    key =
      key?.getFingerprint() === copy.getFingerprint()
        ? await key.update(copy, now, PGP_CONFIG)
        : copy;
    if (await key.isRevoked(undefined, undefined, now)) throw new Error(`its key ${id} is revoked`);
    try {
      return [key, await validSince(key, signature, now)];
    } catch (error) {
      fault = `its key ${id} was not valid (${messageOf(error)}); if it was extended, import the new copy`;
    }
  }
  throw new Error(`${fault} with "gpg --import", or save it in the engagement as keys/signer.asc`);
}

/**
 * The key must be valid when the signature was made, or at a later self-signature: to extend a key,
 * gpg replaces its self-signatures, and the new ones vouch for its whole life.
 */
async function validSince(
  key: openpgp.Key,
  { created, issuerKeyID }: openpgp.SignaturePacket,
  now: Date,
): Promise<Date> {
  const born = key.getKeys(issuerKeyID)[0]?.getCreationTime();
  if (!created || !born || born > created) throw new Error('it is newer than the signature');
  const renewals = [
    ...key.users.flatMap((user) => user.selfCertifications),
    ...key.subkeys.flatMap((subkey) => subkey.bindingSignatures),
  ].flatMap(({ created: date }) => (date && date > created && date <= now ? date : []));
  let fault: unknown;
  for (const date of [created, ...renewals]) {
    try {
      await key.getSigningKey(issuerKeyID, date, undefined, PGP_CONFIG);
      return date;
    } catch (error) {
      fault = error;
    }
  }
  throw fault;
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
