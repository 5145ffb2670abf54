// Finds and masks credentials, cookies, tokens and personal data, by shape and by position.
// It errs towards masking, and takes time in proportion to the text.

import { shapeSpans } from '../../base/secrets/shapes.js';
import {
  MASK,
  merged,
  percentDecoded,
  type SecretKind,
  type Span,
  spanOf,
  withMasks,
} from '../../base/secrets/span.js';
import { fieldSpans } from './secrets/fields.js';
import { argumentSpans, flagSpans } from './secrets/flags.js';
import { quotedHeaderSpans } from './secrets/headers.js';
import { repeatFinder, spellings } from './secrets/repeats.js';
import { urlSpans } from './secrets/urls.js';
import { type Detector, vendorDetector } from './secrets/vendors.js';

export { MASK, type SecretKind };

export interface Secret {
  readonly kind: SecretKind;
  readonly value: string;
}

/** One text of an item, with the secrets that its place in the item shows. */
export interface Passage {
  readonly text: string;
  readonly known?: (text: string) => readonly Span[];
}

export interface MaskOptions {
  /** More text to mask. */
  readonly also?: readonly string[] | undefined;
  /** A value that is part of this is masked where it was found, and not sought elsewhere. */
  readonly host?: string | undefined;
}

const COLOUR = /\x1b\[[\d;?]{0,40}[a-zA-Z]/g;
let vendors: Promise<Detector> | undefined;

function spansIn(text: string, vendorSpans: Detector, depth = 0): Span[] {
  const spans = [
    ...quotedHeaderSpans(text),
    ...fieldSpans(text),
    ...flagSpans(text),
    ...urlSpans(text),
    ...shapeSpans(text),
    ...vendorSpans(text),
  ];
  if (depth === 2 || !text.includes('%')) return spans;
  for (const { 0: run, index } of text.matchAll(/[\w%.+~*!-]{12,}/g)) {
    const decoded = percentDecoded(run);
    const [inner] = decoded === run ? [] : spansIn(decoded, vendorSpans, depth + 1);
    if (inner) spans.push(spanOf(index, run, inner.kind));
  }
  return spans;
}

const isMasked = (value: string): boolean => /^[\s"'\\]*$/.test(value.replaceAll(MASK, ''));

/** Masks texts that belong together: a value found in one is masked in all. */
export async function maskTogether(
  passages: readonly Passage[],
  { also = [], host = '' }: MaskOptions = {},
): Promise<{ texts: string[]; secrets: Secret[] }> {
  vendors ??= vendorDetector();
  const vendorSpans = await vendors;
  const secrets: Secret[] = [];
  try {
    const sought = new Set<string>();
    const scanned = passages.map(({ text: coloured, known }) => {
      // Colour codes could part a name from its value.
      const text = coloured.replace(COLOUR, '');
      const found = [...(known?.(text) ?? []), ...spansIn(text, vendorSpans)];
      const spans = found.filter(({ start, end }) => !isMasked(text.slice(start, end)));
      let reach = 0;
      for (const { start, end, kind } of spans) {
        const value = text.slice(start, end);
        reach += value.length;
        if (reach > 16 * text.length) throw new RangeError('too many secrets');
        if (kind !== 'unknown value' || !/^[a-z]{0,7}$/i.test(value)) sought.add(value);
      }
      for (const { start, end, kind } of merged(spans))
        secrets.push({ kind, value: text.slice(start, end) });
      return { coloured, text, spans };
    });
    const values = [...sought].flatMap(spellings).filter((value) => !host.includes(value));
    const repeats = repeatFinder(values, [...also, ...also.flatMap(spellings)]);
    const texts = scanned.map(({ coloured, text, spans }) => {
      const all = [...spans, ...repeats(text)];
      return all.length === 0 ? coloured : withMasks(text, all);
    });
    return { texts, secrets };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { texts: passages.map(() => MASK), secrets: [{ kind: 'unreadable', value: '' }] };
  }
}

export const findSecrets = async (text: string): Promise<Secret[]> =>
  (await maskTogether([{ text }])).secrets;

export const maskText = async (text: string): Promise<string> =>
  (await maskTogether([{ text }])).texts[0] as string;

export function commandPassages(command: readonly string[]): Passage[] {
  const words = command.map((word) => word.replace(COLOUR, ''));
  return argumentSpans(words).map((spans, at) => ({
    text: words[at] as string,
    known: () => spans,
  }));
}

export const maskCommand = async (command: readonly string[]): Promise<string[]> =>
  (await maskTogether(commandPassages(command))).texts;
