// What one ROE allows that another does not, and every other signed value in which they differ.
import type { Draft } from '../authority/draft.js';
import { permanentExclusions } from '../authority/permanent.js';
import { type Data, isData } from '../authority/roe-file.js';
import type { Terms } from '../authority/terms.js';
import { type Conduct, isHarsh } from '../scope/actions.js';
import { canonicalJson } from '../scope/canonical-json.js';
import type { RuleIndex } from '../scope/rule-index.js';
import { type Change, diffScope, type Effect, opposite } from './scope-diff.js';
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

/** A change in a number of which more allows more. */
function moved(
  key: string,
  subject: string,
  [before, after]: [number, number],
  show: (value: number) => string,
): Change[] {
  if (before === after) return [];
  const [old, now] = [show(before), show(after)];
  const effect = after > before ? 'widens' : 'narrows';
  return [{ effect, key, old, new: now, message: `${subject}: ${now} (was ${old})` }];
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

function diffSet(
  key: string,
  adding: Effect,
  [added, removed]: [string, string],
  ...lists: [Iterable<string>, Iterable<string>]
): Change[] {
  const [before, after] = [new Set(lists[0]), new Set(lists[1])];
  return [
    ...[...after]
      .filter((item) => !before.has(item))
      .map((item) => ({ effect: adding, key, old: null, new: item, message: `${added}: ${item}` })),
    ...[...before]
      .filter((item) => !after.has(item))
      .map((old) => ({
        effect: opposite(adding),
        key,
        old,
        new: null,
        message: `${removed}: ${old}`,
      })),
  ];
}

/** A list of all that is permitted, where no list permits anything. */
function diffOnly(
  key: string,
  [rule, state]: [string, string],
  before: Iterable<string> | null | undefined,
  after: Iterable<string> | null | undefined,
): Change[] {
  if (before && after)
    return diffSet(key, 'widens', [`Now ${state}`, `No longer ${state}`], before, after);
  const words: [string, string] = ['Now in force', 'No longer in force'];
  return diffSet(key, 'narrows', words, before ? [rule] : [], after ? [rule] : []);
}

function diffTools(a: Conduct, b: Conduct): Change[] {
  const key = `${ENFORCED}.tools`;
  const screened = [b.forbidden, b.requireApproval].some((words) => words.has('unclassified'));
  return [...new Set([...a.tools.keys(), ...b.tools.keys()])].flatMap((tool) => {
    const [was, is] = [a.tools.get(tool), b.tools.get(tool)];
    const options = diffOnly(
      `${key}.agent_options`,
      [`agents give ${tool} listed options only`, `an agent's option of ${tool}`],
      was?.agentOptions,
      is?.agentOptions,
    );
    const [old = null, now = null] = [was?.action, is?.action];
    if (old === now) return options;
    const lifts = old === null ? screened : isHarsh(old);
    const binds = now === null ? screened : isHarsh(now);
    const effect: Effect = lifts ? 'widens' : binds ? 'narrows' : 'other';
    const message = `The class of ${tool}: ${now ?? 'none'} (was ${old ?? 'none'})`;
    return [{ effect, key, old, new: now, message }, ...options];
  });
}

const textsOf = (index: RuleIndex | undefined): string[] | undefined =>
  index?.rules.map(({ text }) => text);

function diffConduct(a: Terms, b: Terms): Change[] {
  const set = (
    key: string,
    adding: Effect,
    state: string,
    of: (terms: Terms) => Iterable<string>,
  ) => diffSet(`${ENFORCED}.${key}`, adding, [`Now ${state}`, `No longer ${state}`], of(a), of(b));
  const rate = (key: string, subject: string, of: (terms: Terms) => number | null) =>
    moved(`${ENFORCED}.rate.${key}`, subject, [of(a) ?? Infinity, of(b) ?? Infinity], (value) =>
      value === Infinity
        ? 'no limit'
        : `${Number(value.toPrecision(4))}${key === 'burst' ? '' : '/s'}`,
    );
  const level = ({ conduct }: Terms): number => Number(conduct.level.slice(1));
  return [
    ...set('forbidden', 'narrows', 'forbidden', ({ conduct }) => conduct.forbidden),
    ...set('forbidden_tools', 'narrows', 'a forbidden tool', (t) => t.conduct.forbiddenTools),
    ...diffOnly(
      `${ENFORCED}.agent_tools`,
      ['agents run listed tools only', "an agent's tool"],
      a.conduct.agentTools,
      b.conduct.agentTools,
    ),
    ...diffTools(a.conduct, b.conduct),
    ...set('critical_targets', 'narrows', 'critical', (t) => textsOf(t.conduct.critical) ?? []),
    ...set(
      'production_targets',
      'narrows',
      'production',
      (t) => textsOf(t.conduct.environments?.production) ?? [],
    ),
    ...diffOnly(
      `${ENFORCED}.non_production_targets`,
      ['more than a probe needs approval, except on non-production', 'non-production'],
      textsOf(a.conduct.environments?.nonProduction.included),
      textsOf(b.conduct.environments?.nonProduction.included),
    ),
    ...set('require_approval', 'narrows', 'needs approval', (t) => t.conduct.requireApproval),
    ...set('preapproved', 'widens', 'preapproved', ({ conduct }) => conduct.preapproved),
    ...set('blackouts', 'narrows', 'a blackout', (t) => t.blackouts.map(({ text }) => text)),
    ...set('required_headers', 'narrows', 'a required header', (t) =>
      t.requiredHeaders.map((header) => header.join(': ')),
    ),
    ...moved(`${ENFORCED}.max_autonomy`, "Agents' autonomy", [level(a), level(b)], (n) => `L${n}`),
    ...rate('per_host', 'Requests to one host', ({ rates }) => rates.perHost),
    ...rate('total', 'Requests in all', ({ rates }) => rates.total),
    ...rate('connects', 'Connections', ({ rates }) => rates.connects),
    ...rate('burst', 'The burst', ({ rates }) => rates.burst),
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
