// The hosts inside an exclusion that cannot be read as a whole.
import { parseRange } from '../../../policy/scope/address.js';
import { mentionedHosts } from '../../../policy/scope/pattern.js';
import type { EntryFields } from '../../../policy/scope/scope.js';
import { BLANK } from './alternatives.js';
import { partsOf, seemsHost } from './names.js';
import { readOctets } from './octets.js';
import { wordsOf } from './phrase.js';
import { isSecondName, readWord } from './word.js';

const MACHINE =
  /\b(?!ipv[46]|s3|ec2|http[23]|oauth2)([a-z][a-z-]{1,30}\d{1,4}) (?:server|host|machine)\b|\b(?:server|host|machine) ([a-z][a-z-]{1,30}\d{1,4})\b/gi;

/** Mends what may be a regular expression, or a name with a broken dot. */
const mended = (text: string): string =>
  text
    .replace(/(?<=\S{2})(?: \. ?|\. | \(?dot\)? |,)(?=(?:com|org|net|example)(?:$|[/:)]))/gi, '.')
    .replace(/\.[*+](?=\\\.|\))/g, '*')
    .replace(/\\(?=[./-])|\^|\$(?!\{)/g, '')
    .replace(/\]\(/g, ' ');

const trimmed = (word: string): string =>
  word.replace(/^[(["'](?![^)\]]*[)\]].*\w)|(?:["']s|[)\]"'!?:.]{1,4})$/g, '');

function salvage(word: string): EntryFields[] {
  const [scheme, authority, rest] = partsOf(word);
  if (!scheme && isSecondName(authority, rest)) return word.split('/').flatMap(salvage);
  const starred = authority
    .replace(/^.*@/, '')
    .replace(BLANK, '*')
    .replace(/(?<=^[\d.x]+\.)x\b/gi, '*')
    .replace(/(?<=^|\.)0+(?=\d+(?:\.\d|$))/g, '');
  for (const attempt of [word, scheme + starred + rest, starred]) {
    const read = /[\p{L}\d]/u.test(attempt) ? readWord(attempt, 'out') : '';
    if (typeof read !== 'string') return read;
  }
  const backwards = word.split('-').reverse().join('-');
  const hull = parseRange(backwards) ? backwards : readOctets(starred)?.hull;
  const addresses = word.match(/\d{1,3}(?:\.\d{1,3}){3}/g) ?? [];
  const hosts = hull ? [hull] : mentionedHosts([word, ...addresses].join(' ')).filter(seemsHost);
  return hosts.map((host) => ({ host: host.toLowerCase() }));
}

/** `x.example` in `x.example.1`, but not `x.example` in the file name `x.example.js`. */
function innerHost(part: string): string[] {
  if (seemsHost(part)) return [part];
  const name = /^\W*(\S+?\.(?:com|org|net|example))(?![a-z]|\.[a-z]{2})/i.exec(part)?.[1];
  return name && seemsHost(name) ? [name] : [];
}

/** The words that seem to name a host, within brackets and sentences too. */
export const hostWords = (text: string): string[] =>
  wordsOf(mended(text)).flatMap((word) => {
    const bare = trimmed(word);
    if (seemsHost(bare)) return [bare];
    return (word.match(/[\w*.-]+/g) ?? []).map(trimmed).flatMap(innerHost);
  });

/** A numbered name beside a word for a machine, as in "the dc01 server". */
export const machinesIn = (text: string): EntryFields[] =>
  [...text.matchAll(MACHINE)].map(([, before, after]) => ({
    host: `${before ?? after}`.toLowerCase(),
  }));

export const mentions = (text: string): EntryFields[] => hostWords(text).flatMap(salvage);
