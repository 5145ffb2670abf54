// Collections that stop growing, so that a report's memory does not depend on the ledger's size.

/** The first so many of something, and how many came after them. */
export interface Listed<T> {
  readonly items: T[];
  more: number;
}

export const MAX_LISTED = 500;

export const listed = <T>(): Listed<T> => ({ items: [], more: 0 });

export function list<T>(into: Listed<T>, item: T): void {
  if (into.items.length < MAX_LISTED) into.items.push(item);
  else into.more++;
}

/** A row for each of the first so many keys. `more` counts the times that another was asked for. */
export class Rows<Row> {
  readonly #rows = new Map<string, Row>();
  #more = 0;

  at(key: string, make: () => Row): Row | undefined {
    const row = this.#rows.get(key);
    if (row) return row;
    if (this.#rows.size < MAX_LISTED) return this.#rows.set(key, make()).get(key);
    this.#more++;
    return undefined;
  }

  result(): Listed<Row> {
    return { items: [...this.#rows.values()], more: this.#more };
  }
}
