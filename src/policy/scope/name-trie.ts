import { addToGroup, type RuleGroup } from './bucket.js';
import { matchesGlob } from './glob.js';
import type { NamePattern } from './pattern.js';
import type { Rule } from './rule.js';

/** Labels with a `*`, filed by their fixed ends, so that only a few are tried for any label. */
interface Globs {
  readonly endLengths: [number, number][];
  readonly byEnds: Map<string, Map<string, NameTrie>>;
}

/** Name patterns by label, from the right. A search costs one step per label of the name. */
export class NameTrie {
  #children: Map<string, NameTrie> | null = null;
  #globs: Globs | null = null;
  #self: RuleGroup | null = null;
  #below: RuleGroup | null = null;

  add({ name, self, below }: NamePattern, rule: Rule): void {
    let node: NameTrie = this;
    for (const label of name.split('.').reverse()) node = node.#child(label);
    if (self) node.#self = addToGroup(node.#self, rule);
    if (below) node.#below = addToGroup(node.#below, rule);
  }

  /** Adds to `found` the groups that match the first `end` characters of `name`. */
  search(name: string, end: number, found: RuleGroup[]): void {
    if (end < 0) {
      if (this.#self) found.push(this.#self);
      return;
    }
    if (this.#below) found.push(this.#below);
    if (!this.#children && !this.#globs) return;
    const dot = end === 0 ? -1 : name.lastIndexOf('.', end - 1);
    const label = name.slice(dot + 1, end);
    this.#children?.get(label)?.search(name, dot, found);
    if (!this.#globs) return;
    for (const [head, tail] of this.#globs.endLengths) {
      if (head + tail > label.length) continue;
      const ends = `${label.slice(0, head)}*${label.slice(label.length - tail)}`;
      for (const [glob, node] of this.#globs.byEnds.get(ends) ?? []) {
        if (glob === ends || matchesGlob(glob.split('*'), label)) node.search(name, dot, found);
      }
    }
  }

  #child(label: string): NameTrie {
    const siblings = label.includes('*') ? this.#globsLike(label) : this.#exact();
    const node = siblings.get(label) ?? new NameTrie();
    siblings.set(label, node);
    return node;
  }

  #exact(): Map<string, NameTrie> {
    this.#children ??= new Map();
    return this.#children;
  }

  #globsLike(label: string): Map<string, NameTrie> {
    this.#globs ??= { endLengths: [], byEnds: new Map() };
    const { endLengths, byEnds } = this.#globs;
    const head = label.slice(0, label.indexOf('*'));
    const tail = label.slice(label.lastIndexOf('*') + 1);
    if (!endLengths.some(([a, b]) => a === head.length && b === tail.length)) {
      endLengths.push([head.length, tail.length]);
    }
    const siblings = byEnds.get(`${head}*${tail}`) ?? new Map<string, NameTrie>();
    byEnds.set(`${head}*${tail}`, siblings);
    return siblings;
  }
}
