// Conflicts between entries. What is wrong with one entry alone is reported as it is compiled.
import { contains, isPrivate, overlaps, parseAddress, toHex, toNumber } from './address.js';
import { type DiagnosticText, entryFaults as faults } from './messages.js';
import { coversPath } from './path.js';
import type { HostPattern } from './pattern.js';
import { includesPorts, tcpOf } from './ports.js';
import type { Key, Rule, RuleSet } from './rule.js';
import { RuleIndex } from './rule-index.js';
import type { Place, Scope, ValueDiagnostic } from './scope.js';

export function lintScope(scope: Scope): ValueDiagnostic[] {
  const diagnostics: ValueDiagnostic[] = [];
  const report = (severity: ValueDiagnostic['severity'], at: Place, note: DiagnosticText): void => {
    diagnostics.push({ ...note, severity, at });
  };
  const seen = new Set<string>();
  for (const rule of scope.included.rules) {
    const at = ['in_scope_targets', rule.order];
    const exclusion = coveringExclusion(scope, rule);
    if (exclusion) report('error', at, faults.covered(rule.text, exclusion.text));
    const { hosts, ports, path, methods, resolvesTo } = rule;
    const meaning = JSON.stringify([hosts, ports, path, methods, resolvesTo]);
    if (seen.has(meaning)) report('warning', at, faults.repeated(rule.text));
    seen.add(meaning);
    if (isVast(hosts)) report('warning', at, faults.vast(rule.text));
    if (opensMetadata(scope, rule)) report('warning', at, faults.metadata(rule.text));
    if (isUnlistedLocalName(scope, rule)) report('warning', at, faults.localName(rule.text));
  }
  for (const rule of scope.supporting.rules) {
    const at = ['supporting_hosts', rule.order];
    if (rule.ports && tcpOf(rule.ports).length < rule.ports.length)
      report('warning', at, faults.supportingUdp(rule.text));
    const exclusion = coveringExclusion(scope, rule);
    if (exclusion) report('error', at, faults.covered(rule.text, exclusion.text));
    else if (rulesFor(scope.included, rule).some((other) => includesPortsAndPath(other, rule))) {
      report('warning', at, faults.bothRoles(rule.text));
    }
  }
  for (const rule of scope.callbackSources.rules) {
    const at = ['callback_sources', rule.order];
    const exclusion = coveringExclusion(scope, rule);
    if (exclusion) report('warning', at, faults.excludedSource(rule.text, exclusion.text));
    if (isVast(rule.hosts)) report('warning', at, faults.vast(rule.text));
  }
  for (const { except, order } of scope.excluded.rules) {
    for (const rule of except?.rules ?? []) {
      if (!isLiteral(rule.hosts)) continue;
      if ([scope.included, scope.supporting].some((list) => rulesFor(list, rule).length > 0))
        continue;
      const at = ['out_of_scope_targets', order, 'except', rule.order];
      report('warning', at, faults.idleExcept(rule.text));
    }
  }
  return diagnostics;
}

const isLiteral = (hosts: HostPattern): boolean =>
  hosts.kind === 'name' && !hosts.below && !hosts.name.includes('*');

/** A host that stands for the whole pattern: only a wildcard can match its literal `*`. */
export function sampleOf(hosts: HostPattern): Key {
  if (hosts.kind === 'name') {
    return { kind: 'name', value: hosts.self ? hosts.name : `*.${hosts.name}` };
  }
  if (hosts.kind === 'addresses') return { kind: 'address', value: hosts.range.first };
  return hosts.kind === 'identifier'
    ? { kind: 'identifier', value: hosts.id }
    : { kind: 'name', value: '*' };
}

export const rulesFor = (index: RuleSet, rule: Rule): readonly Rule[] =>
  index.find(sampleOf(rule.hosts));

export function includesPortsAndPath(outer: Rule, inner: Rule): boolean {
  if (!includesPorts(outer.ports, inner.ports)) return false;
  return !outer.path || (inner.path !== null && coversPath(outer.path, inner.path.text));
}

/** The exclusion that leaves nothing of an inclusion. A range may take several to cover. */
export function coveringExclusion(scope: Scope, rule: Rule): Rule | undefined {
  const coverAt = (key: Key): Rule | undefined =>
    scope.excluded
      .find(key, rule.ports?.[0]?.[0] ?? 1, rule.path?.text ?? '/')
      .find((exclusion) => includesPortsAndPath(exclusion, rule) && !liftsAny(exclusion, rule));
  const first = coverAt(sampleOf(rule.hosts));
  if (rule.hosts.kind !== 'addresses') return first;
  const { last } = rule.hosts.range;
  let cover = first;
  while (cover?.hosts.kind === 'addresses' && cover.hosts.range.last < last) {
    const value = toHex(toNumber(cover.hosts.range.last) + 1n, last.length);
    cover = coverAt({ kind: 'address', value });
  }
  return cover && first;
}

/** Whether an `except` of the exclusion may leave some of the inclusion. */
const liftsAny = ({ except }: Rule, rule: Rule): boolean => !!except && sharesAHost(except, rule);

export function sharesAHost(list: RuleSet, rule: Rule): boolean {
  if (rulesFor(list, rule).length > 0) return true;
  const { hosts } = rule;
  if (isLiteral(hosts)) return false;
  const alone = new RuleIndex([rule]);
  return list.rules.some((other) =>
    hosts.kind === 'addresses' && other.hosts.kind === 'addresses'
      ? overlaps(hosts.range, other.hosts.range)
      : rulesFor(alone, other).length > 0,
  );
}

/** More than a public IPv4 /16 or IPv6 /32. */
function isVast(hosts: HostPattern): boolean {
  if (hosts.kind !== 'addresses' || isPrivate(hosts.range)) return false;
  const { first, last } = hosts.range;
  return toNumber(last) - toNumber(first) >= 1n << (first.length === 8 ? 16n : 96n);
}

/** The addresses that most clouds share, and those of AWS (tasks, IPv6), Azure and Alibaba. */
const METADATA = [
  '169.254.169.254',
  '169.254.170.2',
  'fd00:ec2::254',
  '168.63.129.16',
  '100.100.100.200',
].flatMap((text) => parseAddress(text)?.hex ?? []);

function opensMetadata(scope: Scope, { hosts, resolvesTo }: Rule): boolean {
  const ranges = hosts.kind === 'addresses' ? [hosts.range] : (resolvesTo ?? []);
  return METADATA.some(
    (value) =>
      ranges.some((range) => contains(range, value)) &&
      !scope.excluded.find({ kind: 'address', value }).some(({ ports, path }) => !ports && !path),
  );
}

function isUnlistedLocalName(scope: Scope, { hosts, resolvesTo }: Rule): boolean {
  if (hosts.kind !== 'name' || resolvesTo || !/(?:^|\.)localhost$/.test(hosts.name)) return false;
  return scope.included.find({ kind: 'address', value: '7f000001' }).length === 0;
}
