// Turns a body into text that can be scanned and read, or says why it cannot.

import { codingsIn, decompress, MAX_CODINGS } from './content-encoding.js';
import { codeOf } from './errors.js';
import { type Head, headerValues } from './http-head.js';
import { encodingOf } from './text-file.js';

export const MAX_DECODED = 16 * 1024 * 1024;

export type Decoded =
  { readonly text: string; readonly cut: boolean } | { readonly text: null; readonly why: string };

const codingsOf = (head?: Head): string[] =>
  codingsIn(
    ['content-encoding', 'transfer-encoding'].flatMap((name) =>
      head ? headerValues(head, name) : [],
    ),
  );

function expandAll(kept: Buffer, codings: readonly string[], most: number): Buffer {
  const bytes = decompress(kept, codings, most);
  return bytes.toString('hex', 0, 3) === '1f8b08' ? decompress(bytes, ['gzip'], most) : bytes;
}

const isTooLarge = (error: unknown): boolean => codeOf(error) === 'ERR_BUFFER_TOO_LARGE';

/** A body decompressed, or a start of it that fits in `most` bytes. Failing both, as it came. */
export function expandedStart(kept: Buffer, head: Head, most: number): Buffer {
  const codings = codingsOf(head);
  for (const part of [1, 4, 32, 256, 2048, 16_384]) {
    try {
      return expandAll(kept.subarray(0, Math.ceil(kept.length / part)), codings, most);
    } catch (error) {
      if (!isTooLarge(error)) break;
    }
  }
  return kept;
}

/** Under tmux, a terminal's plain text is asked for with a colour code and then one of these. */
const CONTROLS = /[\0-\x06\x0e\x10-\x1a\x1c-\x1f]|(?<!\x1b\[0?m)\x0f/g;
/** Minified scripts hold a few control characters, and compressed data about one byte in ten. */
const isBinary = (text: string): boolean => text.replace(CONTROLS, '').length < text.length * 0.999;
/** Formats that may look like text, and hide more in compressed streams. */
const CONTAINER = /^(?:%PDF-|%!PS|\{\\rtf)/;

function textOf(bytes: Buffer, cut: boolean): string | null {
  let text: string;
  try {
    text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    text = bytes.toString('latin1');
    if (text.replace(/[\0-\x7f]+/g, '').length * 4 > text.length) return null;
  }
  return isBinary(text) || CONTAINER.test(text) ? null : text;
}

export function decodeBody(
  { kept, length }: { readonly kept: Buffer; readonly length: number },
  head?: Head,
): Decoded {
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
