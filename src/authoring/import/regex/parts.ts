// Says what the unfolded host, port or path of a regular expression is as part of a scope entry.
import { addressOf, parseRange } from '../../../policy/scope/address.js';
import type { Side } from '../../../policy/scope/pattern.js';
import { networksOf } from '../../export/ranges.js';
import { ANY, CLOSE, DIGITS, DOT, LABEL, MARK, OPEN, SEGMENT } from './expand.js';

/** The nearest that an entry comes, and whether that is what the expression means. */
export interface Part<T> {
  readonly value: T;
  readonly exact: boolean;
}

export type Run = readonly [number, number];

const MAX_HOSTS = 4096;
const SET = new RegExp(`${OPEN}([^${CLOSE}]*)${CLOSE}`);
const MARKS = new RegExp(`(?:${SET.source}|${MARK.source})+`, 'g');
const WILD = `[${ANY}${SEGMENT}]`;

const starred = (text: string): string => text.replaceAll(DOT, '.').replace(MARKS, '*');

function runsIn(text: string): Run[] | null {
  if (/^(?:0|[1-9]\d*)$/.test(text)) return [[Number(text), Number(text)]];
  const [whole, list] = SET.exec(text) ?? [];
  if (whole !== text || !list) return null;
  return list.split(',').map((run) => run.split('-').map(Number) as [number, number]);
}

const valuesOf = (runs: readonly Run[]): number[] =>
  runs.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, at) => from + at));

const sizeOf = (runs: readonly Run[]): number =>
  runs.reduce((sum, [from, to]) => sum + to - from + 1, 0);

/** The IPv4 ranges that four sets of octets make. Null if they are too many. */
export function rangesOfOctets(octets: readonly (readonly Run[])[]): string[] | null {
  const last = Math.max(
    octets.findLastIndex((runs) => String(runs) !== '0,255'),
    0,
  );
  const lead = octets.slice(0, last);
  const runs = octets[last] as readonly Run[];
  if (lead.reduce((count, each) => count * sizeOf(each), runs.length) > MAX_HOSTS) return null;
  const prefixes = lead.reduce(
    (heads, each) => heads.flatMap((head) => valuesOf(each).map((octet) => `${head}${octet}.`)),
    [''],
  );
  const ranges = prefixes.flatMap((prefix) =>
    runs.map(([from, to]) =>
      parseRange(
        `${prefix}${from}${'.0'.repeat(3 - last)}-${prefix}${to}${'.255'.repeat(3 - last)}`,
      ),
    ),
  );
  if (!ranges.every((range) => range !== null)) return null;
  return ranges.map((range) => {
    const [only, more] = networksOf(range);
    return more ? `${addressOf(range.first).text}-${addressOf(range.last).text}` : (only as string);
  });
}

/** The text with each of its sets of numbers written out, if they are few. */
function writtenOut(text: string): string[] {
  const sets = text.match(new RegExp(SET, 'g')) ?? [];
  const runs = sets.map((set) => runsIn(set) as Run[]);
  if (runs.reduce((count, each) => count * sizeOf(each), 1) > MAX_HOSTS) return [text];
  return runs.reduce(
    (texts, each) => texts.flatMap((t) => valuesOf(each).map((n) => t.replace(SET, String(n)))),
    [text],
  );
}

export function readHost(text: string, side: Side): Part<string[]> {
  const octets = text
    .split('.')
    .map((each) => (each === DIGITS ? [[0, 255] as Run] : runsIn(each)));
  const ranges = octets.length === 4 && octets.every((o) => o !== null) && rangesOfOctets(octets);
  if (ranges) return { value: ranges, exact: true };
  if (new RegExp(`^\\[?${WILD}+\\]?$`).test(text)) return { value: ['*'], exact: side === 'out' };
  const names = writtenOut(text.toLowerCase());
  const exact = names.every((name) => {
    // `*.` is any depth, so one label alone is less. An exclusion's last `*` takes in more labels.
    const inner = name.replace(new RegExp(`^${WILD}+${side === 'in' ? '\\.' : ''}`), '');
    const rest = side === 'in' ? inner : inner.replace(new RegExp(`${WILD}$`), '');
    const oneLevel = side === 'in' && name.startsWith(`${LABEL}.`);
    return !oneLevel && !name.includes('*') && !MARK.test(rest.replaceAll(LABEL, ''));
  });
  return { value: names.map(starred), exact };
}

/** Null is any port. */
export function readPort(text: string): Part<Run[] | null> {
  if ([ANY, SEGMENT, DIGITS].includes(text)) return { value: null, exact: true };
  const runs = runsIn(text)
    ?.map(([from, to]): Run => [Math.max(from, 1), Math.min(to, 65_535)])
    .filter(([from, to]) => from <= to);
  return runs?.length ? { value: runs, exact: true } : { value: null, exact: false };
}

/** An entry's path takes in all below it. `siblings` are the expression's other paths. */
export function readPath(text: string, side: Side, siblings: Set<string>): Part<string[]> {
  if (text === ANY || text === `/${ANY}`) return { value: [''], exact: true };
  const below = text.endsWith(`/${ANY}`);
  const stem = below ? text.slice(0, -2) : text;
  const paths = writtenOut(stem);
  const wild = new RegExp(side === 'in' ? SEGMENT : `[${ANY}${SEGMENT}${LABEL}]`, 'g');
  const plain = paths.every((path) => !MARK.test(path.replace(wild, '')) && !/[*?#]/.test(path));
  const whole = below || siblings.has(`${text.replace(/\/$/, '')}/${ANY}`);
  const value = paths.map(starred).flatMap((path) => {
    if (!path.startsWith('*')) return [path === '' || path.startsWith('/') ? path : `/${path}`];
    return path.startsWith('*/') ? [path.slice(1), `/${path}`] : [`/${path}`];
  });
  // An entry that ends in `/*` is read without it, and so takes in its parent.
  const open = side === 'in' && stem.endsWith(`/${SEGMENT}`);
  return { value, exact: plain && !open && (whole || (side === 'out' && !/^\/?$/.test(text))) };
}
