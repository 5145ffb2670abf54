// What a run needs from a person: approval before it starts, or host by host as it goes.

import { wantsReason } from '../authority/run-reason.js';
import {
  awaitAnswer,
  lapseOf,
  type Proposal,
  propose,
  type Wish,
} from '../gate/approvals/approvals.js';
import { approvalSays } from '../gate/approvals/messages.js';
import { checkWish } from '../gate/approvals/proposal.js';
import type { Gate } from '../gate/gate.js';
import { refusedAmong } from '../gate/hopeless.js';
import { readCircumstances } from '../report/circumstances.js';
import { proposalLines } from '../report/proposal.js';
import { answerCommands } from '../report/proposal-words.js';
import { barred, type Objection } from '../scope/decide.js';
import { isGated } from '../scope/gating.js';
import { tell } from './output.js';

export interface Clearance {
  /** The proposal to claim as the run begins. */
  readonly proposal?: number;
  readonly byHost?: boolean;
  readonly objection?: Objection | undefined;
}

const howToAnswer = (id: number): string => `A person answers with ${answerCommands(id)}.`;

function objectionTo(proposal: Proposal, waited: boolean): Objection | undefined {
  const {
    id,
    state,
    answer,
    changed_files: [changed],
  } = proposal;
  if (changed) return ['needs_approval', approvalSays.lapsed(id, changed)];
  if (state === 'approved') return undefined;
  if (state === 'rejected') return ['rejected', approvalSays.rejected(id, answer)];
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
  const { authorization } = gate.warrant;
  const { actor, command, targets } = wish;
  if (!authorization || gate.closure) return {};
  const { conduct } = authorization.terms;
  const door = command ? 'sandbox' : 'proxy';
  const unexplained = wantsReason(authorization.roe, { door, actor, why: wish.reason });
  if (unexplained) return { objection: ['forbidden', unexplained] };
  const gated = isGated(conduct, wish, targets);
  const objection = barred(conduct, wish);
  if (objection && upFront) return { objection };
  // Each host's proposal will be for the programs as they are before the run starts.
  if (gated && actor === 'agent') wish.cover?.(true);
  // An amendment can make a run need approval that began without.
  if (!gated || !command || (actor === 'agent' && targets.length === 0 && !upFront))
    return { byHost: true };
  if (objection) return { objection };
  const hopeless = await refusedAmong(gate, targets);
  if (hopeless) return { objection: [hopeless.reason, hopeless.message] };

  let proposal = await propose(gate.engagement, wish);
  if (proposal.state === 'pending') {
    // An agent reads what its own command prints, and alerts are not for it.
    const around = actor === 'person' ? await readCircumstances(gate.engagement) : undefined;
    const lapse = await lapseOf(gate.engagement, wish);
    if (lapse) tell(lapse);
    tell('This needs approval.', ...proposalLines(proposal, around), howToAnswer(proposal.id));
    if (wait) {
      tell('Waiting for the answer. Ctrl-C leaves the proposal open.');
      proposal = await awaitAnswer(gate.engagement, proposal.id);
    }
  }
  if (proposal.state === 'approved') {
    const { id, approvals } = proposal;
    tell(
      `Proposal ${id} was approved by ${approvals.map(({ who }) => who).join(' and ')}.`,
      ...approvals.flatMap((each) => (each.only ? approvalSays.narrowed(each.only, each) : [])),
    );
  }
  const byHost = actor === 'agent';
  return { proposal: proposal.id, byHost, objection: objectionTo(proposal, wait) };
}

/** Tells the person at a running door of each host that waits for an answer. */
export function announceProposals(gate: Gate): void {
  gate.on('proposal', (id, host) => tell(`${host} needs approval. ${howToAnswer(id)}`));
}
