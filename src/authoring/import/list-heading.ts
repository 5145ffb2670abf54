// Which lines of a plain list start its inclusions or its exclusions.
import type { SourceEntry } from './source.js';
import { hesitates, OUT_ABROAD } from './table-words.js';

const OUT_IN_ENGLISH =
  /\b(?:(?:out(?:side)?(?: of)?|not (?:with)?in|not part of)(?: the)? scope|outofscope|oos|exclu(?:ded?|des|sions?)|off limits|leave (?:these|them|it|the following) alone|(?:do not|don['’]t|never|not to be) (?:test|scan|touch)(?:ed|ned)?|(?:deny|block|black) ?list|ineligible|not (?:included|allowed|eligible|authori[sz]ed))\b/;
const OUT = new RegExp(`${OUT_IN_ENGLISH.source}|\\b(?:${OUT_ABROAD})\\b`);
const EXCEPT =
  /^(?:except(?: for)?|exceptions?|excluding|but not|ausnahmen|out|forbidden|prohibited)$/;
const IN = /\b(?:(?:with)?in ?scope|inclu(?:ded?|des|sions?)|(?:allow|white) ?list)\b/;
/** A statement about the scope, which is no title for the lines below it. */
const SENTENCE = /\b(?:is|are|anything|everything|else|other|unless|except|lines?|prefix)\b/;
const POINTS_DOWN = /\b(?:following|below|these)\b/;
/** The words that may stand beside "in scope" in a heading that ends the exclusions. */
const FILLER =
  /\b(?:the|following|below|these|is|are|targets?|assets?|hosts?|(?:sub)?domains?|urls?|ips?|ranges?|networks?|systems?|items?|web|apis?|mobile|app(?:lication)?s?|list|of|for|testing|and)\b/g;

const wordsOf = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^\p{L}'’]+/gu, ' ')
    .trim();

export const speaksOfExclusion = (text: string): boolean => OUT.test(wordsOf(text));

export interface Heading {
  readonly side: SourceEntry['side'];
  /** An entry on the same line, after a colon. */
  readonly rest: string;
  /** Such as "Third parties": what follows may or may not be meant as excluded. */
  readonly unclear?: true;
}

/** Exclusion headings are read widely and inclusion headings narrowly, as entries are. */
export function headingOf(line: string, comment: boolean): Heading | null {
  const [, title = line, after] = /^([^:]*):[*_]*(?: (.*)|$)/.exec(line) ?? [];
  const words = wordsOf(title);
  const rest = after ?? '';
  const titled = line.startsWith('#') ? /^(?:out of|not in) scope/.test(words) : title !== line;
  if (titled && rest === '' && words.search(OUT) === 0 && words.includes(' '))
    return { side: 'out', rest };
  if (/\w\.\w|:\/\//.test(title)) return null;
  // A commented-out entry stays a comment.
  if (comment && /\w\.\w/.test(rest)) return null;
  const heading = (side: Heading['side']): Heading => ({ side, rest: comment ? '' : rest });
  const pointsDown = POINTS_DOWN.test(words) && !/\bnot (?:listed|named)|\bother\b/.test(words);
  if (OUT.test(words)) {
    if (comment && line.includes('!') && !/^\W*\w[\w -]*!+$/.test(line)) return null;
    if (IN.test(words.replace(OUT, ''))) return null;
    const listed = /^(?:[-*+•] |!)/.test(line) && words.replace(OUT, '').replace(FILLER, '').trim();
    const short = words.split(' ').length <= 8 && !SENTENCE.test(words) && !listed;
    return short || pointsDown || (title !== line && rest === '') ? heading('out') : null;
  }
  if (EXCEPT.test(words)) return heading('out');
  const marked = rest === '' && (title !== line || /^(?:#|\*\*|\[)/.test(line));
  if (marked && words.split(' ').length <= 4 && hesitates(words))
    return { side: 'out', rest, unclear: true };
  const plain = IN.test(words) && words.replace(IN, '').replace(FILLER, '').trim() === '';
  return plain ? heading('in') : null;
}
