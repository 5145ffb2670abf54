// Proof and pictures, as every format shows them.
import { counted } from '../../../base/text.js';
import type { Part } from '../../evidence/finding-excerpt.js';
import type { Image } from '../model/written.js';
import { linesOf } from './escape.js';

export const dataUrl = ({ type, base64 }: Image): string =>
  `data:image/${type === 'jpg' ? 'jpeg' : type};base64,${base64}`;

export function foldedSize(text: string): string {
  const lines = text.trim().split('\n').length;
  return `… ${lines > 1 ? counted(lines, 'line') : counted(text.length, 'character')}`;
}

/** For a format that cannot unfold: one part for each line, and one for each fold. */
export const proofLines = (parts: readonly Part[]): Part[] =>
  parts.flatMap(({ text, show }): Part[] =>
    show === 'folded'
      ? [{ show, text: `${foldedSize(text)} not printed` }]
      : linesOf(text.replace(/\r?\n$/, '')).map((line) => ({ show, text: line })),
  );
