// Backups and invites are compressed OpenPGP messages under a passphrase (RFC 9580).
import { randomInt } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { EncryptOptions, SessionKey } from 'openpgp';
import { InputError } from '../../base/errors.js';

export const MIN_PASSPHRASE = 8;
/** Starts the packet that holds a session key under a passphrase. */
const FIRST_BYTE = 0xc3;
/** It has no i, l, o or u, so that it can be read out over the phone. */
const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';

type Bytes = AsyncIterable<Uint8Array>;

/** Five groups of five characters: 125 random bits. */
export function randomPassphrase(): string {
  const group = (): string =>
    Array.from({ length: 5 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  return Array.from({ length: 5 }, group).join('-');
}

/** What OpenPGP.js is told, for a backup and for an invite alike. */
export async function encryptionOptions(
  passphrase: string,
): Promise<Pick<EncryptOptions, 'passwords' | 'config'>> {
  const { enums } = await import('openpgp');
  return {
    passwords: passphrase.normalize(),
    config: {
      s2kType: enums.s2k.argon2,
      aeadProtect: true,
      preferredCompressionAlgorithm: enums.compression.zlib,
    },
  };
}

export async function encrypted(plain: Bytes, passphrase: string): Promise<Bytes> {
  const { createMessage, encrypt } = await import('openpgp');
  return encrypt({
    message: await createMessage({ binary: Readable.toWeb(Readable.from(plain)) }),
    format: 'binary',
    ...(await encryptionOptions(passphrase)),
  }) as Promise<Bytes>;
}

/** False too for a file that cannot be read, which its reader will say. */
export async function isEncrypted(path: string): Promise<boolean> {
  const file = await open(path, 'r').catch(() => null);
  const read = await file?.read(Buffer.alloc(1), 0, 1, 0).catch(() => null);
  await file?.close();
  return read?.buffer[0] === FIRST_BYTE;
}

/** Calls `ask` only if the `saved` passphrase is not the file's. */
export async function decryptFile(
  path: string,
  to: string,
  saved: string | undefined,
  ask?: () => Promise<string>,
): Promise<void> {
  const { decrypt, decryptSessionKeys, readMessage } = await import('openpgp');
  const source = createReadStream(path);
  const unreadable = new InputError(
    `The passphrase is wrong, or ${path} is damaged. Nothing was changed.`,
  );
  try {
    const message = await readMessage({ binaryMessage: Readable.toWeb(source) });
    const unlock = async (passphrase: string | undefined) =>
      passphrase === undefined
        ? null
        : decryptSessionKeys({ message, passwords: passphrase.normalize() }).catch(() => null);
    const keys = (await unlock(saved)) ?? (await unlock(await ask?.()));
    if (!keys) throw unreadable;
    const sessionKeys = keys as SessionKey[];
    const { data } = await decrypt({ message, sessionKeys, format: 'binary' });
    await pipeline(data as Bytes, createWriteStream(to, { flags: 'wx', mode: 0o600 }));
  } catch (error) {
    const explained = error instanceof InputError || (error instanceof Error && 'syscall' in error);
    throw explained ? error : unreadable;
  } finally {
    source.destroy();
  }
}
