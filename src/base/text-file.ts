import { closeSync, openSync, readSync } from 'node:fs';
import { causeOf, codeOf, InputError } from './errors.js';

const MIB = 1024 * 1024;
export const MAX_FILE_BYTES = 16 * MIB;

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist. Check the path',
  EISDIR: 'is a folder. Name a file',
  EACCES: 'cannot be read by this user. Check its permissions',
};

/** Reads a file, a pipe or a device, and gives up as soon as it is past the limit. */
export function readBytes(path: string, limit = MAX_FILE_BYTES): Buffer {
  const chunks: Buffer[] = [];
  let total = 0;
  try {
    const file = openSync(path, 'r');
    try {
      for (let count = 1; count > 0 && total <= limit; total += count) {
        const chunk = Buffer.allocUnsafe(65_536);
        count = readSync(file, chunk);
        chunks.push(chunk.subarray(0, count));
      }
    } finally {
      closeSync(file);
    }
  } catch (error) {
    throw new InputError(
      `${path} ${CAUSES[codeOf(error)] ?? `cannot be read: ${causeOf(error)}`}.`,
    );
  }
  if (total > limit)
    throw new InputError(`${path} is larger than the limit of ${limit / MIB} MiB.`);
  return Buffer.concat(chunks);
}

/** The encoding that a byte-order mark, or the zero bytes of UTF-16 text, gives away. */
export function encodingOf(bytes: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

/** Without a byte-order mark, and with `\n` for line ends. */
export const plainLines = (text: string): string =>
  text.replace(/^\uFEFF+/, '').replace(/\r+\n|\r/g, '\n');

/** Text as any editor saves it (UTF-8 or UTF-16, any line ending), with `\n` for line ends. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return plainLines(new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes));
  } catch {
    const line = new TextDecoder().decode(bytes).split('\uFFFD', 1).join().split('\n').length;
    throw new InputError(`${name}:${line} is not UTF-8 or UTF-16 text. Save the file as UTF-8.`);
  }
}

export const readText = (path: string, limit?: number): string =>
  decodeText(readBytes(path, limit), path);
