import { printable } from '../../../base/text.js';

/** A terminal's control sequences, which carry no words. */
const COLOUR = /\x1b\[[\d;?]*[a-zA-Z]/g;

/** Lines in which nothing can hide or reorder text, without a tool's colours. */
export const linesOf = (text: string): string[] =>
  text
    .replace(COLOUR, '')
    .toWellFormed()
    .replace(/\r$/, '')
    .split(/\r?\n/)
    .map((line) => printable(line.replaceAll('\t', '    ')));

/** Safe as an element's text, and inside a quoted attribute. */
export const escapeHtml = (text: string): string =>
  linesOf(text)
    .join('\n')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/** One line that CommonMark and GitHub show as it is: no markup, link, list, formula or emoji. */
export const escapeMarkdown = (line: string): string =>
  line
    .trim()
    .replace(/[\\`*_[\]<>|~&#$@{}]|:(?=[/a-z+])|(?<=www)\./gi, '\\$&')
    .replace(/^[-+=:]/, '\\$&')
    .replace(/^(\d+)([.)])(?=\s|$)/, '$1\\$2');
