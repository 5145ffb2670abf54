// Finds every other place where a known secret stands, in one pass (Aho and Corasick, 1975).
import { MASK, percentDecoded, type Span } from '../../../base/secrets/span.js';

const SHORTEST = 4;
/** A value shorter than this is sought only as a whole word. */
const WORD_BELOW = 8;
const MAX_CHARACTERS = 2_000_000;
const UNITS = 65_536;
/** A longer value is sought only as it is written. */
const MAX_RESPELT = 4096;

const htmlEscaped = (text: string): string =>
  text.replace(/[&<>"]/g, (c) => `&${{ '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot' }[c]};`);

/** The ways in which one value may be written, and the password inside a login. */
export function spellings(value: string): string[] {
  if (value.length > MAX_RESPELT) return [value];
  const plain = new Set([value, percentDecoded(value), percentDecoded(value.replaceAll('+', ' '))]);
  plain.add(value.replace(/^"|"$|\\(?=["\\/])/g, '').trim());
  const decoded = /^[a-z\d+/]{8,}={0,2}$/i.test(value) && Buffer.from(value, 'base64').toString();
  if (decoded && /^[ -~]+$/.test(decoded)) plain.add(decoded);
  for (const text of [...plain]) plain.add(text.slice(text.indexOf(':') + 1));
  const all = [...plain]
    .filter((text) => text.length >= SHORTEST && !text.startsWith('//'))
    .flatMap((text) => {
      const bytes = Buffer.from(text);
      const encoded = encodeURIComponent(bytes.toString());
      const json = JSON.stringify(text).slice(1, -1);
      return [
        text,
        bytes.toString('latin1'),
        Buffer.from(text, 'latin1').toString(),
        encoded,
        encoded.replaceAll('%20', '+'),
        json,
        json.replaceAll('/', '\\/'),
        htmlEscaped(text),
        bytes.toString('base64').replace(/={1,2}$/, ''),
      ];
    });
  return [...new Set(all)].filter((text) => text.length >= SHORTEST);
}

/** Throws a RangeError where there is too much to seek. Values in `anywhere` match inside words too. */
export function repeatFinder(
  values: Iterable<string>,
  anywhere: readonly string[],
): (text: string) => Span[] {
  const edges = new Map<number, number>();
  const ends = [0];
  const levels: number[][] = [];
  for (const value of [...values, ...anywhere]) {
    if (MASK.includes(value)) continue;
    let state = 0;
    for (let at = 0; at < value.length; at++) {
      const edge = state * UNITS + value.charCodeAt(at);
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
      state = step(state, text.charCodeAt(end - 1));
      const start = end - (ends[state] as number);
      if (start === end) continue;
      const inWord =
        end - start < WORD_BELOW && /[a-z\d]/i.test(text.charAt(start - 1) + text.charAt(end));
      if (!inWord || anywhere.includes(text.slice(start, end)))
        spans.push({ start, end, kind: 'credential' });
    }
    return spans;
  };
}
