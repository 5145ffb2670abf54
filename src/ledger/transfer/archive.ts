// What a backup holds once it is decrypted. Release 0.1 also wrote it unencrypted.
//
// It starts with the line "remit-backup 2", and ends with the SHA-256 of all that
// comes before. Between them are frames: two big-endian 32-bit lengths, then that many bytes of
// JSON, and of body. The first frame is the header, and the rest are `Entry`s. In an `items` frame,
// the body is each item's seed and ciphertext in turn. Version 1 is the same, with no packs (../packs.ts).
import { createHash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { causeOf, InputError } from '../../base/errors.js';
import type { Pointer } from '../location.js';
import { encrypted } from './encryption.js';
import type { Part } from './parts.js';

const VERSION = 2;
const FIRST_LINE = `remit-backup ${VERSION}\n`;
const DIGEST_BYTES = 32;
const CHUNK = 2 ** 20;

export interface Header {
  readonly time: string;
  /** The checkpoint that covers all of its records. */
  readonly checkpoint: string;
  /** Where the engagement was. */
  readonly folder: string;
  readonly store: Pointer | null;
}

/** `file` is a path in the engagement's folder. Frames with the same path are pieces of one file. */
export type Entry =
  { readonly header: Header } | Part | { readonly file: string; readonly bytes: Buffer };

type Listed = [index: number, name: string, seed: number, sealed: number];

function frameOf(entry: Entry): Buffer {
  let [about, body]: [unknown, Buffer[]] = [entry, []];
  if ('file' in entry) [about, body] = [{ file: entry.file }, [entry.bytes]];
  if ('items' in entry) {
    const { items } = entry;
    about = {
      items: items.map((it): Listed => [it.index, it.class, it.seed.length, it.sealed.length]),
    };
    body = items.flatMap(({ seed, sealed }) => [seed, sealed]);
  }
  const json = Buffer.from(JSON.stringify(about));
  const frame = Buffer.concat([Buffer.alloc(8), json, ...body]);
  frame.writeUInt32BE(json.length, 0);
  frame.writeUInt32BE(frame.length - 8 - json.length, 4);
  return frame;
}

function entryOf(json: Buffer, body: Buffer): Entry {
  const about = JSON.parse(json.toString());
  if ('file' in about) return { file: String(about.file), bytes: body };
  if (!('items' in about)) return about as Entry;
  let at = 0;
  const take = (length: number): Buffer => {
    at += length;
    return body.subarray(at - length, at);
  };
  return {
    items: (about.items as Listed[]).map(([index, name, seed, sealed]) => ({
      index,
      class: name,
      seed: take(seed),
      sealed: take(sealed),
    })),
  };
}

async function* bytesOf(entries: AsyncIterable<Entry>): AsyncGenerator<Buffer> {
  const digest = createHash('sha256').update(FIRST_LINE);
  yield Buffer.from(FIRST_LINE);
  for await (const entry of entries) {
    const frame = frameOf(entry);
    digest.update(frame);
    yield frame;
  }
  yield digest.digest();
}

/** Writes a new encrypted file that only its owner can read. */
export async function writeArchive(
  path: string,
  entries: AsyncIterable<Entry>,
  passphrase: string,
): Promise<void> {
  const file = await open(path, 'wx', 0o600);
  try {
    for await (const piece of await encrypted(bytesOf(entries), passphrase))
      await file.writeFile(piece);
    await file.sync();
  } finally {
    await file.close();
  }
}

export const damaged = (path: string, why: string): InputError =>
  new InputError(`${path} is damaged (${why}), so nothing was changed. Use another copy.`);

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Checks the whole file, and gives where its frames end. */
async function checked(file: FileHandle, path: string): Promise<number> {
  const stats = await file.stat();
  const start = stats.isFile() ? (await readAt(file, 0, 24)).toString('latin1') : '';
  const version = /^remit-backup (\d+)\n/.exec(start)?.[1];
  if (!version) throw new InputError(`${path} is not a file that "remit backup" wrote.`);
  if (Number(version) > VERSION)
    throw new InputError(`${path} was written by a newer Remit: upgrade.`);
  const end = Math.max(0, stats.size - DIGEST_BYTES);
  const digest = createHash('sha256');
  for (let at = 0; at < end; at += CHUNK)
    digest.update(await readAt(file, at, Math.min(CHUNK, end - at)));
  if (digest.digest().equals(await readAt(file, end, DIGEST_BYTES))) return end;
  throw damaged(path, 'it was cut short or changed');
}

/** Gives nothing from a file whose checksum is wrong. Messages call `source` by `path`. */
export async function* readArchive(path: string, source = path): AsyncGenerator<Entry> {
  const file = await open(source, 'r').catch((error: unknown) => {
    throw new InputError(`Cannot read ${path}: ${causeOf(error)}.`);
  });
  try {
    const end = await checked(file, path);
    for (let at = FIRST_LINE.length; at < end; ) {
      const lengths = await readAt(file, at, 8);
      const [json, body] = [lengths.readUInt32BE(0), lengths.readUInt32BE(4)];
      if (at + 8 + json + body > end) throw damaged(path, 'a frame runs past its end');
      const frame = await readAt(file, at + 8, json + body);
      at += 8 + frame.length;
      yield entryOf(frame.subarray(0, json), frame.subarray(json));
    }
  } finally {
    await file.close();
  }
}
