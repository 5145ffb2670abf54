// `remit check --explain`: where the entries behind a decision are written, and what is allowed nearby.
import type { Decision } from '../policy/scope/decide.js';
import { type NearMiss, NearMisses } from '../policy/scope/near-misses.js';
import { hasPort, portKey } from '../policy/scope/ports.js';
import { keyOf } from '../policy/scope/reach.js';
import type { Rule } from '../policy/scope/rule.js';
import { parseTarget } from '../policy/scope/target.js';
import type { AnyScope } from './any-scope.js';

const KEYS = { included: 'in_scope_targets', excluded: 'out_of_scope_targets' } as const;

type ListName = keyof typeof KEYS;

interface Cited {
  readonly rule: string;
  readonly list: string;
  readonly file: string;
  /** Null where the source has no lines to count, as in a programme's JSON. */
  readonly line: number | null;
}

export interface Explanation {
  readonly rule: Cited | null;
  /** The inclusion that an exclusion won over. */
  readonly overrides: Cited | null;
  readonly limits: readonly Cited[];
  readonly near_misses: readonly (Cited & Pick<NearMiss, 'kind' | 'message'>)[];
}

export const UNEXPLAINED: Explanation = {
  rule: null,
  overrides: null,
  limits: [],
  near_misses: [],
};

export class Explainer {
  readonly #source: AnyScope;
  readonly #near: NearMisses;
  /** Each entry's place in the file that it was imported from. */
  readonly #origins = new Map<string, string>();

  constructor(source: AnyScope) {
    this.#source = source;
    this.#near = new NearMisses(source.draft.terms);
    for (const { side, entries, source: where } of source.imported?.fates.toReversed() ?? []) {
      for (const { host, ports } of entries) this.#origins.set(`${side} ${host} ${ports}`, where);
    }
  }

  explain(text: string, decision: Decision): Explanation {
    const target = parseTarget(text);
    if (target.kind === 'malformed' || ['closed', 'unauthorized'].includes(decision.reason))
      return UNEXPLAINED;
    const { scope } = this.#source.draft.terms;
    const matching = (list: ListName): Rule[] =>
      scope[list].find(keyOf(target)).filter(({ ports }) => {
        const port = portKey(target);
        return port === null || !ports || hasPort(ports, port);
      });
    const cite = (list: ListName, written: string | null): Cited | null => {
      const named = (rule: Rule): boolean => rule.text === written;
      const rule =
        written !== null && (matching(list).find(named) ?? scope[list].rules.find(named));
      return rule ? this.#cite(list, rule) : null;
    };
    const outside = decision.reason === 'out_of_scope';
    const rule = cite(outside ? 'excluded' : 'included', decision.rule);
    const [loser] = outside && rule ? matching('included') : [];
    return {
      rule,
      overrides: loser ? this.#cite('included', loser) : null,
      limits: decision.limits.flatMap((limit) => cite('excluded', limit) ?? []),
      near_misses: (outside ? this.#near.of(target) : []).map(({ kind, rule, message }) => ({
        kind,
        ...this.#cite('included', rule),
        message,
      })),
    };
  }

  #cite(name: ListName, { text, order }: Rule): Cited {
    const { draft, imported } = this.#source;
    const list = KEYS[name];
    if (!imported) {
      const { file, line } = draft.file.locate({
        at: [list, order],
        severity: 'warning',
        message: '',
        fix: '',
      });
      return { rule: text, list, file, line };
    }
    const side = name === 'included' ? 'in' : 'out';
    const where = this.#origins.get(`${side} ${text} ${imported.roe[list][order]?.ports}`) ?? '';
    const [, file = where, line] = /^(.*):(\d+)$/.exec(where) ?? [];
    return { rule: text, list, file, line: line ? Number(line) : null };
  }
}

export function explanationLines({ rule, overrides, limits, near_misses }: Explanation): string[] {
  const row = (label: string, { rule, file, line }: Cited, more = ''): string =>
    `  ${label.padEnd(11)}  ${rule}  (${file}${line === null ? '' : `:${line}`})${more}`;
  return [
    ...(rule ? [row(rule.list === KEYS.included ? 'included by' : 'excluded by', rule)] : []),
    ...(overrides ? [row('wins over', overrides)] : []),
    ...limits.map((limit) => row('apart from', limit)),
    ...near_misses.map((miss) => row('near miss', miss, `  ${miss.message}`)),
  ];
}
