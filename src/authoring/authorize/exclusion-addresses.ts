// Where the scope lists addresses, an excluded name could be reached by its address. So the exactly
// named exclusions are resolved at authorization, and the gate refuses those addresses when bare.

import type { Ledger } from '../../ledger/ledger.js';
import { chainFaults as faults } from '../../policy/roe/messages.js';
import type { Address } from '../../policy/scope/address.js';
import type { DiagnosticText } from '../../policy/scope/messages.js';
import type { ValueDiagnostic } from '../../policy/scope/scope.js';
import type { Authorization } from '../../policy/signatures/verify.js';
import { controlStateOf } from '../../records/control-state.js';

/** The gate's resolver, since only the gate speaks to the network. */
export interface NameResolver {
  addressesOfAll(
    names: readonly string[],
  ): Promise<
    Map<string, { readonly addresses: readonly Address[]; readonly error: string | undefined }>
  >;
}

export async function resolveExclusions(
  { terms: { scope }, digest }: Authorization,
  resolver: NameResolver,
  ledger: Ledger,
): Promise<{ addresses: Record<string, string[]>; problems: ValueDiagnostic[] }> {
  const problems: ValueDiagnostic[] = [];
  const warn = (order: number, note: DiagnosticText): void => {
    problems.push({ ...note, severity: 'warning', at: ['out_of_scope_targets', order] });
  };
  const names = new Map<string, number>();
  if (scope.included.rules.some(({ hosts }) => hosts.kind === 'addresses')) {
    for (const { hosts, text, order } of scope.excluded.rules) {
      if (hosts.kind !== 'name') continue;
      if (!hosts.self || hosts.name.includes('*')) warn(order, faults.wildcardExclusion(text));
      else names.set(hosts.name, order);
    }
  }
  if (names.size > 0)
    await ledger.record({ type: 'exclusion_lookup', roe: digest, names: [...names.keys()] });

  const earlier = controlStateOf(ledger.control).excludedAddresses;
  const found = new Map<string, string[]>();
  for (const [name, now] of await resolver.addressesOfAll([...names.keys()])) {
    // A failed lookup must not lift what an earlier one found.
    const addresses = now.addresses[0] ? now.addresses.map(({ text }) => text) : earlier.get(name);
    const { error = 'it has no address' } = now;
    if (addresses) found.set(name, [...addresses]);
    else warn(names.get(name) as number, faults.unresolvedExclusion(name, error));
  }
  return { addresses: Object.fromEntries(found), problems };
}
