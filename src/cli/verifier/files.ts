// Reads the files that the verifier is given.
import { readdirSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { causeOf, codeOf, InputError, messageOf } from '../../base/errors.js';
import { readBytes, readText } from '../../base/text-file.js';
import { readCheckpoints } from '../../verify/checkpoints.js';
import { Damaged, type InputFile } from '../../verify/lines.js';
import { parseSigners, type Signers } from '../../verify/signers.js';
import type { SavedCheckpoint } from '../../verify/source.js';

const MAX_SIGNERS_BYTES = 1024 * 1024;
const MAX_MAILBOX_BYTES = 128 * 1024 * 1024;
const GZIP_MAGIC = 0x1f8b;

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist. Check the path',
  EISDIR: 'is a folder. Name a bundle, or check an engagement with: remit verify -C FOLDER',
  ESPIPE: 'is a pipe. Save it as a file first',
};

export const readSigners = async (paths: readonly string[]): Promise<Signers> =>
  parseSigners(paths.map((name) => ({ name, text: readText(name, MAX_SIGNERS_BYTES) })));

/** The file, or each one in the folder and those below it. */
function filesAt(path: string): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    return readdirSync(path, { recursive: true, encoding: 'utf8' })
      .map((name) => `${path.replace(/[\\/]+$/, '')}/${name}`)
      .filter((name) => statSync(name).isFile())
      .sort();
  } catch (error) {
    const { path: at = path } = error as NodeJS.ErrnoException;
    throw new InputError(`${at} ${CAUSES[codeOf(error)] ?? `cannot be read: ${causeOf(error)}`}.`);
  }
}

export function readSaved(path: string): SavedCheckpoint[] {
  const names = filesAt(path);
  if (names.length === 0)
    throw new InputError(`${path} is an empty folder. Save the checkpoints in it, as they came.`);
  return names.flatMap((name) =>
    readCheckpoints([{ name, bytes: readBytes(name, MAX_MAILBOX_BYTES) }]),
  );
}

/** A bundle or a proof, gzipped or not. The file is opened when its first bytes are asked for. */
export const inputFile = (path: string): InputFile => ({ name: path, chunks: chunksOf(path) });

async function* chunksOf(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* await unzipped(path);
  } catch (error) {
    const code = codeOf(error);
    if (code.startsWith('Z_'))
      throw new Damaged(`${path} is cut short or damaged (${messageOf(error)}). Ask for it again.`);
    throw new InputError(`${path} ${CAUSES[code] ?? `cannot be read: ${causeOf(error)}`}.`);
  }
}

async function unzipped(path: string): Promise<Readable> {
  const file = await open(path);
  try {
    const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0);
    const stream = file.createReadStream({ start: 0 });
    if (buffer.readUInt16BE() !== GZIP_MAGIC) return stream;
    return pipeline(stream, createGunzip({ chunkSize: 65_536 }), () => {});
  } catch (error) {
    await file.close();
    throw error;
  }
}
