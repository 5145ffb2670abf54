// Makes signatures, with the user's own ssh-keygen or gpg, so that agents, passphrases and hardware
// keys work as they do elsewhere.

import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { childEnvironment } from '../base/child-environment.js';
import type { Engagement } from '../base/engagement.js';
import { codeOf, InputError, messageOf } from '../base/errors.js';
import { decodeText, readBytes } from '../base/text-file.js';
import { keepPublicKey } from '../ledger/authority/public-keys.js';

/** Where a signature comes from. At most one is given. */
export interface SignatureSource {
  /** An OpenSSH key (or its `.pub`, with an agent), or an exported OpenPGP secret key. */
  readonly key?: string | undefined;
  /** A key in the user's gpg keyring. */
  readonly gpg?: string | undefined;
  /** A file with a signature that was made elsewhere. */
  readonly signature?: string | undefined;
}

const MAX_KEY_BYTES = 1024 * 1024;
const PACKAGES: Record<string, string> = { 'ssh-keygen': 'openssh-client', gpg: 'gnupg' };

function run(program: string, args: string[], input = ''): string {
  const { error, status, stdout, stderr } = spawnSync(program, args, {
    input,
    encoding: 'utf8',
    env: childEnvironment(process.env),
  });
  if (codeOf(error) === 'ENOENT') {
    throw new InputError(`${program} is not installed. Install ${PACKAGES[program]}.`);
  }
  if (status !== 0)
    throw new InputError(`${program} failed: ${stderr?.trim() || messageOf(error)}`);
  return stdout;
}

export function generateSshKey(path: string, comment: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', comment, '-f', resolve(path)]);
}

/** The key that an operator attests with when naming none. Made on first use. */
export function operatorKey(engagement: Engagement): string {
  const path = join(engagement.private, 'keys', 'operator');
  if (!existsSync(path)) generateSshKey(path, 'remit operator');
  return path;
}

export async function obtainSignature(
  engagement: Engagement,
  { key, gpg, signature }: SignatureSource,
  payload: string,
  namespace: string,
): Promise<string> {
  if (signature !== undefined) return readSignature(signature);
  if (gpg !== undefined) {
    return run(
      'gpg',
      ['--armor', '--detach-sign', `--local-user=${gpg}`, '--output', '-'],
      payload,
    );
  }
  if (key === undefined) {
    throw new InputError(
      'Say how to sign: --key FILE (OpenSSH), --gpg KEY, or --payload and then --signature FILE.',
    );
  }
  const text = readBytes(key, MAX_KEY_BYTES).toString();
  if (!text.includes('BEGIN PGP')) {
    return run('ssh-keygen', ['-Y', 'sign', '-n', namespace, '-f', resolve(key)], payload);
  }
  const signed = await signWithKeyFile(text, Buffer.from(payload)).catch((error: unknown) => {
    throw new InputError(`${key} cannot sign: ${messageOf(error)}.`);
  });
  await keepPublicKey(engagement, signed.publicKey);
  return signed.signature;
}

/** Signs with an exported OpenPGP secret key that has no passphrase. */
async function signWithKeyFile(
  armoredKey: string,
  payload: Buffer,
): Promise<{ signature: string; publicKey: string }> {
  const openpgp = await import('openpgp');
  const key = await openpgp.readPrivateKey({ armoredKey });
  if (!key.isDecrypted()) throw new Error('it has a passphrase; import it into gpg and use --gpg');
  const message = await openpgp.createMessage({ binary: payload });
  const { PGP_CONFIG: config } = await import('../policy/signatures/pgp.js');
  const signature = await openpgp.sign({ message, signingKeys: key, detached: true, config });
  return { signature: String(signature), publicKey: key.toPublic().armor() };
}

async function readSignature(path: string): Promise<string> {
  const bytes = readBytes(path, MAX_KEY_BYTES);
  // An OpenPGP packet starts with a high bit, and so does a byte-order mark.
  const first = bytes[0] ?? 0;
  if (first < 0x80 || first >= 0xef) return `${decodeText(bytes, path).trim()}\n`;
  const openpgp = await import('openpgp');
  try {
    return (await openpgp.readSignature({ binarySignature: bytes })).armor();
  } catch {
    throw new InputError(`${path} is not an OpenSSH or OpenPGP signature.`);
  }
}
