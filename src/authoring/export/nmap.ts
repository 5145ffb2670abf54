// Files for nmap's `-iL` and `--excludefile`. Excluded addresses are cut from the first, so it does
// not depend on the second.
import { contains, parseCidr, type Range } from '../../policy/scope/address.js';
import type { NamePattern } from '../../policy/scope/pattern.js';
import { applyingTo, isOneName, planOf } from './plan.js';
import { cutter, merged, networksOf, rangesOf } from './ranges.js';
import { asLines, distinct, type Writer } from './writer.js';

const MAPPED = parseCidr('::ffff:0:0/96') as Range;

export const writeNmap: Writer = ({ terms: { scope } }, losses) => {
  const plan = planOf(scope, losses);
  const whole = plan.included.flatMap((rule) => {
    const { hosts } = rule;
    if (hosts.kind === 'identifier') return losses.omit('it is not a host', rule);
    if (hosts.kind !== 'addresses' && !isOneName(hosts)) {
      return losses.omit('nmap takes no wildcards', rule);
    }
    if (hosts.kind === 'name' && !/[a-z_]/.test(hosts.name)) {
      return losses.omit('nmap would read the name as a range of addresses', rule);
    }
    if (rule.ports || rule.path) {
      return losses.omit('a target list cannot limit ports or paths', rule);
    }
    const limits = applyingTo(scope, rule);
    for (const limit of limits) {
      losses.note('A target list cannot exclude a port or path, so it lacks the hosts of', limit);
    }
    return limits.length > 0 ? [] : [rule];
  });
  const names = distinct(
    whole.filter(({ hosts }) => isOneName(hosts)).map(({ hosts }) => (hosts as NamePattern).name),
  );
  const ranges = merged(rangesOf(whole));
  if (ranges.some(({ first }) => first.length === 32)) {
    losses.note('nmap scans IPv6 targets only with -6, and then skips IPv4 ones');
  }

  // nmap stops at an excluded name that does not resolve, so only addresses are written.
  // It runs out of memory on an address that is excluded twice (7.93), and takes an IPv4-mapped one
  // for its IPv4 twin, which the scope excludes already.
  const resolved = [...scope.excludedNames.keys()].map((hex) => ({ first: hex, last: hex }));
  const all = [...rangesOf(plan.excluded.flatMap(cutter([MAPPED]))), ...resolved];
  const excluded = merged(all.filter(({ first }) => !contains(MAPPED, first)));
  for (const rule of plan.excluded) {
    if (rule.hosts.kind === 'name') {
      losses.note('Not expressed: excluded names, which may live at a listed address', rule);
    }
  }
  const lines = [...ranges.flatMap(networksOf), ...names];
  return {
    text: asLines(lines),
    count: lines.length,
    exclusions: asLines(excluded.flatMap(networksOf)),
  };
};
