import { counted } from '../../../base/text.js';
import type { Listed } from '../model/bounded.js';
import type { Account } from '../model/report.js';
import type { RefusalRow } from '../model/traffic.js';
import {
  type Block,
  blocks,
  firstOf,
  grid,
  heading,
  note,
  type Section,
  section,
  text,
} from './blocks.js';
import { moment, REASON } from './words.js';

export function traffic({ traffic, interruptions }: Account): Section {
  const { first, last, timeline, uses } = traffic;
  const stops = interruptions.items.filter(({ type }) => type === 'stop').map(({ time }) => time);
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
    firstOf(
      uses,
      ['Tool', 'Run by', 'Through', 'Control', 'Allowed', 'Refused'],
      ({ tool, actor, door, advisory, allowed, refused }) => [
        ...(door === 'health'
          ? ['Health check', 'Remit']
          : [tool ?? '(not named)', actor === 'agent' ? 'An agent' : 'A person']),
        door,
        advisory ? 'Advisory' : 'Enforced',
        allowed,
        refused,
      ],
      'remit log',
      ({ allowed, refused }) => allowed + refused,
    ),
    uses.items.length &&
      note(
        'A tool in the sandbox has no other way to the network. The proxy controls what a tool sends through it. “Advisory” means that Remit answered a question about a target, and neither carried nor saw any traffic.',
      ),
  );
}

const refused = (title: string, rows: Listed<RefusalRow>): Block[] =>
  blocks(
    rows.items.length && heading(title),
    firstOf(
      { ...rows, items: rows.items.toSorted((a, b) => b.count - a.count) },
      ['Host', 'Why', 'First', 'Times'],
      ({ host, reason, rule, time, count }) => [
        host === null ? '(not a host)' : { code: host },
        reason === 'out_of_scope' && rule ? `Excluded by ${rule}` : REASON[reason],
        { time },
        count,
      ],
      'remit log --refused',
      ({ count }) => count,
    ),
  );

export function refusals({ refusals, traffic }: Account): Section {
  const reasons = Object.entries(refusals.reasons);
  const advised = traffic.advisory.refused;
  if (reasons.length === 0) return section('Refusals', text('Nothing was refused.'));
  return section(
    'Refusals',
    text(
      `Remit blocked ${counted(traffic.blocked, 'attempt')}${advised > 0 ? `, and gave ${counted(advised, 'advisory refusal')}` : ''}.`,
      'Refusals are a normal part of testing: tools follow links and redirects to wherever they lead.',
    ),
    reasons.length > 1 &&
      grid(
        ['Reason', 'Blocked', 'Advisory'],
        reasons.map(([reason, { blocked, advisory }]) => [
          REASON[reason as keyof typeof REASON],
          blocked,
          advised > 0 ? advisory : '',
        ]),
      ),
    refused('Blocked', refusals.blocked),
    refused('Advisory: the tester was told no', refusals.advisory),
  );
}
