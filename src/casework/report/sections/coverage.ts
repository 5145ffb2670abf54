import { counted } from '../../../base/text.js';
import { SKIP_REASONS } from '../../../records/skip-events.js';
import type { HostStatus } from '../coverage.js';
import type { Listed } from '../model/bounded.js';
import type { Account } from '../model/report.js';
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
import { REASON } from './words.js';

const hosts = (
  title: string,
  statuses: Listed<HostStatus>,
  when: string,
  command: string,
): Block[] =>
  blocks(
    statuses.items.length && heading(title),
    firstOf(
      statuses,
      ['Host', when, 'Record', 'Results'],
      ({ host, time, index, incomplete }) => [
        { code: host },
        { time },
        index,
        incomplete ? 'Incomplete' : '',
      ],
      command,
    ),
  );

/** A message goes on to tell the tester what to do, which is not for the client. */
const firstSentence = (message: string): string => message.split(/(?<=\.) /)[0] as string;

const detailOf = (reason: HostStatus['reason'], note: string | null): string =>
  (SKIP_REASONS.some((each) => each === reason) ? note : note && firstSentence(note)) ?? '';

export function coverage({ coverage, incomplete }: Account): Section {
  const { totals, tested, pending, skipped, untouched, uncounted_records: uncounted } = coverage;
  const n = (count: number): string => count.toLocaleString('en');
  return section(
    'Coverage',
    text(
      `${uncounted > 0 ? 'At least ' : ''}${counted(totals.discovered, 'target')} came up: ${n(totals.tested)} tested, ${n(totals.skipped)} skipped and ${n(totals.pending)} allowed but never reached.`,
      '“Tested” means that traffic through Remit reached the host. It does not say how thoroughly.',
    ),
    uncounted &&
      note(
        `There were too many hosts to follow here: ${counted(uncounted, 'record')} about others are outside these totals. "remit skips" counts every host.`,
      ),
    hosts('Tested', tested, 'First reached', 'remit skips --tested'),
    incomplete.items.length && [
      heading('Incomplete results'),
      text(
        'In these runs, a tool may not have got the answer that it would have got without Remit. A later run may have made up for it.',
      ),
    ],
    firstOf(
      incomplete,
      ['Time', 'Run', 'Tool', 'Host', 'Cases', 'What happened'],
      ({ time, run, tool, host, count, message }) => [
        { time },
        run ?? '',
        tool ?? '',
        host ? { code: host } : '',
        count,
        firstSentence(message),
      ],
      'remit log --type incomplete',
    ),
    heading('In scope, and untouched'),
    untouched.length === 0 && text('None: every entry in the scope received traffic.'),
    grid(
      ['Entry to which nothing was sent'],
      untouched.map((entry) => [{ code: entry }]),
    ),
    hosts('Allowed, and never reached', pending, 'Allowed', 'remit skips --pending'),
    skipped.items.length && heading('Skipped'),
    firstOf(
      skipped,
      ['Host', 'Why', 'Detail'],
      ({ host, reason, note }) => [
        { code: host },
        reason ? REASON[reason] : '',
        detailOf(reason, note),
      ],
      'remit skips',
    ),
  );
}
