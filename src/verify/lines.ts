// Reads a file of JSON lines, gzipped or not, that someone else made. Memory is bounded by one line.
import { open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { causeOf, codeOf, InputError, messageOf } from '../base/errors.js';

const MIB = 1024 * 1024;
export const MAX_LINE_BYTES = 32 * MIB;
export const MAX_DEPTH = 16;

/** The file was opened, and what it holds is cut short, damaged or past a limit. */
export class Damaged extends InputError {}

async function bytesOf(path: string): Promise<Readable> {
  try {
    const file = await open(path);
    try {
      const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0);
      const stream = file.createReadStream({ start: 0 });
      if (buffer.readUInt16BE() !== 0x1f8b) return stream;
      return pipeline(stream, createGunzip({ chunkSize: 65_536 }), () => {});
    } catch (error) {
      await file.close();
      throw error;
    }
  } catch (error) {
    const cause = {
      ENOENT: 'does not exist. Check the path',
      EISDIR: 'is a folder. Name a bundle, or give an engagement with -C',
      ESPIPE: 'is a pipe. Save it as a file first',
    }[codeOf(error)];
    throw new InputError(`${path} ${cause ?? `cannot be read: ${causeOf(error)}`}.`);
  }
}

const MANY_BRACKETS = new RegExp(`^(?:[^[{]*[[{]){${MAX_DEPTH + 1}}`);

function tooDeep(line: string): boolean {
  if (!MANY_BRACKETS.test(line)) return false;
  let [depth, quoted] = [0, false];
  for (let at = 0; at < line.length; at++) {
    const char = line[at];
    if (char === '"') quoted = !quoted;
    else if (quoted) at += char === '\\' ? 1 : 0;
    else if (char === ']' || char === '}') depth--;
    else if ((char === '[' || char === '{') && ++depth > MAX_DEPTH) return true;
  }
  return false;
}

/** The lines that are not empty, some at a time. */
export async function* linesIn(path: string): AsyncGenerator<string[], undefined> {
  const stream = await bytesOf(path);
  let [count, held] = [0, 0];
  let pieces: Buffer[] = [];
  const take = (): string[] => {
    // Canonical JSON holds no raw CR or leading mark, so what an editor added can be dropped.
    const text = Buffer.concat(pieces).toString();
    const lines = (count === 0 ? text.replace(/^\uFEFF/, '') : text)
      .split(/[\r\n]+/)
      .filter(Boolean);
    const deep = lines.findIndex(tooDeep);
    if (deep >= 0) {
      throw new Damaged(
        `Line ${count + deep + 1} of ${path} nests deeper than ${MAX_DEPTH} levels.`,
      );
    }
    count += lines.length;
    return lines;
  };
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      const end = chunk.lastIndexOf(10) + 1;
      held += end === 0 ? chunk.length : chunk.indexOf(10);
      if (held > MAX_LINE_BYTES) {
        throw new Damaged(
          `Line ${count + 1} of ${path} is longer than ${MAX_LINE_BYTES / MIB} MiB.`,
        );
      }
      pieces.push(end === 0 ? chunk : chunk.subarray(0, end));
      if (end === 0) continue;
      yield take();
      pieces = [chunk.subarray(end)];
      held = chunk.length - end;
    }
  } catch (error) {
    if (!codeOf(error).startsWith('Z_')) throw error;
    throw new Damaged(`${path} is cut short or damaged (${messageOf(error)}). Ask for it again.`);
  }
  yield take();
}
