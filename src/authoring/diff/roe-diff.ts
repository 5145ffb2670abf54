// What one ROE allows that another does not, and every other signed value in which they differ.

import { canonicalJson } from '../../base/canonical-json.js';
import { counted } from '../../base/text.js';
import type { Draft } from '../../policy/roe/draft.js';
import { permanentExclusions } from '../../policy/roe/permanent.js';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import type { Terms } from '../../policy/roe/terms.js';
import { diffOnly, diffSet, moved } from './changes.js';
import { diffConduct } from './conduct-diff.js';
import { ceilingOf, diffLimits } from './limits-diff.js';
import { type Change, diffScope, type Effect } from './scope-diff.js';

const ENTRY_LISTS = ['in_scope_targets', 'out_of_scope_targets', 'supporting_hosts'];
/** Keys that are compared by what they mean, and the one value that is not signed. */
const JUDGED =
  /^(?:resolvable_zones|callback_sources|alias_domains|operator_may_add_supporting_hosts|time_window\.(?:start|end)|signature_block\.signature|rules_of_engagement\.required_headers)$/;
/** So is every value in the enforced rules, but for a team's own notes. */
const ENFORCED = /^rules_of_engagement\.(?!(?:.*\.)?x-)/;
/** Lists that are not enforced as scope is, where a new item still permits or restricts. */
const ADDING: Record<string, Effect> = {
  rules: 'narrows',
  delegates: 'widens',
  approvers: 'widens',
  cosigners: 'narrows',
  checkpoints_to: 'narrows',
};

export function diffRoes(before: Draft, after: Draft): Change[] {
  const mayAdd = ({ roe }: Draft): number => Number(roe.operator_may_add_supporting_hosts ?? true);
  return [
    ...diffScope(before.terms.scope, after.terms.scope),
    ...diffSet(
      'out_of_scope_targets.permanent',
      'narrows',
      ['Now a permanent exclusion', 'No longer a permanent exclusion, so authorize refuses this'],
      permanentExclusions(before.roe) ?? [],
      permanentExclusions(after.roe) ?? [],
    ),
    ...diffOnly(
      'alias_domains',
      ['targets are aliases into listed domains only', 'a domain for aliases'],
      before.terms.scope.aliasDomains,
      after.terms.scope.aliasDomains,
    ),
    ...diffWindow(before.terms, after.terms),
    ...diffConduct(before.terms, after.terms),
    ...diffLimits(before, after),
    ...moved(
      'operator_may_add_supporting_hosts',
      'Whether the operator may add supporting hosts',
      [mayAdd(before), mayAdd(after)],
      (may) => (may ? 'yes' : 'no'),
    ),
    ...diffValues('', unjudged(before, after), unjudged(after, before)),
  ];
}

function diffWindow({ window: a }: Terms, { window: b }: Terms): Change[] {
  const show = (time: number): string =>
    Number.isFinite(time) ? new Date(time).toISOString().replace('.000', '') : 'not set';
  const opens = `The window opens ${b.start < a.start ? 'earlier' : 'later'}`;
  const closes = `The window closes ${b.end < a.end ? 'earlier' : 'later'}`;
  return [
    ...moved('time_window.start', opens, [-a.start, -b.start], (time) => show(-time)),
    ...moved('time_window.end', closes, [a.end, b.end], show),
  ];
}

/** The ROE's data, with each list of entries cut down to what `diffScope` does not see. */
function unjudged({ file, roe, terms: { scope } }: Draft, other: Draft): Data {
  const data = { ...file.data };
  data.approvers = [data.approvers ?? []].flat().map((entry, at) => {
    const approver = roe.approvers?.[at];
    if (!approver || ceilingOf(other, approver) < 0) return entry;
    const { up_to: _, ...rest } = isData(entry) ? entry : approver;
    return Object.keys(rest).length > 1 ? rest : approver.email;
  });
  // Where a review's entry stood in its source changes with every line above it.
  data.needs_review = roe.needs_review?.map(({ text, side = 'in' }) => `${text} (${side})`);
  data.non_network_assets = roe.non_network_assets?.map(
    ({ asset, kind, side = 'in', notes }) =>
      `${asset} (${[kind, side, notes].filter(Boolean).join(', ')})`,
  );
  [scope.included, scope.excluded, scope.supporting].forEach(({ rules }, at) => {
    const key = ENTRY_LISTS[at] as string;
    const read = new Set(rules.map(({ order }) => order));
    data[key] = [data[key] ?? []].flat().flatMap((entry, order) => {
      if (!read.has(order)) return [`${show(entry)}, which cannot be read`];
      return remarksOn(entry);
    });
  });
  return data;
}

function remarksOn(entry: unknown): string[] {
  if (!isData(entry)) return [];
  const own = Object.entries(entry)
    .filter(([name, value]) => /^(?:notes|reason|x-.*)$/.test(name) && value !== null)
    .map(([name, value]) => `the ${name} ${JSON.stringify(value)} on ${entry.host}`);
  return [...own, ...[entry.except ?? []].flat().flatMap(remarksOn)];
}

const show = (value: unknown): string =>
  typeof value === 'string' ? value : canonicalJson(value as object);

function diffValues(key: string, before: unknown, after: unknown): Change[] {
  if (JUDGED.test(key)) return [];
  const [old, now] = [before ?? null, after ?? null];
  if ([old, now].every((value) => value === null || isData(value))) {
    const [a, b] = [old, now].map((value) => new Map(Object.entries(value ?? {}))) as [
      Map<string, unknown>,
      Map<string, unknown>,
    ];
    return [...new Set([...a.keys(), ...b.keys()])].flatMap((name) =>
      diffValues(key ? `${key}.${name}` : name, a.get(name), b.get(name)),
    );
  }
  if (ENFORCED.test(key)) return [];
  if ([old, now].some(Array.isArray) || Object.hasOwn(ADDING, key)) {
    const items = (value: unknown): string[] => [value ?? []].flat().map(show);
    const words: [string, string] =
      key === 'rules'
        ? ['A new rule, not enforced', 'A rule is gone']
        : [`Added to ${key}`, `Removed from ${key}`];
    const adding = Object.hasOwn(ADDING, key) ? (ADDING[key] as Effect) : 'other';
    return diffSet(key, adding, words, items(old), items(now));
  }
  if (old === now) return [];
  const [was, is] = [old, now].map((value) => (value === null ? 'not set' : show(value)));
  return [{ effect: 'other', key, old, new: now, message: `${key}: ${is} (was ${was})` }];
}

const HEADINGS: Record<Effect, string> = {
  widens: 'Allows more',
  narrows: 'Allows less',
  other: 'Other changes',
};

export function changeLines(changes: readonly Change[]): string[] {
  return Object.entries(HEADINGS).flatMap(([effect, heading]) => {
    const some = changes.filter((change) => change.effect === effect);
    if (some.length === 0) return [];
    const title = `${heading} (${counted(some.length, 'change')}):`;
    return [
      effect === 'other' ? `${heading}:` : title,
      ...some.map(({ message }) => `  ${message}`),
    ];
  });
}
