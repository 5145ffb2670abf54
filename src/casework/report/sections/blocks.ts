// What a section is made of. All of it is plain text: each renderer escapes it, in one place.

import type { Severity } from '../../evidence/finding.js';
import type { Part } from '../../evidence/finding-excerpt.js';
import type { GraphRow } from '../graph-layout.js';
import type { Listed } from '../model/bounded.js';
import type { Timeline } from '../model/timeline.js';
import type { Image } from '../model/written.js';

export interface Span {
  readonly text: string;
  readonly bold?: boolean;
  readonly italic?: boolean;
  readonly code?: boolean;
}

export type Cell =
  | string
  | number
  | { readonly code: string }
  | { readonly time: string }
  | { readonly spans: readonly Span[] }
  | { readonly severity: Severity }
  /** The ID of a finding in this report. */
  | { readonly ref: string };

export type Fact = readonly [name: string, value: Cell];

export type Block =
  | {
      readonly kind: 'text' | 'note' | 'caption' | 'heading' | 'label' | 'code';
      readonly text: string;
    }
  | { readonly kind: 'prose'; readonly spans: readonly Span[] }
  | { readonly kind: 'quote'; readonly blocks: readonly Block[] }
  /** `start` is the first number, or null for bullets. */
  | { readonly kind: 'list'; readonly items: readonly Block[][]; readonly start: number | null }
  | { readonly kind: 'proof'; readonly parts: readonly Part[] }
  | { readonly kind: 'picture'; readonly picture: Image; readonly text: string }
  | { readonly kind: 'facts'; readonly facts: readonly Fact[] }
  | { readonly kind: 'table'; readonly head: readonly string[]; readonly rows: readonly Cell[][] }
  | { readonly kind: 'severities'; readonly counts: Readonly<Record<Severity, number>> }
  | { readonly kind: 'timeline'; readonly timeline: Timeline; readonly stops: readonly string[] }
  | { readonly kind: 'graph'; readonly rows: readonly GraphRow[] }
  | {
      readonly kind: 'finding';
      readonly id: string;
      readonly title: string;
      readonly severity: Severity;
      readonly blocks: readonly Block[];
    };

export interface Section {
  readonly title: string;
  /** In print. */
  readonly newPage?: boolean;
  readonly blocks: readonly Block[];
}

type Absent = false | null | undefined | '' | 0;

const present = <T>(all: readonly (T | Absent)[]): T[] => all.filter(Boolean) as T[];

export const blocks = (...all: (Block | Block[] | Absent)[]): Block[] => present(all).flat();
export const section = (title: string, ...all: Parameters<typeof blocks>): Section => ({
  title,
  blocks: blocks(...all),
});

export const text = (...sentences: (string | Absent)[]): Block => ({
  kind: 'text',
  text: present(sentences).join(' '),
});
export const note = (text: string): Block => ({ kind: 'note', text });
export const heading = (text: string): Block => ({ kind: 'heading', text });
export const label = (text: string): Block => ({ kind: 'label', text });
export const code = (text: string): Block => ({ kind: 'code', text });
export const caption = (text: string): Block => ({ kind: 'caption', text });

/** Nothing where there are no items. */
export function bullets(...all: (string | Absent)[]): Block[] {
  const items = present(all).map((item) => [text(item)]);
  return items.length > 0 ? [{ kind: 'list', items, start: null }] : [];
}

export const facts = (all: Record<string, Cell | Absent>): Block => ({
  kind: 'facts',
  facts: Object.entries(all).filter((fact): fact is [string, Cell] => Boolean(fact[1])),
});

/** Nothing where there are no rows. A column that is empty throughout is left out. */
export function grid(head: readonly string[], rows: readonly Cell[][]): Block[] {
  if (rows.length === 0) return [];
  const used = head.map((_, column) => rows.some((row) => row[column] !== ''));
  const kept = <T>(row: readonly T[]): T[] => row.filter((_, column) => used[column]);
  return [{ kind: 'table', head: kept(head), rows: rows.map(kept) }];
}

export const MAX_ROWS = 25;

/** The first rows of a list, and how many are left out. `weight` is how many a row stands for. */
export function firstOf<T>(
  { items, more }: Listed<T>,
  head: readonly string[],
  row: (item: T) => Cell[],
  { limit = MAX_ROWS, weight = (_item: T): number => 1 } = {},
): Block[] {
  const rest = items.slice(limit).reduce((sum, item) => sum + weight(item), more);
  return blocks(
    grid(head, items.slice(0, limit).map(row)),
    rest && caption(`The ledger has ${rest.toLocaleString('en')} more.`),
  );
}
