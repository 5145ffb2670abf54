// Unfolds a Java regular expression into the strings that it matches. What has no bound becomes one
// of the marks below. The expression is never run, so no file can make it backtrack.
import { InputError } from '../../../base/errors.js';
import { PLAIN_PATH } from './fragments.js';

export const START = '\uE000';
export const END = '\uE001';
/** Any text. */
export const ANY = '\uE002';
/** Any text without `/`. */
export const SEGMENT = '\uE003';
/** Any text of a label. */
export const LABEL = '\uE004';
/** Any number. */
export const DIGITS = '\uE005';
/** An unescaped `.`, which is any one character. */
export const DOT = '\uE006';
/** Something that no scope entry can say. */
export const OTHER = '\uE007';
/** Where the expression's one negative lookahead stands. */
export const UNLESS = '\uE008';
/** A set of numbers, such as `80,8000-8100`, stands between these two. */
export const [OPEN, CLOSE] = ['\uE009', '\uE00A'];
export const MARK = /[\uE000-\uE00A]/;

export interface Unfolded {
  readonly strings: readonly string[];
  /** What the lookahead at `UNLESS` rules out. */
  readonly unless: readonly string[];
}

const MAX_LENGTH = 65_536;
const MAX_DEPTH = 32;
const MAX_STRINGS = 100_000;
const MAX_WORK = 10_000_000;

class Unreadable extends Error {}

