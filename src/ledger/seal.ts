// What cannot go into a record is attached to it, encrypted under a key of its own. That key is
// made from the engagement's vault key and a random seed that is stored with the item, so the
// database alone reveals nothing, and erasing the seed erases the key.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import type { Item } from './store.js';

const CIPHER = 'aes-256-gcm';
export const SEED_BYTES = 32;
const TAG_BYTES = 16;
/** Each key encrypts once, so one nonce serves. */
const NONCE = Buffer.alloc(12);

/** The index is part of the key, so that an item cannot be moved to another record. */
const keyOf = (vaultKey: Buffer, index: number, seed: Buffer): Buffer =>
  createHmac('sha256', vaultKey).update(seed).update(String(index)).digest();

export function seal(
  vaultKey: Buffer,
  index: number,
  content: Buffer,
  seedBytes = SEED_BYTES,
): Item {
  const seed = randomBytes(seedBytes);
  const cipher = createCipheriv(CIPHER, keyOf(vaultKey, index, seed), NONCE);
  const sealed = Buffer.concat([cipher.update(content), cipher.final(), cipher.getAuthTag()]);
  return { index, seed, sealed };
}

/** Throws if the item was changed, or belongs to another record or vault. */
export function unseal(vaultKey: Buffer, { index, seed, sealed }: Item): Buffer {
  const options = { authTagLength: TAG_BYTES };
  const cipher = createDecipheriv(CIPHER, keyOf(vaultKey, index, seed), NONCE, options);
  cipher.setAuthTag(sealed.subarray(-TAG_BYTES));
  return Buffer.concat([cipher.update(sealed.subarray(0, -TAG_BYTES)), cipher.final()]);
}
