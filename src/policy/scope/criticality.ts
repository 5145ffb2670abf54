// How much the hosts of a request matter to the client. The strictest class that applies wins.
import { destinationsOf, overlaps } from './address.js';
import { reachNetwork } from './network.js';
import { keyOf, reach } from './reach.js';
import type { Answer, Request } from './request.js';
import type { Key, Rule } from './rule.js';
import type { RuleIndex } from './rule-index.js';
import type { Scope } from './scope.js';
import type { Target } from './target.js';

export type Criticality = 'critical' | 'production' | 'non_production' | 'unknown';

export interface Classes {
  /** Hosts that may be probed, and no more. */
  readonly critical: RuleIndex;
  /** Null where the ROE does not tell production from the rest. */
  readonly environments: {
    readonly production: RuleIndex;
    readonly nonProduction: Scope;
  } | null;
}

/** Undefined where the ROE gives these hosts no class, and none follows from that. */
export function criticalityOf(
  { critical, environments }: Classes,
  { target, also, stage = 'ask', answer }: Request,
): Criticality | undefined {
  if (critical.rules.length === 0 && !environments) return undefined;
  if (target.kind === 'malformed') return undefined;
  const names = [target, ...(also ?? []), ...(target.elsewhere ?? [])].filter(
    (name) => name.kind !== 'malformed',
  );
  if (ruleOver(critical, names, answer)) return 'critical';
  if (!environments) return undefined;
  if (ruleOver(environments.production, names, answer)) return 'production';
  const { nonProduction } = environments;
  const listed = (name: Target): boolean =>
    (name.network ? reachNetwork(nonProduction, name.network) : reach(nonProduction, name, stage))
      .role !== null;
  return names.every(listed) ? 'non_production' : 'unknown';
}

/** Entries are read as widely as exclusions are, and a port or path on one does not narrow it. */
export function ruleOver(
  index: RuleIndex,
  names: readonly Target[],
  answer: Answer | undefined,
): Rule | undefined {
  const addresses = [...names.map(({ address }) => address), answer?.address];
  const keys: Key[] = [
    ...names.map(keyOf),
    ...(answer?.aliases ?? []).map((value): Key => ({ kind: 'name', value })),
    ...addresses
      .flatMap((address) => (address ? destinationsOf(address.hex) : []))
      .map((value): Key => ({ kind: 'address', value })),
  ];
  const named = keys.flatMap((key) => index.find(key))[0];
  const range = names[0]?.network;
  if (named || !range) return named;
  return index.rules.find(
    ({ hosts }) => hosts.kind === 'addresses' && overlaps(hosts.range, range),
  );
}
