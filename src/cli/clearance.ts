// What a run needs from a person: approval before it starts, or host by host as it goes.
import { awaitAnswer, type Proposal, propose, type Wish } from '../gate/approvals.js';
import type { Gate } from '../gate/gate.js';
import { refusedAmong } from '../gate/hopeless.js';
import { checkWish } from '../gate/proposal.js';
import { proposalLines } from '../report/proposal.js';
import { barred, type Objection } from '../scope/decide.js';
import { isGated } from '../scope/gating.js';
import { tell } from './output.js';

export interface Clearance {
  /** The proposal to claim as the run begins. */
  readonly proposal?: number;
  readonly byHost?: boolean;
  readonly objection?: Objection | undefined;
}

const howToAnswer = (id: number): string =>
  `A person answers with "remit approve ${id} --reason …" or "remit reject ${id} --reason …".`;

function objectionTo({ id, state, answer }: Proposal, waited: boolean): Objection | undefined {
  if (state === 'approved') return undefined;
  if (state === 'rejected')
    return ['rejected', `Proposal ${id} was rejected by ${answer?.who}: ${answer?.why}`];
  if (state === 'expired') return ['needs_approval', `Proposal ${id} expired, which is a no.`];
  if (state === 'used') return ['needs_approval', `Another run used the approval of ${id}.`];
  return waited
    ? ['stopped', `The engagement was stopped or closed while proposal ${id} waited.`]
    : ['needs_approval', `Once proposal ${id} is approved, run the very same command again.`];
}

/** With `upFront`, an agent's command is cleared as a whole before it starts, and not host by host. */
export async function clear(
  gate: Gate,
  wish: Wish,
  wait: boolean,
  upFront = false,
): Promise<Clearance> {
  checkWish(wish);
  const conduct = gate.warrant.authorization?.terms.conduct;
  const { actor, command, targets } = wish;
  if (!conduct || gate.closure) return {};
  const gated = isGated(conduct, wish, targets);
  const objection = barred(conduct, wish);
  if (objection && upFront) return { objection };
  // An amendment can make a run need approval that began without.
  if (!gated || !command || (actor === 'agent' && targets.length === 0 && !upFront))
    return { byHost: true };
  if (objection) return { objection };
  const hopeless = await refusedAmong(gate, targets);
  if (hopeless) return { objection: [hopeless.reason, hopeless.message] };

  let proposal = await propose(gate.engagement, wish);
  if (proposal.state === 'pending') {
    tell('This needs approval.', ...proposalLines(proposal), howToAnswer(proposal.id));
    if (wait) {
      tell('Waiting for the answer. Ctrl-C leaves the proposal open.');
      proposal = await awaitAnswer(gate.engagement, proposal.id);
    }
  }
  if (proposal.state === 'approved')
    tell(`Proposal ${proposal.id} was approved by ${proposal.answer?.who}.`);
  const byHost = actor === 'agent';
  return { proposal: proposal.id, byHost, objection: objectionTo(proposal, wait) };
}

/** Tells the person at a running door of each host that waits for an answer. */
export function announceProposals(gate: Gate): void {
  gate.on('proposal', (id, host) => tell(`${host} needs approval. ${howToAnswer(id)}`));
}
