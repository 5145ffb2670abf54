// Undoes what editors, Markdown and habit do to an entry. No step changes which hosts are meant.

/** Invisible characters gone, and each kind of space, dash and quotation mark in its plain form. */
export const plainText = (text: string): string =>
  text
    .replace(/\p{Cf}|\ufe0f/gu, '')
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize('NFKC'))
    .replace(/[\u2010-\u2015\u2212]/g, '-')
    .replace(/[‘’“”„«»`]/g, '"')
    .replace(/\s+/g, (space) => (/[\r\n]/.test(space) ? '\n' : ' '))
    .trim();

const STEPS: readonly (readonly [RegExp, string])[] = [
  [/\\(?=[*_])/g, ''],
  [/^(?:[-•] |\*\*(?=[^*.].*\*\*$))/, ''],
  [/(?<=\w)\*\*$/, ''],
  [/\[(?:https?:\/\/)?([^\]\s]{1,253})\]\((https?:\/\/\1\/?)\)/g, '$2'],
  [/\[\.\]/g, '.'],
  [/\(\*\)/g, '*'],
  [/(?<=\/[\w-]{1,60}\/?) \*$/, ''],
  [/(?<!\S)(?:h(?:tt|xx)p(?:\(s\)|\[s\]|s\?|\*|\/s|\/https)|hxxps?|\*):\/\//gi, 'https://'],
  [/(?<=https?:\/\/) /gi, ''],
  [/(?<=(?:^|[\s/,])\*)(?:\. | \.)(?=[\w-]+\.\w)/g, '.'],
  [/(?<=\d\.\d{1,3}) (?:to|through) (?=\d{1,3}\.\d)/gi, '-'],
  [/(?<=\d\.\d{1,3}) ?([-/]) ?(?=\d{1,3}(?:(?:\.\d{1,3}){3})?(?:$|[\n,;]| \())/g, '$1'],
  [/(?<=\d\.\d{1,3}) (?=255\.\d{1,3}\.\d{1,3}\.\d)/g, '/'],
  [/(?<=:[0-9a-f]{1,4}) - (?=[0-9a-f]{1,4}:[0-9a-f]*:)/gi, '-'],
  [/(?<=:\d{1,5}(?:[,-] ?\d{1,5}){0,50}), (?=\d{1,5}(?:$|[, -]))/g, ','],
  [/ ?\| ?/g, '|'],
];

export const tidy = (text: string): string =>
  STEPS.reduce((now, [from, to]) => now.replace(from, to), plainText(text));

const count = (text: string, character: string): number => text.split(character).length - 1;

/** A word without the quotation marks, brackets and punctuation of the sentence around it. */
export function unwrap(word: string): string {
  let text = word.replace(/^["']+/, '').replace(/(?<=[^.,;"'])[.,;"']{1,4}$/, '');
  if (/^<[^<>]*>$|^\([^()|]*\)$/.test(text)) text = text.slice(1, -1);
  return text.endsWith(')') && count(text, ')') > count(text, '(') ? text.slice(0, -1) : text;
}
