// The attack graph as rows whose lines are borders, so that it wraps, and breaks between pages.
import { type GraphRow, notesOf, STATES } from '../graph-layout.js';
import { escapeHtml as safe } from './escape.js';

function rowHtml(row: GraphRow): string {
  const { node, rails, opens } = row;
  const { mark, name } = STATES[node.state];
  const notes = [`<code>${safe(node.target)}</code>`, ...notesOf(row).map(safe)];
  if (node.finding) notes.push(`<a href="#${safe(node.finding)}">${safe(node.finding)}</a>`);
  return [
    `<li class="${safe(node.state)}" aria-level="${rails.length + 1}">`,
    ...rails.map((rail) => `<i class="${rail}"></i>`),
    `<i class="mark${opens ? ' opens' : ''}" aria-hidden="true"><b>${mark}</b></i>`,
    `<div><b>${safe(node.id)} ${name}:</b> ${safe(node.hypothesis)}`,
    `<small>${notes.join(' · ')}</small>`,
    node.outcome ? `<small>→ ${safe(node.outcome)}</small>` : '',
    '</div></li>',
  ].join('');
}

export const graphHtml = (rows: readonly GraphRow[]): string =>
  `<ol class="graph">\n${rows.map(rowHtml).join('\n')}\n</ol>`;
