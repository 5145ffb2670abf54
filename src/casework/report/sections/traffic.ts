import { counted } from '../../../base/text.js';
import type { Listed } from '../model/bounded.js';
import type { Account } from '../model/report.js';
import type { Carried, RefusalRow, Use } from '../model/traffic.js';
import {
  type Block,
  blocks,
  type Cell,
  firstOf,
  grid,
  MAX_ROWS,
  type Section,
  section,
  text,
} from './blocks.js';
import { moment, REASON } from './words.js';

const nameOf = ({ tool, actor, door }: Use): string =>
  door === 'health'
    ? 'Remit’s health checks'
    : `${tool ?? 'Unnamed tool'} (${door}${actor === 'agent' ? ', run by an agent' : ''})`;

/** Its total is the summary's, however many tools there were. */
function tools({ uses, ...total }: Account['traffic']): Block[] {
  const shown = uses.items.filter(({ advisory }) => !advisory).slice(0, MAX_ROWS);
  if (shown.length === 0) return [];
  const columns = ['requests', 'connections', 'flows', 'blocked'] as const;
  const row = (name: Cell, count: (column: keyof Carried) => number): Cell[] => [
    name,
    ...columns.map((column) => (column === 'flows' && total.flows === 0 ? '' : count(column))),
  ];
  const rest = (column: keyof Carried): number =>
    shown.reduce((left, use) => left - use[column], total[column]);
  return grid(
    ['Tool', 'Requests', 'Connections', 'UDP or ICMP', 'Blocked'],
    [
      ...shown.map((use) => row(nameOf(use), (column) => use[column])),
      ...(columns.some(rest) ? [row('Other tools', rest)] : []),
      row({ spans: [{ text: 'Total', bold: true }] }, (column) => total[column]),
    ],
  );
}

const refused = (title: string, rows: Listed<RefusalRow>): Block[] =>
  firstOf(
    { ...rows, items: rows.items.toSorted((a, b) => b.count - a.count) },
    [title, 'Why', 'Times'],
    ({ host, reason, rule, count }) => [
      host === null ? '(not a host)' : { code: host },
      reason === 'out_of_scope' && rule ? `Excluded by ${rule}` : REASON[reason],
      count,
    ],
    { limit: 10, weight: ({ count }) => count },
  );

export function traffic({ traffic, refusals, interruptions }: Account): Section {
  const { first, last, timeline, blocked, advisory } = traffic;
  const stops = interruptions.items.filter(({ type }) => type === 'stop').map(({ time }) => time);
  const questions = advisory.allowed + advisory.refused;
  return section(
    'Traffic',
    first && last
      ? [
          text(
            `From ${moment(first)} to ${moment(last)}, Remit decided on each name lookup, connection and web request before it was sent.`,
          ),
          { kind: 'timeline', timeline, stops },
        ]
      : text('No traffic passed through Remit.'),
    tools(traffic),
    blocked &&
      blocks(
        text(
          `Remit blocked ${counted(blocked, 'attempt')}.`,
          'That is a normal part of testing: tools follow links and redirects, and browsers call their makers’ services.',
        ),
        refused('Blocked', refusals.blocked),
      ),
    questions &&
      text(
        `Remit also answered ${counted(questions, 'question')} about targets, and said no to ${advisory.refused.toLocaleString('en')}. It neither carried nor saw any traffic that followed.`,
      ),
    refused('Advised against', refusals.advisory),
  );
}
