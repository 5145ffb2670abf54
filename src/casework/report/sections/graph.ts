import { graphTotals, layOut } from '../graph-layout.js';
import type { Account } from '../model/report.js';
import { note, type Section, section, text } from './blocks.js';

export function attackGraph({ graph: { states, items, more } }: Account): Section | null {
  if (items.length === 0) return null;
  return section(
    'Attack graph',
    text(
      graphTotals(states),
      'Each stands under the one that led to it. The wording and the verdicts are the testing agent’s own: only a finding is a claim of this report.',
    ),
    { kind: 'graph', rows: layOut(items) },
    more && note(`${more.toLocaleString('en')} more are not drawn.`),
  );
}
