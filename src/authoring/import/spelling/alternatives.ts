// Spellings that stand for several names, and blanks that the reader is meant to fill in.
import { MAX_EXPANSION } from './octets.js';

const CHOICE = /[([{]([\w.*-]+(?:[|,][\w.*-]+)+)[)\]}]/;
const COUNT = /[([{](\d{1,4})(?:-|\.\.|to)(\d{1,4})[)\]}]/;
const OPTIONAL = /[([](\.[\w-]+|[\w-]+\.)[)\]]\??/;

function firstGroup(text: string): { group: string; options: string[] } | null {
  const [counted, from = '', to] = COUNT.exec(text) ?? [];
  if (counted && Number(from) <= Number(to)) {
    const options = Array.from({ length: Number(to) - Number(from) + 1 }, (_, step) =>
      String(Number(from) + step).padStart(from.length, '0'),
    );
    return { group: counted, options };
  }
  const [choice, list = ''] = CHOICE.exec(text) ?? [];
  if (choice && !list.includes('..')) return { group: choice, options: list.split(/[|,]/) };
  const [optional, label = ''] = OPTIONAL.exec(text) ?? [];
  return optional ? { group: optional, options: ['', label] } : null;
}

/** Spells out `x.(fr|de)`, `{a,b}.x`, `web[01-04].x` and `[www.]x`. Null if there are too many. */
export function alternativesOf(word: string): string[] | null {
  if (!/[([{]/.test(word)) return [word];
  if (word.split(/[([{]/).length > 16) return null;
  const found = firstGroup(word);
  if (!found) return [word];
  const all: string[] = [];
  for (const option of found.options) {
    const rest = alternativesOf(word.replace(found.group, option));
    if (!rest || all.push(...rest) > MAX_EXPANSION) return null;
  }
  return all;
}

/** `<name>`, `{name}`, `%name%`, `###`, `-XX` and a blacked-out part, within a host name. */
export const BLANK =
  /<[^<>]{1,60}>|\$?\{[^{}]{1,60}\}|\[[^[\]:]{1,60}\]|\([^()]{1,60}\)|%\w{1,30}%|#{2,}|█+|(?<![a-z])x{2,}(?=[-.\d])|(?<![a-z])your-?(?:sub)?(?:domain|name|company|instance|tenant|org)(?=[-.])/gi;
