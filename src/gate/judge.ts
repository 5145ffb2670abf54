// `decide`, with the facts that only a gate has: the clock's state, and the approvals that it holds.

import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import {
  closure,
  type Decision,
  decide,
  type Facts,
  type RefusalCause,
  refuse,
} from '../policy/scope/decide.js';
import type { Request } from '../policy/scope/request.js';
import { clockBehind } from '../records/clock.js';
import type { Consent } from './grants.js';

/** `approval` is the index of the approval without which it would have been refused. */
export type Judgement = Decision & { readonly approval?: number | undefined };

export function clockFault(lastRecord: number, behind: number): RefusalCause | null {
  const message = clockBehind(lastRecord, behind);
  return message ? ['unrecordable', message] : null;
}

/** An amendment is no remedy for a window that only a wrong date has ended. */
const endedByRecord = ([, message]: RefusalCause): string =>
  `By the ledger's dates the window has closed. ${message}`;

/** What would refuse every request, with the clock so far `behind` the last record. */
export function closureAt(
  terms: PolicySnapshot['terms'],
  facts: Facts,
  behind: number,
): RefusalCause | null {
  const [shut, fault] = [closure(terms, facts), clockFault(facts.now, behind)];
  return fault && shut?.[0] === 'expired' ? ['expired', endedByRecord(fault)] : (shut ?? fault);
}

/** An approval is looked for only when it is all that the request lacks. */
export function judge(
  terms: PolicySnapshot['terms'],
  request: Request,
  facts: Facts,
  behind: number,
  consent: () => Consent | null | undefined,
): Judgement {
  const unaided = decide(terms, request, facts);
  const given = unaided.reason === 'needs_approval' && consent();
  const decision = given ? decide(terms, request, { ...facts, approval: given.approval }) : unaided;
  const fault = clockFault(facts.now, behind);
  if (!decision.allowed) {
    return fault && decision.reason === 'expired'
      ? { ...decision, message: endedByRecord(fault) }
      : decision;
  }
  if (fault) return refuse(fault, decision.action, decision.rule);
  return given ? { ...decision, approval: given.index } : decision;
}
