// Puts a run to a person at the terminal.
import type { Engagement } from '../base/engagement.js';
import { readCircumstances } from '../casework/report/circumstances.js';
import { proposalLines } from '../casework/report/proposal.js';
import { awaitAnswer, lapseOf, type Proposal, propose } from '../control/approvals/approvals.js';
import { approvalSays } from '../control/approvals/messages.js';
import { answerCommands, STANDING_OFFER } from '../control/wording.js';
import type { Ask } from '../gate/run.js';
import type { RefusalCause } from '../policy/scope/decide.js';
import { tell } from './output.js';

export const howToAnswer = (id: number, mayStand = false): string =>
  `A person answers with ${answerCommands(id)}.${mayStand ? ` ${STANDING_OFFER}` : ''}`;

export function causeToRefuse(proposal: Proposal, waited: boolean): RefusalCause | null {
  const { id, state, answer, changed_files } = proposal;
  if (changed_files[0]) return ['needs_approval', approvalSays.lapsed(id, changed_files[0])];
  if (state === 'approved') return null;
  if (state === 'rejected') return ['rejected', approvalSays.rejected(id, answer)];
  if (state === 'expired') return ['needs_approval', `Proposal ${id} expired, which is a no.`];
  if (state === 'used') return ['needs_approval', `Another run used the approval of ${id}.`];
  return waited
    ? ['stopped', `The engagement was stopped or closed while proposal ${id} waited.`]
    : ['needs_approval', `Once proposal ${id} is approved, run the very same command again.`];
}

export const askAtTerminal =
  (engagement: Engagement, wait: boolean): Ask =>
  async (input) => {
    let proposal = await propose(engagement, input);
    if (proposal.state === 'pending') {
      // An agent reads what its own command prints, and alerts are not for it.
      const around = input.actor === 'person' ? await readCircumstances(engagement) : undefined;
      const lapse = await lapseOf(engagement, input);
      if (lapse) tell(lapse);
      const how = howToAnswer(proposal.id, proposal.routine && proposal.hosts.length > 0);
      tell('This needs approval.', ...proposalLines(proposal, around), how);
      if (wait) {
        tell('Waiting for the answer. Ctrl-C leaves the proposal open.');
        proposal = await awaitAnswer(engagement, proposal.id);
      }
    }
    if (proposal.state === 'approved') {
      const { id, approvals } = proposal;
      tell(
        `Proposal ${id} was approved by ${approvals.map(({ who }) => who).join(' and ')}.`,
        ...approvals.flatMap((each) => (each.only ? approvalSays.narrowed(each.only, each) : [])),
      );
    }
    return [proposal.id, causeToRefuse(proposal, wait)];
  };
