// Pieces of Java regular expressions that exports are built from.

export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

export const anyOf = (options: readonly string[]): string =>
  options.length === 1 ? (options[0] as string) : `(?:${options.join('|')})`;

/** Within one label of a name. */
export const LABEL = '[a-z0-9_-]*';
/** One or more labels, each with its dot. */
export const LABELS = '(?:[a-z0-9_-]+\\.)+';

/**
 * Stands before a path, and fails where a server might read that path as another: an escape, `;`,
 * `\`, `#`, `//`, a dot segment, or anything but printable ASCII.
 */
export const PLAIN_PATH = '(?!.*(?:[%;#\\\\]|[^!-~]|//|/\\.\\.?(?:/|$)))';

/** Matches the decimal numbers in the ranges, written without leading zeros. */
export function numbers(ranges: readonly (readonly [number, number])[]): string {
  const options: string[] = [];
  for (const [from, to] of ranges) {
    for (let at = from; at <= to; ) {
      let [size, free] = [1, 0];
      while (at > 0 && at % (size * 10) === 0 && at + size * 10 - 1 <= to) {
        size *= 10;
        free++;
      }
      const lead = String(at / size);
      const low = Number(lead.at(-1));
      const high = Math.min(9, low + Math.floor((to - at + 1) / size) - 1);
      const digit = low === high ? low : `[${low}-${high}]`;
      options.push(lead.slice(0, -1) + digit + '\\d'.repeat(free));
      at += (high - low + 1) * size;
    }
  }
  return anyOf(options);
}
