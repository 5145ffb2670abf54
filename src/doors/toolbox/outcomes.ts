// What a call to the toolbox comes to. A refusal is a value.
import type { Refused } from '../../policy/scope/decide.js';

export interface CallRefusal {
  readonly outcome: 'refused';
  readonly reason: Refused['reason'];
  readonly message: string;
  /** The index of its record, where it has one. */
  readonly record: number | null;
  /** Once a person has approved this proposal, the very same call goes through, once. */
  readonly proposal?: number | undefined;
}

/** The gate allowed it, and the network or the sandbox did not. */
export interface CallFailure {
  readonly outcome: 'failed';
  readonly message: string;
}

export const callRefusal = (
  reason: CallRefusal['reason'],
  message: string,
  record: number | null = null,
  proposal?: number,
): CallRefusal => ({ outcome: 'refused', reason, message, record, proposal });
