// As much of node:crypto as verifying takes. Web Crypto will not do, since it is asynchronous.
import type { JsonWebKey } from 'node:crypto';
import { pow } from '@noble/curves/abstract/modular.js';
import { ed25519 } from '@noble/curves/ed25519.js';
import { p256, p384, p521 } from '@noble/curves/nist.js';
import { bytesToNumberBE } from '@noble/curves/utils.js';
import { sha256, sha384, sha512 } from '@noble/hashes/sha2.js';

const HASHES = { sha256, sha384, sha512 };
const CURVES = { 'P-256': p256, 'P-384': p384, 'P-521': p521 };
/** What stands before the digest in an RSA signature (RFC 8017 section 9.2). */
const DIGEST_INFO: Record<string, string> = {
  sha256: '3031300d060960864801650304020105000420',
  sha512: '3051300d060960864801650304020305000440',
};

type Algorithm = keyof typeof HASHES;
type Key = (algorithm: Algorithm, data: Uint8Array, signature: Uint8Array) => boolean;

const utf8 = new TextEncoder();
const decoded = (base64url = ''): Buffer => Buffer.from(base64url, 'base64');

export function hash(
  algorithm: Algorithm,
  data: string | Uint8Array,
  encoding: BufferEncoding | 'buffer' = 'hex',
): string | Buffer {
  const digest = Buffer.from(
    HASHES[algorithm](typeof data === 'string' ? utf8.encode(data) : data),
  );
  return encoding === 'buffer' ? digest : digest.toString(encoding);
}

function edwardsKey({ x }: JsonWebKey): Key {
  const key = decoded(x);
  if (key.length !== 32) throw new Error('An Ed25519 key has 32 bytes.');
  return (_, data, signature) =>
    signature.length === 64 &&
    ed25519.verify(signature, data, key, { zip215: false }) &&
    // The library multiplies by the cofactor and OpenSSL does not. They agree on these points.
    [key, signature.subarray(0, 32)].every((at) => ed25519.Point.fromBytes(at).isTorsionFree());
}

function curveKey({ crv, x, y }: JsonWebKey): Key {
  const curve = CURVES[crv as keyof typeof CURVES];
  const key = Buffer.concat([Buffer.from([4]), decoded(x), decoded(y)]);
  curve.Point.fromBytes(key).assertValidity();
  return (algorithm, data, signature) =>
    curve.verify(signature, HASHES[algorithm](data), key, { prehash: false, lowS: false });
}

/** RFC 8017 section 8.2.2, which compares the whole block and parses none of it. */
function rsaKey(jwk: JsonWebKey): Key {
  const { length } = decoded(jwk.n);
  const [n, e] = [bytesToNumberBE(decoded(jwk.n)), bytesToNumberBE(decoded(jwk.e))];
  const withinOpenSslLimits = e < n && length <= 2048 && (length <= 384 || e < 2n ** 64n);
  return (algorithm, data, signature) => {
    const s = bytesToNumberBE(signature);
    if (!withinOpenSslLimits || signature.length !== length || s >= n) return false;
    const tail = `00${DIGEST_INFO[algorithm]}${hash(algorithm, data)}`;
    return pow(s, e, n) === BigInt(`0x0001${tail.padStart(2 * length - 4, 'f')}`);
  };
}

export const createPublicKey = ({ key }: { key: JsonWebKey }): Key =>
  ({ OKP: edwardsKey, EC: curveKey, RSA: rsaKey })[key.kty as 'OKP' | 'EC' | 'RSA'](key);

export const verify = (
  algorithm: Algorithm,
  data: Uint8Array,
  key: Key | { key: Key },
  signature: Uint8Array,
): boolean => ('key' in key ? key.key : key)(algorithm, data, signature);

export function sign(): never {
  throw new Error('The page holds no private key.');
}
export const createHmac = sign;
