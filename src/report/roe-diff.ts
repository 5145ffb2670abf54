// What one ROE allows that another does not, and every other signed value in which they differ.
import type { Draft } from '../authority/draft.js';
import { permanentExclusions } from '../authority/permanent.js';
import { type Data, isData } from '../authority/roe-file.js';
import type { Terms } from '../authority/terms.js';
import { canonicalJson } from '../scope/canonical-json.js';
import { IMPACT_LEVELS } from '../scope/impact.js';
import { diffOnly, diffSet, moved } from './changes.js';
import { diffConduct } from './conduct-diff.js';
import { type Change, diffScope, type Effect } from './scope-diff.js';
import { counted } from './text.js';

const ENFORCED = 'rules_of_engagement';
const ENTRY_LISTS = ['in_scope_targets', 'out_of_scope_targets', 'supporting_hosts'];
/** Keys that are compared by what they mean, and the one value that is not signed. */
const JUDGED = new RegExp(
  `^(?:resolvable_zones|alias_domains|operator_may_add_supporting_hosts|time_window\\.(?:start|end)|signature_block\\.signature|${ENFORCED}\\.(?:forbidden|forbidden_tools|agent_tools|tools|(?:critical|production|non_production)_targets|require_approval|preapproved|max_autonomy|blackouts|rate\\.(?:per_host|total|connects|burst)|required_headers\\..*))$`,
);
/** Lists that are not enforced as scope is, where a new item still permits or restricts. */
const ADDING: Record<string, Effect> = {
  rules: 'narrows',
  delegates: 'widens',
  approvers: 'widens',
  cosigners: 'narrows',
};
/** Safeguards that are one word, each with its words from the mildest. Any other is milder still. */
const SAFEGUARDS: readonly [RegExp, readonly string[]][] = [
  [/^on_alert\./, ['pause', 'stop']],
  [/^two_approvers_from$/, IMPACT_LEVELS.toReversed()],
  [/^(?:require_reason|wait_after_blackout)$/, ['true']],
];

function effectOf(key: string, ...values: [unknown, unknown]): Effect {
  const own = key.startsWith(`${ENFORCED}.`) ? key.slice(ENFORCED.length + 1) : '';
  const words = SAFEGUARDS.find(([keys]) => keys.test(own))?.[1] ?? [];
  const [before = 0, after = 0] = values.map((value) =>
    words.indexOf(String(value).trim().toLowerCase().replace(/^yes$/, 'true')),
  );
  return before === after ? 'other' : after > before ? 'narrows' : 'widens';
}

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
    ...moved(
      'operator_may_add_supporting_hosts',
      'Whether the operator may add supporting hosts',
      [mayAdd(before), mayAdd(after)],
      (may) => (may ? 'yes' : 'no'),
    ),
    ...diffValues('', unjudged(before), unjudged(after)),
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
function unjudged({ file, roe, terms: { scope } }: Draft): Data {
  const data = { ...file.data };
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
  const effect = effectOf(key, old, now);
  return [{ effect, key, old, new: now, message: `${key}: ${is} (was ${was})` }];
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
