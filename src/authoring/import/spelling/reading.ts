import type { Side } from '../../../policy/scope/pattern.js';
import type { EntryFields } from '../../../policy/scope/scope.js';
import type { Reading } from '../source.js';

const distinct = (entries: readonly EntryFields[]): readonly EntryFields[] =>
  entries.length < 2
    ? entries
    : [...new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values()];

export const converted = (entries: readonly EntryFields[]): Reading => ({
  fate: 'converted',
  entries: distinct(entries),
});

export const review = (
  side: Side,
  reason: string,
  meanwhile: readonly EntryFields[] = [],
): Reading => ({
  fate: 'needs_review',
  reason,
  meanwhile: distinct(meanwhile),
  blocks: side === 'out',
});

/** The entries that apply, for good or meanwhile. */
export function entriesOf(reading: Reading): readonly EntryFields[] {
  if (reading.fate === 'converted') return reading.entries;
  return reading.fate === 'needs_review' ? reading.meanwhile : [];
}
