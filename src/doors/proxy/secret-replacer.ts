// Replaces text in a stream, however it is split. Only an end that may yet become a match is held
// back, so events and a model's words pass as they arrive. Strings have one character to a byte.

/** The ways to write one character, by their first byte. */
export type Spellings = ReadonlyMap<number, readonly string[]>;

export interface Pattern {
  readonly characters: readonly Spellings[];
  readonly instead: string;
  readonly onMatch?: () => void;
}

const [NO_MATCH, UNFINISHED] = [-1, Number.POSITIVE_INFINITY];
/** A target can set a cookie and send near misses of it, which would keep the gate from a stop. */
const NEAR_MISS = { characters: 64, stepsPerByte: 32 };

export class Replacer {
  readonly #byFirstByte: Pattern[][] = Array.from({ length: 256 }, () => []);
  #steps = 0;

  constructor(patterns: Iterable<Pattern>) {
    for (const pattern of patterns)
      for (const byte of pattern.characters[0]?.keys() ?? [])
        this.#byFirstByte[byte]?.push(pattern);
  }

  text(text: string): string {
    return this.#replace(text, true)[0];
  }

  /** For a header or a record, where nothing may be thrown. What cannot be searched is left out. */
  orWithheld(text: string): string {
    try {
      return this.text(text);
    } catch {
      return 'REMIT_WITHHELD';
    }
  }

  bytes(bytes: Buffer): Buffer {
    return Buffer.from(this.text(bytes.toString('latin1')), 'latin1');
  }

  async *stream(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let [held, covered] = ['', 0];
    for await (const piece of source) {
      const [done, ...rest] = this.#replace(held + piece.toString('latin1'), false, covered);
      [held, covered] = rest;
      if (done) yield Buffer.from(done, 'latin1');
    }
    const [last] = this.#replace(held, true, covered);
    if (last) yield Buffer.from(last, 'latin1');
  }

  /**
   * The longest match at each place wins. One that begins inside another counts too, or a chosen
   * cookie could take a password's first letter and leave the rest. Gives what is done, what must
   * wait for more, and how much of that is `covered` by a match already.
   */
  #replace(text: string, isLast: boolean, covered = 0): [string, string, number] {
    let [done, copied] = ['', covered];
    let previous: Pattern | undefined;
    this.#steps = NEAR_MISS.stepsPerByte * (text.length + 65_536);
    for (let at = 0; at < text.length; at++) {
      let end = NO_MATCH;
      let longest: Pattern | undefined;
      for (const pattern of this.#byFirstByte[text.charCodeAt(at)] ?? []) {
        const found = this.#endOf(pattern, text, at, isLast);
        if (found > end) [end, longest] = [found, pattern];
      }
      if (!longest || end <= copied) continue;
      done += text.slice(copied, at);
      if (end === UNFINISHED) return [done, text.slice(at), Math.max(copied - at, 0)];
      if (at >= copied || longest !== previous) done += longest.instead;
      longest.onMatch?.();
      [copied, previous] = [end, longest];
    }
    return [done + text.slice(copied), '', 0];
  }

  /** A `%` may be itself or the start of `%25`, so several readings are followed at once. */
  #endOf({ characters }: Pattern, text: string, start: number, isLast: boolean): number {
    let places = [start];
    for (const spellings of characters) {
      const next: number[] = [];
      for (const at of places) {
        if (at - start > NEAR_MISS.characters && --this.#steps < 0)
          throw new RangeError('it has too many near misses of a secret');
        if (at === text.length && !isLast) return UNFINISHED;
        for (const spelling of spellings.get(text.charCodeAt(at)) ?? []) {
          const end = at + spelling.length;
          if (end > text.length) {
            if (!isLast && spelling.startsWith(text.slice(at))) return UNFINISHED;
          } else if (text.startsWith(spelling, at) && !next.includes(end)) next.push(end);
        }
      }
      if (next.length === 0) return NO_MATCH;
      places = next;
    }
    return Math.max(...places);
  }
}
