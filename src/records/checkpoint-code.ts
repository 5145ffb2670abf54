// A checkpoint in a form that a person can type from paper:
//
//   Remit checkpoint code <size>: <12 groups of 4 characters>
//
// The groups are Crockford's base 32 of 30 bytes: 3 that name the ledger, the first 24 of the root,
// and 3 of a hash over the size and those, which tells a slip in typing from a rewritten ledger.
// It has no signature, since whoever kept the paper knows where it came from.
import { hash } from 'node:crypto';
import { type Opened, openCheckpoint } from './checkpoint.js';

const ALPHABET = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';
const [NAME_BYTES, ROOT_BYTES, CHECK_BYTES] = [3, 24, 3];
export const CODE_LENGTH = 48;
export const CODE_LABEL = 'Remit checkpoint code';

const nameOf = (origin: string): Buffer => hash('sha256', origin, 'buffer').subarray(0, NAME_BYTES);

function codeOf(size: number, body: Buffer): string {
  const check = hash('sha256', `${size} ${body.toString('hex')}`).slice(0, CHECK_BYTES * 2);
  const digits = BigInt(`0x${body.toString('hex')}${check}`).toString(32);
  return digits.padStart(CODE_LENGTH, '0').replace(/./g, (d) => ALPHABET[parseInt(d, 32)] ?? '');
}

/** The code of a signed note. */
export function checkpointCode(note: string): string {
  const [origin = '', size, root = ''] = note.split('\n');
  const body = [nameOf(origin), Buffer.from(root, 'base64').subarray(0, ROOT_BYTES)];
  const groups = codeOf(Number(size), Buffer.concat(body)).replace(/.{4}(?!$)/g, '$& ');
  return `${CODE_LABEL} ${size}:\n${groups}`;
}

/** What a code says, or null if it was mistyped. `code` has capitals and digits alone. */
export function readCode(size: number, code: string): Buffer | null {
  let value = 0n;
  for (const character of code) {
    if (!ALPHABET.includes(character)) return null;
    value = value * 32n + BigInt(ALPHABET.indexOf(character));
  }
  const bytes = Buffer.from(value.toString(16).padStart((CODE_LENGTH * 5) / 4, '0'), 'hex');
  const body = bytes.subarray(0, NAME_BYTES + ROOT_BYTES);
  return codeOf(size, body) === code ? body : null;
}

/** Opens a signed note, or a code as `<size>:<characters>`, which gives only the start of the root. */
export function openNoteOrCode(text: string, verifierKey: string): Opened | 'mistyped' {
  const [, size, code] = /^(\d*):(\w*)$/.exec(text) ?? [];
  if (code === undefined) return openCheckpoint(text, verifierKey);
  const body = readCode(Number(size), code);
  if (!body) return 'mistyped';
  const [origin = ''] = verifierKey.split('+');
  if (!nameOf(origin).equals(body.subarray(0, NAME_BYTES))) return 'other_key';
  return { origin, size: Number(size), root: body.subarray(NAME_BYTES) };
}
