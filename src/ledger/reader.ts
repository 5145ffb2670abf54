// The questions that the rest of Remit may ask of a ledger. Only this folder knows the store's tables.
import type { LedgerEvent, LedgerRecord } from '../records/events.js';
import { type Item, type Store, scanRows } from './store.js';

/** A record as its canonical JSON, so that a long scan can pass over it without parsing it. */
export interface RawRecord {
  readonly index: number;
  readonly leaf: string;
}

type RecordType = LedgerEvent['type'];
type RecordOf<Type extends RecordType> = LedgerRecord<LedgerEvent & { type: Type }>;

interface Selection {
  readonly backwards?: boolean | undefined;
  /** Only the types that `filedAs` names can be found by type. */
  readonly type?: RecordType | undefined;
  /** Only decisions that refused. */
  readonly refused?: boolean | undefined;
}

const METER_PAGE = 2000;

/** Reads a ledger. It needs no key, and takes no lock. */
export class LedgerReader {
  /** For ledger/ alone. The linter refuses its use elsewhere. */
  readonly store: Store;

  constructor(store: Store) {
    this.store = store;
  }

  /** Whether it is in a team's database, which is reached over a network. */
  get onServer(): boolean {
    return this.store.server !== undefined;
  }

  /** The store's clock, which is this machine's unless the store is a server. */
  get clock(): number {
    return this.store.server?.now() ?? Date.now();
  }

  /** Sets `clock` by the server's, if there is one. */
  async syncClock(): Promise<void> {
    await this.store.server?.readClock();
  }

  /** How many records there are. */
  async size(): Promise<number> {
    return (await this.store.head()).size;
  }

  /** The time of the last record, in milliseconds since 1970. */
  async lastTime(): Promise<number> {
    return (await this.store.head()).time;
  }

  async recordAt(index: number): Promise<LedgerRecord | null> {
    const [found] = await this.page(index, 1);
    return found?.index === index ? JSON.parse(found.leaf) : null;
  }

  /** The first record of this type at `from` or after it. */
  async nextOfType<Type extends RecordType>(
    type: Type,
    from: number,
  ): Promise<RecordOf<Type> | null> {
    const [found] = await this.page(from, 1, { type });
    return found ? JSON.parse(found.leaf) : null;
  }

  /** Every record of these types, in order. */
  async recordsOfType<Type extends RecordType>(...types: Type[]): Promise<RecordOf<Type>[]> {
    const records: RecordOf<Type>[] = [];
    for (const type of types) {
      for await (const page of this.scan(0, { type })) {
        for (const { leaf } of page) records.push(JSON.parse(leaf));
      }
    }
    return records.sort((a, b) => a.index - b.index);
  }

  /** Up to `limit` records from `from` on, or from there back. */
  page(
    from: number,
    limit: number,
    { backwards, type, refused }: Selection = {},
  ): Promise<RawRecord[]> {
    return this.store.rows({ from, limit, backwards, filed: type, refused });
  }

  /** Every record from `from` on, or from there back, a page at a time. */
  scan(from: number, { backwards, type, refused }: Selection = {}): AsyncGenerator<RawRecord[]> {
    return scanRows(this.store, from, { backwards, filed: type, refused });
  }

  /**
   * The first record that is dated `since` or later, and the one after the last that is dated `until`
   * or earlier. Times rise from each correction of the clock to the next.
   */
  async indexesBetween(since?: number, until?: number): Promise<{ from: number; end: number }> {
    const size = await this.size();
    const starts = [0, ...(await this.recordsOfType('clock_correction')).map(({ index }) => index)];
    let [from, end] = [size, 0];
    for (const [at, low] of starts.entries()) {
      const high = starts[at + 1] ?? size;
      const first = since === undefined ? low : await this.#indexAt(since, low, high);
      const after = until === undefined ? high : await this.#indexAt(until + 1, low, high);
      if (first < high) from = Math.min(from, first);
      if (after > low) end = after;
    }
    return { from, end: until === undefined ? Number.POSITIVE_INFINITY : end };
  }

  /** The class of what is attached to a record. Null if nothing was, or it is destroyed. */
  classOf(index: number): Promise<string | null> {
    return this.store.classOf(index);
  }

  /** What is attached to a record, still encrypted. */
  sealedAttachment(index: number): Promise<Item | null> {
    return this.store.item(index);
  }

  meter(key: string): Promise<string | null> {
    return this.store.meter(key);
  }

  async *meters(): AsyncGenerator<[key: string, value: string]> {
    for (let above: string | undefined = ''; above !== undefined; ) {
      const page = await this.store.meters(above, METER_PAGE);
      yield* page;
      above = page.at(-1)?.[0];
    }
  }

  /** The index of the first record in a stretch of rising times that is at or after `time`. */
  async #indexAt(time: number, low: number, high: number): Promise<number> {
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const record = await this.recordAt(middle);
      if (record && Date.parse(record.time) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
