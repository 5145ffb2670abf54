// What the client put in scope, and how much of it was reached.
import { counted } from '../../../base/text.js';
import { SKIP_REASONS } from '../../../records/skip-events.js';
import type { ScopeEntry } from '../model/authority.js';
import type { Account } from '../model/report.js';
import {
  type Block,
  blocks,
  type Cell,
  firstOf,
  grid,
  heading,
  note,
  type Section,
  section,
  text,
} from './blocks.js';
import { prose } from './prose.js';
import { REASON, was, withoutHints } from './words.js';

const MAX_HOSTS = 100;

const entries = (title: string, all: readonly ScopeEntry[]): Block[] =>
  grid(
    [title, 'Limits', 'Note'],
    all.map(({ host, limits, note }) => [{ code: host }, limits, note]),
  );

function coverage({ coverage }: Account): Block[] {
  const { tested, pending, skipped, untouched, uncounted_records: uncounted } = coverage;
  const all = [tested, pending, skipped];
  const rest = all.slice(1).reduce((sum, { items, more }) => sum + items.length + more, 0);
  const reached = coverage.totals.tested;
  return blocks(
    heading('Coverage'),
    text(
      `${uncounted > 0 ? 'At least ' : ''}${counted(reached, 'host')} ${was(reached)} tested${rest > 0 ? `, and ${rest.toLocaleString('en')} more ${was(rest)} not` : ''}.`,
      '“Tested” means that traffic reached the host through Remit. It does not say how thoroughly.',
      untouched.length === 0 && 'Every entry in the scope received traffic.',
    ),
    firstOf(
      { items: all.flatMap(({ items }) => items), more: all.reduce((n, { more }) => n + more, 0) },
      ['Host', 'Outcome', 'Note'],
      ({ host, state, reason, note, incomplete }): Cell[] => [
        { code: host },
        state === 'tested'
          ? `Tested${incomplete ? ', with incomplete results' : ''}`
          : `Not tested. ${reason ? REASON[reason] : 'It was never reached'}`,
        (SKIP_REASONS.some((each) => each === reason) && note) || '',
      ],
      { limit: MAX_HOSTS },
    ),
    grid(
      ['In scope, but sent no traffic'],
      untouched.map((entry) => [{ code: entry }]),
    ),
    uncounted && note('There were too many hosts to count them all here. The ledger has each one.'),
  );
}

const incompleteResults = ({ incomplete }: Account): Block[] =>
  blocks(
    incomplete.items.length && [
      heading('Incomplete results'),
      text(
        'In these runs, a tool may not have got the answer that it would have got without Remit. A later run may have made up for it.',
      ),
    ],
    firstOf(
      incomplete,
      ['Time', 'Tool', 'Host', 'Cases', 'What happened'],
      ({ time, tool, host, count, message }) => [
        { time },
        tool ?? '',
        host ? { code: host } : '',
        count,
        // What follows the first sentence tells the tester what to do.
        withoutHints(message.split(/(?<=\.) /)[0] as string),
      ],
    ),
  );

export function scope(account: Account): Section {
  const { rules, authorizations, written } = account;
  const amended = authorizations.some(({ amendment }) => amendment > 0);
  return section(
    'Scope',
    prose(written.scope, { file: true }),
    text(`The rules of engagement${amended ? ', as last amended,' : ''} set this scope.`),
    entries('In scope', rules.in_scope),
    entries('Excluded', rules.out_of_scope),
    entries('Used, but not tested', rules.supporting),
    coverage(account),
    incompleteResults(account),
  );
}
