// Puts a program's call to a person. The program is told to make the same call again.
import type { Engagement } from '../../base/engagement.js';
import {
  lapseOf,
  type Proposal,
  propose,
  readProposal,
} from '../../control/approvals/approvals.js';
import type { Ask } from '../../gate/run.js';
import type { GateState } from '../../gate/state.js';
import type { Ran } from './command-call.js';
import { type CallRefusal, callRefusal } from './outcomes.js';

const offer = ({ id, routine, hosts }: Proposal): string =>
  routine && hosts.length > 0
    ? ` The person can allow all recon and probes there for a while, with "remit approve ${id} --for 30m --reason …".`
    : '';

export const askByProposal =
  (engagement: Engagement): Ask =>
  async (input) => {
    const proposal = await propose(engagement, input);
    const { id, state, answer } = proposal;
    if (state === 'approved') return [id, null];
    if (state === 'rejected')
      return [id, ['rejected', `Proposal ${id} was rejected: ${answer?.why}`]];
    const lapse = input.cover ? await lapseOf(engagement, input) : null;
    const waits = `Proposal ${id} waits for a person. Once it is approved, make the very same call again.${offer(proposal)}`;
    return [id, ['needs_approval', lapse ? `${lapse} ${waits}` : waits]];
  };

/** What to do about the hosts that a command's own tool was kept from, for lack of approval. */
export async function unapprovedIn(
  { engagement, grants, caller }: GateState,
  { refusals }: Pick<Ran, 'refusals'>,
): Promise<CallRefusal | null> {
  const refused = ({ host, reason }: Ran['refusals'][number], target?: string): boolean =>
    host === target && (reason === 'needs_approval' || reason === 'rejected');
  const asked = (grants?.asked ?? []).filter(
    ({ input }) =>
      input.tool === caller.tool && refusals.some((each) => refused(each, input.targets[0])),
  );
  const proposals = await Promise.all(asked.map(({ id }) => readProposal(engagement, id)));
  const { id, answer } = proposals.find(({ state }) => state === 'rejected') ?? {};
  if (id !== undefined)
    return callRefusal('rejected', `Proposal ${id} was rejected: ${answer?.why}`, null, id);
  if (!asked[0]) return null;
  const lapse = await lapseOf(engagement, asked[0].input);
  const each = proposals.map(
    ({ id, targets }) => `Proposal ${id} waits for a person, and nothing was sent to ${targets}.`,
  );
  const message = `The command started, and needs approval. ${each.join(' ')} Once it is approved, make the very same call again.${offer(proposals[0] as Proposal)}`;
  return callRefusal('needs_approval', lapse ? `${lapse} ${message}` : message, null, asked[0].id);
}
