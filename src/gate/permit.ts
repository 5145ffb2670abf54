import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Terms } from '../policy/roe/terms.js';
import type { Allowed, Refused } from '../policy/scope/decide.js';
import type { Request } from '../policy/scope/request.js';
import type { Target } from '../policy/scope/target.js';

declare const admitted: unique symbol;

/** A request that was allowed, and whose record is committed. Only `Gate.admit` makes one. */
export interface Permit extends Allowed {
  readonly [admitted]: true;
  readonly request: Request & { readonly target: Target };
  /** The snapshot under which it was given. */
  readonly snapshot: PolicySnapshot;
  /** The index of its record. */
  readonly index: number;
  readonly scopeRef: string;
  /** The headers to add. Empty unless every name of the request is a target. */
  readonly headers: Terms['requiredHeaders'];
}

export interface Refusal extends Refused {
  /** The index of its record, or null if it could not be recorded. */
  readonly index: number | null;
}

/** The gate allowed it, and the network did not. */
export interface Failure {
  readonly failed: 'closed' | 'silent' | 'unreachable' | 'unresolved' | 'tls' | 'jump_host';
  readonly message: string;
  /** The system's error, where it is `unreachable`. */
  readonly code?: string;
  /** The jump host may be to blame, so it says nothing of the target's health. */
  readonly inconclusive?: true;
}

export type Admission = Permit | Refusal;

/** For the batch that has recorded `decision`. Spelt out, since a spread is slow on this path. */
export function permitFor(
  { role, rule, limits, action, message }: Allowed,
  index: number,
  request: Request,
  snapshot: PolicySnapshot,
  scopeRef: string,
  headers: Permit['headers'],
): Permit {
  const verdict = { allowed: true, reason: 'ok', role, rule, limits, action, message };
  return Object.assign(verdict, { index, request, snapshot, scopeRef, headers }) as Permit;
}
