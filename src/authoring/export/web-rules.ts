// A scope as regular expressions for host and path, which is how Burp and ZAP take it.
import { addressOf, blocks, isV6, type Range } from '../../policy/scope/address.js';
import { sampleOf } from '../../policy/scope/lint.js';
import type { NamePattern } from '../../policy/scope/pattern.js';
import { type Ports, tcpOf } from '../../policy/scope/ports.js';
import type { Rule } from '../../policy/scope/rule.js';
import { RuleIndex } from '../../policy/scope/rule-index.js';
import type { Scope } from '../../policy/scope/scope.js';
import { anyOf, LABEL, LABELS, literal, numbers, PLAIN_PATH } from '../import/regex/fragments.js';
import type { Losses } from './losses.js';
import { type Exclusion, isOneName, mayMeet, noteUnspared, planOf } from './plan.js';
import { eachAddress, rangesOf } from './ranges.js';

export interface WebRule {
  /** Not anchored. */
  readonly host: string;
  /** Hosts that the rule must not match. */
  readonly unless: string | null;
  readonly ports: Ports | null;
  /** Matches a whole path, an empty one too. Null is any path. */
  readonly path: string | null;
}

const glob = (text: string, star: string): string => text.split('*').map(literal).join(star);
const WHOLE_LABEL = LABEL.replace(/\*$/, '+');
const BELOW = '(?:/.*)?';

function nameRegex({ name, self, below }: NamePattern): string {
  const start = below ? (self ? LABELS.replace(/\+$/, '*') : LABELS) : '';
  const openEnded = name.lastIndexOf('*') > name.lastIndexOf('.');
  const labels = name.split('.').map((label) => (label === '*' ? WHOLE_LABEL : glob(label, LABEL)));
  return start + labels.join('\\.') + (openEnded ? '(?:\\.[^/:]*)?' : '');
}

/** One expression for each run of blocks that differ in a single octet. */
function v4Regexes(range: Range): string[] {
  const runs: { lead: string[]; from: number; to: number }[] = [];
  for (const { first, bits } of blocks(range, 8)) {
    const lead = addressOf(first).text.split('.', Math.max(bits / 8, 1));
    const from = Number(lead.pop());
    const open = runs.at(-1);
    if (open && String(open.lead) === String(lead)) open.to = from;
    else runs.push({ lead, from, to: bits === 0 ? 255 : from });
  }
  return runs.map(({ lead, from, to }) => {
    const rest = Array<string>(3 - lead.length).fill(numbers([[0, 255]]));
    return [...lead, numbers([[from, to]]), ...rest].join('\\.');
  });
}

const v6Regex = (hex: string): string => `\\[${addressOf(hex).text}\\]`;
const inV6 = ({ first }: Range): boolean => isV6(addressOf(first));

function inclusion(rule: Rule, plain: boolean, losses: Losses): WebRule[] {
  const [{ hosts }, ports] = [rule, rule.ports && tcpOf(rule.ports)];
  if (ports?.length === 0) return losses.omit('it has no TCP port', rule);
  if (hosts.kind !== 'name' && hosts.kind !== 'addresses') {
    return losses.omit('it is not a host', rule);
  }
  if (rule.path && /%|[^!-~]/.test(rule.path.text)) {
    return losses.omit('its path has more than one spelling', rule);
  }
  const regexes =
    hosts.kind === 'name'
      ? [nameRegex(hosts)]
      : inV6(hosts.range)
        ? eachAddress(hosts.range)?.map(v6Regex)
        : v4Regexes(hosts.range);
  if (!regexes) return losses.omit('it cannot match a large IPv6 range', rule);
  // Both tools ignore letter case unless told otherwise, and an included path does not.
  const own = rule.path ? `(?-i:${glob(rule.path.text, '[^/]*')})` : '';
  const path = plain || own ? PLAIN_PATH + own + BELOW : null;
  if (path) losses.note('Paths with an escape, ";", "//" or a dot segment are left out for', rule);
  return regexes.map((host) => ({ host, unless: null, ports, path }));
}

function exclusion(rule: Exclusion, listedV6: readonly string[]): WebRule[] {
  const [{ hosts }, ports] = [rule, rule.ports && tcpOf(rule.ports)];
  if (hosts.kind === 'identifier' || ports?.length === 0) return [];
  const regexes =
    hosts.kind === 'name'
      ? [nameRegex(hosts)]
      : hosts.kind === 'everything'
        ? ['(?:[^/:]+|\\[[^/]+\\])']
        : inV6(hosts.range)
          ? listedV6
              .filter((hex) => hosts.range.first <= hex && hex <= hosts.range.last)
              .map(v6Regex)
          : v4Regexes(hosts.range);
  const spared = rule.spared.map((except) => nameRegex(except.hosts as NamePattern));
  const unless = spared.length > 0 ? anyOf(spared) : null;
  const forms = rule.path?.forms.map((form) => glob(form, '.*').replace(/[\0-\x1f]/g, '.'));
  const path = forms ? anyOf(forms) + BELOW : null;
  return regexes.map((host) => ({ host, unless, ports, path }));
}

export function webRules(scope: Scope, losses: Losses): Record<'include' | 'exclude', WebRule[]> {
  const plan = planOf(scope, losses);
  noteUnspared(plan, losses);
  const byPath = new RuleIndex(plan.excluded.filter((rule) => rule.path));
  const hasPathRules = ({ hosts }: Rule): boolean =>
    isOneName(hosts)
      ? byPath.find(sampleOf(hosts)).length > 0
      : byPath.rules.some((rule) => mayMeet(rule.hosts, hosts));
  const listedV6 = rangesOf(plan.included)
    .filter(inV6)
    .flatMap((range) => eachAddress(range) ?? []);
  return {
    include: plan.included.flatMap((rule) => inclusion(rule, hasPathRules(rule), losses)),
    exclude: plan.excluded.flatMap((rule) => exclusion(rule, listedV6)),
  };
}
