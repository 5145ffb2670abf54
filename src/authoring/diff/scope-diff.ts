// How the entries of two ROEs differ in meaning. A new spelling or order is no change.
import { cidrsOf } from '../../policy/scope/address.js';
import { coversPath } from '../../policy/scope/path.js';
import { type HostPattern, isOneLevel } from '../../policy/scope/pattern.js';
import { describePorts, includesPorts, splitProtocol } from '../../policy/scope/ports.js';
import type { Key, Rule, RuleSet } from '../../policy/scope/rule.js';
import { RuleIndex } from '../../policy/scope/rule-index.js';
import type { Scope } from '../../policy/scope/scope.js';

/** `widens` may allow something that was refused, `narrows` the reverse, and `other` neither. */
export type Effect = 'widens' | 'narrows' | 'other';

export interface Change {
  readonly effect: Effect;
  /** The ROE's key, with dots between levels. */
  readonly key: string;
  readonly old: unknown;
  readonly new: unknown;
  readonly message: string;
}

interface List {
  readonly key: string;
  /** What adding an entry does. */
  readonly adding: 'widens' | 'narrows';
  readonly added: string;
  readonly removed: string;
}

export const opposite = (effect: Effect): Effect =>
  (({ widens: 'narrows', narrows: 'widens', other: 'other' }) as const)[effect];

const LISTS = {
  included: {
    key: 'in_scope_targets',
    adding: 'widens',
    added: 'Now in scope',
    removed: 'No longer in scope',
  },
  excluded: {
    key: 'out_of_scope_targets',
    adding: 'narrows',
    added: 'Now excluded',
    removed: 'No longer excluded',
  },
  supporting: {
    key: 'supporting_hosts',
    adding: 'widens',
    added: 'Now a supporting host',
    removed: 'No longer a supporting host',
  },
  zones: {
    key: 'resolvable_zones',
    adding: 'widens',
    added: 'May now be looked up',
    removed: 'May no longer be looked up',
  },
  callbackSources: {
    key: 'callback_sources',
    adding: 'widens',
    added: 'May now connect in to a listener',
    removed: 'May no longer connect in to a listener',
  },
} as const satisfies Record<string, List>;

export const diffScope = (before: Scope, after: Scope): Change[] =>
  (Object.keys(LISTS) as (keyof typeof LISTS)[]).flatMap((name) =>
    diffList(LISTS[name], before[name], after[name]),
  );

const placeOf = ({ hosts, ports, path, methods, resolvesTo }: Rule): string =>
  JSON.stringify([
    hosts,
    ...[ports, path?.forms, methods].map((all) => all?.toSorted()),
    resolvesTo,
  ]);

const meaningOf = (rule: Rule): string =>
  [placeOf(rule), ...(rule.except?.rules.map(placeOf).sort() ?? [])].join();

/** The rules of `index` whose meaning `other` lacks. */
function only(index: RuleSet, other: RuleSet): Rule[] {
  const seen = new Set(other.rules.map(meaningOf));
  return index.rules.filter((rule) => !seen.has(meaningOf(rule)) && seen.add(meaningOf(rule)));
}

function diffList(list: List, before: RuleSet, after: RuleSet): Change[] {
  const gone = new Set(only(before, after));
  const goneAt = new Map([...gone].map((rule) => [placeOf(rule), rule]));
  const changes = only(after, before).flatMap((rule) => {
    const earlier = goneAt.get(placeOf(rule));
    if (earlier && gone.delete(earlier)) return diffExcepts(earlier, rule);
    return [change(list, rule, 'added', before)];
  });
  for (const rule of gone) changes.push(change(list, rule, 'removed', after));
  // One entry can compile to several rules.
  return [...new Map(changes.map((each) => [each.message, each])).values()];
}

function diffExcepts(before: Rule, after: Rule): Change[] {
  const list = {
    key: 'out_of_scope_targets.except',
    adding: 'widens',
    added: `Now excepted from the exclusion ${after.text}`,
    removed: `No longer excepted from the exclusion ${after.text}`,
  } as const;
  return diffList(list, before.except ?? new RuleIndex(), after.except ?? new RuleIndex());
}

function change(list: List, rule: Rule, how: 'added' | 'removed', other: RuleSet): Change {
  const added = how === 'added';
  const said = (each: Rule): string => describe(each, list.adding === 'narrows');
  const values = { key: list.key, old: added ? null : rule.text, new: added ? rule.text : null };
  const cover = other.find(keyFor(rule.hosts)).find((each) => covers(each, rule));
  if (!cover) {
    const effect = added ? list.adding : opposite(list.adding);
    return { effect, ...values, message: `${list[how]}: ${said(rule)}` };
  }
  const message = added
    ? `Added to ${list.key}: ${said(rule)}, which ${said(cover)} already covered`
    : `Removed from ${list.key}: ${said(rule)}, which ${said(cover)} still covers`;
  return { effect: 'other', ...values, message };
}

function keyFor(hosts: HostPattern): Key {
  if (hosts.kind === 'addresses') return { kind: 'address', value: hosts.range.first };
  if (hosts.kind === 'identifier') return { kind: 'identifier', value: hosts.id };
  if (hosts.kind === 'everything') return { kind: 'name', value: '*' };
  return { kind: 'name', value: hosts.self ? hosts.name : `*.${hosts.name}` };
}

/** Given that `outer` matches the key of `inner`. False where that is not certain. */
function covers(outer: Rule, inner: Rule): boolean {
  const [a, b] = [outer.hosts, inner.hosts];
  if (a.kind === 'addresses' && b.kind === 'addresses' && a.range.last < b.range.last) return false;
  if (a.kind === 'name' && b.kind === 'name' && b.below && !a.below) return false;
  if (outer.except || (b.kind === 'everything' && a.kind !== 'everything')) return false;
  if (JSON.stringify(outer.resolvesTo) !== JSON.stringify(inner.resolvesTo)) return false;
  if (outer.methods && !inner.methods?.every((each) => outer.methods?.includes(each))) return false;
  const { path } = outer;
  if (path && !inner.path?.forms.every((form) => coversPath(path, form))) return false;
  return includesPorts(outer.ports, inner.ports);
}

function describe(
  { text, hosts, ports, methods, resolvesTo, except }: Rule,
  excluded = false,
): string {
  const listed = ports && !splitProtocol(text) && describePorts(ports, excluded);
  const limits = [
    isOneLevel(hosts) && 'one level',
    !/:\d|\//.test(text) && listed,
    /\//.test(text) && ports?.join() !== '80,80,443,443' && listed,
    methods && `${methods.join(', ')} only`,
    resolvesTo && `resolving to ${resolvesTo.flatMap(cidrsOf).join(', ')}`,
    except?.rules.length && `except ${except.rules.map((each) => describe(each)).join(', ')}`,
  ].filter(Boolean);
  return limits.length > 0 ? `${text} (${limits.join('; ')})` : text;
}
