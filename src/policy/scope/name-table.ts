// The rules for plain names, and for the names below each. It is a hash table in typed arrays: in a
// large scope most of a decision's time is waiting for memory. Here a name that is not listed costs
// one read, and one that is costs two more that do not wait for each other.
import { type Shelf, shelve } from './bucket.js';
import type { Rule } from './rule.js';

const DOT = 46;

/** FNV-1a, from a name's end, so that one pass gives the hash of each suffix. */
const SEED = 0x811c9dc5 | 0;
const mix = (hash: number, unit: number): number => Math.imul(hash ^ unit, 0x01000193);

/** A slot is a hash, where its name is in `#text`, and the places in `#shelves` of its two sides. */
const [NAME, SELF, BELOW, WIDTH] = [1, 2, 3, 4];

export class NameTable {
  /** Never more than half are taken. */
  #slots = new Int32Array(8 * WIDTH);
  #taken = 0;
  /** Each name, after its length. Here and in `#shelves`, place 0 stands for none. */
  #text = new Uint16Array(64);
  #textEnd = 1;
  readonly #shelves: (Shelf | null)[] = [null];

  /** Files a rule for a name itself, or for all below it. */
  add(name: string, side: 'self' | 'below', rule: Rule): void {
    let hash = SEED;
    for (let at = name.length - 1; at >= 0; at--) hash = mix(hash, name.charCodeAt(at));
    const found = this.#find(hash, name, 0);
    const cell = (found < 0 ? this.#take(hash, name) : found) + (side === 'self' ? SELF : BELOW);
    const place = this.#slots[cell] || this.#shelves.length;
    this.#shelves[place] = shelve(this.#shelves[place] ?? null, rule);
    this.#slots[cell] = place;
  }

  collect(name: string, shelves: Shelf[]): void {
    if (this.#taken === 0) return;
    let hash = SEED;
    for (let at = name.length - 1; at >= -1; at--) {
      const unit = at < 0 ? DOT : name.charCodeAt(at);
      const slot = unit === DOT ? this.#find(hash, name, at + 1) : -1;
      const place = slot < 0 ? 0 : (this.#slots[slot + (at < 0 ? SELF : BELOW)] as number);
      if (place > 0) shelves.push(this.#shelves[place] as Shelf);
      hash = mix(hash, unit);
    }
  }

  /** The slot for what `name` has from `start` on, or -1. */
  #find(hash: number, name: string, start: number): number {
    const slots = this.#slots;
    for (let at = this.#home(hash); slots[at + NAME] !== 0; at = this.#next(at)) {
      if (slots[at] === hash && this.#spells(slots[at + NAME] as number, name, start)) return at;
    }
    return -1;
  }

  #spells(from: number, name: string, start: number): boolean {
    const text = this.#text;
    if (text[from] !== name.length - start) return false;
    for (let at = start; at < name.length; at++)
      if (text[from + 1 + at - start] !== name.charCodeAt(at)) return false;
    return true;
  }

  #home(hash: number): number {
    return ((hash ^ (hash >>> 15)) << 2) & (this.#slots.length - 1);
  }

  #next(slot: number): number {
    return (slot + WIDTH) & (this.#slots.length - 1);
  }

  #vacancy(hash: number): number {
    let at = this.#home(hash);
    while (this.#slots[at + NAME] !== 0) at = this.#next(at);
    return at;
  }

  #take(hash: number, name: string): number {
    const old = this.#slots;
    if (++this.#taken * 2 * WIDTH > old.length) {
      this.#slots = new Int32Array(old.length * 2);
      for (let at = 0; at < old.length; at += WIDTH) {
        if (old[at + NAME] !== 0)
          this.#slots.set(old.subarray(at, at + WIDTH), this.#vacancy(old[at] as number));
      }
    }
    const slot = this.#vacancy(hash);
    this.#slots[slot] = hash;
    this.#slots[slot + NAME] = this.#keep(name);
    return slot;
  }

  #keep(name: string): number {
    const from = this.#textEnd;
    this.#textEnd += 1 + name.length;
    if (this.#textEnd > this.#text.length) {
      const longer = new Uint16Array(this.#textEnd * 2);
      longer.set(this.#text);
      this.#text = longer;
    }
    this.#text[from] = name.length;
    for (let at = 0; at < name.length; at++) this.#text[from + 1 + at] = name.charCodeAt(at);
    return from;
  }
}
