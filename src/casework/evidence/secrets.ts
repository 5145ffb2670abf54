// Finds and masks credentials, cookies, tokens and personal data, by shape and by position.
// Test input, markup and object IDs stay. Otherwise it errs towards masking, and it
// takes time in proportion to the text.

import { shapeSpans } from '../../base/secrets/shapes.js';
import {
  MASK,
  MASKED,
  merged,
  type SecretKind,
  type Span,
  shifted,
  withMasks,
} from '../../base/secrets/span.js';
import { type Layer, layersOf, unescaped } from './secrets/escapes.js';
import { fieldSpans } from './secrets/fields.js';
import { argumentSpans, flagSpans } from './secrets/flags.js';
import { quotedHeaderSpans } from './secrets/headers.js';
import { loginSpans } from './secrets/logins.js';
import { inputAt, objectIdsIn } from './secrets/proof.js';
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
  /** Secrets that were found elsewhere. */
  readonly known?: readonly Secret[] | undefined;
  /** Names a value. `guessable` is true of a password, in any of its spellings. */
  readonly label?: ((value: string, guessable: boolean) => string | null) | undefined;
  /** What the reader of the copy wrote itself. No value in this is masked. */
  readonly own?: string | undefined;
  /** A value that is part of this is masked where it was found, and not sought elsewhere. */
  readonly host?: string | undefined;
  /** Kinds that are left as they are. */
  readonly keep?: readonly SecretKind[] | undefined;
}

