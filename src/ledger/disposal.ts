// What one transaction does to the vault: the classes that it sets, and the items that it destroys.
import type { LedgerEvent } from '../records/events.js';
import { classAtBirth } from '../records/retention.js';
import type { Change } from './store.js';

/** The items that a record classes or destroys one by one. */
export function itemsNamedBy(event: LedgerEvent): readonly number[] {
  if (event.type === 'classification') return [event.item];
  return (event.type === 'destruction' && event.items) || [];
}

export class Disposal {
  readonly #locked: readonly string[];
  readonly #separate: ReadonlySet<number>;
  readonly #classes = new Map<number, string>();
  readonly #items: number[] = [];
  readonly #wholeClasses: string[] = [];

  /** `separate` has the items that are known to be in no pack. */
  constructor(locked: readonly string[], separate: ReadonlySet<number>) {
    this.#locked = locked;
    this.#separate = separate;
  }

  /** Does what a record says, so that the record and the deed are one commit. */
  follow(event: LedgerEvent): void {
    for (const item of itemsNamedBy(event))
      if (!this.#separate.has(item)) throw new Error(`item ${item} may still be in a pack`);
    if (event.type === 'classification') this.#classes.set(event.item, event.class);
    if (event.type !== 'destruction') return;
    if (event.class) this.#wholeClasses.push(event.class);
    for (const item of event.items ?? []) this.#items.push(item);
  }

  /** Whether this record's attachment may be stored: nothing is added to a locked class. */
  keeps(event: LedgerEvent, index: number): boolean {
    const its = classAtBirth(event);
    if (this.#locked.includes(its)) return false;
    if (its !== 'restricted') this.#classes.set(index, its);
    return true;
  }

  get change(): Pick<Change, 'classes' | 'destroy'> {
    const any = this.#items.length + this.#wholeClasses.length > 0;
    const destroy = any ? { items: this.#items, classes: this.#wholeClasses } : undefined;
    return { classes: this.#classes, destroy };
  }
}
