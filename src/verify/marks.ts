const PAGE = 65_536;

/** A set of record indexes, at one bit each. */
export class Marks {
  readonly #pages = new Map<number, Uint8Array>();

  add(index: number): void {
    const number = Math.floor(index / PAGE);
    const page = this.#pages.get(number) ?? new Uint8Array(PAGE / 8);
    this.#pages.set(number, page);
    const byte = (index % PAGE) >> 3;
    page[byte] = (page[byte] as number) | (1 << (index % 8));
  }

  has(index: number): boolean {
    if (!Number.isSafeInteger(index)) return false;
    const byte = this.#pages.get(Math.floor(index / PAGE))?.[(index % PAGE) >> 3] ?? 0;
    return (byte & (1 << (index % 8))) !== 0;
  }
}
