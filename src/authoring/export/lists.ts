// The plain list and the short JSON file. Each entry is one string, spelt as in an ROE.
import { addressOf, hostOf } from '../../policy/scope/address.js';
import { parseIdentifier } from '../../policy/scope/identifier.js';
import { includesPortsAndPath } from '../../policy/scope/lint.js';
import { isOneLevel, type Pattern, parsePattern } from '../../policy/scope/pattern.js';
import { spellPorts, WEBSITE_PORTS } from '../../policy/scope/ports.js';
import type { Rule } from '../../policy/scope/rule.js';
import { RuleIndex } from '../../policy/scope/rule-index.js';
import type { Scope } from '../../policy/scope/scope.js';
import type { Losses } from './losses.js';
import { applyingTo, planOf } from './plan.js';
import { eachAddress, MAX_SPELT_OUT, networksOf } from './ranges.js';
import { asJson, asLines, distinct, type Writer } from './writer.js';

function hostsOf({ hosts }: Rule): string[] | null {
  if (hosts.kind === 'name') return [hosts.self ? hosts.name : `*.${hosts.name}`];
  if (hosts.kind !== 'addresses') return ['*'];
  return eachAddress(hosts.range)?.map((hex) => hostOf(addressOf(hex))) ?? null;
}

/** The strings that together mean the rule, or null if it would take too many. */
function spell(rule: Rule, side: 'in' | 'out'): string[] | null {
  const { hosts, ports, path } = rule;
  if (hosts.kind === 'identifier') return [hosts.id];
  if (hosts.kind === 'addresses' && !ports && !path) return networksOf(hosts.range);
  const names = hostsOf(rule);
  if (!names) return null;
  const website = side === 'in' && String(ports) === String(WEBSITE_PORTS);
  const runs = (website || !ports ? [''] : spellPorts(ports, side === 'out')).map((item) => {
    const [, protocol, from, to = from] = /^(\D*)(\d+)?(?:-(\d+))?$/.exec(item) ?? [];
    return { protocol, from, count: from ? Number(to) - Number(from) + 1 : 1 };
  });
  if (runs.reduce((sum, { count }) => sum + count, 0) * names.length > MAX_SPELT_OUT) return null;
  // A URL has no room for a protocol.
  if (path && runs.some(({ protocol }) => protocol)) return null;
  const suffixes = runs.flatMap(({ protocol, from, count }) =>
    from
      ? Array.from({ length: count }, (_, at) => `:${protocol}${Number(from) + at}`)
      : [protocol ? `:${protocol}` : ''],
  );
  const scheme = website || path ? 'https://' : '';
  // Readers of lists take these characters to end an entry.
  const tail = (path?.text ?? '').replace(/[\s,;|]/g, encodeURIComponent);
  const spelt = names.flatMap((name) => suffixes.map((port) => scheme + name + port + tail));
  return spelt.some((text) => parseIdentifier(text)) ? null : spelt;
}

function spellAll(scope: Scope, losses: Losses): { included: string[]; excluded: string[] } {
  // Exclusions are widened first, so that no inclusion is written which one of them now covers.
  const widened = scope.excluded.rules.map((rule) => {
    if (spell(rule, 'out')) return rule;
    losses.note('Excluded whole, since the ports or addresses are too many to spell out', rule);
    return { ...rule, ports: null, path: null };
  });
  const plain = { ...scope, excluded: new RuleIndex(widened) };
  const plan = planOf(plain, losses);
  // One port of a range may be excluded, and on a line of its own it would read as an exception.
  const isLeft = (rule: Rule, text: string): boolean => {
    const part = { ...rule, ports: (parsePattern(text, 'in') as Pattern).ports };
    return !applyingTo(plain, part).some((exclusion) => includesPortsAndPath(exclusion, part));
  };
  for (const rule of plan.excluded) {
    if (rule.except && rule.hosts.kind !== 'addresses') {
      losses.note('Not expressed: an "except", whose hosts are listed as inclusions within', rule);
    }
  }
  const included = plan.included.flatMap((rule) =>
    isOneLevel(rule.hosts)
      ? losses.omit("it cannot limit a wildcard's depth", rule)
      : (spell(rule, 'in')?.filter((text) => !rule.ports || isLeft(rule, text)) ??
        losses.omit('its ports or addresses are too many to list', rule)),
  );
  const excluded = plan.excluded.flatMap((rule) => spell(rule, 'out') ?? [rule.text]);
  return { included: distinct(included), excluded: distinct(excluded) };
}

export const writeList: Writer = ({ terms }, losses) => {
  const { included, excluded } = spellAll(terms.scope, losses);
  return { text: asLines([...included, ...excluded.map((e) => `!${e}`)]), count: included.length };
};

export const writeShortJson: Writer = ({ terms }, losses) => {
  const { included, excluded } = spellAll(terms.scope, losses);
  const end = new Date(terms.window.end);
  const text = asJson({
    in_scope: included,
    out_of_scope: excluded,
    rules_of_engagement: { forbidden: [...terms.conduct.forbidden] },
    valid_until: Number.isNaN(end.getTime()) ? undefined : end.toISOString(),
  });
  return { text, count: included.length };
};
