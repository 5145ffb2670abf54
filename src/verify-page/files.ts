// Reads the files that the page is given, as cli/verifier/files.ts does for the command.
import { Inflate, Z_SYNC_FLUSH } from 'pako';
import { InputError } from '../base/errors.js';
import { Damaged, type InputFile } from '../verify/lines.js';

const READ_BYTES = 1024 * 1024;
/** This much unzips to 16 MiB at most. */
const PIECE_BYTES = 16_384;

export interface Dropped {
  /** With its folders, if it came in one. */
  readonly name: string;
  readonly file: Blob;
}

export async function bytesOf({ name, file }: Dropped, start = 0, end?: number) {
  try {
    return new Uint8Array(await file.slice(start, end).arrayBuffer());
  } catch {
    throw new InputError(
      `${name} cannot be read, or has changed since it was added. Add it again.`,
    );
  }
}

/** `progress` is told what share of the file has been read. */
export function inputFile(dropped: Dropped, progress?: (share: number) => void): InputFile {
  const { name, file } = dropped;
  async function* pieces(): AsyncGenerator<Uint8Array> {
    for (let start = 0; start < file.size; start += READ_BYTES) {
      const bytes = await bytesOf(dropped, start, start + READ_BYTES);
      for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
        progress?.((start + at) / file.size);
        yield bytes.subarray(at, at + PIECE_BYTES);
      }
    }
  }
  async function* chunks(): AsyncGenerator<Uint8Array> {
    const [first, second] = await bytesOf(dropped, 0, 2);
    yield* first === 0x1f && second === 0x8b ? unzipped(name, pieces()) : pieces();
  }
  return { name, chunks: chunks() };
}

/** The browser's DecompressionStream refuses gzip files that were joined, which zlib reads. */
async function* unzipped(name: string, pieces: AsyncIterable<Uint8Array>) {
  const damaged = (why: string) =>
    new Damaged(`${name} is cut short or damaged (${why}). Ask for it again.`);
  const chunks: Uint8Array[] = [];
  let member = new Inflate();
  for await (const piece of pieces) {
    if (member.ended && piece[0] === 0) return;
    if (member.ended) member = new Inflate();
    member.onData = (chunk) => chunks.push(chunk);
    member.push(piece, Z_SYNC_FLUSH);
    yield* chunks.splice(0);
    if (member.err) throw damaged(member.msg);
  }
  if (!member.ended) throw damaged('unexpected end of file');
}
