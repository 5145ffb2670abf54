import type { Rule } from './rule.js';

/** Below this many rules, a scan is faster than a lookup. */
const SCAN_LIMIT = 8;

/** The rules that share one host pattern. Most patterns have one, which needs no bucket. */
export type RuleGroup = Rule | Bucket;

export function addToGroup(group: RuleGroup | null, rule: Rule): RuleGroup {
  if (!group) return rule;
  const bucket = group instanceof Bucket ? group : new Bucket(group);
  bucket.add(rule);
  return bucket;
}

/** Several such rules, filed by path or port once there are many. */
export class Bucket {
  readonly #all: Rule[];
  #filed: { unfiled: Rule[]; byKey: Map<string | number, Rule[]>; depth: number } | null = null;

  constructor(first: Rule) {
    this.#all = [first];
  }

  add(rule: Rule): void {
    this.#all.push(rule);
    if (this.#filed) this.#file(rule);
    else if (this.#all.length > SCAN_LIMIT) {
      this.#filed = { unfiled: [], byKey: new Map(), depth: 0 };
      for (const each of this.#all) this.#file(each);
    }
  }

  /** Adds to `found` every rule that may apply to this port and reading, and perhaps others. */
  collect(found: Rule[], port: number | null, reading: string | null): void {
    const filed = this.#filed;
    if (!filed || port === null || (reading === null && filed.depth > 0)) {
      for (const rule of this.#all) found.push(rule);
      return;
    }
    const lists = [filed.unfiled, filed.byKey.get(port)];
    let prefix = '';
    for (const segment of reading?.toLowerCase().split('/', filed.depth).slice(1) ?? []) {
      prefix += `/${segment}`;
      lists.push(filed.byKey.get(prefix));
    }
    for (const list of lists) for (const rule of list ?? []) found.push(rule);
  }

  #file(rule: Rule): void {
    const filed = this.#filed;
    if (!filed) return;
    const keys = keysOf(rule);
    if (keys.length === 0) filed.unfiled.push(rule);
    for (const key of keys) {
      if (typeof key === 'string') filed.depth = Math.max(filed.depth, key.split('/').length);
      const list = filed.byKey.get(key);
      if (list) list.push(rule);
      else filed.byKey.set(key, [rule]);
    }
  }
}

function keysOf({ path, ports }: Rule): (string | number)[] {
  if (path) {
    const fixed = path.forms.map((form) => form.replace(/\/[^/*]*\*.*/s, '').toLowerCase());
    return fixed.includes('') ? [] : [...new Set(fixed)];
  }
  return ports?.every(([first, last]) => first === last) ? ports.map(([port]) => port) : [];
}
