// Values that a name gives away: JSON, YAML, forms, XML, HTML inputs, multipart and plain output.
// Nothing is parsed, so a document that is cut off or malformed is read as well as a whole one.

import { isBlank, kindOfField, kindOfName } from '../../../base/secrets/names.js';
import {
  closingQuote,
  lastGroup,
  MASKED,
  nextOf,
  type SecretKind,
  type Span,
  shifted,
  spanOf,
} from '../../../base/secrets/span.js';
import { headerSpans } from './headers.js';
import { isPlain } from './proof.js';

const PLAIN_VARIABLE =
  /^(?:PATH|HOME|LANG|LC_\w+|TERM|SHELL|USER|LOGNAME|SHLVL|TMPDIR|NO_COLOR|\w*(?:HOSTS?|PORT|URL|PROXY|DIR))$/;

/** The strings and numbers of the array or object that opens at `from`, and where it ends. */
function members(text: string, from: number, kind: SecretKind, spans: Span[]): number {
  const token = /\[REDACTED[\w-]{0,7}\]|[[\]{}"']|[^\s[\]{}"',:\\]+|\\"/g;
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
  new RegExp(
    `${also.source}|${TAG_END.source}|(?:&|; ?)[\\w.%[\\]-]{1,80}=|; (?:secure|httponly)\\b`,
    'gi',
  );
const TAG_END = /<\/(?!script)[a-z][a-z\d]{0,11}>|<br ?\/?>/;
const COLON_LINE_END = new RegExp(`[\\r\\n]|${TAG_END.source}`, 'gi');
const COLON_WORD_END = new RegExp(`\\s|${TAG_END.source}`, 'gi');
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
  return nextOf(text, startsLine ? COLON_LINE_END : COLON_WORD_END, from);
}

/** Tags that only dress or place a text, and then that text. */
const TAGS =
  /(?:<\/?(?:b|i|em|strong|span|code|pre|kbd|tt|font|td|th|dt|dd|label|div)\b[^<>]{0,200}>\s{0,80}){1,6}/;
const AFTER_TAGS = new RegExp(`^${TAGS.source}([^<\\r\\n]*[^<\\s])`, 'i');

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
    let from = pair.lastIndex;
    const word = /^["']?([^\s"'&,}<]*)/.exec(text.slice(from, from + 80))?.[1] ?? '';
    const kind =
      kindOfField(name, word) ?? (variable && !isPlain(name, word) ? 'unknown value' : null);
    if (!kind || (tight && space)) continue;
    // After a label in a page, the value is the next text, if there is any.
    if (!tight && !closed && text[from] === '<') {
      const shown = AFTER_TAGS.exec(text.slice(from, from + 1000));
      if (shown && !isBlank(shown[1] as string))
        spans.push(...shifted([lastGroup(shown, kind)], from));
      if (/^<(?:\/|[a-z]+[\s/]|(?:[a-z]{1,4}|strong|input)>)/i.test(text.slice(from, from + 16)))
        continue;
    }
    if (before.endsWith('://') && PORT.test(text.slice(from - 1, from + 6))) continue;
    const lead = /^(?:\s*(?=["'[{])|[|>][+-]?(?=\r?\n))/.exec(text.slice(from, from + 80))?.[0];
    if (lead && /^[|>]/.test(lead)) {
      const end = nextOf(text, /\n(?![ \t])/g, from);
      spans.push({ start: from, end, kind });
      pair.lastIndex = end;
      continue;
    }
    if (closed) from += lead?.length ?? 0;
    const ahead = text.slice(from, from + 20);
    const mask = ahead.search(MASKED) === 0 ? ahead.indexOf(']') + 1 : 0;
    if (!tight && /^[[{]/.test(ahead) && !mask && (closed || /^.\s*["'{]/.test(ahead))) {
      pair.lastIndex = members(text, from, kind, spans);
      continue;
    }
    const quote = /^(?:\\{0,3}["']|&quot;|`)/.exec(ahead)?.[0] ?? '';
    const start = from + quote.length;
    let end: number;
    if (quote) end = closingQuote(text, quote, start);
    else if (closed) end = mask ? start + mask : nextOf(text, /[\s,}\]]/g, start);
    else end = bareEnd(text, start, before, tight ? '=' : ':');
    const value = text.slice(start, end);
    pair.lastIndex = end;
    if (isBlank(value) || (sign === ':' && !quote && PROSE.test(value))) continue;
    if ((sign === ':' || quote) && /^(?:--|set-|proxy-)?(?:cookie|authorization)$/i.test(name)) {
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
  /"value"(?=\s{0,8}:\s{0,8}"(?:[^"\\\n]|\\.){1,4000}"\s{0,8},\s{0,80}"(?:name|key|field)"\s{0,8}:\s{0,8}"([^"]{1,80})")\s{0,8}:\s{0,8}"((?:[^"\\\n]|\\.)+)/gi,
  /<(?:td|th|dt)\b[^<>]{0,200}>([\w -]{1,30})<\/(?:td>\s{0,80}<td|th>\s{0,80}<td|dt>\s{0,80}<dd)\b[^<>]{0,200}>(?:<\w+>)?([^<]+)(?=(?:<\/\w+>\s{0,80}){1,2}(?:<\/tr|<\/dl|<dt|$))/gi,
  /<(?:textarea|span|code|pre|td|div)\s[^<>]{0,200}\b(?:name|id|class)=["']?([\w-]{1,80})[^<>]{0,200}>\s{0,80}([^<\s]+)(?=\s{0,80}<\/)/gi,
  /\(\s?["']([\w-]{1,80})["'],\s?["']([^"'\n]+)/g,
  /<(?:[\w.-]{1,40}:)?([\w.-]{1,80})(?:\s[^<>]{0,400})?(?<!\/)>\s{0,80}(?!\s|<!\[CDATA)([^<]+)(?=<\/|$)/g,
  /<(?:[\w.-]{1,40}:)?([\w.-]{1,80})(?:\s[^<>]{0,400})?>\s{0,80}<!\[CDATA\[((?:(?!\]\]>|<!\[CDATA)[\s\S])+)/g,
  /"(?:name|key|field)"\s{0,8}:\s{0,8}"([^"]{1,80})"\s{0,8},\s{0,80}"value"\s{0,8}:\s{0,8}"((?:[^"\\\n]|\\.)+)/gi,
  /form-data; {0,4}name="?([^"\r\n;]{1,80})[^\n]{0,400}\n(?:[^\r\n][^\n]{0,200}\n){0,4}\r?\n((?:(?!\r?\n--|form-data;)[\s\S])+)/gi,
];

/** A tag up to its first bracket, and a field with brackets in its quotes. */
const TAG = [/<[a-z][^<>]*/gi, /<(?:input|meta)\b(?:= ?"[^"]*"|= ?'[^']*'|[^<>=]+|=){0,200}/gi];

/** `<input name="csrf" value="…">`, `<meta name="…" content="…">`, `<add key="…" value="…">`. */
function* tagSpans(text: string): Generator<Span> {
  for (const { 0: tag, index } of TAG.flatMap((pattern) => [...text.matchAll(pattern)])) {
    const value = /\s(?:value|content) ?= ?(?:"([^"]*)|'([^']*)|(\S+))/di.exec(tag);
    if (!value || /\stype=["']?(?:submit|button|checkbox)/i.test(tag)) continue;
    const names = [...tag.matchAll(/\s(?:name|id|key|type) ?= ?["']?([^"'\s]{1,80})/gi)];
    const [start, end] = value.indices?.findLast(Boolean) ?? [0, 0];
    const plain = names.some(([, name]) => isPlain(name as string, tag.slice(start, end)));
    const kind =
      names.map(([, name]) => kindOfName(name as string)).find(Boolean) ??
      (/\stype=["']?hidden/i.test(tag) && !plain ? 'unknown value' : null);
    if (kind) yield spanOf(index + start, tag.slice(start, end), kind);
  }
}

const IN_WORDS =
  /\b(?:bearer|basic|pass(?:word|phrase)|secret|token|api key)(?: is| was)? ["'`]?(?=[a-z]{0,40}(?:\d|[_@#$%+=!-]\w))([^\s"'`<]{6,})/gi;

/** A word of letters alone is taken only where the sentence hands it over. */
const HANDED_OVER =
  /\b(?:password is|identified by|password to) ["'`]?(?![a-z]{1,20}(?:ed|ing|ect|lid)\b|(?:weak|wrong|empty|strong|short)\b)([^\s"'`<]{4,}?)(?=["'`<]|[.,;]?(?:\r?\n|$))/gi;

export function fieldSpans(text: string): Span[] {
  const spans = [...tagSpans(text)];
  pairSpans(text, spans);
  for (const pattern of NAMED) {
    for (const match of text.matchAll(pattern)) {
      const kind = kindOfName(match[1] as string);
      if (kind && !isBlank(match[2] as string)) spans.push(lastGroup(match, kind));
    }
  }
  for (const match of [...text.matchAll(IN_WORDS), ...text.matchAll(HANDED_OVER)]) {
    if (!/^[a-z]+(?:-[a-z]+){1,2}[.,]?$/.test(match[1] as string))
      spans.push(lastGroup(match, 'credential'));
  }
  return spans;
}
