// What an expression may come to, as far as that can be told without running it.
import { LIMITS } from './limits.js';
import type { Node, Unit } from './syntax.js';

/** Stands in a string for a part that is not known. Alone, it is any unknown value. */
export const HOLE = '\ue000';
/** Before a relative text that may have an unknown base. It has none once something is put before it. */
const UNPLACED = `${HOLE}\ue001`;
/** A value that is unknown, or else empty. */
export const UNSET = `${HOLE}\ue002`;
const placed = (text: string): string => text.replace(UNPLACED, '').replace(UNSET, HOLE);

/** The text as it is where no unknown value takes the place of its start. Undefined if none can. */
export const byDefault = (text: string): string | undefined =>
  text.startsWith(UNPLACED) || text.startsWith(UNSET) ? text.slice(2) : undefined;

/** With one hole for each run of them. */
export const tidied = (text: string): string => text.replace(/[\ue000-\ue002]+/g, HOLE);

/** OpenAPI's clients fill in `{id}` when they send. */
export const withHoles = (text: string): string => tidied(text.replace(/\{\w+\}/g, HOLE));

export type Library = 'axios' | 'ky' | 'ofetch' | 'angular' | 'superagent' | 'jquery' | 'socket.io';

/** Whoever asks for an argument works it out, within its own limits. */
export interface Folder {
  /** A call's argument or an array's element by its position, through any `...` before it. */
  argument(call: Node, index: number, frames?: Frames): Values;
  of(node: Node | undefined, frames?: Frames): Values;
}

export interface Frame {
  readonly argument: (at: Folder, index: number) => Values;
  /** How many arguments there are, where that is known. */
  readonly count?: number | undefined;
  readonly self?: Values | undefined;
}
/** The arguments of each function that is being read as called. */
export type Frames = ReadonlyMap<Node, Frame>;

export interface Client {
  readonly is: 'client';
  readonly library: Library;
  /** The call that made it, if it is not the library's default instance. */
  readonly node?: Node;
  readonly bases: readonly string[];
  /** Set for one of its methods, as in `client[verb]` or `const { get } = client`. */
  readonly method?: string;
}

export interface Written {
  /** For Vue's `ref` and `computed` and for a Pinia store, the node is the call that made it. */
  readonly is: 'object' | 'function' | 'instance' | 'ref' | 'computed' | 'store';
  readonly node: Node;
  readonly frames: Frames;
  readonly self?: Values | undefined;
  /** The first arguments, which `bind` has given. */
  readonly bound?: readonly Values[] | undefined;
}

export type Value =
  | string
  | Client
  | Written
  | { readonly is: 'global'; readonly name: string }
  | { readonly is: 'module'; readonly unit: Unit }
  /** One of webpack's modules, by its function. */
  | { readonly is: 'packed'; readonly module: Node }
  /** Parsed JSON, or an element of the page. */
  | { readonly is: 'data'; readonly data: object }
  /** An object after some assignments to its properties. */
  | {
      readonly is: 'changed';
      readonly before: Values;
      readonly writes: Node[];
      readonly frames: Frames;
    }
  /** The arguments in a rest parameter. */
  | { readonly is: 'list'; readonly parts: readonly Values[] }
  | { readonly is: 'merged'; readonly parts: readonly Values[] }
  /** A bundler's wrapper of a CommonJS module, which gives the exports when called. */
  | { readonly is: 'loader'; readonly exports: Value };

/** Empty for `undefined` and `null`. */
export type Values = readonly Value[];

export const UNKNOWN: Values = [HOLE];
export const NO_FRAMES: Frames = new Map();

export function ofData(data: unknown): Values {
  if (data === null || data === undefined) return [];
  return [typeof data === 'object' ? { is: 'data', data } : String(data)];
}

export const isAbsolute = (text: string): boolean => /^(?:[a-z][a-z\d+.-]*:)?\/\//i.test(text);

export const capped = <Each>(values: readonly Each[]): Each[] =>
  values.length < 2 ? [...values] : [...new Set(values)].slice(0, LIMITS.alternatives);

export const textsOf = (values: Values): string[] =>
  values.length === 0
    ? [HOLE]
    : capped(values.map((each) => (typeof each === 'string' ? each : HOLE)));

export function crossed(
  lefts: readonly string[],
  rights: readonly string[],
  join = (left: string, right: string): string => left + right,
): string[] {
  const joined = new Set<string>();
  for (const left of lefts)
    for (const right of rights) {
      const text = join(left, left ? placed(right) : right);
      joined.add(text.length > LIMITS.urlLength ? HOLE : text.replace(/\ue000{2,}/g, HOLE));
      if (joined.size === LIMITS.alternatives) return [...joined];
    }
  return [...joined];
}

/**
 * The values of a choice. A relative one must not pass for the page's own where another branch
 * puts a base before it, or where an unknown value may take its place. A base on `localhost` is
 * for development, and does not count.
 */
export function either(values: Values): Values {
  const all = capped(values);
  if (all.length < 2 || !all.some((each) => typeof each === 'string' && each !== HOLE)) return all;
  const texts = all.filter((each) => typeof each === 'string');
  const open = all.some(
    (each) => each === HOLE || (typeof each !== 'string' && each.is === 'global'),
  );
  return all.flatMap<Value>((each) => {
    if (typeof each !== 'string' || isAbsolute(each) || each.startsWith(HOLE)) return each;
    const based = (other: string): boolean =>
      (isAbsolute(other) && !other.includes('//localhost')) || other.startsWith(HOLE);
    if (open && !each) return UNSET;
    if (texts.some((other) => based(other) && other.endsWith(each))) return [];
    return open ? UNPLACED + each : each;
  });
}

export const joinPath = (base: string, path: string): string =>
  base && path ? `${base.replace(/\/$/, '')}/${path.replace(/^\/(?!\/)/, '')}` : base + path;

/** A client's base does not apply to a whole URL. */
export const under = (base: string, path: string): string =>
  isAbsolute(path) ? path : joinPath(base, path);

const MARK = 'remit0hole0';

/** `new URL(text, base)`, with the holes kept. What follows from an unknown base stays unknown. */
export function resolved(text: string, base: string): string {
  if (text.startsWith(HOLE)) return text;
  const open = base.startsWith(HOLE);
  if (open && !isAbsolute(text)) return joinPath(HOLE, text);
  const [relative = '', against] = [text, open ? 'https://x/' : base].map((each) =>
    each.replaceAll(HOLE, MARK),
  );
  if (!URL.canParse(relative, against)) return isAbsolute(text) ? text : joinPath(HOLE, text);
  return new URL(relative, against).href.replaceAll(MARK, HOLE);
}
/** A property of `new URL(url)`, with the holes kept. */
export function partOf(url: string, name: string): string {
  const marked = url.replaceAll(HOLE, MARK);
  return URL.canParse(marked) ? new URL(marked)[name as 'host'].replaceAll(MARK, HOLE) : HOLE;
}
