// Finds every other place where a known secret stands, in one pass (Aho and Corasick, 1975).
import type { Span } from '../../../base/secrets/span.js';
import { layersOf } from './escapes.js';

const SHORTEST = 4;
/** A value shorter than this is sought only as a whole word. */
const WORD_BELOW = 8;
const MAX_CHARACTERS = 2_000_000;
/** In hexadecimal, a longer value has the shape of a token. */
const WORTH_HEX = 16;
const UNITS = 65_536;
/** A longer value is sought only as it is written. */
const MAX_RESPELT = 4096;

/** The characters that stand for these bytes alone, wherever they start in a longer base64 text. */
const inBase64 = (bytes: Buffer): string[] =>
  [0, 1, 2].map((lead) =>
    Buffer.concat([Buffer.alloc(lead), bytes])
      .toString('base64')
      .slice(Math.ceil((lead * 4) / 3), Math.floor(((lead + bytes.length) * 4) / 3)),
  );

/** The encodings of a value, and of the password inside a login. Escapes are undone in the text. */
export function spellings(value: string): string[] {
  if (value.length > MAX_RESPELT) return [value];
  const plain = new Set(layersOf(value).map(({ text }) => text));
  for (const text of [...plain]) {
    plain.add(text.replace(/^"|"$/g, '').trim());
    const decoded = /^[a-z\d+/]{8,}={0,2}$/i.test(text) && Buffer.from(text, 'base64').toString();
    if (decoded && !/[\p{Cc}\ufffd]/u.test(decoded)) plain.add(decoded);
  }
  for (const text of [...plain]) plain.add(text.slice(text.indexOf(':') + 1));
  for (const text of [...plain]) plain.add(text.replaceAll('+', ' '));
  const all = [...plain]
    .filter((text) => text.length >= SHORTEST && !text.startsWith('//'))
    .flatMap((text) => {
      const bytes = Buffer.from(text);
      const hex = bytes.toString('hex');
      const base64 = [bytes.toString('base64').replace(/=+$/, ''), ...inBase64(bytes)];
      return [
        ...[text, bytes.toString('latin1'), Buffer.from(text, 'latin1').toString()],
        ...base64.flatMap((run) => [run, run.replaceAll('+', '-').replaceAll('/', '_')]),
        ...(text.length < WORTH_HEX ? [hex, hex.toUpperCase()] : []),
      ];
    });
  return [...new Set(all)].filter((text) => text.length >= SHORTEST);
}

/** A form writes a space as "+". */
const unitAt = (text: string, at: number): number => (text[at] === '+' ? 32 : text.charCodeAt(at));

/** A word that names a tag, class or field. To mask it there would spell out a password `password`. */
const isName = (text: string, start: number, end: number): boolean =>
  /^(?:pass(?:w(?:or)?d)?|secret|token|session)$/.test(text.slice(start, end)) &&
  (/(?:<\/?|\s(?:type|name|id|class|for)=["']?)$/.test(text.slice(Math.max(0, start - 8), start)) ||
    /^(?:=[^=\s]|":)/.test(text.slice(end, end + 2)));

/** Throws a RangeError where there is too much to seek. Values in `anywhere` match inside words too. */
export function repeatFinder(
  values: Iterable<string>,
  anywhere: readonly string[],
): (text: string) => Span[] {
  const edges = new Map<number, number>();
  const ends = [0];
  const levels: number[][] = [];
  for (const value of [...values, ...anywhere]) {
    let state = 0;
    for (let at = 0; at < value.length; at++) {
      const edge = state * UNITS + unitAt(value, at);
      state = edges.get(edge) ?? ends.length;
      if (state < ends.length) continue;
      if (state > MAX_CHARACTERS) throw new RangeError('too many secrets');
      edges.set(edge, state);
      ends.push(0);
      levels[at] ??= [];
      levels[at]?.push(edge);
    }
    ends[state] = value.length;
  }
  const fallback = new Int32Array(ends.length);
  const step = (from: number, unit: number): number => {
    for (let state = from; ; state = fallback[state] as number) {
      const next = edges.get(state * UNITS + unit);
      if (next !== undefined || state === 0) return next ?? 0;
    }
  };
  for (const edge of levels.slice(1).flat()) {
    const state = edges.get(edge) as number;
    const back = step(fallback[Math.floor(edge / UNITS)] as number, edge % UNITS);
    fallback[state] = back;
    ends[state] ||= ends[back] as number;
  }
  return (text) => {
    const spans: Span[] = [];
    if (edges.size === 0) return spans;
    for (let end = 1, state = 0; end <= text.length; end++) {
      state = step(state, unitAt(text, end - 1));
      const start = end - (ends[state] as number);
      if (start === end) continue;
      const inWord =
        end - start < WORD_BELOW && /[a-z\d]/i.test(text.charAt(start - 1) + text.charAt(end));
      if (!(inWord || isName(text, start, end)) || anywhere.includes(text.slice(start, end)))
        spans.push({ start, end, kind: 'credential' });
    }
    return spans;
  };
}
