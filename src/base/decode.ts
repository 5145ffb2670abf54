// Turns a body into text that can be scanned and read, or says why it cannot.
import zlib, {
  brotliDecompressSync,
  constants,
  gunzipSync,
  inflateRawSync,
  inflateSync,
} from 'node:zlib';
import type { Body } from '../records/content.js';
import { codeOf } from './errors.js';
import { type Head, headerValues } from './http-head.js';

export const MAX_DECODED = 16 * 1024 * 1024;
const MAX_CODINGS = 4;

export type Decoded =
  { readonly text: string; readonly cut: boolean } | { readonly text: null; readonly why: string };

/** Browsers ask for zstd, which Node reads from 22.15 on. */
const unzstd = (zlib as { zstdDecompressSync?: typeof gunzipSync }).zstdDecompressSync;

function expand(bytes: Buffer, coding: string, maxOutputLength: number): Buffer {
  // Flushing, and not finishing, gives all that a stream holds even where it is cut off.
  const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength };
  if (coding === 'gzip' || coding === 'x-gzip') return gunzipSync(bytes, options);
  if (coding === 'br')
    return brotliDecompressSync(bytes, {
      ...options,
      finishFlush: constants.BROTLI_OPERATION_FLUSH,
    });
  if (coding === 'zstd' && unzstd) return unzstd(bytes, { maxOutputLength });
  if (coding !== 'deflate') throw new Error('unknown coding');
  // Some servers leave out the zlib wrapper (RFC 9110, 8.4.1.2).
  const wrapped =
    ((bytes[0] ?? 0) & 15) === 8 && bytes.length > 1 && bytes.readUInt16BE() % 31 === 0;
  return (wrapped ? inflateSync : inflateRawSync)(bytes, options);
}

const codingsOf = (head?: Head): string[] =>
  ['content-encoding', 'transfer-encoding']
    .flatMap((name) => (head ? headerValues(head, name) : []))
    .flatMap((value) => value.toLowerCase().split(/[ ,]+/))
    .filter((coding) => !['', 'identity', 'chunked'].includes(coding));

function expandAll(kept: Buffer, codings: readonly string[], most: number): Buffer {
  const bytes = codings.reduceRight((inner, coding) => expand(inner, coding, most), kept);
  return bytes.toString('hex', 0, 3) === '1f8b08' ? expand(bytes, 'gzip', most) : bytes;
}

const isTooLarge = (error: unknown): boolean => codeOf(error) === 'ERR_BUFFER_TOO_LARGE';

/** A body decompressed, or a start of it that fits in `most` bytes. Failing both, as it came. */
export function expandedStart(kept: Buffer, head: Head, most: number): Buffer {
  const codings = codingsOf(head);
  for (const part of codings.length > MAX_CODINGS ? [] : [1, 4, 32, 256, 2048, 16_384]) {
    try {
      return expandAll(kept.subarray(0, Math.ceil(kept.length / part)), codings, most);
    } catch (error) {
      if (!isTooLarge(error)) break;
    }
  }
  return kept;
}

const CONTROLS = /[\0-\x06\x0e-\x1a\x1c-\x1f]/g;
/** Minified scripts hold a few control characters, and compressed data about one byte in ten. */
const isBinary = (text: string): boolean => text.replace(CONTROLS, '').length < text.length * 0.999;
/** Formats that may look like text, and hide more in compressed streams. */
const CONTAINER = /^(?:%PDF-|%!PS|\{\\rtf)/;

function textOf(bytes: Buffer, cut: boolean): string | null {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8';
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    text = bytes.toString('latin1');
    if (text.replace(/[\0-\x7f]+/g, '').length * 4 > text.length) return null;
  }
  return isBinary(text) || CONTAINER.test(text) ? null : text;
}

export function decodeBody({ kept, length }: Body, head?: Head): Decoded {
  const cut = kept.length < length;
  if (kept.length === 0) return { text: '', cut };
  const codings = codingsOf(head);
  if (codings.length > MAX_CODINGS) return { text: null, why: 'compressed too many times' };
  let bytes: Buffer;
  try {
    bytes = expandAll(kept, codings, MAX_DECODED);
  } catch (error) {
    const why = isTooLarge(error) ? 'over 16 MiB once decoded' : 'in an unreadable encoding';
    return { text: null, why };
  }
  if (bytes.length === 0 && codings.length > 0 && kept.length > 32)
    return { text: null, why: 'in an unreadable encoding' };
  const text = textOf(bytes, cut);
  return text === null ? { text, why: 'not text' } : { text, cut };
}
