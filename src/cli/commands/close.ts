import { type Engagement, findEngagement } from '../../base/engagement.js';
import { counted } from '../../base/text.js';
import {
  type Closed,
  type ClosePlan,
  closeEngagement,
  planClose,
} from '../../casework/report/close.js';
import { cleanupLines } from '../../casework/report/retention.js';
import type { Ledger } from '../../ledger/ledger.js';
import { withLedger } from '../../ledger/open.js';
import { removeChannel } from '../../ledger/outbox/channels.js';
import { checkpointChannels, checkpointNotice } from '../../ledger/outbox/checkpoints.js';
import type { Common } from '../options.js';
import { confirmDestruction, EXIT, print, printJson, tell } from '../output.js';
import { withProgress } from '../progress.js';

const MAX_LISTED = 20;

function section(heading: string, lines: readonly (string | false | null)[]): string[] {
  const given = lines.filter((line) => typeof line === 'string');
  const more = given.length - MAX_LISTED;
  const shown = more > 0 ? [...given.slice(0, MAX_LISTED), `… and ${more} more`] : given;
  return given.length > 0 ? [heading, ...shown.map((line) => `  ${line}`), ''] : [];
}

function planLines(plan: ClosePlan): string[] {
  const { engagement_id: id, closed, hold, proofs, restricted, channels } = plan;
  const copies = proofs.to_copy.length;
  return [
    ...(closed ? [`${id} was closed at ${closed.time}.`, ''] : []),
    ...section(closed ? 'Still to do:' : `Closing ${id} will:`, [
      copies > 0 &&
        `make a redacted copy of ${counted(copies, 'proof')}, for ${plan.redacted_overdue ? 'the report' : 'a retest'}`,
      plan.report && `write the report to ${plan.report}`,
      !closed && 'end the authorization for good, and every tool that is running',
      hold && `destroy nothing until the legal hold is lifted (${hold.reason})`,
      !hold && restricted > 0 && `destroy ${counted(restricted, 'restricted item')}`,
      plan.redacted_overdue &&
        `destroy all redacted evidence, which was due on ${plan.redacted_until?.slice(0, 10)}`,
      !hold && plan.ca && "delete the key of the proxy's certificate authority",
      !hold &&
        plan.shell_home &&
        'delete the home folder of "remit shell" and of each agent, with its history',
      !hold && channels > 0 && `forget ${counted(channels, 'channel')}`,
    ]),
    ...section(
      'Proofs of findings of which nothing can be kept:',
      proofs.lost.map((lost) => `evidence ${lost}`),
    ),
    ...section(
      'Pictures of findings that are restricted, and so will be destroyed. To keep and show one:',
      proofs.pictures.map((picture) => `remit evidence classify ${picture} redacted`),
    ),
    ...section(
      'Still on the targets ("remit cleanup done ID" once it is removed):',
      cleanupLines(plan.cleanup_open),
    ),
    ...section('Left as they are, and may hold secrets. Check them yourself:', plan.not_covered),
  ];
}

function closedLines(plan: ClosePlan, done: Closed): string[] {
  return [
    `${plan.engagement_id} is closed.`,
    done.report && `Report: ${done.report}`,
    done.certificate
      ? `Destroyed ${counted(done.destroyed, 'restricted item')}. Certificate: ${done.certificate}`
      : 'Nothing was destroyed. After "remit hold --lift", run "remit close" again.',
    plan.ca &&
      "If a browser or Burp trusts this engagement's certificate authority, remove it there.",
  ].filter((line) => typeof line === 'string');
}

/** It waits for each answer, since the channel is then forgotten. One that fails is kept. */
async function sendLastCheckpoint(engagement: Engagement, ledger: Ledger) {
  const { tryOnce } = await import('../../monitor/notify/delivery.js');
  const sent: { channel: string; error: string | null }[] = [];
  for (const channel of checkpointChannels(engagement.private)) {
    const { error } = await tryOnce(channel.settings, await checkpointNotice(ledger, 'close'));
    if (!error && !ledger.retention.hold) removeChannel(channel);
    sent.push({ channel: channel.id, error });
  }
  return sent;
}

export function close(flags: Common & { dryRun?: boolean }): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  return withLedger(engagement, async (ledger) => {
    const plan = await planClose(engagement, ledger, flags.out);
    const asks = !flags.yes && !flags.dryRun && !plan.closed;
    if (!flags.json) print(...planLines(plan));
    else if (asks) tell(...planLines(plan).filter(Boolean));
    if (flags.dryRun) {
      if (flags.json) printJson(plan);
      else print('Nothing was changed.');
      return EXIT.yes;
    }
    if (
      asks &&
      !(await confirmDestruction(`Close ${plan.engagement_id}? This cannot be undone.`, false))
    ) {
      tell('Nothing was changed.');
      return EXIT.no;
    }
    const done = await withProgress('Report', (progress) =>
      closeEngagement(engagement, ledger, plan, progress),
    );
    const checkpoints = await sendLastCheckpoint(engagement, ledger);
    const { engagement_id, cleanup_open, not_covered } = plan;
    if (flags.json) printJson({ engagement_id, ...done, checkpoints, cleanup_open, not_covered });
    else print(...closedLines(plan, done));
    for (const { channel, error } of checkpoints) {
      if (error)
        tell(
          `The last checkpoint did not reach channel ${channel}: ${error}. Run "remit close" again to retry, or give it up with "remit notify remove ${channel}".`,
        );
      else if (!flags.json) print(`The last checkpoint was delivered by channel ${channel}.`);
    }
    return checkpoints.some(({ error }) => error) ? EXIT.no : EXIT.yes;
  });
}
