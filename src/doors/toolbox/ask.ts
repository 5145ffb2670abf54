// Puts a program's call to a person. The program is told to make the same call again.
import type { Engagement } from '../../base/engagement.js';
import { lapseOf, propose } from '../../control/approvals/approvals.js';
import type { Ask } from '../../gate/run.js';

export const askByProposal =
  (engagement: Engagement): Ask =>
  async (wish) => {
    const { id, state, answer } = await propose(engagement, wish);
    if (state === 'approved') return [id, null];
    if (state === 'rejected')
      return [id, ['rejected', `Proposal ${id} was rejected: ${answer?.why}`]];
    const lapse = wish.cover ? await lapseOf(engagement, wish) : null;
    const waits = `Proposal ${id} waits for a person. Once it is approved, make the very same call again.`;
    return [id, ['needs_approval', lapse ? `${lapse} ${waits}` : waits]];
  };
