// What each action can do to a target at worst. docs/scope.md publishes this table.

export const IMPACT_LEVELS = ['low', 'medium', 'high', 'critical'] as const;
export type ImpactLevel = (typeof IMPACT_LEVELS)[number];

/** 0 is no harm, and 1 to 4 are the levels. */
type Score = 0 | 1 | 2 | 3 | 4;

export interface Impact {
  /** The worst of the three scores. */
  readonly level: ImpactLevel;
  readonly confidentiality: Score;
  readonly integrity: Score;
  readonly availability: Score;
  readonly reversible: boolean;
}

const scored = (
  confidentiality: Score,
  integrity: Score,
  availability: Score,
  reversible: boolean,
): Impact => ({
  level: IMPACT_LEVELS[Math.max(confidentiality, integrity, availability) - 1] as ImpactLevel,
  confidentiality,
  integrity,
  availability,
  reversible,
});

export const IMPACTS: ReadonlyMap<string, Impact> = new Map([
  ['recon', scored(1, 0, 0, true)],
  ['probe', scored(1, 1, 1, true)],
  ['bruteforce', scored(2, 0, 2, true)],
  ['exploit', scored(3, 3, 2, false)],
  ['race', scored(1, 3, 2, false)],
  ['data_access', scored(3, 0, 0, false)],
  ['config_change', scored(1, 3, 3, false)],
  ['socialeng', scored(3, 2, 0, false)],
  ['evasion', scored(1, 3, 1, false)],
  ['exfil', scored(4, 0, 0, false)],
  ['persistence', scored(3, 4, 1, false)],
  ['evidence_destruction', scored(0, 4, 2, false)],
  ['pivot', scored(4, 3, 2, false)],
  ['supply_chain', scored(4, 4, 3, false)],
  ['dos', scored(0, 1, 4, false)],
  ['destructive', scored(0, 4, 4, false)],
]);

const UNCLASSIFIED = scored(3, 3, 3, false);

/** The impact of a folded action, as a decision or a record names it. */
export const impactOf = (action: string): Impact => IMPACTS.get(action) ?? UNCLASSIFIED;
