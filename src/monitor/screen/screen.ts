// Looks through what a target sent, or a command printed, for what a person should hear of at once.
// It runs for every capture, so an ordinary body costs one pass over its bytes and no more.

import { expandedStart } from '../../base/decode.js';
import { headerValues, parseHead } from '../../base/http-head.js';
import { encodingOf } from '../../base/text-file.js';
import type { Content, Message } from '../../records/content.js';
import type { Received, Sign } from '../../records/evidence-events.js';
import { cueFinder } from './cues.js';
import { type IsNew, RULES } from './rules.js';
import { isMistyped, suspectIn } from './suspect.js';

const MAX_SCREENED = 1024 * 1024;
/** Only so much of what the tester sent is searched for echoes. */
const MAX_SENT = 32 * 1024;
/** So many values that are no echo settle it, and the rest are not searched for. */
const MAX_NEW = 200;
const MISTYPED = 'wrong content type';
const NONE: readonly Sign[] = [];

const cuesIn = cueFinder(RULES.map(({ cues }) => cues));
const AT = '@'.charCodeAt(0);
const AT_RULES = RULES.reduce((bits, { at }, n) => (at ? bits | (1 << n) : bits), 0);
const CODED = /\n(?:content-encoding:|transfer-encoding:[^\n]*,)/i;

/** Decompressed, and out of UTF-16. */
function readable(head: string, body: Buffer): Buffer {
  const coded = body[0] === 0x1f || CODED.test(head);
  let bytes = coded ? expandedStart(body, parseHead(head), MAX_SCREENED) : body;
  if (bytes.length > MAX_SCREENED) bytes = bytes.subarray(0, MAX_SCREENED);
  const encoding = encodingOf(bytes);
  return encoding === 'utf-8' ? bytes : Buffer.from(new TextDecoder(encoding).decode(bytes));
}

function suspectNames(head: string, text: string): string[] {
  const [type = ''] = headerValues(parseHead(head), 'content-type');
  return [...suspectIn(`${head}\n${text}`), ...(isMistyped(type, text) ? [MISTYPED] : [])];
}

/** The signs that an item is meant to steer a model. Give it unmasked: a token may be one. */
export function suspectOf(content: Content): string[] {
  if (content.kind === 'http' && !content.response) return [];
  const { head, body } =
    content.kind === 'http'
      ? (content.response as Message)
      : { head: '', body: content.kind === 'file' ? content.body : content.output };
  return suspectNames(head, readable(head, body.kept).toString());
}

function echoTest(received: Received): IsNew {
  const echoes = new Set<string>();
  let sent: string | undefined;
  let fresh = 0;
  return (value) => {
    if (echoes.has(value)) return false;
    if (fresh >= MAX_NEW) return true;
    sent ??= received.sent().slice(0, MAX_SENT);
    const echoed = sent.includes(value) || sent.includes(encodeURIComponent(value.toWellFormed()));
    if (echoed) echoes.add(value);
    else fresh++;
    return !echoed;
  };
}

/** Text that may steer a model is looked for only where an agent will read it. */
export function screen(received: Received, forAgent: boolean): readonly Sign[] {
  const bytes = readable(received.head, received.body);
  const cued = cuesIn(bytes) | (bytes.includes(AT) ? AT_RULES : 0);
  if (cued === 0 && !forAgent) return NONE;
  const text = bytes.toString();
  const isNew = echoTest(received);
  const signs: Sign[] = RULES.filter((rule, n) => cued & (1 << n) && rule.holds(text, isNew)).map(
    ({ kind, name }) => ({ kind, name }),
  );
  for (const name of forAgent ? suspectNames(received.head, text) : [])
    signs.push({ kind: 'suspect_text', name });
  return signs;
}
