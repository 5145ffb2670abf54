// Pairs lines with entries, one to one.

import { firstWhere } from './traffic.js';

/** From the earliest to the latest that an entry's line can be dated. */
export interface Windows {
  opens(entry: number): number;
  closes(entry: number): number;
}

export interface Pairing {
  readonly used: number[];
  /** The lines that got no entry. */
  readonly left: number[];
}

/**
 * Leaves as few lines as can be: each takes, of the entries open at its time, the one that closes first.
 * Lines come in order of `timeOf`, and entries in order of `opens`.
 */
export function pair(
  lines: Iterable<number>,
  timeOf: (line: number) => number,
  entries: ArrayLike<number>,
  { opens, closes }: Windows,
): Pairing {
  const open = new Heap(closes);
  const [used, left]: [number[], number[]] = [[], []];
  let next = 0;
  for (const line of lines) {
    const time = timeOf(line);
    while (next < entries.length && opens(entries[next] as number) <= time)
      open.push(entries[next++] as number);
    let entry = open.pop();
    while (entry !== undefined && closes(entry) < time) entry = open.pop();
    if (entry === undefined) left.push(line);
    else used.push(entry);
  }
  return { used, left };
}

/** Gives the item with the smallest key first. */
class Heap {
  readonly #items: number[] = [];
  readonly #key: (at: number) => number;

  constructor(keyOf: (item: number) => number) {
    this.#key = (at) => (at < this.#items.length ? keyOf(this.#items[at] as number) : Infinity);
  }

  push(item: number): void {
    let at = this.#items.push(item) - 1;
    for (; at > 0 && this.#key((at - 1) >> 1) > this.#key(at); at = (at - 1) >> 1)
      this.#swap(at, (at - 1) >> 1);
  }

  pop(): number | undefined {
    if (this.#items.length > 1) this.#swap(0, this.#items.length - 1);
    const top = this.#items.pop();
    for (let at = 0; ; ) {
      const child = 2 * at + (this.#key(2 * at + 2) < this.#key(2 * at + 1) ? 2 : 1);
      if (this.#key(child) >= this.#key(at)) return top;
      this.#swap(at, child);
      at = child;
    }
  }

  #swap(a: number, b: number): void {
    const kept = this.#items[a] as number;
    this.#items[a] = this.#items[b] as number;
    this.#items[b] = kept;
  }
}

/** Whether a time lies in the window of any of these entries, which come in order of `opens`. */
export function anyOpen(entries: Iterable<number>, windows: Windows): (time: number) => boolean {
  const [starts, ends]: [number[], number[]] = [[], []];
  for (const entry of entries) {
    const [opens, closes] = [windows.opens(entry), windows.closes(entry)];
    if (opens > (ends.at(-1) ?? -Infinity)) {
      starts.push(opens);
      ends.push(closes);
    } else ends.push(Math.max(ends.pop() as number, closes));
  }
  return (time) =>
    time <= (ends[firstWhere(starts.length, (at) => (starts[at] as number) > time) - 1] ?? -1);
}
