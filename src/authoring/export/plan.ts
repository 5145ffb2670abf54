// Restates a scope as plain lists of rules that need no `except`, `methods` or resolved names.
// What cannot be restated is taken from the inclusions, never from the exclusions.
import { destinationsOf, overlaps, parseCidr, type Range } from '../../policy/scope/address.js';
import { includesPortsAndPath, sampleOf } from '../../policy/scope/lint.js';
import { coversPath } from '../../policy/scope/path.js';
import type { HostPattern } from '../../policy/scope/pattern.js';
import type { Ports } from '../../policy/scope/ports.js';
import type { Rule, RuleSet } from '../../policy/scope/rule.js';
import { RuleIndex } from '../../policy/scope/rule-index.js';
import type { Scope } from '../../policy/scope/scope.js';
import type { Losses } from './losses.js';
import { cutter, rangesOf } from './ranges.js';

export interface Exclusion extends Rule {
  /** Names that may be spared whole: all that is included there lies within an `except`. */
  readonly spared: readonly Rule[];
}

export interface Plan {
  /** No exclusion applies to only some addresses of a range here. */
  readonly included: readonly Rule[];
  readonly excluded: readonly Exclusion[];
}

/** IPv6 ranges whose addresses stand for IPv4 ones. */
const CARRIERS = ['::/96', '::ffff:0:0/96', '64:ff9b::/96', '64:ff9b:1::/48', '2002::/16'].map(
  (cidr) => parseCidr(cidr) as Range,
);
/** A connection to the unspecified address ends at loopback. */
const UNSPECIFIED = ['0'.repeat(8), '0'.repeat(32)];

export function planOf(scope: Scope, losses: Losses): Plan {
  const excepts = scope.excluded.rules.flatMap((rule) => rule.except?.rules ?? []);
  const points = [...scope.excludedNames.keys(), ...UNSPECIFIED];
  const cut = cutter([
    ...rangesOf([...scope.excluded.rules, ...excepts]),
    ...points.map((hex) => ({ first: hex, last: hex })),
    ...CARRIERS,
  ]);
  const excludesV4 = rangesOf(scope.excluded.rules).some(({ first }) => first.length === 8);
  const excepted = excepts.flatMap((except) =>
    except.hosts.kind === 'name'
      ? covering(scope.included, except).flatMap((rule) =>
          shared({ ...rule, hosts: except.hosts }, except),
        )
      : [],
  );
  const included = [...scope.included.rules, ...excepted].flatMap(cut).flatMap((rule) => {
    if (rule.methods) return losses.omit('it cannot limit methods', rule);
    if (leadsToExclusion(scope, rule.hosts, excludesV4)) {
      return losses.omit('some of its addresses lead to an excluded host', rule);
    }
    if (rule.resolvesTo) losses.note('Not expressed: resolves_to, so check the addresses of', rule);
    return unexcluded(scope, rule);
  });
  return { included, excluded: exclusionsFor(scope, new RuleIndex(included)) };
}

/** The rules whose hosts take in all of this rule's. */
function covering(index: RuleSet | null, { hosts }: Rule): Rule[] {
  const deep = hosts.kind === 'name' && hosts.below;
  return (index?.find(sampleOf(hosts)) ?? []).filter(
    (outer) => !deep || outer.hosts.kind !== 'name' || outer.hosts.below,
  );
}

function sharedPorts(a: Ports | null, b: Ports | null): Ports | null {
  if (!a || !b) return a ?? b;
  return a
    .flatMap(([from, to]) => b.map(([x, y]) => [Math.max(from, x), Math.min(to, y)] as const))
    .filter(([from, to]) => from <= to);
}

/** The rule, kept to the ports and path of `bound`. */
function shared(rule: Rule, bound: Rule): Rule[] {
  const ports = sharedPorts(rule.ports, bound.ports);
  if (ports?.length === 0) return [];
  if (!bound.path || (rule.path && coversPath(bound.path, rule.path.text))) {
    return [{ ...rule, ports }];
  }
  const inside = !rule.path || coversPath(rule.path, bound.path.text);
  return inside ? [{ ...rule, ports, path: bound.path }] : [];
}

