// Which of the ROE's approvers may approve what, and how many of them must.
import { IMPACT_LEVELS, type ImpactLevel, impactOf } from '../scope/impact.js';
import type { Report } from './diagnostic.js';
import type { Roe } from './schema.js';

export interface Quorum {
  /** The action whose impact is the highest. */
  readonly action: string;
  readonly impact: ImpactLevel;
  /** How many different people must approve. */
  readonly needed: 1 | 2;
  /** The emails of those who may. Null where the ROE names nobody, and enrolled keys approve. */
  readonly able: readonly string[] | null;
}

const rank = (level: ImpactLevel): number => IMPACT_LEVELS.indexOf(level);

export const reaches = (ceiling: ImpactLevel | undefined, impact: ImpactLevel): boolean =>
  ceiling === undefined || rank(ceiling) >= rank(impact);

const ableFor = ({ approvers = [] }: Roe, impact: ImpactLevel): string[] => [
  ...new Set(approvers.filter(({ up_to }) => reaches(up_to, impact)).map(({ email }) => email)),
];

export function quorumFor(
  roe: Roe,
  asked: { readonly action: string; readonly second_action?: string | undefined },
): Quorum {
  const { action: first, second_action: second = first } = asked;
  const action = reaches(impactOf(first).level, impactOf(second).level) ? first : second;
  const impact = impactOf(action).level;
  const from = roe.rules_of_engagement?.two_approvers_from;
  return {
    action,
    impact,
    needed: from !== undefined && reaches(impact, from) ? 2 : 1,
    able: roe.approvers?.length ? ableFor(roe, impact) : null,
  };
}

/** Enrolled keys cannot make two, since whoever holds one can enrol another. */
export function checkQuorum(roe: Roe, report: Report): void {
  const from = roe.rules_of_engagement?.two_approvers_from;
  if (from === undefined || ableFor(roe, from).length >= 2) return;
  report('error', ['rules_of_engagement', 'two_approvers_from'], {
    message: `fewer than two approvers may approve an action of ${from} impact`,
    fix: 'Name two under "approvers", each with no "up_to" or one that is high enough.',
  });
}
