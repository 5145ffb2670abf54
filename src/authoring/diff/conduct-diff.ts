// How the rules that the gate enforces differ between two ROEs.
import type { Terms } from '../../policy/roe/terms.js';
import { type Conduct, isHarsh, strictness } from '../../policy/scope/actions.js';
import type { RuleIndex } from '../../policy/scope/rule-index.js';
import { diffOnly, diffSet, moved } from './changes.js';
import type { Change, Effect } from './scope-diff.js';

const ENFORCED = 'rules_of_engagement';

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
    const binds = now === null ? screened : old === null || strictness(now) > strictness(old);
    const effect: Effect = binds && !lifts ? 'narrows' : 'widens';
    const message = `The class of ${tool}: ${now ?? 'none'} (was ${old ?? 'none'})`;
    return [{ effect, key, old, new: now, message }, ...options];
  });
}

const textsOf = (index: RuleIndex | undefined): string[] | undefined =>
  index?.rules.map(({ text }) => text);

export function diffConduct(a: Terms, b: Terms): Change[] {
  const set = (
    key: string,
    adding: Effect,
    state: string,
    of: (terms: Terms) => Iterable<string>,
  ) => diffSet(`${ENFORCED}.${key}`, adding, [`Now ${state}`, `No longer ${state}`], of(a), of(b));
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
  ];
}
