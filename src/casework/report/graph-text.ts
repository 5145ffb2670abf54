// The attack graph in lines of text, for a terminal and for Markdown.

import { printable } from '../../base/text.js';
import { type GraphRow, notesOf, type Rail, STATES } from './graph-layout.js';

const FIRST: Record<Rail, string> = { line: '│  ', gap: '   ', tee: '├─ ', end: '└─ ' };
const LATER: Record<Rail, string> = { line: '│  ', gap: '   ', tee: '│  ', end: '   ' };
const NARROWEST = 30;

function wrapped(text: string, width: number): string[] {
  const piece = new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S{${width}}`, 'gu');
  return printable(text.replace(/\s+/g, ' ').trim()).match(piece) ?? [];
}

/** Each group's first line is marked, and the others stand under it. */
export const groupLines = (groups: readonly (readonly string[])[], width: number): string[] =>
  groups.flatMap((group) =>
    group.flatMap((text, at) =>
      wrapped(text, Math.max(width - 4, NARROWEST)).map(
        (line, part) => `${part > 0 ? '    ' : at > 0 ? '  ' : '• '}${line}`,
      ),
    ),
  );

/** Long text is wrapped inside its rails, so it can never pass for a row of its own. */
export const graphLines = (
  rows: readonly GraphRow[],
  width = 100,
  under: (id: string) => string[][] = () => [],
): string[] =>
  rows.flatMap((row) => {
    const { node, rails, opens } = row;
    const { mark, name } = STATES[node.state];
    const room = Math.max(width - 3 * rails.length - 3, NARROWEST);
    const finding = node.finding ? [`finding ${node.finding}`] : [];
    const [first, ...rest] = [
      `${node.id} ${name}: ${node.hypothesis}`,
      [node.target, ...notesOf(row), ...finding].join(' · '),
      node.outcome ? `→ ${node.outcome}` : '',
    ].flatMap((text) => wrapped(text, room));
    const margin = `${rails.map((rail) => LATER[rail]).join('')}${opens ? '│' : ' '} `;
    return [
      `${rails.map((rail) => FIRST[rail]).join('')}${mark} ${first}`,
      ...[...rest, ...groupLines(under(node.id), room)].map((line) => margin + line),
    ];
  });
