// `decide`, with the facts that only a gate has: the clock's state, and the approvals that it holds.
import { type Decision, decide, type Facts, type Objection, refuse } from '../scope/decide.js';
import type { Request } from '../scope/request.js';
import type { Consent } from './approvals/grants.js';
import type { Warrant } from './mandate/mandate.js';
import { gateSays } from './messages.js';

/** Time servers step a clock by less than this. */
const MAX_CLOCK_STEP_MS = 5000;

/** `approval` is the index of the approval without which it would have been refused. */
export type Judgement = Decision & { readonly approval?: number | undefined };

export const clockFault = (lastRecord: number, behind: number): Objection | null =>
  behind > MAX_CLOCK_STEP_MS
    ? ['unrecordable', gateSays.clockBehind(new Date(lastRecord).toISOString())]
    : null;

/** An approval is looked for only when it is all that the request lacks. */
export function judge(
  terms: Warrant['terms'],
  request: Request,
  facts: Facts,
  clockBehind: number,
  consent: () => Consent | null | undefined,
): Judgement {
  const unaided = decide(terms, request, facts);
  const given = unaided.reason === 'needs_approval' && consent();
  const decision = given ? decide(terms, request, { ...facts, approval: given.approval }) : unaided;
  if (!decision.allowed) return decision;
  const fault = clockFault(facts.now, clockBehind);
  if (fault) return refuse(fault, decision.action, decision.rule);
  return given ? { ...decision, approval: given.index } : decision;
}
