// Starts a run for a program that calls Remit: its gate, and whatever approval it needs.
import { lapseOf, propose, type Wish } from '../../gate/approvals/approvals.js';
import { type Caller, Gate } from '../../gate/gate.js';
import { Network } from '../../gate/network/network.js';
import type { Resolver } from '../../gate/network/resolver.js';
import type { Engagement } from '../../gate/private-file.js';
import type { Objection } from '../../scope/decide.js';
import { type Denial, denial } from './outcomes.js';

export interface Start {
  readonly engagement: Engagement;
  readonly resolver: Resolver;
  readonly caller: Caller;
  readonly command?: readonly string[] | undefined;
  /** What a person must approve first. */
  readonly wish?: Wish | undefined;
  /** Known to stand in its way. The run is then recorded as refused. */
  readonly objection?: Objection | null | undefined;
}

async function ask(engagement: Engagement, wish: Wish): Promise<[number, Objection | null]> {
  const { id, state, answer } = await propose(engagement, wish);
  if (state === 'approved') return [id, null];
  if (state === 'rejected')
    return [id, ['rejected', `Proposal ${id} was rejected: ${answer?.why}`]];
  const lapse = wish.cover ? await lapseOf(engagement, wish) : null;
  return [
    id,
    [
      'needs_approval',
      `${lapse ? `${lapse} ` : ''}Proposal ${id} waits for a person. Once it is approved, make the very same call again.`,
    ],
  ];
}

export async function startRun({
  engagement,
  resolver,
  caller,
  command,
  wish,
  objection,
}: Start): Promise<Network | Denial> {
  const gate = await Gate.open(engagement, caller);
  try {
    const asks = wish && !objection && !gate.closure;
    const [proposal, unanswered] = asks ? await ask(engagement, wish) : [];
    const refusal =
      (await gate.begin(false, command, objection ?? unanswered)) ??
      (wish && proposal !== undefined ? await gate.claim(proposal, wish) : null);
    if (!refusal) return new Network(gate, resolver);
    await gate.close(1);
    return denial(refusal[0], refusal[1], null, proposal);
  } catch (error) {
    await gate.close(1);
    throw error;
  }
}

export async function endRun(network: Network, status = 0): Promise<void> {
  await network.close();
  await network.gate.close(status);
}
