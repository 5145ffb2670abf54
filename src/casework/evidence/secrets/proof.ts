// What is the proof itself, though it stands where a secret could: test input and object IDs.
import { wordsOf } from '../../../base/secrets/names.js';
import { unescaped } from './escapes.js';

/** Whole pieces of syntax. A lone quote or bracket is no sign, as passwords have those. */
const SYNTAX = new RegExp(
  [
    /(?:['")]{1,3} ?|(?<=^-?\d{0,9}) )(?:or|and|\|\||&&) ?(?:\(select |[('"]*\w{1,20}['"]? ?(?:[=<>]| like )|(?:true|false) ?(?:--|#))/,
    /['")]{0,3}[ ;|(]{0,3}(?:\bunion (?:all )?select\b|\border by \d|\bwaitfor delay\b|(?:(?:or|and) )?\b(?:pg_)?sleep\(\d)/,
    /['"]\)* ?--(?: -?)?$/,
    /['">]{0,3}(?:<script[ >]|<[a-z]{1,12}[ /][^<>]{0,80}\bon[a-z]{3,20}=)/,
    /(?:\.\.[/\\]){2}|\$\{jndi:|[$#{]\{ ?\d+ ?\* ?\d+ ?\}/,
    /(?:[;|`]|&&|\$\() ?(?:(?:id|whoami)(?:;?$|[`)])|sleep \d|cat \/)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);
const MAX_INPUT = 2048;

/** Where test input starts in a value, or -1. What stands before it may be a real secret. */
export function inputAt(value: string): number {
  if (value.length > MAX_INPUT || value.includes('\n')) return -1;
  const { text, written } = unescaped(value);
  const start = text.replaceAll('+', ' ').search(SYNTAX);
  return start < 0 ? -1 : written({ start, end: start, kind: 'unknown value' }).start;
}

/** A number, a UUID, a MongoDB ObjectId or a ULID. */
const ID = /\d{1,20}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}|01[\da-hjkmnp-tv-z]{24}/;
const WHOLE_ID = new RegExp(`^(?:${ID.source})$`, 'i');
/** `INV-2026-0041`, `order_1042`. */
const REFERENCE = /^(?:[A-Z]{1,8}-?|[a-z]{1,8}[-_])\d[\d-]{0,14}$/;
const PLACED_ID = new RegExp(`(?:id\\\\?["']? ?[:=] ?\\\\?["']?|s/)(${ID.source})(?![\\w-])`, 'gi');

export const isObjectId = (value: string): boolean => WHOLE_ID.test(value) || REFERENCE.test(value);

/** The IDs that a text gives as such: `"_id": "…"`, `/orders/…`. */
export const objectIdsIn = (text: string): string[] =>
  Array.from(text.matchAll(PLACED_ID), ([, id]) => id as string);

/** For a cookie, header or hidden field whose name tells nothing: `role=admin`, `X-User-Id: 1042`. */
export const isPlain = (name: string, value: string): boolean =>
  /^(?:\d{1,3}|[a-z]{1,5}|\d{1,3}(?:\.\d{1,3}){3}|(?:\/[a-z.-]{0,20}){1,8})$/.test(value) ||
  (/ (?:uu|gu)?id$/.test(wordsOf(name)) && isObjectId(value) && !/^x.client/i.test(name)) ||
  (/^id$/i.test(name) && /^\d{1,6}$/.test(value));
