// Secrets and personal data that are known by their shape, wherever they stand.
// To keep the scan linear, a pattern is bounded, or can start only where a run of its characters does.
import { type SecretKind, type Span, spanOf } from './span.js';

export function luhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits[digits.length - 1 - place]) * (1 + (place % 2));
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}

/** ISO 13616: the remainder by 97 is 1. */
function isIban(text: string): boolean {
  const plain = text.replaceAll(' ', '');
  const digits = [...plain.slice(4), ...plain.slice(0, 4)].map((c) => Number.parseInt(c, 36));
  return BigInt(digits.join('')) % 97n === 1n;
}

const digitsOf = (text: string): string => text.replace(/\D/g, '');

/** Letters and digits that alternate as no word does. */
const isRandom = (run: string): boolean =>
  /^[\da-f]{32,}$/i.test(run) ||
  (run.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0) >= 4 ||
  (run.match(/[a-z][A-Z]/g)?.length ?? 0) * 5 > run.length;

export const PASSWORD_HASH =
  /\$(?:[156y]|2[abxy]|apr1|argon2i?d?|krb5\w{3,5})\$[\w$./+=,*@-]{12,}/g;

const SHAPES: readonly (readonly [SecretKind, RegExp, ((match: string) => boolean)?])[] = [
  [
    'private key',
    /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\s\S]*?(?:-----END [A-Z\d ]{1,50}-----|$)/g,
  ],
  ['private key', /Private-Lines: \d[\s\S]*?(?:Private-MAC: \w+|$)|AGE-SECRET-KEY-1\w+/g],
  ['token', /(?<![\w-])eyJ[\w-]{8,}(?:\.[\w-]*){0,4}/g],
  ['token', /\b(?:[sr]k_(?:live|test)_|whsec_|AIza|ya29\.|A[KS]IA(?=[A-Z\d]{16}))[\w-]{16,}/g],
  ['credential', PASSWORD_HASH],
  [
    'token',
    /(?<![\w+-])[\w+-]{20,}={0,2}/g,
    (run) => run.split(/[-_+=]/).some((part) => part.length >= 16 && isRandom(part)),
  ],
  [
    'token',
    /(?<![a-z\d+/])[a-z\d+/]{40,}={0,2}/gi,
    (run) => /\d/.test(run) && (run.match(/[a-z][A-Z]/g)?.length ?? 0) * 10 > run.length,
  ],
  [
    'email',
    /(?<![\p{L}\d._%+-])[\p{L}\d._%+-]{1,64}(?:@|%40|\\u0040|&#64;)(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}/gu,
    (match) => !/\.(?:png|jpe?g|gif|svg|webp|js|css)$|@(?:openssh\.com|libssh\.org)$/.test(match),
  ],
  [
    'card',
    /(?<![\w.])(?:[2-6]\d{12,18}|[2-6]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!\w)/g,
    (match) => luhn(digitsOf(match)),
  ],
  ['card', /\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/g, isIban],
  [
    'phone',
    /(?<![\w+])\+[1-9](?:[ .()-]{0,2}\d){7,14}(?!\d)|(?<![\w.-])(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}(?![\w-])|(?<![\w.:-])0[1-9]\d{1,3} \d{3,4} ?\d{3,4}\b/g,
  ],
  // The United States, the United Kingdom, Brazil and China; then Canada and Spain, with their checks.
  [
    'national ID',
    /(?<![\w-])(?:(?!000|666)\d{3}-(?!00)\d{2}-\d{4}|[A-CEGHJ-PR-TW-Z]{2}(?: ?\d{2}){3} ?[A-D]|\d{3}\.\d{3}\.\d{3}-\d{2}|[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX])(?![\w-])/g,
  ],
  ['national ID', /(?<![\w-])\d{3}-\d{3}-\d{3}(?![\w-])/g, (match) => luhn(digitsOf(match))],
  [
    'national ID',
    /\b\d{8}[A-Z]\b/g,
    (match) => 'TRWAGMYFPDXBNJZSQVHLCKE'[Number(digitsOf(match)) % 23] === match.at(-1),
  ],
];

export function* shapeSpans(text: string, only?: SecretKind): Generator<Span> {
  for (const [kind, pattern, holds] of SHAPES) {
    if (only && kind !== only) continue;
    for (const { 0: match, index } of text.matchAll(pattern)) {
      if (!holds || holds(match)) yield spanOf(index, match, kind);
    }
  }
}
