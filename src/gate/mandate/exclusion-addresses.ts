// Where the scope lists addresses, an excluded name could be reached by its address. So the exactly
// named exclusions are resolved at authorization, and the gate refuses those addresses when bare.
import { chainFaults as faults } from '../../authority/messages.js';
import type { Authorization } from '../../authority/verify.js';
import type { Ledger } from '../../ledger/ledger.js';
import { standingOf } from '../../ledger/standing.js';
import type { Note } from '../../scope/messages.js';
import type { Problem } from '../../scope/scope.js';
import { addressIn, type Resolver } from '../network/resolver.js';

const LOOKUPS_AT_ONCE = 32;

export async function resolveExclusions(
  { terms: { scope }, digest }: Authorization,
  resolver: Resolver,
  ledger: Ledger,
): Promise<{ addresses: Record<string, string[]>; problems: Problem[] }> {
  const problems: Problem[] = [];
  const warn = (order: number, note: Note): void => {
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

  const earlier = new Map(
    Object.entries(standingOf(ledger.control).authorized.at(-1)?.excluded_addresses ?? {}),
  );
  const found = new Map<string, string[]>();
  const queue = names.entries();
  const worker = async (): Promise<void> => {
    for (const [name, order] of queue) {
      const { records, error = 'it has no address' } = await resolver.addresses(name);
      const now = records.flatMap((record) => addressIn(record)?.text ?? []);
      // A failed lookup must not lift what an earlier one found.
      const addresses = now.length > 0 ? now : [...(earlier.get(name) ?? [])];
      if (addresses.length > 0) found.set(name, addresses);
      else warn(order, faults.unresolvedExclusion(name, error));
    }
  };
  await Promise.all(Array.from({ length: LOOKUPS_AT_ONCE }, worker));
  return { addresses: Object.fromEntries(found), problems };
}
