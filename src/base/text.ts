// Text from users and targets stays text: nothing in it can move the cursor or reorder a line.

const UNSAFE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const escaped = (character: string): string =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

/** One line that is safe to print on a terminal. */
export const printable = (text: string): string => text.replace(UNSAFE, escaped);

/** For a reader that knows no UTF-8. */
export const asciiOnly = (text: string): string => text.replace(/[^\0-\x7f]+/g, escaped);

/** JSON that is safe to print on a terminal, and parses to the same value. */
export const printableJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).split('\n').map(printable).join('\n');

/** One word for a POSIX shell, whatever it holds. */
export const shellQuoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** As a shell would read it, so that where each argument ends can be seen. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : shellQuoted(word);

/** In UTC to the second, as an ROE writes a time. */
export const stamp = (time: number): string => new Date(time).toISOString().replace(/\.\d+/, '');

/** Loading the locale's data takes 15 ms, which a whole number does not need. */
const grouped = (count: number): string =>
  Number.isSafeInteger(count)
    ? `${count}`.replace(/\B(?=(?:\d{3})+$)/g, ',')
    : count.toLocaleString('en');

export const counted = (count: number, noun: string): string =>
  `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Lines whose cells are in columns. The last cell of a row may be any length. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { length }] of row.slice(0, -1).entries())
      widths[column] = Math.max(widths[column] ?? 0, Math.min(length, 48));
  }
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function duration(milliseconds: number): string {
  const minutes = Math.floor(milliseconds / 60_000);
  if (minutes >= 2880) return counted(Math.floor(minutes / 1440), 'day');
  if (minutes >= 120) return counted(Math.floor(minutes / 60), 'hour');
  return minutes >= 2
    ? counted(minutes, 'minute')
    : counted(Math.floor(milliseconds / 1000), 'second');
}

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const SPAN_PART =
  /(\d{1,7}(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?) ?/g;

/** The milliseconds in a length of time such as `30m`, `1h30m` or `2 hours`. */
export function parseSpan(typed: string): number | undefined {
  const text = typed.trim().toLowerCase();
  if (!text || text.replace(SPAN_PART, '')) return undefined;
  return [...text.matchAll(SPAN_PART)].reduce(
    (sum, [, count, unit = '']) =>
      sum + Math.round(Number(count) * (UNIT_MS[unit.charAt(0)] as number)),
    0,
  );
}

export const perSecond = (rate: number): string =>
  rate >= 1 ? `${Number(rate.toFixed(1))}/s` : `${Number((rate * 60).toFixed(1))}/min`;
