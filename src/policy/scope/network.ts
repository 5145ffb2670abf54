import { addressOf, contains, embeddedV4, type Range, toHex, toNumber } from './address.js';
import { narrower, type Reach, reach } from './reach.js';
import type { Rule } from './rule.js';
import type { Scope } from './scope.js';
import { addressTarget } from './target.js';

/** A CIDR is reached only if every address in it is. Answers change only at the rules' edges. */
export function reachNetwork(scope: Scope, network: Range): Reach {
  const digits = network.first.length;
  const edges = new Set([network.first]);
  // A network of IPv4-mapped or NAT64 addresses has the edges of the IPv4 rules too.
  const carrier = embeddedV4(network.first) ? network.first.slice(0, 24) : '';
  const addEdges = ({ first, last }: Range): void => {
    const lead = first.length < digits ? carrier : '';
    for (const edge of [lead + first, toHex(toNumber(lead + last) + 1n, (lead + last).length)]) {
      if (contains(network, edge)) edges.add(edge);
    }
  };
  const addRules = (rules: readonly Rule[]): void => {
    for (const { hosts, except } of rules) {
      if (hosts.kind === 'addresses') addEdges(hosts.range);
      if (except) addRules(except.rules);
    }
  };
  addRules(scope.included.rules);
  addRules(scope.excluded.rules);
  for (const hex of scope.excludedNames.keys()) addEdges({ first: hex, last: hex });

  return [...edges]
    .sort()
    .map((hex): Reach => {
      const target = addressTarget(addressOf(hex), null);
      const result = reach(scope, target, 'ask');
      return result.role ? result : { ...result, through: target.host };
    })
    .reduce(narrower);
}
