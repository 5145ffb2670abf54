// A backup under a passphrase: the plain file, compressed, as one OpenPGP message (RFC 9580).
import { createReadStream, createWriteStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { InputError } from '../scope/input-error.js';

/** Starts the packet that holds a session key under a passphrase. */
const FIRST_BYTE = 0xc3;

type Bytes = AsyncIterable<Uint8Array>;

export async function encrypted(plain: Bytes, passphrase: string): Promise<Bytes> {
  const { createMessage, encrypt, enums } = await import('openpgp');
  return encrypt({
    message: await createMessage({ binary: Readable.toWeb(Readable.from(plain)) }),
    passwords: passphrase.normalize(),
    format: 'binary',
    config: {
      s2kType: enums.s2k.argon2,
      aeadProtect: true,
      preferredCompressionAlgorithm: enums.compression.zlib,
    },
  }) as Promise<Bytes>;
}

/** False too for a file that cannot be read, which its reader will say. */
export async function isEncrypted(path: string): Promise<boolean> {
  const file = await open(path, 'r').catch(() => null);
  const read = await file?.read(Buffer.alloc(1), 0, 1, 0).catch(() => null);
  await file?.close();
  return read?.buffer[0] === FIRST_BYTE;
}

export async function decryptFile(path: string, to: string, passphrase: string): Promise<void> {
  const { decrypt, readMessage } = await import('openpgp');
  const source = createReadStream(path);
  try {
    const { data } = await decrypt({
      message: await readMessage({ binaryMessage: Readable.toWeb(source) }),
      passwords: passphrase.normalize(),
      format: 'binary',
    });
    await pipeline(data as Bytes, createWriteStream(to, { flags: 'wx', mode: 0o600 }));
  } catch (error) {
    if (error instanceof Error && 'syscall' in error) throw error;
    throw new InputError(`The passphrase is wrong, or ${path} is damaged. Nothing was changed.`);
  } finally {
    source.destroy();
  }
}
