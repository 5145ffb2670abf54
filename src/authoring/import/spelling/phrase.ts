// An entry's text as a list of hosts, with the label before it or the remark after it.
import { isIP } from 'node:net';
import { getPublicSuffix } from 'tldts';
import type { Side } from '../../../policy/scope/pattern.js';
import { isPublicSuffix, seemsHost } from './names.js';
import { readOctets } from './octets.js';
import { unwrap } from './tidy.js';

export interface Phrase {
  readonly words: readonly string[];
  readonly remark: string;
}

/** Spaces and separators stay in a word where they are in brackets that touch it. */
const WORD = /(?:<[^<>\n]{1,60}>|\{[^{}\n]{1,200}\}|\S)+/g;
const PIECE = /(?:\([^()]{1,500}\)|\[[^[\]]{1,500}\]|\{[^{}]{1,500}\}|[^,;|])+[,;|]?/g;
/** Wildcards of one suffix with only a slash between, which is then no path. */
const SLASHED_NAMES = /^[\w*.-]+(\.[a-z]+)(?:\/\*\.[\w.-]+\1)+$/i;
const JOINER = /^(?:and|or|&|\+|\/|[,;|])$/i;

/** Cuts at separators, but not within a list of octets or ports, or a path. */
function cut(word: string): string[] {
  if (SLASHED_NAMES.test(word)) return word.split('/');
  if (!/[,;|]./.test(word) || readOctets(unwrap(word))) return [word];
  const pieces: string[] = [];
  let within = false;
  for (const piece of word.match(PIECE) ?? []) {
    const bare = unwrap(piece.replace(/[,;|]$/, ''));
    if (within && !seemsHost(bare)) pieces[pieces.length - 1] += piece;
    else {
      pieces.push(piece);
      within = /[^/]\/[^/]|:\d|^[\d.-]+,$/.test(piece);
    }
  }
  return pieces.map((piece) => piece.replace(/[,;|]$/, ''));
}

export const wordsOf = (text: string): string[] =>
  (text.match(WORD) ?? []).flatMap(cut).map(unwrap);

/** Null unless every word is a host. In `x.com | .fr`, a lone suffix replaces the one before. */
function listOf(text: string): string[] | null {
  const list: string[] = [];
  for (const word of wordsOf(text)) {
    const before = list.at(-1) ?? '';
    if (word.startsWith('.') && isPublicSuffix(word.slice(1))) {
      const suffix = getPublicSuffix(before.replaceAll('*', 'x'));
      if (!suffix || !before.endsWith(`.${suffix}`)) return null;
      list.push(before.slice(0, -suffix.length - 1) + word);
    } else if (seemsHost(word)) list.push(word);
    else if (!JOINER.test(word)) return null;
  }
  return list.length > 0 ? list : null;
}

const ALL_BELOW = /^(?:(?:all|any) )?sub-?domains? (?:of|under) (\S+)$/i;
const AND_BELOW =
  /^(\S+?),? \(?(?:and|\+|&|plus|with|incl\.?|including) (?:(?:all|any) )?(?:its )?sub-?domains\)?\.?$/i;
const REMARK = /^(.+?)(?: \((.*)\)\.?| \[(.*)\]| (?:--?|#|\/\/) (.*))$/s;
const LABEL = /^([^.:()]{1,60}?)(?:(?: -|:) (.+)| \((.+)\))$/s;

function withSubdomains(text: string): string[] | null {
  const only = ALL_BELOW.exec(text)?.[1];
  const name = unwrap(only ?? AND_BELOW.exec(text)?.[1] ?? '').replace(/\/$/, '');
  const [, scheme = '', host] = /^(https?:\/\/)?([\w.-]+\.[a-z]+)$/i.exec(name) ?? [];
  if (!host) return null;
  return only ? [`${scheme}*.${host}`] : [name, `${scheme}*.${host}`];
}

/** As in `app.x.example (192.0.2.10)`. */
const areOneMachine = (names: readonly string[], addresses: readonly string[]): boolean =>
  names.length === 1 &&
  /^[\w-]+(?:\.[\w-]+)*\.[a-z][\w-]*$/i.test(names[0] as string) &&
  addresses.every((address) => isIP(address) !== 0);

/** Null for prose. */
export function phraseOf(text: string, side: Side): Phrase | null {
  const below = withSubdomains(text);
  if (below) return { words: below, remark: '' };
  const [, head = '', ...after] = REMARK.exec(text) ?? [];
  const remarked = listOf(head);
  const aside = remarked && /\)\.?$/.test(text) ? listOf(after.join('')) : null;
  if (remarked && aside && (areOneMachine(remarked, aside) || areOneMachine(aside, remarked)))
    return { words: [...remarked, ...aside], remark: '' };
  if (remarked) return { words: remarked, remark: after.join('') };
  const words = listOf(text);
  // Capitals make it a condition: these names, where they have these addresses.
  if (words)
    return side === 'in' && /\) AND | AND \(| AND [\d.]+\/\d/.test(text)
      ? null
      : { words, remark: '' };
  const [, label = '', ...named] = LABEL.exec(text) ?? [];
  const labelled = listOf(named.join(''));
  return labelled && { words: labelled, remark: label };
}

const anyOf = (...words: string[]): RegExp =>
  new RegExp(`(?<!\\p{L})(?:${words.join('|')})(?!\\p{L})`, 'iu');

const EXTENDING = anyOf(
  '^(?:and|plus|also|[+&]|\\d+)|everything|anything|example|e\\.g|such as|others?|etc|related',
);

/** Whether a remark could make an exclusion mean more than the hosts that it names. */
export const mayExtend = (remark: string): boolean => EXTENDING.test(remark);
