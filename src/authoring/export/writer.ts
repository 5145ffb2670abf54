import type { Roe } from '../../policy/roe/schema.js';
import type { Terms } from '../../policy/roe/terms.js';
import type { Losses } from './losses.js';

/** An ROE, and the terms that gates make of it. */
export interface Subject {
  readonly roe: Roe;
  readonly terms: Terms;
}

export interface Written {
  readonly text: string;
  /** How many inclusions `text` holds. */
  readonly count: number;
  /** For a tool that takes its exclusions from a second file. */
  readonly exclusions?: string;
}

export type Writer = (subject: Subject, losses: Losses) => Written;

export const distinct = <T>(items: readonly T[]): T[] => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
];

export const asLines = (lines: readonly string[]): string =>
  lines.map((line) => `${line}\n`).join('');

export const asJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
