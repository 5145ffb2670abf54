// A text with one layer of URL, JSON, JavaScript and HTML escapes undone, and the way back to it.
import { percentDecoded, type Span } from '../../../base/secrets/span.js';

const ESCAPE =
  /%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}|\\(?:u[\da-f]{4}|x[\da-f]{2}|["'\\/nrt])|&(?:#\d{1,5}|#x[\da-f]{1,4}|amp|lt|gt|quot|apos);/gi;
const NAMED: Readonly<Record<string, string>> = {
  ...{ '\\n': '\n', '\\r': '\r', '\\t': '\t' },
  ...{ '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'" },
};
/** As many as a JSON string in a form field in a link has. */
const MAX_LAYERS = 3;

function meaningOf(written: string): string {
  if (written.startsWith('%')) return percentDecoded(written);
  const code = /^(?:\\[ux]|&#x)([\da-f]+)|^&#(\d+)/i.exec(written);
  if (code) return String.fromCharCode(code[1] ? Number.parseInt(code[1], 16) : Number(code[2]));
  return NAMED[written] ?? (/^\\\W/.test(written) ? written.slice(1) : written);
}

export interface Layer {
  readonly text: string;
  /** The same part of the text as it was written. */
  readonly written: (span: Span) => Span;
}

function under(outer: Layer): Layer {
  const places = new Int32Array(outer.text.length + 1);
  let [from, to] = [0, 0];
  const copyTo = (end: number): void => {
    while (from < end) places[to++] = from++;
  };
  const text = outer.text.replace(ESCAPE, (written, at: number) => {
    const meaning = meaningOf(written);
    copyTo(at);
    places.fill(at, to, to + meaning.length);
    to += meaning.length;
    from += written.length;
    return meaning;
  });
  copyTo(places.length);
  return {
    text,
    written: ({ start, end, kind }) =>
      outer.written({ start: places[start] as number, end: places[end] as number, kind }),
  };
}

/** The text itself, and then what is left as each layer of escapes is undone. */
export function layersOf(text: string): Layer[] {
  const layers: Layer[] = [{ text, written: (span) => span }];
  for (let last = layers[0] as Layer; layers.length <= MAX_LAYERS && /[%\\&]/.test(last.text); ) {
    const next = under(last);
    if (next.text === last.text) break;
    layers.push(next);
    last = next;
  }
  return layers;
}

export const unescaped = (text: string): Layer => layersOf(text).at(-1) as Layer;
