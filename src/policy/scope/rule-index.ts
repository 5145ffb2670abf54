import { blocks } from './address.js';
import { addToGroup, Bucket, type RuleGroup } from './bucket.js';
import { NameTrie } from './name-trie.js';
import type { Key, Rule, RuleSet } from './rule.js';

const NONE: readonly Rule[] = [];

/** Finds the rules for a host, at a cost set by the host's length and not by their number. */
export class RuleIndex implements RuleSet {
  readonly rules: Rule[] = [];
  /** Whether any rule here, or any `except` of one, names a path. */
  hasPaths = false;
  readonly #names = new NameTrie();
  /** Patterns with a `*` in their last label, such as `shop.*`. Any labels may follow them. */
  #openEnded: NameTrie | null = null;
  #everything: RuleGroup | null = null;
  /** Identifiers, and address blocks under their family and leading hex digits. */
  readonly #exact = new Map<string, RuleGroup>();
  readonly #prefixLengths = new Set<number>();

  constructor(rules: Iterable<Rule> = []) {
    for (const rule of rules) this.#add(rule);
  }

  /** The rules whose host matches. Those that cannot match the port or reading may be left out. */
  find(key: Key, port: number | null = null, reading: string | null = null): readonly Rule[] {
    if (this.rules.length === 0) return NONE;
    const groups = this.#groups(key);
    if (groups.length === 0) return NONE;
    if (groups.length === 1 && !(groups[0] instanceof Bucket)) return groups as Rule[];
    const found: Rule[] = [];
    for (const group of groups) {
      if (group instanceof Bucket) group.collect(found, port, reading);
      else found.push(group);
    }
    return found.length > 1 ? [...new Set(found)].sort((a, b) => a.order - b.order) : found;
  }

  #groups({ kind, value }: Key): RuleGroup[] {
    const groups: RuleGroup[] = [];
    if (kind === 'name') {
      this.#names.search(value, value.length, groups);
      for (let end = value.length; this.#openEnded && end > 0; ) {
        this.#openEnded.search(value, end, groups);
        end = value.lastIndexOf('.', end - 1);
      }
    } else {
      for (const length of kind === 'address' ? this.#prefixLengths : [0]) {
        if (length > value.length) continue;
        const group = this.#exact.get(kind === 'address' ? blockKey(value, length) : value);
        if (group) groups.push(group);
      }
    }
    if (this.#everything && kind !== 'identifier') groups.push(this.#everything);
    return groups;
  }

  #add(rule: Rule): void {
    this.rules.push(rule);
    this.hasPaths ||= rule.path !== null || rule.except?.hasPaths === true;
    const { hosts } = rule;
    if (hosts.kind === 'everything') {
      this.#everything = addToGroup(this.#everything, rule);
    } else if (hosts.kind === 'identifier') {
      this.#addExact(hosts.id, rule);
    } else if (hosts.kind === 'addresses') {
      for (const { first, bits } of blocks(hosts.range, 4)) {
        this.#prefixLengths.add(bits / 4);
        this.#addExact(blockKey(first, bits / 4), rule);
      }
    } else if (hosts.name.lastIndexOf('*') > hosts.name.lastIndexOf('.')) {
      this.#openEnded ??= new NameTrie();
      this.#openEnded.add(hosts, rule);
    } else {
      this.#names.add(hosts, rule);
    }
  }

  #addExact(key: string, rule: Rule): void {
    this.#exact.set(key, addToGroup(this.#exact.get(key) ?? null, rule));
  }
}

const blockKey = (hex: string, digits: number): string =>
  (hex.length === 8 ? '4' : '6') + hex.slice(0, digits);
