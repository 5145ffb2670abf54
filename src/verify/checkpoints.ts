// Finds checkpoints in any text: mail, JSON, HTML, a chat, what a PDF gives, or what a person typed.
//
// It knows no format. It undoes the usual escapes, drops every character that base 64 does not have,
// and looks for a checkpoint's shape in the rest. That is safe because nothing found here is trusted:
// a note must still bear its signature, and a code its check.

import { CODE_LENGTH, readCode } from '../records/checkpoint-code.js';
import type { SavedCheckpoint } from './source.js';

const NOTE = /(remit\/[0-9a-f]{24})([1-9]\d{0,14})(.{43})\1(.{91})/g;
/** What is left of a note that lacks a part. A verifier key also starts with the ledger's name. */
const REMNANT = /remit\/(?![0-9a-f]{24}\+[0-9a-f]{8}\+)[0-9a-f]{12}/;
/** A code, in text that has only capitals and digits, and in which I and L are 1 and O is 0. */
const LABELLED = /CHECKP01NTC0DE(?=\d)/g;
/** The body of a mail's part, or a JSON string. */
const BASE64 = /(?<=^|\n\n|")[A-Za-z0-9+/][A-Za-z0-9+/\n]{79}[A-Za-z0-9+/\n]*/g;
/** A mail that is attached to a mail has two layers. */
const MAX_LAYERS = 3;
const MAX_SIZE_DIGITS = 15;
const MISTYPED = ':';
/** A bundle's own checkpoint comes with it, so it is no witness for it. */
const OWN = /^\{"format":"remit-(?:bundle|proof)"/;

const character = (code: number): string => (code < 128 ? String.fromCharCode(code) : ' ');
const fromHex = (_: string, hex?: string): string => (hex ? character(parseInt(hex, 16)) : '');

/** Quoted-printable, JSON, URLs, HTML and ligatures, in that order. */
const unescaped = (text: string): string =>
  text
    .replace(/=(?:\n|([0-9A-F]{2}))/g, fromHex)
    .replace(/\\(?:[nrtf]|u([0-9a-fA-F]{4}))/g, fromHex)
    .replace(/%([0-9A-F]{2})/g, fromHex)
    .replace(/<\/?[a-z][^<>]*>/gi, (tag) => (/remit[/ ]/i.test(tag) ? tag : ''))
    .replace(/&#x([0-9a-f]{1,6});/gi, fromHex)
    .replace(/&(?:#(\d{1,7})|[a-z]{2,8});/g, (_, code) => (code ? character(Number(code)) : ''))
    .replace(/[\uFB00-\uFB06]/g, (ligature) => ligature.normalize('NFKC'));

function notesIn(text: string): string[] {
  const notes: string[] = [];
  const rest = text
    .replace(/[^A-Za-z0-9+/]+/g, '')
    .replace(NOTE, (_, origin, size, root, signed) => {
      notes.push(`${origin}\n${size}\n${root}=\n\n— ${origin} ${signed}=\n`);
      return ' ';
    });
  return REMNANT.test(rest) ? [...notes, 'damaged'] : notes;
}

/** The size runs into the code once spaces are gone, so the check says where it ends. */
function codeAt(text: string): string {
  for (let digits = 1; digits <= MAX_SIZE_DIGITS; digits++) {
    const [size, code] = [text.slice(0, digits), text.slice(digits, digits + CODE_LENGTH)];
    if (/^[1-9]\d*$/.test(size) && readCode(Number(size), code)) return `${size}:${code}`;
  }
  return MISTYPED;
}

function codesIn(text: string): string[] {
  const folded = text
    .toUpperCase()
    .replace(/[^A-Z0-9]+/g, '')
    .replace(/[IL]/g, '1')
    .replaceAll('O', '0');
  const starts = [...folded.matchAll(LABELLED)].map((label) => label.index + label[0].length);
  const codes = starts.map((at) => codeAt(folded.slice(at, at + 64)));
  // Prose may speak of a "checkpoint code in…", which reads as a digit once it is folded.
  if (/checkpoint\s*code\W*\d/i.test(text)) return codes;
  if (codes.length > 0) return codes.filter((code) => code !== MISTYPED);
  // Someone may type the numbers and leave out the words.
  return /^\d\w{48,62}$/.test(folded) && /^\s*[\d,.]+\s*:?\s+\w{4}\W/.test(text)
    ? [codeAt(folded)]
    : [];
}

/** Each distinct note or code. A damaged one is among them, as text that will not open. */
export function findCheckpoints(bytes: Uint8Array, layer = 1): string[] {
  // Without its zero bytes, UTF-16 reads as well as UTF-8.
  const raw = new TextDecoder().decode(bytes).replace(/[\0\r]/g, '');
  if (OWN.test(raw)) return [];
  const text = unescaped(raw);
  const inner = (layer < MAX_LAYERS && raw.match(BASE64)) || [];
  const nested = inner.flatMap((part) => findCheckpoints(Buffer.from(part, 'base64'), layer + 1));
  return [...new Set([...notesIn(text), ...codesIn(text), ...nested])];
}

/** All that these files hold, with one entry for each file that holds none. */
export function readCheckpoints(
  files: Iterable<{ readonly name: string; readonly bytes: Uint8Array }>,
): SavedCheckpoint[] {
  const saved: SavedCheckpoint[] = [];
  for (const { name, bytes } of files) {
    const notes = findCheckpoints(bytes);
    for (const note of notes.length > 0 ? notes : [null]) saved.push({ name, note });
  }
  return saved;
}
