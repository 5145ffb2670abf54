import type { Range } from './address.js';
import { coversPath } from './path.js';
import type { Pattern } from './pattern.js';
import { hasPort } from './ports.js';

/** One scope entry, compiled. */
export interface Rule extends Pattern {
  /** The entry as written. */
  readonly text: string;
  /** Its position in its list. The first in the file is the one that a decision names. */
  readonly order: number;
  readonly methods: readonly string[] | null;
  readonly resolvesTo: readonly Range[] | null;
  readonly except: RuleSet | null;
}

/** What a rule's host pattern is matched against: a name, an `Address.hex` or an identifier. */
export interface Key {
  readonly kind: 'name' | 'address' | 'identifier';
  readonly value: string;
}

/** A list of rules that can be searched by host. */
export interface RuleSet {
  readonly rules: readonly Rule[];
  readonly hasPaths: boolean;
  find(key: Key, port?: number | null, reading?: string | null): readonly Rule[];
}

/** How much of what was asked about a rule applies to. A null port or path asks about all. */
export type Extent = 'all' | 'some' | 'none';

export function extentOf(rule: Pattern, port: number | null, reading: string | null): Extent {
  if (rule.ports && port !== null && !hasPort(rule.ports, port)) return 'none';
  if (rule.path && reading !== null && !coversPath(rule.path, reading)) return 'none';
  return (rule.ports && port === null) || (rule.path && reading === null) ? 'some' : 'all';
}