const LABEL_CHARACTERS = [...'abcdefghijklmnopqrstuvwxyz0123456789_-'];
const ASCII = Array.from({ length: 94 }, (_, at) => String.fromCharCode(33 + at));
const CLASS = /\[\^?(?:\\.|[^\\\][])+\]|\\[dwS]/y;
const REPEAT = /(?:[?*+]|\{(\d{1,2})(,\d{0,2})?\})\??/y;
const NUMERIC = /\((?:\?:)?((?:\d|\\d|\[\d-\d\])+(?:\|(?:\d|\\d|\[\d-\d\])+)+)\)(?![*+{])/y;
const PLAIN = /[\w/:%@=&~,-]+(?![?*+{])/y;

/** Unfolds the expressions of one file, within one allowance of work. */
export class Unfolder {
  readonly #file: string;
  readonly #known = new Map<string, readonly string[]>();
  #work = 0;
  #source = '';
  #at = 0;
  #unless: readonly string[] | null = null;

  constructor(file: string) {
    this.#file = file;
  }

  /** Null for an expression that is invalid, too large, or uses syntax that is not read. */
  unfold(source: string): Unfolded | null {
    if (source.length > MAX_LENGTH || MARK.test(source)) return null;
    [this.#source, this.#at, this.#unless] = [source, 0, null];
    try {
      const strings = this.#options(0);
      return this.#at === source.length ? { strings, unless: this.#unless ?? [] } : null;
    } catch (error) {
      if (error instanceof Unreadable) return null;
      throw error;
    }
  }

  spend(work: number): void {
    this.#work += work;
    if (this.#work <= MAX_WORK) return;
    throw new InputError(
      `The regular expressions in ${this.#file} match too many different hosts to list. Split the file, or write the scope as a plain list.`,
    );
  }

  #take(token: string | RegExp): RegExpExecArray | string[] | null {
    if (typeof token === 'string') {
      if (!this.#source.startsWith(token, this.#at)) return null;
      this.#at += token.length;
      return [token];
    }
    token.lastIndex = this.#at;
    const match = token.exec(this.#source);
    if (match) this.#at = token.lastIndex;
    return match;
  }

  #options(depth: number): string[] {
    if (depth > MAX_DEPTH) throw new Unreadable();
    const all = new Set<string>();
    do {
      let strings = [''];
      while (!'|)'.includes(this.#source[this.#at] ?? ')')) {
        strings = this.#join(strings, this.#repeated(depth));
      }
      for (const text of strings) all.add(text);
      if (all.size > MAX_STRINGS) throw new Unreadable();
    } while (this.#take('|'));
    return [...all];
  }

  #join(heads: readonly string[], tails: readonly string[]): string[] {
    const count = heads.length * tails.length;
    if (count > MAX_STRINGS) throw new Unreadable();
    const longest = (list: readonly string[]) => list.reduce((n, s) => Math.max(n, s.length), 0);
    if (count > 8) this.spend(count * (8 + longest(heads) + longest(tails)));
    return heads.flatMap((head) => tails.map((tail) => head + tail));
  }

  #repeated(depth: number): readonly string[] {
    const once = this.#atom(depth);
    const repeat = this.#take(REPEAT);
    if (!repeat) return once;
    const [[sign], least, most] = repeat as [string, string?, string?];
    if (sign === '?') return ['', ...once];
    if (sign !== '{') return unbounded(once, sign === '*');
    if (most === ',') return [OTHER];
    let [strings, all] = [[''], least === '0' ? [''] : []];
    for (let count = 1; count <= Number(most?.slice(1) ?? least); count++) {
      strings = this.#join(strings, once);
      if (count >= Number(least)) all = all.concat(strings);
    }
    return all;
  }

  #atom(depth: number): readonly string[] {
    // An ROE judges every reading of a path, so this guard adds nothing to what is imported.
    if (this.#take(PLAIN_PATH) || this.#take('(?i)')) return [''];
    if (this.#take('[1-9]\\d*')) return [DIGITS];
    const plain = this.#take(PLAIN);
    if (plain) return [plain[0] as string];
    const quoted = this.#take(/\\Q(.*?)(?:\\E|$)/y);
    if (quoted) {
      if (this.#take(REPEAT)) throw new Unreadable();
      return [quoted[1] as string];
    }
    const set = this.#take(CLASS)?.[0];
    if (set) return this.#once(set, () => membersOf(set));
    const numeric = this.#take(NUMERIC)?.[1];
    if (numeric) return this.#once(numeric, () => this.#numbers(numeric, depth));
    const group = this.#take(/\((?:\?(?:!|-?i:|:))?/y)?.[0];
    if (group) {
      const strings = this.#options(depth + 1);
      if (!this.#take(')')) throw new Unreadable();
      if (group !== '(?!') return strings;
      if (this.#unless) return [OTHER];
      this.#unless = strings;
      return [UNLESS];
    }
    const [text] = this.#take(/\\[^\w]|[^\\?*+{[]/y) ?? [];
    if (!text) throw new Unreadable();
    return [{ '^': START, $: END, '.': DOT }[text] ?? text.slice(-1)];
  }

  #once(key: string, make: () => readonly string[]): readonly string[] {
    const strings = this.#known.get(key) ?? make();
    this.#known.set(key, strings);
    return strings;
  }

  /** Ports and octets are kept as ranges, since their product can be vast. */
  #numbers(source: string, depth: number): string[] {
    const [outer, at] = [this.#source, this.#at];
    [this.#source, this.#at] = [source, 0];
    const strings = this.#options(depth + 1);
    [this.#source, this.#at] = [outer, at];
    if (!strings.every((text) => /^(?:0|[1-9]\d{0,8})$/.test(text))) return strings;
    return [OPEN + runsOf(strings.map(Number)).map((run) => run.join('-')) + CLOSE];
  }
}

export function runsOf(values: readonly number[]): [number, number][] {
  const runs: [number, number][] = [];
  for (const value of [...values].sort((a, b) => a - b)) {
    const open = runs.at(-1);
    if (open && value <= open[1] + 1) open[1] = value;
    else runs.push([value, value]);
  }
  return runs;
}

function membersOf(set: string): string[] {
  if (set.includes('&&') || /\\[^\Wdws]/i.test(set)) throw new Unreadable();
  try {
    const pattern = new RegExp(set, 'i');
    return ASCII.filter((character) => !/[A-Z]/.test(character) && pattern.test(character));
  } catch {
    throw new Unreadable();
  }
}

/** What `*` or `+` makes of the strings. */
function unbounded(once: readonly string[], orNone: boolean): string[] {
  const has = (text: string): boolean => once.includes(text);
  if (once.length === 1) {
    if (has(DOT)) return [ANY];
    const labels = [ANY, SEGMENT, LABEL].find((mark) => has(`${mark}.`));
    if (labels) return [...(orNone ? [''] : []), `${labels === ANY ? ANY : SEGMENT}.`];
  }
  if (once.length === 10 && once.every((text) => /^\d$/.test(text))) return [DIGITS];
  if (!LABEL_CHARACTERS.every(has)) return [OTHER];
  if (!has('.')) return [LABEL];
  return [has('/') ? ANY : SEGMENT];
}
