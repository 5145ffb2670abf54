// Inclusions that an exclusion covers wholly. A host named below an excluded domain gets an
// `except`; in every other case the exclusion wins.
import { coveringExclusion, includesPortsAndPath, rulesFor } from '../../policy/scope/lint.js';
import { quote } from '../../policy/scope/messages.js';
import type { Rule } from '../../policy/scope/rule.js';
import { compileScope, type EntryFields } from '../../policy/scope/scope.js';

/** An entry of the draft, and how far its source can be relied on. */
export interface Listed {
  fields: EntryFields;
  /** `held` awaits an answer, `provisional` stands in for an unread exclusion, `doubtful` for any other. */
  standing: 'read' | 'doubtful' | 'held' | 'provisional';
  /** From a tool in which a wildcard exclusion always wins, such as Burp. */
  exact: boolean;
}

export interface Contradiction {
  readonly kept: boolean;
  readonly reason: string;
}

/** Adds each `except` to `excluded`, and says what became of each inclusion that was covered. */
export function settleContradictions(
  included: readonly Listed[],
  excluded: readonly Listed[],
): Map<Listed, Contradiction> {
  const found = new Map<Listed, Contradiction>();
  if (excluded.length === 0) return found;
  const scope = compileScope({
    in_scope_targets: included.map(({ fields }) => fields),
    out_of_scope_targets: excluded.map(({ fields }) => fields),
  });
  const sourceOf = ({ order }: Rule): Listed => excluded[order] as Listed;
  const excepts = new Map<Listed, EntryFields[]>();
  for (const rule of scope.included.rules) {
    const first = coveringExclusion(scope, rule);
    if (!first) continue;
    const inclusion = included[rule.order] as Listed;
    const covers = rulesFor(scope.excluded, rule).filter(
      (cover) =>
        includesPortsAndPath(cover, rule) && !(cover.except && rulesFor(cover.except, rule).length),
    );
    const firm = covers.filter(
      (cover) => inclusion.standing !== 'read' || !canLift(cover, sourceOf(cover), rule),
    );
    const by = quote((firm[0] ?? first).text);
    if (firm.length > 0) {
      const kept = firm.every((cover) => /held|provisional/.test(sourceOf(cover).standing));
      const reason = kept
        ? `It is excluded for now by ${by}, which needs review.`
        : `It is also excluded, by ${by}, and stays excluded.`;
      found.set(inclusion, { kept, reason });
      continue;
    }
    const { host, ports } = inclusion.fields;
    for (const exclusion of new Set(covers.map(sourceOf))) {
      const list = excepts.get(exclusion) ?? [];
      excepts.set(exclusion, list);
      list.push(ports ? { host, ports } : { host });
    }
    const reason = `It lies within the exclusion ${by}, so it was written as an "except" and is allowed. Confirm that this is meant.`;
    found.set(inclusion, { kept: true, reason });
  }
  for (const [exclusion, list] of excepts) {
    const except = list.map((entry) => (entry.ports ? entry : entry.host));
    exclusion.fields = {
      ...exclusion.fields,
      except: [...(exclusion.fields.except ?? []), ...except],
    };
  }
  return found;
}

function canLift(cover: Rule, { standing, exact }: Listed, { hosts }: Rule): boolean {
  if (!/read|held/.test(standing) || cover.path || hosts.kind !== 'name') return false;
  if (cover.hosts.kind !== 'name') return !exact;
  const { name, self } = cover.hosts;
  if (name === hosts.name && self === hosts.self) return false;
  // `dev-*.x.example` singles hosts out. `x.example` and `*.x.example` only sweep them up.
  return !name.includes('*') && (self || !exact);
}
