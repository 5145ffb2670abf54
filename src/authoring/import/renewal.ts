// Carries a programme's update into an ROE that its hunter has edited: a three-way merge of the last
// import, the ROE and the new import. Where both changed one value, the programme's stands.
import { isDeepStrictEqual as same } from 'node:util';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import { registrableDomain } from '../../policy/scope/domain.js';
import { rulesFor } from '../../policy/scope/lint.js';
import { compileScope, type EntryFields, type ScopeLists } from '../../policy/scope/scope.js';
import type { Imported, ImportedRoe } from './import.js';

const listOf = (value: unknown): unknown[] => [value ?? []].flat();
const hostOf = (entry: unknown): string => String(isData(entry) ? entry.host : entry);

/** What makes two list items the same one. A review's line number is no part of that. */
function identityOf(item: unknown): string {
  if (!isData(item)) return JSON.stringify([String(item)]);
  if ('host' in item) return JSON.stringify([String(item.host)]);
  return JSON.stringify('text' in item ? [item.text, item.side, item.reason] : item);
}

function grouped(list: unknown): Map<string, unknown[]> {
  const groups = new Map<string, unknown[]>();
  for (const item of listOf(list)) {
    const identity = identityOf(item);
    groups.set(identity, [...(groups.get(identity) ?? []), item]);
  }
  return groups;
}

function merge(base: unknown, ours: unknown, theirs: unknown, key = ''): unknown {
  if (same(base, theirs)) return ours;
  if (same(base, ours)) return theirs;
  const all = [base, ours, theirs];
  if (all.some(Array.isArray) && key !== 'ports' && key !== 'methods') {
    return mergeLists(base, ours, theirs);
  }
  if (!all.every((value) => value === undefined || value === null || isData(value))) return theirs;
  const [a, b, c] = all.map((value) => (value ?? {}) as Data) as [Data, Data, Data];
  const pairs = Object.keys({ ...b, ...c }).map((name) => [
    name,
    merge(a[name], b[name], c[name], name),
  ]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== undefined));
}

function mergeLists(...lists: unknown[]): unknown[] {
  const [base, ours, theirs] = lists.map(grouped);
  return [...new Set([...(ours?.keys() ?? []), ...(theirs?.keys() ?? [])])].flatMap((identity) => {
    const [a, b, c] = [base, ours, theirs].map((groups) => groups?.get(identity));
    if (!b || !c) return a ? [] : (b ?? c ?? []);
    if ([a, b, c].some((group) => group && group.length > 1)) return same(a, c) ? b : c;
    const mine = isData(c[0]) && !isData(b[0]) ? { host: b[0] } : b[0];
    return [merge(a?.[0], mine, c[0])];
  });
}

export interface Renewal {
  readonly data: Data;
  /** Inclusions that the hunter wrote, and for which the programme's file does not vouch. */
  readonly ownInclusions: readonly string[];
}

export function renewed(base: ImportedRoe, ours: Data, { roe, fates }: Imported): Renewal {
  const data = { ...(merge(base, ours, roe) as Data) };

  // A hunter may delete what stood in for an unread exclusion, but not one that was read.
  const firm = fates.filter(({ side, fate }) => side === 'out' && fate === 'converted');
  const required = new Set(firm.flatMap(({ entries }) => entries.map(hostOf)));
  const exclusions = listOf(data.out_of_scope_targets);
  for (const entry of exclusions) required.delete(hostOf(entry));
  const restored = roe.out_of_scope_targets.filter(({ host }) => required.has(host));
  data.out_of_scope_targets = [...exclusions, ...restored];

  const listed = new Set(roe.in_scope_targets.map(hostOf));
  const [withdrawn, vouched] = standingIn(base, roe);
  const inclusions = listOf(data.in_scope_targets).filter(
    (entry) => listed.has(hostOf(entry)) || !withdrawn(hostOf(entry)),
  );
  data.in_scope_targets = inclusions;
  const own = inclusions.map(hostOf).filter((host) => !listed.has(host) && !vouched(host));
  return { data, ownInclusions: own };
}

/**
 * For an inclusion that the hunter wrote: whether what it rested on has left the programme (a wider
 * entry, or one under review that names its domain), and whether the programme lists its host now.
 */
function standingIn(base: ImportedRoe, next: ImportedRoe) {
  const included = (entries: readonly EntryFields[]) =>
    compileScope({ in_scope_targets: entries } satisfies ScopeLists).included;
  const [before, after] = [included(base.in_scope_targets), included(next.in_scope_targets)];
  const doubts = ({ needs_review = [] }: ImportedRoe): string[] =>
    needs_review.filter(({ side }) => side === 'in').map(({ text }) => text.toLowerCase());
  const open = new Set(doubts(next));
  const gone = doubts(base).filter((text) => !open.has(text));
  const ruleOf = (host: string) => included([{ host }]).rules[0];
  const vouched = (host: string): boolean => {
    const rule = ruleOf(host);
    return rule !== undefined && rulesFor(after, rule).length > 0;
  };
  const withdrawn = (host: string): boolean => {
    const rule = ruleOf(host);
    if (!rule || vouched(host)) return false;
    const { hosts } = rule;
    const word =
      hosts.kind === 'name'
        ? (registrableDomain(hosts.name) ?? hosts.name).split('.', 1).join()
        : host.split('.', 2).join('.');
    return rulesFor(before, rule).length > 0 || gone.some((text) => text.includes(word));
  };
  return [withdrawn, vouched] as const;
}
