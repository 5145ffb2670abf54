// What a call to the toolbox comes to. A refusal is a value.
import type { Refused } from '../../policy/scope/decide.js';

export interface Denial {
  readonly outcome: 'refused';
  readonly reason: Refused['reason'];
  readonly message: string;
  /** The index of its record, where it has one. */
  readonly record: number | null;
  /** Once a person has approved this proposal, the very same call goes through, once. */
  readonly proposal?: number | undefined;
}

/** The gate allowed it, and the network or the sandbox did not. */
export interface Mishap {
  readonly outcome: 'failed';
  readonly message: string;
}

export const denial = (
  reason: Denial['reason'],
  message: string,
  record: number | null = null,
  proposal?: number,
): Denial => ({ outcome: 'refused', reason, message, record, proposal });
