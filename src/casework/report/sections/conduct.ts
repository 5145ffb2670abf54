import { counted } from '../../../base/text.js';
import type { Listed } from '../model/bounded.js';
import type { Approval, NotableEvent } from '../model/notable-events.js';
import type { Account } from '../model/report.js';
import { type Block, firstOf, type Section, section, text } from './blocks.js';

export const notableEvents = (all: Listed<NotableEvent>): Block[] =>
  firstOf(
    all,
    ['Time', 'What happened', 'Operator'],
    ({ time, what, operator }) => [{ time }, what, operator],
    'remit log',
  );

function answerOf({ answer, used }: Approval): string {
  if (!answer) return 'Not answered';
  const verdict = answer.approved ? `Approved${used ? '' : ' (never used)'}` : 'Rejected';
  return `${verdict} by ${answer.who}${answer.why ? `: ${answer.why}` : ''}`;
}

export const approvals = ({ approvals, counts }: Account): Section =>
  section(
    'Approvals',
    counts.proposal
      ? text(
          `Approval was asked for ${counted(counts.proposal, 'action')}: ${counted(counts.approval ?? 0, 'approval')} and ${counted(counts.rejection ?? 0, 'rejection')} were given.`,
          'The commands themselves are restricted, and are not printed.',
        )
      : text('No approval was asked for.'),
    firstOf(
      approvals,
      ['Asked', 'For', 'Answer'],
      (each) => [
        { time: each.time },
        `${each.action} on ${each.targets.join(', ') || 'anything in scope'}${each.tool ? `, with ${each.tool}` : ''}${each.actor === 'agent' ? ', by an agent' : ''}`,
        answerOf(each),
      ],
      'remit log --type proposal',
    ),
  );

export const interruptions = ({ interruptions, counts }: Account): Section =>
  section(
    'Stops and distress',
    interruptions.items.length === 0 &&
      text('Testing was never stopped or paused, and Remit saw no sign of distress in any host.'),
    notableEvents(interruptions),
    counts.cut && text(`Remit cut ${counted(counts.cut, 'open connection')}.`),
  );

export const alerts = ({ alerts, notifications, counts }: Account): Section =>
  section(
    'Alerts and notifications',
    text(
      counts.alert ? `Remit raised ${counted(counts.alert, 'alert')}.` : 'Remit raised no alert.',
    ),
    firstOf(
      alerts,
      ['Time', 'Record', 'Severity', 'What happened'],
      ({ time, record, severity, what }) => [{ time }, String(record), severity, what],
      'remit log --type alert',
    ),
    firstOf(
      notifications,
      ['Sent', 'Of record', 'By', 'Outcome'],
      ({ time, about, channel, error }) => [
        { time },
        String(about),
        channel,
        error ? `Failed: ${error}` : 'Delivered',
      ],
      'remit log --type delivery',
    ),
  );
