// The ways in which a secret is written in a request, and may come back in an answer.
import { unescape as percentDecoded } from 'node:querystring';
import type { Secret } from '../../gate/secrets/secret.js';
import type { Pattern, Spellings } from './secret-replacer.js';

/** Anything shorter is in most pages by chance, and taking it out would only give it away. */
const MIN_LENGTH = { value: 4, base64: 8 };
const ENTITIES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
};

export const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
const hex = (code: number, digits: number): string => code.toString(16).padStart(digits, '0');
const unicodeEscapes = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);

export const ENCODE = {
  plain: (text: string): string => text,
  url: (text: string): string => encodeURIComponent(text.toWellFormed()),
  json: (text: string): string => JSON.stringify(text).slice(1, -1),
  xml: (text: string): string => text.replace(/[&<>"']/g, (each) => ENTITIES[each] as string),
};
export type Encoding = keyof typeof ENCODE;

/** Encoders differ in what they escape, so each character of a secret may be in any of these. */
function escapesOf(character: string): string[] {
  const code = character.codePointAt(0) as number;
  const percent = [...Buffer.from(character)].map((byte) => `%${hex(byte, 2)}`).join('');
  const inHex = [percent, unicodeEscapes(character), `&#x${hex(code, 2)};`];
  const once = [
    ...inHex,
    ...inHex.map((text) => text.replace(/[a-f]/g, (digit) => digit.toUpperCase())),
    `&#${code};`,
    `&#${String(code).padStart(3, '0')};`,
  ];
  if (/[a-z\d]/i.test(character)) return once;
  once.push(ENCODE.json(character), ENCODE.xml(character));
  once.push(character === ' ' ? '+' : `\\${character}`);
  // As for a URL inside a URL, JSON inside an attribute, or HTML inside JSON.
  const twice = once.flatMap((text) => [
    ...Object.values(ENCODE).map((encode) => encode(text)),
    text.replace(/[&+]/g, unicodeEscapes),
  ]);
  return twice.map(asBytes);
}

const known = new Map<string, Spellings>();

function spellingsOf(character: string): Spellings {
  const cached = known.get(character);
  if (cached) return cached;
  const latin1 = character <= '\xff' ? [character] : [];
  const all = new Set([asBytes(character), ...latin1, ...escapesOf(character)]);
  const spellings = new Map<number, string[]>();
  for (const text of all)
    spellings.set(text.charCodeAt(0), [...(spellings.get(text.charCodeAt(0)) ?? []), text]);
  known.set(character, spellings);
  return spellings;
}

/** Finds `text` however it is escaped. */
export const patternOf = (text: string, instead: string): Pattern => ({
  characters: Array.from(text, spellingsOf),
  instead,
});

/** The part of the Base64 of a longer text that `value` alone decides, where `before` bytes lead. */
function inBase64(value: string, before: number): string {
  const bytes = Buffer.concat([Buffer.alloc(before), Buffer.from(value)]);
  return bytes
    .toString('base64')
    .slice(Math.ceil((before * 4) / 3), Math.floor((bytes.length * 4) / 3));
}

export interface Form {
  readonly placeholder: string;
  readonly value: string;
  /** Finds the placeholder. */
  readonly sent: Pattern['characters'];
  /** Finds the value, unless it is too short. */
  readonly answered: Pattern | null;
}

const forms = new WeakMap<Secret, Form[]>();

/** The value and what is made from it. Each has a placeholder, so a tool can send it back intact. */
export function formsOf(secret: Secret): Form[] {
  const cached = forms.get(secret);
  if (cached) return cached;
  const suffixes = new Map([[secret.value, '']]);
  const add = (value: string, suffix: string): unknown =>
    suffixes.has(value) || suffixes.set(value, suffix);
  add(percentDecoded(secret.value), '_decoded');
  for (const before of [0, 1, 2]) {
    const text = inBase64(secret.value, before);
    if (text.length < MIN_LENGTH.base64) continue;
    add(text, `_base64_${before}`);
    add(text.replaceAll('+', '-').replaceAll('/', '_'), `_base64url_${before}`);
  }
  const made = [...suffixes].map(([value, suffix]) => {
    const placeholder = secret.placeholder + suffix;
    const answered = value.length < MIN_LENGTH.value ? null : patternOf(value, placeholder);
    return { placeholder, value, sent: patternOf(placeholder, '').characters, answered };
  });
  forms.set(secret, made);
  return made;
}
