// A path is sent as written, and servers differ in how they read it. So it is judged under every
// reading that any sequence of the steps below can give.
import { matchesGlob } from './glob.js';

/** A path with more readings than this is refused where path rules apply. */
const MAX_READINGS = 256;

const UNAMBIGUOUS = /^(?:\/(?!\.\.?(?:\/|$))[^/%\\;?#\0- ]+)*\/?$/;
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

const upperEscapes = (path: string): string =>
  path.replace(/%[0-9a-f]{2}/gi, (escaped) => escaped.toUpperCase());

function decode(path: string): string {
  return path.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
    utf8.decode(Uint8Array.from(run.slice(1).split('%'), (pair) => Number.parseInt(pair, 16))),
  );
}

/** RFC 3986 section 5.2.4, for the segments that `dot` and `dots` match. */
function resolveDots(path: string, dot: RegExp, dots: RegExp): string {
  const kept: string[] = [];
  for (const segment of path.split('/').slice(1)) {
    if (dots.test(segment)) kept.pop();
    else if (!dot.test(segment)) kept.push(segment);
  }
  return `/${kept.join('/')}`;
}

const STEPS: readonly ((path: string) => string)[] = [
  (path) => upperEscapes(decode(path)),
  (path) => path.replace(/\/{2,}/g, '/'),
  (path) => path.replaceAll('\\', '/'),
  (path) => path.replace(/;[^/]*/g, ''),
  (path) => resolveDots(path, /^\.$/, /^\.\.$/),
  // What a WHATWG URL parser does: it knows escaped dots, drops line breaks and ends at `?` or `#`.
  (path) => resolveDots(path, /^(?:\.|%2E)$/, /^(?:\.|%2E){2}$/),
  (path) => path.replace(/[\t\r\n]/g, ''),
  (path) => path.replace(/[?#\0].*/s, ''),
];

/** Every reading of a path, the written one first. Null when there are too many to judge. */
export function readingsOf(path: string): string[] | null {
  if (UNAMBIGUOUS.test(path)) return [path];
  const readings = new Set([upperEscapes(path)]);
  for (const reading of readings) {
    for (const step of STEPS) readings.add(step(reading));
    if (readings.size > MAX_READINGS) return null;
  }
  return [...readings];
}

/** A path and all below it, by whole segments. */
export interface PathPattern {
  /** As written, less any trailing `/` or `/*`. */
  readonly text: string;
  /** The spellings that match. In lower case for an exclusion. */
  readonly forms: readonly string[];
  readonly wide: boolean;
}

/** Null for a path that covers the whole site. */
export function trimPath(path: string): string | null {
  let end = path.length;
  for (let at = end - 1; at >= 0 && '/*'.includes(path[at] as string); at--) {
    if (path[at] === '/') end = at;
  }
  return end === 0 ? null : path.slice(0, end);
}

/** Null if servers would disagree on which path this inclusion names. */
export function narrowPath(text: string): PathPattern | null {
  const decoded = decode(text);
  const spaced = decoded.replaceAll(' ', '_');
  if (!UNAMBIGUOUS.test(spaced) || /%2[fa]/i.test(text)) return null;
  const forms = [upperEscapes(text), decoded, new URL(`http://h${text}`).pathname];
  return { text, forms: [...new Set(forms.map(upperEscapes))], wide: false };
}

export function widePath(text: string): PathPattern {
  const forms = (readingsOf(text) ?? ['']).map((form) => (trimPath(form) ?? '').toLowerCase());
  return { text, forms: [...new Set(forms)], wide: true };
}

/** A `*` stays within its segment in an inclusion, and crosses segments in an exclusion. */
export function coversPath({ forms, wide }: PathPattern, reading: string): boolean {
  const path = wide ? reading.toLowerCase() : reading;
  return forms.some((form) => {
    if (!form.includes('*')) {
      return path.startsWith(form) && (path.length === form.length || path[form.length] === '/');
    }
    if (wide) return matchesGlob(`${form}/*`.split('*'), `${path}/`);
    const segments = path.split('/');
    return form.split('/').every((glob, at) => {
      const segment = segments[at];
      return segment !== undefined && matchesGlob(glob.split('*'), segment);
    });
  });
}
