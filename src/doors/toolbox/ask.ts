// Puts a program's call to a person. The program is told to make the same call again.
import type { Engagement } from '../../base/engagement.js';
import { lapseOf, propose } from '../../control/approvals/approvals.js';
import type { Ask } from '../../gate/run.js';

export const askByProposal =
  (engagement: Engagement): Ask =>
  async (input) => {
    const { id, state, answer } = await propose(engagement, input);
    if (state === 'approved') return [id, null];
    if (state === 'rejected')
      return [id, ['rejected', `Proposal ${id} was rejected: ${answer?.why}`]];
    const lapse = input.cover ? await lapseOf(engagement, input) : null;
    const waits = `Proposal ${id} waits for a person. Once it is approved, make the very same call again.`;
    return [id, ['needs_approval', lapse ? `${lapse} ${waits}` : waits]];
  };
