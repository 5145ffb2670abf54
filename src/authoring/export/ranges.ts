// Cuts and joins ranges of addresses.
import { addressOf, blocks, type Range, toHex, toNumber } from '../../policy/scope/address.js';
import type { Rule } from '../../policy/scope/rule.js';

export const rangesOf = (rules: readonly Rule[]): Range[] =>
  rules.flatMap(({ hosts }) => (hosts.kind === 'addresses' ? [hosts.range] : []));

export const sizeOf = ({ first, last }: Range): bigint => toNumber(last) - toNumber(first) + 1n;

const step = (hex: string, by: bigint): string => toHex(toNumber(hex) + by, hex.length);

/** Gives a function that cuts a rule's range wherever one of `ranges` starts or ends. */
export function cutter(ranges: readonly Range[]): (rule: Rule) => Rule[] {
  const all = ranges.flatMap(({ first, last }) => [first, step(last, 1n)]);
  const family = (digits: number) => [...new Set(all.filter((e) => e.length === digits))].sort();
  const [v4, v6] = [family(8), family(32)];
  return (rule) => {
    if (rule.hosts.kind !== 'addresses') return [rule];
    const { first, last } = rule.hosts.range;
    const edges = first.length === 8 ? v4 : v6;
    const starts = [first, ...edges.slice(countUpTo(edges, first), countUpTo(edges, last))];
    return starts.map((start, at) => {
      const next = starts[at + 1];
      const range = { first: start, last: next ? step(next, -1n) : last };
      return { ...rule, hosts: { kind: 'addresses', range } };
    });
  };
}

function countUpTo(sorted: readonly string[], hex: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as string) <= hex) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The same addresses, in order, each once. */
export function merged(ranges: readonly Range[]): Range[] {
  const sorted = [...ranges].sort(
    (a, b) => a.first.length - b.first.length || (a.first < b.first ? -1 : 1),
  );
  const joined: { first: string; last: string }[] = [];
  for (const { first, last } of sorted) {
    const open = joined.at(-1);
    if (open?.last.length !== last.length || toNumber(first) > toNumber(open.last) + 1n) {
      joined.push({ first, last });
    } else if (last > open.last) open.last = last;
  }
  return joined;
}

/** CIDRs, with a lone address written bare. */
export const networksOf = (range: Range): string[] =>
  [...blocks(range, 1)].map(
    ({ first, bits }) => addressOf(first).text + (bits === first.length * 4 ? '' : `/${bits}`),
  );

/** The most lines that one entry is spelt out into, where a format lacks ranges. */
export const MAX_SPELT_OUT = 1024;

/** Every address of a range, or null if there are too many to write. */
export function eachAddress(range: Range): string[] | null {
  const size = sizeOf(range);
  if (size > MAX_SPELT_OUT) return null;
  return Array.from({ length: Number(size) }, (_, at) => step(range.first, BigInt(at)));
}
