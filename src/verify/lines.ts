// Splits a file of JSON lines that someone else made. Memory is bounded by one line.
import { InputError } from '../base/errors.js';

const MIB = 1024 * 1024;
export const MAX_LINE_BYTES = 32 * MIB;
export const MAX_DEPTH = 16;

/** The file was opened, and what it holds is cut short, damaged or past a limit. */
export class Damaged extends InputError {}

export interface InputFile {
  /** What to call it in a message. */
  readonly name: string;
  /** Its bytes, already unzipped. */
  readonly chunks: AsyncIterable<Uint8Array>;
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
export async function* linesIn({ name, chunks }: InputFile): AsyncGenerator<string[], undefined> {
  let [count, held] = [0, 0];
  let pieces: Uint8Array[] = [];
  const take = (): string[] => {
    // Canonical JSON holds no raw CR or leading mark, so what an editor added can be dropped.
    const text = Buffer.concat(pieces).toString();
    const lines = (count === 0 ? text.replace(/^\uFEFF/, '') : text)
      .split(/[\r\n]+/)
      .filter(Boolean);
    const deep = lines.findIndex(tooDeep);
    if (deep >= 0) {
      throw new Damaged(
        `Line ${count + deep + 1} of ${name} nests deeper than ${MAX_DEPTH} levels.`,
      );
    }
    count += lines.length;
    return lines;
  };
  for await (const chunk of chunks) {
    const end = chunk.lastIndexOf(10) + 1;
    held += end === 0 ? chunk.length : chunk.indexOf(10);
    if (held > MAX_LINE_BYTES) {
      throw new Damaged(`Line ${count + 1} of ${name} is longer than ${MAX_LINE_BYTES / MIB} MiB.`);
    }
    pieces.push(end === 0 ? chunk : chunk.subarray(0, end));
    if (end === 0) continue;
    yield take();
    pieces = [chunk.subarray(end)];
    held = chunk.length - end;
  }
  yield take();
}
