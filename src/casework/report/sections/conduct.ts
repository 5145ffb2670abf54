import { counted } from '../../../base/text.js';
import type { Listed } from '../model/bounded.js';
import type { Approval, NotableEvent } from '../model/notable-events.js';
import type { Account } from '../model/report.js';
import { type Block, firstOf, type Section, section, text } from './blocks.js';
import { withoutHints } from './words.js';

export const notableEvents = (all: Listed<NotableEvent>): Block[] =>
  firstOf(all, ['Time', 'What happened', 'Operator'], ({ time, what, operator }) => [
    { time },
    what,
    operator,
  ]);

function answerOf({ answer, used, until, withdrawn }: Approval): string {
  if (!answer) return 'Not answered';
  if (until) {
    const ended = withdrawn
      ? `. Withdrawn by ${withdrawn.who} at ${withdrawn.time}: ${withdrawn.why}`
      : '';
    return `Approved for all recon and probes there until ${until} by ${answer.who}: ${answer.why}${ended}`;
  }
  const verdict = answer.approved ? `Approved${used ? '' : ' (never used)'}` : 'Rejected';
  return `${verdict} by ${answer.who}${answer.why ? `: ${answer.why}` : ''}`;
}

export const conduct = (account: Account): Section => {
  const { approvals, interruptions, alerts, notifications, counts } = account;
  const failed = notifications.items.filter(({ error }) => error);
  return section(
    'Approvals, stops and alerts',
    text(
      counts.proposal
        ? `Approval was asked for ${counted(counts.proposal, 'action')}: ${counted(counts.approval ?? 0, 'approval')} and ${counted(counts.rejection ?? 0, 'rejection')} were given.`
        : 'No approval was asked for.',
      interruptions.items.length === 0 &&
        'Testing was never stopped or paused, and Remit saw no sign of distress in any host.',
      counts.cut && `Remit cut ${counted(counts.cut, 'open connection')}.`,
      counts.alert ? `Remit raised ${counted(counts.alert, 'alert')}.` : 'Remit raised no alert.',
      account.cleanup.length === 0 &&
        'The testers recorded no accounts, files or other changes left on your systems.',
    ),
    firstOf(approvals, ['Asked', 'For', 'Answer'], (each) => [
      { time: each.time },
      `${each.action} on ${each.targets.join(', ') || 'anything in scope'}${each.tool ? `, with ${each.tool}` : ''}${each.actor === 'agent' ? ', by an agent' : ''}`,
      answerOf(each),
    ]),
    notableEvents(interruptions),
    firstOf(alerts, ['Time', 'Severity', 'Alert'], ({ time, severity, what }) => [
      { time },
      severity,
      withoutHints(what),
    ]),
    firstOf(
      { items: failed, more: 0 },
      ['Time', 'Notification by', 'Outcome'],
      ({ time, channel, error }) => [{ time }, channel, `Failed: ${error}`],
    ),
  );
};
