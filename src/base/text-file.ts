import { closeSync, openSync, readSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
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

/** The encoding that a byte-order mark names. Text without one is UTF-8: nothing is guessed. */
export const encodingOf = (bytes: Uint8Array): string => getBOMEncoding(bytes) ?? 'utf-8';

/** Without a byte-order mark, and with `\n` for line ends. */
export const plainLines = (text: string): string =>
  text.replace(/^\uFEFF+/, '').replace(/\r+\n|\r/g, '\n');

/** UTF-8, or UTF-16 with a byte-order mark, in any line ending. It gives `\n` for line ends. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const encoding = encodingOf(bytes);
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return plainLines(text);
  } catch {
    // Refused below, with the line.
  }
  const [readable = ''] = new TextDecoder(encoding).decode(bytes).split(/[\0\uFFFD]/, 1);
  throw new InputError(
    `${name}:${plainLines(readable).split('\n').length} is not UTF-8 text. Save the file as UTF-8, which Excel calls "CSV UTF-8".`,
  );
}

export const readText = (path: string, limit?: number): string =>
  decodeText(readBytes(path, limit), path);