/** Of a rule that an exclusion covers, only what an `except` gives back. */
function unexcluded(scope: Scope, rule: Rule): Rule[] {
  let parts = [rule];
  for (const exclusion of scope.excluded.find(sampleOf(rule.hosts))) {
    const left = parts.flatMap((part) =>
      includesPortsAndPath(exclusion, part)
        ? covering(exclusion.except, part).flatMap((except) => shared(part, except))
        : [part],
    );
    parts = [...new Map(left.map((part) => [`${part.ports} ${part.path?.text}`, part])).values()];
  }
  // A part that one exclusion narrowed may now lie wholly within another.
  return parts.filter((part) =>
    applyingTo(scope, part).every((exclusion) => !includesPortsAndPath(exclusion, part)),
  );
}

/** The exclusions of a rule's hosts that no `except` lifts from all of it. */
export const applyingTo = (scope: Scope, rule: Rule): Rule[] =>
  scope.excluded
    .find(sampleOf(rule.hosts))
    .filter(({ except }) => !covering(except, rule).some((x) => includesPortsAndPath(x, rule)));

/** Whether the addresses are an excluded name's, or other spellings of excluded ones. */
function leadsToExclusion(scope: Scope, hosts: HostPattern, excludesV4: boolean): boolean {
  if (hosts.kind !== 'addresses') return false;
  const { first, last } = hosts.range;
  if (first !== last && CARRIERS.some((carrier) => overlaps(carrier, hosts.range))) {
    return excludesV4 || scope.excludedNames.size > 0;
  }
  return destinationsOf(first).some(
    (value) =>
      scope.excludedNames.has(value) ||
      (value !== first && scope.excluded.find({ kind: 'address', value }).length > 0),
  );
}

/** The labels after a name pattern's last `*`. */
const fixedEnd = (name: string): string => `.${name}`.replace(/^.*\*[^.]*/, '');

/** May say yes of patterns that share no host, but never no of patterns that do. */
export function mayMeet(a: HostPattern, b: HostPattern): boolean {
  if (a.kind === 'everything' || b.kind === 'everything') return true;
  if (a.kind === 'addresses' && b.kind === 'addresses') return overlaps(a.range, b.range);
  if (a.kind !== 'name' || b.kind !== 'name') return false;
  const [x, y] = [fixedEnd(a.name), fixedEnd(b.name)];
  return x.endsWith(y) || y.endsWith(x);
}

export const isOneName = (hosts: HostPattern): boolean =>
  hosts.kind === 'name' && !hosts.below && !hosts.name.includes('*');

function exclusionsFor(scope: Scope, included: RuleSet): Exclusion[] {
  const sparable = (part: Rule, except: RuleSet): boolean => {
    const lifts = covering(except, part);
    if (lifts.length === 0) return false;
    const there = isOneName(part.hosts)
      ? included.find(sampleOf(part.hosts))
      : included.rules.filter((rule) => mayMeet(rule.hosts, part.hosts));
    return there.every((rule) => lifts.some((lift) => includesPortsAndPath(lift, rule)));
  };
  return scope.excluded.rules.flatMap((rule) => {
    const { except } = rule;
    if (!except) return [{ ...rule, spared: [] }];
    const spared = except.rules.filter((x) => x.hosts.kind === 'name' && sparable(x, except));
    if (rule.hosts.kind !== 'addresses') return [{ ...rule, spared }];
    return cutter(rangesOf(except.rules))(rule)
      .filter((part) => !sparable(part, except))
      .map((part) => ({ ...part, spared: [] }));
  });
}

/** Says which exclusions are written more widely than the ROE has them. */
export function noteUnspared({ excluded }: Plan, losses: Losses): void {
  for (const rule of excluded) {
    const lost = rule.except?.rules.some(
      (except) => !rule.spared.includes(except) && mayMeet(except.hosts, rule.hosts),
    );
    if (lost) losses.note('Not expressed: an "except", whose hosts stay excluded by', rule);
  }
}
