// What the ROE in force lets testing reach, and what it lets an agent do unasked.
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Level } from '../policy/scope/actions.js';

const MAX_ENTRIES = 50;

export interface Bounds {
  /** The first entries of each list, as written. */
  readonly included: readonly string[];
  readonly excluded: readonly string[];
  readonly level: Level;
  readonly needsApproval: readonly string[];
  readonly forbidden: readonly string[];
}

const first = (entries: readonly { host: string }[] = []): string[] =>
  entries.slice(0, MAX_ENTRIES).map(({ host }) => host);

export function boundsOf({ authorization }: PolicySnapshot): Bounds | null {
  if (!authorization) return null;
  const { roe, terms } = authorization;
  return {
    included: first(roe.in_scope_targets),
    excluded: first(roe.out_of_scope_targets),
    level: terms.conduct.level,
    needsApproval: [...terms.conduct.requireApproval],
    forbidden: [...terms.conduct.forbidden],
  };
}
