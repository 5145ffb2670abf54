// Verifies OpenSSH signatures (PROTOCOL.sshsig in the OpenSSH sources). A signature is
//
//   "SSHSIG" uint32(1) string(public key) string(namespace) string(reserved) string(hash) string(signature)
//
// and covers "SSHSIG" string(namespace) string(reserved) string(hash) string(digest of the message).
// Security keys wrap that once more (PROTOCOL.u2f). The mathematics is Node's.
import { createPublicKey, hash, type JsonWebKey, type KeyObject, verify } from 'node:crypto';

const MAGIC = Buffer.from('SSHSIG');
const MIN_RSA_BYTES = 256;
const UNCOMPRESSED = 4;
const CURVES: Record<string, [name: string, bytes: number, digest: string]> = {
  nistp256: ['P-256', 32, 'sha256'],
  nistp384: ['P-384', 48, 'sha384'],
  nistp521: ['P-521', 66, 'sha512'],
};

export const SSH_KEY_TYPE =
  /^(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(?:256|384|521)|sk-(?:ssh-ed25519|ecdsa-sha2-nistp256)@openssh\.com)$/;

/** Reads the wire types of RFC 4251 section 5. Throws where the bytes run out. */
class Wire {
  #rest: Buffer;

  constructor(bytes: Buffer) {
    this.#rest = bytes;
  }

  take(count: number): Buffer {
    if (count > this.#rest.length) throw new Error('it is cut short');
    const taken = this.#rest.subarray(0, count);
    this.#rest = this.#rest.subarray(count);
    return taken;
  }

  bytes(): Buffer {
    return this.take(this.take(4).readUInt32BE());
  }

  text(): string {
    return this.bytes().toString('latin1');
  }

  unsigned(): Buffer {
    const bytes = this.bytes();
    if ((bytes[0] ?? 0) > 127) throw new Error('it holds a negative number');
    return bytes[0] === 0 ? bytes.subarray(1) : bytes;
  }

  end(): void {
    if (this.#rest.length > 0) throw new Error('it has trailing bytes');
  }
}

function wireString(value: string | Buffer): Buffer {
  const bytes = Buffer.from(value);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

/** As `ssh-keygen -l` prints it. */
export const sshFingerprint = (publicKey: Buffer): string =>
  `SHA256:${hash('sha256', publicKey, 'base64').replace(/=+$/, '')}`;

/** The type that a public key's own bytes give, or null if they are not a whole key. */
export function sshKeyType(publicKey: Buffer): string | null {
  try {
    return readKey(publicKey).type;
  } catch {
    return null;
  }
}

interface SshKey {
  readonly type: string;
  readonly jwk: JsonWebKey;
  readonly curve?: (typeof CURVES)[string];
  /** A security key's application. */
  readonly application: Buffer | null;
}

const damagedKey = (): Error => new Error('its key is damaged');

function importKey(jwk: JsonWebKey): KeyObject {
  try {
    return createPublicKey({ format: 'jwk', key: jwk });
  } catch {
    throw damagedKey();
  }
}

function readKey(publicKey: Buffer): SshKey {
  const wire = new Wire(publicKey);
  const type = wire.text();
  if (!SSH_KEY_TYPE.test(type)) {
    throw new Error(
      'its key is a certificate or of an old type; use a plain Ed25519, ECDSA or RSA key',
    );
  }
  const url = (bytes: Buffer): string => bytes.toString('base64url');
  let jwk: JsonWebKey;
  let curve: SshKey['curve'];
  if (type.includes('ed25519')) {
    jwk = { kty: 'OKP', crv: 'Ed25519', x: url(wire.bytes()) };
  } else if (type === 'ssh-rsa') {
    const [e, n] = [wire.unsigned(), wire.unsigned()];
    if (n.length < MIN_RSA_BYTES) throw new Error('its RSA key is shorter than 2048 bits');
    jwk = { kty: 'RSA', e: url(e), n: url(n) };
  } else {
    const name = wire.text();
    curve = type.includes(name) && Object.hasOwn(CURVES, name) ? CURVES[name] : undefined;
    if (!curve) throw new Error('its curve is unknown');
    const point = wire.bytes();
    if (point[0] !== UNCOMPRESSED || point.length !== 1 + 2 * curve[1]) throw damagedKey();
    const [x, y] = [point.subarray(1, 1 + curve[1]), point.subarray(1 + curve[1])];
    jwk = { kty: 'EC', crv: curve[0], x: url(x), y: url(y) };
  }
  const application = type.startsWith('sk-') ? wire.bytes() : null;
  wire.end();
  return { type, jwk, curve, application };
}

function verifyBlob(
  { type, jwk, curve, application }: SshKey,
  blob: Buffer,
  data: Buffer,
): boolean {
  const wire = new Wire(blob);
  const algorithm = wire.text();
  let signature = wire.bytes();
  let signed = data;
  if (application) {
    const sha256 = (bytes: Buffer): Buffer => hash('sha256', bytes, 'buffer');
    signed = Buffer.concat([sha256(application), wire.take(5), sha256(data)]);
  }
  wire.end();
  const key = importKey(jwk);
  if (type === 'ssh-rsa') {
    const bits = /^rsa-sha2-(256|512)$/.exec(algorithm)?.[1];
    return bits !== undefined && verify(`sha${bits}`, signed, key, signature);
  }
  if (algorithm !== type) return false;
  if (!curve) return verify(null, signed, key, signature);
  const pair = new Wire(signature);
  const parts = [pair.unsigned(), pair.unsigned()];
  pair.end();
  if (parts.some((part) => part.length > curve[1])) return false;
  signature = Buffer.concat(parts.flatMap((part) => [Buffer.alloc(curve[1] - part.length), part]));
  return verify(curve[2], signed, { key, dsaEncoding: 'ieee-p1363' }, signature);
}

/**
 * The fingerprint of the key that signed `message`, or null if the signature is for other bytes.
 * Throws, saying why, for a signature that cannot be read. Whether to trust the key is not its job.
 */
export function verifySshsig(armored: string, message: Buffer, namespace: string): string | null {
  const body = /^\s*-----BEGIN SSH SIGNATURE-----([\w\s+/=]+)-----END SSH SIGNATURE-----\s*$/.exec(
    armored,
  );
  const wire = new Wire(Buffer.from(body?.[1] ?? '', 'base64'));
  if (!wire.take(6).equals(MAGIC) || wire.take(4).readUInt32BE() !== 1) {
    throw new Error('it is not an SSHSIG of version 1');
  }
  const publicKey = wire.bytes();
  const [space, reserved, digest, blob] = [wire.text(), wire.bytes(), wire.text(), wire.bytes()];
  wire.end();
  if (space !== namespace) throw new Error(`it was made for another namespace than "${namespace}"`);
  if (digest !== 'sha256' && digest !== 'sha512') throw new Error('its hash is unknown');
  const fields = [space, reserved, digest, hash(digest, message, 'buffer')].map(wireString);
  const valid = verifyBlob(readKey(publicKey), blob, Buffer.concat([MAGIC, ...fields]));
  return valid ? sshFingerprint(publicKey) : null;
}
