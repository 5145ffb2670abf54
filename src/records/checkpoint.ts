// A checkpoint is a C2SP signed note (c2sp.org/tlog-checkpoint, c2sp.org/signed-note):
//
//   <origin>\n<size>\n<base64 root>\n\n— <origin> <base64 of 4-byte key ID and Ed25519 signature>\n
//
// The signature covers the text before the blank line. A verifier key is
// `<origin>+<hex key ID>+<base64 of 0x01 and the public key>`.
import { createHmac, createPublicKey, hash, type KeyObject, sign, verify } from 'node:crypto';

export interface Checkpoint {
  readonly origin: string;
  readonly size: number;
  readonly root: Buffer;
}

const ED25519 = Buffer.from([1]);

const keyId = (name: string, typedKey: Buffer): Buffer =>
  hash('sha256', Buffer.concat([Buffer.from(`${name}\n`), typedKey]), 'buffer').subarray(0, 4);

export class CheckpointSigner {
  readonly origin: string;
  readonly verifierKey: string;
  readonly #key: KeyObject;
  readonly #id: Buffer;

  constructor(key: KeyObject) {
    const raw = Buffer.from(
      createPublicKey(key).export({ format: 'jwk' }).x as string,
      'base64url',
    );
    const typedKey = Buffer.concat([ED25519, raw]);
    this.origin = `remit/${hash('sha256', raw).slice(0, 24)}`;
    this.#key = key;
    this.#id = keyId(this.origin, typedKey);
    this.verifierKey = [this.origin, this.#id.toString('hex'), typedKey.toString('base64')].join(
      '+',
    );
  }

  /** A secret for that purpose, which only holders of this key can make. */
  derive(purpose: string): Buffer {
    const seed = this.#key.export({ format: 'jwk' }).d as string;
    return createHmac('sha256', seed).update(purpose).digest();
  }

  sign(size: number, root: Buffer): string {
    const text = `${this.origin}\n${size}\n${root.toString('base64')}\n`;
    const signature = Buffer.concat([this.#id, sign(null, Buffer.from(text), this.#key)]);
    return `${text}\n— ${this.origin} ${signature.toString('base64')}\n`;
  }
}

const NOTE = /^((\S+)\n(0|[1-9]\d{0,14})\n([A-Za-z0-9+/]{43}=)\n(?:.+\n)*)\n((?:— \S+ \S+\n)+)$/;

export type Opened = Checkpoint | 'unreadable' | 'other_key' | 'bad_signature';

/** Parses a note and verifies it. Signatures by other keys, such as a witness's, are passed over. */
export function openCheckpoint(note: string, verifierKey: string): Opened {
  const [, text, origin, size, root, signatures] = NOTE.exec(note) ?? [];
  if (!text || !origin || !root || !signatures) return 'unreadable';
  const [, name, encoded = ''] = /^([^+]+)\+[0-9a-f]{8}\+(.+)$/.exec(verifierKey) ?? [];
  const typedKey = Buffer.from(encoded, 'base64');
  if (name !== origin || typedKey.length !== 33) return 'other_key';
  const ours = signatures
    .split('\n')
    .filter((line) => line.startsWith(`— ${name} `))
    .map((line) => line.split(' ')[2] as string)
    // Node's decoder passes over stray characters and spare bits.
    .filter((written) => Buffer.from(written, 'base64').toString('base64') === written)
    .map((written) => Buffer.from(written, 'base64'))
    .find((bytes) => bytes.subarray(0, 4).equals(keyId(name, typedKey)));
  if (!ours) return 'other_key';
  const x = typedKey.subarray(1).toString('base64url');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  if (!verify(null, Buffer.from(text), key, ours.subarray(4))) return 'bad_signature';
  return { origin, size: Number(size), root: Buffer.from(root, 'base64') };
}
