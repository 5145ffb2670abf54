// Values that a name gives away: JSON, YAML, forms, XML, HTML inputs, multipart and plain output.
// Nothing is parsed, so a document that is cut off or malformed is read as well as a whole one.

import { isBlank, kindOfName } from '../../../base/secrets/names.js';
import {
  closingQuote,
  lastGroup,
  MASK,
  nextOf,
  type SecretKind,
  type Span,
  shifted,
  spanOf,
} from '../../../base/secrets/span.js';
import { headerSpans } from './headers.js';

const PLAIN_VARIABLE =
  /^(?:PATH|HOME|LANG|LC_\w+|TERM|SHELL|USER|LOGNAME|SHLVL|TMPDIR|NO_COLOR|\w*(?:HOSTS?|PORT|URL|PROXY|DIR))$/;

/** The strings and numbers of the array or object that opens at `from`, and where it ends. */
function members(text: string, from: number, kind: SecretKind, spans: Span[]): number {
  const token = /\[REDACTED\]|[[\]{}"']|[^\s[\]{}"',:\\]+|\\"/g;
  token.lastIndex = from;
  let depth = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const { 0: word, index } = match;
    if (word === '[' || word === '{') depth++;
    else if (word === ']' || word === '}') {
      if (--depth === 0) break;
    } else {
      const quoted = /^\\?["']/.test(word);
      const start = quoted ? token.lastIndex : index;
      const end = quoted ? closingQuote(text, word, start) : token.lastIndex;
      if (quoted) token.lastIndex = Math.min(end + word.length, text.length);
      const isKey = /^ ?:/.test(text.slice(token.lastIndex, token.lastIndex + 2));
      if (!isKey && !isBlank(text.slice(start, end)))
        spans.push({ start, end, kind, bare: !quoted });
    }
  }
  return token.lastIndex || text.length;
}

/** A password may hold "&" or ";", so they end a value only where another field follows. */
const endOf = (also: RegExp): RegExp =>
  new RegExp(`${also.source}|(?:&|; ?)[\\w.%[\\]-]{1,80}=|; (?:secure|httponly)\\b`, 'gi');
const QUOTED_END = endOf(/[\r\n"]/);
const LINE_END = endOf(/[\r\n]/);
const WORD_END = endOf(/\s|["'](?![^\s>,;)}])/);

/** After a URL's host, as in `http://auth.example:8080/`. */
const PORT = /^:\d{1,5}(?:[/?#\s"']|$)/;

/** What follows a colon in a sentence, as in "Missing authorization: any user can…". */
const PROSE = /^(?:the|an?|any|all|it|its|this|they|we|every|each|users?)$/;

/** Where a value without quotes ends. `before` is the text that leads up to its name. */
function bareEnd(text: string, from: number, before: string, sign: string): number {
  const opener = before.at(-1) ?? '';
  const startsLine = /\n[ \t<>*|_+[\]-]*$/.test(before);
  if (sign === ':' && /["']/.test(opener)) return closingQuote(text, opener, from);
  if (sign === '=') {
    if (opener === '"') return nextOf(text, QUOTED_END, from);
    return nextOf(text, startsLine ? LINE_END : WORD_END, from);
  }
  return nextOf(text, startsLine ? /[\r\n]/g : /\s/g, from);
}

function pairSpans(text: string, spans: Span[]): void {
  const pair =
    /(?<![\w.%[\]-])([\w.%[\]-]{1,80})(\\{0,3}["']|&quot;)?([ \t]{0,40})(=>|:=|=(?!=)|:(?!\/\/|:))([ \t]{0,40})/g;
  for (let match = pair.exec(text); match; match = pair.exec(text)) {
    const { 1: name = '', 2: closed, 3: gap, 4: sign = '', 5: space, index } = match;
    const before = (index < 16 ? '\n' : '') + text.slice(Math.max(0, index - 16), index);
    const tight = sign === '=' && !gap;
    const variable =
      tight &&
      /^[A-Z][A-Z\d_]{2,}$/.test(name) &&
      /[\s"']$/.test(before) &&
      !PLAIN_VARIABLE.test(name);
    const kind = kindOfName(name) ?? (variable ? 'unknown value' : null);
    if (!kind || (tight && space)) continue;
    let from = pair.lastIndex;
    if (before.endsWith('://') && PORT.test(text.slice(from - 1, from + 6))) continue;
    const lead = /^(?:\s*(?=["'[{])|[|>][+-]?(?=\r?\n))/.exec(text.slice(from, from + 80))?.[0];
    if (lead && /^[|>]/.test(lead)) {
      const end = nextOf(text, /\n(?![ \t])/g, from);
      spans.push({ start: from, end, kind });
      pair.lastIndex = end;
      continue;
    }
    if (closed) from += lead?.length ?? 0;
    const ahead = text.slice(from, from + MASK.length);
    if (!tight && /^[[{]/.test(ahead) && ahead !== MASK && (closed || /^.\s*["'{]/.test(ahead))) {
      pair.lastIndex = members(text, from, kind, spans);
      continue;
    }
    const quote = /^(?:\\{0,3}["']|&quot;|`)/.exec(ahead)?.[0] ?? '';
    const start = from + quote.length;
    let end: number;
    if (quote) end = closingQuote(text, quote, start);
    else if (closed) end = ahead === MASK ? start + MASK.length : nextOf(text, /[\s,}\]]/g, start);
    else end = bareEnd(text, start, before, tight ? '=' : ':');
    const value = text.slice(start, end);
    pair.lastIndex = end;
    if (isBlank(value) || (sign === ':' && !quote && PROSE.test(value))) continue;
    if (sign === ':' && /^(?:set-|proxy-)?(?:cookie|authorization)$/i.test(name)) {
      // Such a header's value has spaces, wherever in a line it starts.
      if (!quote && !/["']$/.test(before) && /^(?:bearer|basic|token|digest)$|;$/i.test(value))
        pair.lastIndex = nextOf(text, /[\r\n]/g, end);
      const whole = text.slice(start, pair.lastIndex);
      for (const span of shifted(headerSpans(name, whole), start)) spans.push(span);
    } else spans.push({ start, end, kind, bare: closed === '"' && !quote });
  }
}

/** Each has the name as its first group and the value as its last. */
const NAMED = [
  /<(?:[\w.-]{1,40}:)?([\w.-]{1,80})(?:\s[^<>]{0,400})?(?<!\/)>\s{0,80}(?!\s|<!\[CDATA)([^<]+)(?=<\/|$)/g,
  /<(?:[\w.-]{1,40}:)?([\w.-]{1,80})(?:\s[^<>]{0,400})?>\s{0,80}<!\[CDATA\[((?:(?!\]\]>|<!\[CDATA)[\s\S])+)/g,
  /"(?:name|key|field)"\s{0,8}:\s{0,8}"([^"]{1,80})"\s{0,8},\s{0,80}"value"\s{0,8}:\s{0,8}"((?:[^"\\\n]|\\.)+)/gi,
  /form-data; {0,4}name="?([^"\r\n;]{1,80})[^\n]{0,400}\n(?:[^\r\n][^\n]{0,200}\n){0,4}\r?\n((?:(?!\r?\n--|form-data;)[\s\S])+)/gi,
];

/** `<input name="csrf" value="…">`, `<meta name="…" content="…">`, `<add key="…" value="…">`. */
function* tagSpans(text: string): Generator<Span> {
  for (const { 0: tag, index } of text.matchAll(/<[a-z][^<>]*/gi)) {
    const value = /\s(?:value|content)=(?:"([^"]*)|'([^']*)|(\S+))/di.exec(tag);
    if (!value) continue;
    const names = [...tag.matchAll(/\s(?:name|id|key|type)=["']?([^"'\s]{1,80})/gi)];
    const kind =
      names.map(([, name]) => kindOfName(name as string)).find(Boolean) ??
      (/\stype=["']?hidden/i.test(tag) ? 'unknown value' : null);
    const [start, end] = value.indices?.findLast(Boolean) ?? [0, 0];
    if (kind) yield spanOf(index + start, tag.slice(start, end), kind);
  }
}

const IN_WORDS =
  /\b(?:bearer|basic|pass(?:word|phrase)|secret|token|api key)(?: is| was)? ["'`]?(?=[a-z]{0,40}(?:\d|[_@#$%+=!-]\w))([^\s"'`]{6,})/gi;

export function fieldSpans(text: string): Span[] {
  const spans = [...tagSpans(text)];
  pairSpans(text, spans);
  for (const pattern of NAMED) {
    for (const match of text.matchAll(pattern)) {
      const kind = kindOfName(match[1] as string);
      if (kind && !isBlank(match[2] as string)) spans.push(lastGroup(match, kind));
    }
  }
  for (const match of text.matchAll(IN_WORDS)) {
    if (!/^[a-z]+(?:-[a-z]+){1,2}[.,]?$/.test(match[1] as string))
      spans.push(lastGroup(match, 'credential'));
  }
  return spans;
}