const COLOUR = /\x1b\[[\d;?]{0,40}[a-zA-Z]/g;
/** Fewer characters before test input are part of it, as in `1' OR …`. */
const SHORTEST_LEAD = 3;
const MAX_KNOWN_CHARACTERS = 50_000;
/** A longer credential is taken to be a random key. */
const LONGEST_GUESSABLE = 19;
let vendors: Promise<Detector> | undefined;

async function vendorSpans(): Promise<Detector> {
  vendors ??= vendorDetector();
  return vendors;
}

/** By position. Of a value with test input, only what leads up to that and any secret in it count. */
function placedSpans(text: string, known: readonly Span[] = [], isInput = false): Span[] {
  const spans = [
    ...known,
    ...quotedHeaderSpans(text),
    ...fieldSpans(text),
    ...flagSpans(text),
    ...urlSpans(text),
    ...loginSpans(text),
  ];
  if (isInput) return spans;
  return spans.flatMap((span) => {
    const at = inputAt(text.slice(span.start, span.end));
    if (at < 0) return [span];
    const input = span.start + at;
    const inner = shifted(placedSpans(text.slice(input, span.end), [], true), input);
    return at < SHORTEST_LEAD ? inner : [{ ...span, end: input }, ...inner];
  });
}

function spansIn(layers: Layer[], known: Passage['known'], ids: Set<string>, vendor: Detector) {
  const whole = layers[0]?.text as string;
  return layers.flatMap(({ text, written }, depth) => {
    const shaped = [...shapeSpans(text)].filter(
      ({ start, end, kind }) => kind !== 'token' || !ids.has(text.slice(start, end)),
    );
    const placed = placedSpans(text, depth === 0 ? known?.(text) : []).map(written);
    // What was escaped inside a string or a form's field ends with it.
    const inString = (span: Span): Span => {
      const quote =
        depth === 0 ? -1 : whole.slice(span.start, span.end).search(/(?<!\\)"|&[\w-]+=/);
      return quote < 0 ? span : { ...span, end: span.start + quote };
    };
    return [...placed.map(inString), ...[...shaped, ...vendor(text)].map(written)];
  });
}

/** What stands for a secret that the gate holds. A model must be able to read it, and send it. */
const PLACEHOLDER = /REMIT_SECRET_\w+_[\da-f]{6}/g;

const isMasked = (value: string): boolean =>
  /^[\s"'\\]*$/.test(value.replace(MASKED, '').replace(PLACEHOLDER, ''));

/** One spelling for a value however it was escaped, so that it has one label. */
const canonical = (value: string): string =>
  unescaped(value)
    .text.replaceAll('+', ' ')
    .trim()
    .replace(/^"(.*)"$/s, '$1');

const repeatsIn = (layers: readonly Layer[], find: (text: string) => Span[]): Span[] =>
  layers.flatMap(({ text, written }) => find(text).map(written));

/** The spellings of secrets from elsewhere, shortest first, as far as they leave room for an item's own. */
function fitting(values: readonly string[]): string[] {
  let room = MAX_KNOWN_CHARACTERS;
  return values
    .toSorted((a, b) => a.length - b.length)
    .filter(({ length }) => {
      room -= length;
      return room >= 0;
    })
    .flatMap(spellings);
}

/** Whether a value stands in `own` as whole words, however either is escaped. */
function ownFinder(own: string): (value: string) => boolean {
  const texts = own ? [own, canonical(own)] : [];
  return (value) =>
    texts.some((text) =>
      [value, canonical(value)].some((sought) => {
        for (
          let at = sought ? text.indexOf(sought) : -1;
          at >= 0;
          at = text.indexOf(sought, at + 1)
        )
          if (!/[a-z\d]/i.test(text.charAt(at - 1) + text.charAt(at + sought.length))) return true;
        return false;
      }),
    );
}

const guessableIn = (secrets: readonly Secret[]): Set<string> =>
  new Set(
    secrets
      .filter(({ kind }) => kind === 'credential')
      .map(({ value }) => [value, ...spellings(value)].map(canonical))
      .filter((all) => all.some(({ length }) => length <= LONGEST_GUESSABLE))
      .flat(),
  );

/** Masks texts that belong together: a value found in one is masked in all. */
export async function maskTogether(
  passages: readonly Passage[],
  { also = [], known = [], label, own = '', host = '', keep = [] }: MaskOptions = {},
): Promise<{ texts: string[]; secrets: Secret[] }> {
  const vendor = await vendorSpans();
  const secrets: Secret[] = [];
  try {
    const ids = new Set(passages.flatMap(({ text }) => objectIdsIn(text)));
    const sought = new Set<string>();
    const isOwn = ownFinder(own);
    const scanned = passages.map(({ text: coloured, known }) => {
      // Colour codes could part a name from its value.
      const text = coloured.replace(COLOUR, '');
      const layers = layersOf(text);
      const spans = spansIn(layers, known, ids, vendor).filter(
        ({ start, end, kind }) =>
          !keep.includes(kind) &&
          !isMasked(text.slice(start, end)) &&
          !isOwn(text.slice(start, end)),
      );
      let reach = 0;
      for (const { start, end, kind } of spans) {
        const value = text.slice(start, end);
        reach += value.length;
        if (reach > 16 * layers.length * text.length) throw new RangeError('too many secrets');
        if (kind !== 'unknown value' || !/^[a-z]{0,7}$/i.test(value)) sought.add(value);
      }
      for (const { start, end, kind } of merged(spans))
        secrets.push({ kind, value: text.slice(start, end) });
      return { coloured, text, layers, spans };
    });
    const values = [...[...sought].flatMap(spellings), ...fitting(known.map(({ value }) => value))];
    const find = repeatFinder(
      values.filter((value) => !host.includes(value)),
      [...also, ...also.flatMap(spellings)],
    );
    const guessable = guessableIn(label ? secrets : []);
    const nameOf = (value: string) => label?.(value, guessable.has(value)) ?? null;
    const texts = scanned.map(({ coloured, text, layers, spans }) => {
      const all = [...spans, ...repeatsIn(layers, find)];
      if (all.length === 0) return coloured;
      return withMasks(text, all, (value) => nameOf(canonical(value)));
    });
    return { texts, secrets };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { texts: passages.map(() => MASK), secrets: [{ kind: 'unreadable', value: '' }] };
  }
}

/** The kinds of those `known` that a text repeats, and of the keys and tokens whose shape is certain. */
export async function certainSecrets(
  text: string,
  known: readonly Secret[],
): Promise<SecretKind[]> {
  const kinds = [...shapeSpans(text, 'private key'), ...(await vendorSpans())(text)].map(
    ({ kind }) => kind,
  );
  if (/\beyJ[\w-]{8,}\.eyJ/.test(text)) kinds.push('token');
  const layers = layersOf(text);
  for (const kind of new Set(known.map((secret) => secret.kind))) {
    const values = known.filter((secret) => secret.kind === kind).map(({ value }) => value);
    if (repeatsIn(layers, repeatFinder(fitting(values), [])).length > 0) kinds.push(kind);
  }
  return [...new Set(kinds)];
}

export const findSecrets = async (text: string): Promise<Secret[]> =>
  (await maskTogether([{ text }])).secrets;

export const maskText = async (text: string): Promise<string> =>
  (await maskTogether([{ text }])).texts[0] as string;

/** For a person's note, which names an account or a contact on purpose. */
export const maskNote = async (text: string): Promise<string> =>
  (await maskTogether([{ text }], { keep: ['email', 'phone'] })).texts[0] as string;

export function commandPassages(command: readonly string[]): Passage[] {
  const words = command.map((word) => word.replace(COLOUR, ''));
  return argumentSpans(words).map((spans, at) => ({
    text: words[at] as string,
    known: () => spans,
  }));
}

export const maskCommand = async (command: readonly string[]): Promise<string[]> =>
  (await maskTogether(commandPassages(command))).texts;
