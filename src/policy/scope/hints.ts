// What is no fault in a scope, but is worth a second look before it is signed.
import { isPrivate, type Range } from './address.js';
import { sampleOf } from './lint.js';
import { entryFaults as faults } from './messages.js';
import { hasPort } from './ports.js';
import type { Rule } from './rule.js';
import type { Scope, ValueDiagnostic } from './scope.js';

type Ranged = Rule & { readonly range: Range };

const hint = (
  { order }: Rule,
  note: Pick<ValueDiagnostic, 'message' | 'fix'>,
): ValueDiagnostic => ({
  ...note,
  severity: 'warning',
  at: ['in_scope_targets', order],
});

const rangesIn = ({ included }: Scope): Ranged[] =>
  included.rules.flatMap((rule) =>
    rule.hosts.kind === 'addresses' ? { ...rule, range: rule.hosts.range } : [],
  );

export function privateRanges(scope: Scope): ValueDiagnostic[] {
  const [first, ...more] = rangesIn(scope).filter(({ range }) => isPrivate(range));
  return first ? [hint(first, faults.privateRange(first.text, more.length))] : [];
}

/** Entries for the same addresses are left out: they repeat, or differ in ports or paths. */
export function overlappingRanges(scope: Scope): ValueDiagnostic[] {
  const order = (a: string, b: string): number =>
    a.length - b.length || Number(a > b) - Number(a < b);
  const hints: ValueDiagnostic[] = [];
  let open: Ranged | undefined;
  for (const rule of rangesIn(scope).sort((a, b) => order(a.range.first, b.range.first))) {
    const { first, last } = rule.range;
    const same = open?.range.first === first && open.range.last === last;
    if (open && !same && order(first, open.range.last) <= 0)
      hints.push(hint(rule, faults.overlap(rule.text, open.text)));
    if (!open || order(last, open.range.last) > 0) open = rule;
  }
  return hints;
}

const FRAGILE = Object.entries({
  // SQL Server, Oracle, MySQL, PostgreSQL, Redis, MongoDB
  databases: [1433, 1521, 3306, 5432, 6379, 27017],
  // Kerberos, LDAP, LDAPS, Active Directory's global catalogue
  directories: [88, 389, 636, 3268, 3269],
  // S7, Modbus, IEC 104, OPC UA, DNP3, EtherNet/IP
  'control systems': [102, 502, 2404, 4840, 20000, 44818],
});

/** One hint, at the first entry that is a network or names such a port. */
export function fragilePorts(scope: Scope): ValueDiagnostic[] {
  for (const rule of scope.included.rules) {
    const { hosts, ports } = rule;
    const network = hosts.kind === 'addresses' && hosts.range.first !== hosts.range.last;
    if (!ports && !network) continue;
    const isOpen = (port: number): boolean =>
      (!ports || hasPort(ports, port)) &&
      !scope.excluded
        .find(sampleOf(hosts), port)
        .some((out) => !out.path && out.ports && hasPort(out.ports, port));
    const open = FRAGILE.filter(([, usual]) => usual.some(isOpen));
    if (open.length === 0) continue;
    const kinds = open.map(([kind]) => kind);
    const numbers = open.flatMap(([, usual]) => usual.filter(isOpen));
    return [hint(rule, faults.fragilePorts(rule.text, kinds, numbers))];
  }
  return [];
}
