import { mkdirSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { machineName } from '../base/machine.js';
import {
  type ControlEvent,
  FORMAT,
  filedAs,
  isControl,
  type LedgerEvent,
  type LedgerRecord,
} from '../records/events.js';
import { leafOf } from '../records/leaf.js';
import { Frontier } from '../records/merkle.js';
import { overdueAt, type Perishable, type Retention, retentionOf } from '../records/retention.js';
import { Disposal, itemsNamedBy } from './disposal.js';
import { FENCE, refuseIfFenced } from './fence.js';
import { LedgerKeys } from './keys.js';
import { openStore } from './location.js';
import { ItemOpener, SEPARATED, sealInPacks, type Unsealed } from './packs.js';
import { LedgerReader } from './reader.js';
import { seal } from './seal.js';
import {
  ITEM_PAGE,
  type Item,
  Overtaken,
  type Row,
  type Store,
  StoreFault,
  scanRows,
} from './store.js';
import { tamperingEvents } from './tampering.js';

/** While records flow, a checkpoint is signed at least this often. */
const CHECKPOINT_EVERY_MS = 1000;
/** How long a gate that is only watching may take to see that its ledger has moved. */
const FENCE_EVERY_MS = 200;

/** A write to the ledger. No other process writes until it ends. */
export interface Transaction {
  /** Never earlier than the last record, whatever the clock says. */
  readonly now: number;
  /** By how many milliseconds the clock is earlier than that. */
  readonly behind: number;
  /** The time of the last record before this write. */
  readonly latest: number;
  readonly time: string;
  /** The index that the next record will have. */
  readonly next: number;
  /** How many items each class has, if the write asked. */
  readonly census: ReadonlyMap<string, number> | undefined;
  /** Throws unless the write named it in `meters`, since only those have been read. */
  meter(key: string): string | undefined;
  /** An empty value deletes it. */
  setMeter(key: string, value: string): void;
  /** The attachment is kept encrypted, outside the record, so that it can be destroyed. */
  append(event: LedgerEvent, attachment?: Buffer): number;
}

export interface WriteOptions {
  readonly meters?: readonly string[] | undefined;
  /** Signs a checkpoint, as a write with a control record always does. */
  readonly checkpoint?: boolean | undefined;
  /** Dates records by the clock, even before the last record. Only a `clock_correction` may. */
  readonly byClock?: boolean | undefined;
  /** Counts the items of each class, for `Transaction.census`. */
  readonly census?: boolean | undefined;
  /** For `separate`. */
  readonly resealed?: readonly Item[] | undefined;
  /** Saves a server's round trip, but rejects with `Overtaken` if another process has written first. */
  readonly guess?: boolean | undefined;
}

export interface Committed {
  readonly event: LedgerEvent;
  readonly leaf: string;
}

/** Is told of the records that this process has written. It must not throw. */
export interface Watcher {
  committed(records: readonly Committed[]): void;
  /** Resolves once it has no more use for the ledger. */
  settled?(): Promise<void>;
}

export function operatorName(): string {
  if (process.env.REMIT_OPERATOR) return process.env.REMIT_OPERATOR;
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    return `${process.getuid?.()}@${hostname()}`;
  }
}

/** Appends records, and keeps up with the control records of every process. */
export class Ledger extends LedgerReader {
  readonly keys: LedgerKeys;
  /** Every control record seen so far, in order. */
  readonly control: LedgerRecord<ControlEvent>[] = [];
  /** The time of the last record that this process knows of. */
  latest = 0;
  readonly watchers: Watcher[] = [];
  readonly #opener: ItemOpener;
  readonly #separate = new Set<number>();
  readonly #operator = operatorName();
  readonly #machine = machineName();
  /** Every control record before this index is in `control`. */
  #seen = 0;
  #signedAt = Number.NEGATIVE_INFINITY;
  #unfencedAt = Number.NEGATIVE_INFINITY;
  #unsigned = false;
  #retention: Retention | null = null;
  #unlocked = 0;
  /** True at first, since another process may have died before it had scrubbed the store. */
  #unscrubbed = true;

  private constructor(store: Store, keys: LedgerKeys) {
    super(store);
    this.keys = keys;
    this.#opener = new ItemOpener(store, keys.vault);
  }

  /** Opens the ledger in an engagement's private folder, and starts one if there is none. */
  static async open(privateFolder: string): Promise<Ledger> {
    mkdirSync(privateFolder, { recursive: true, mode: 0o700 });
    const store = await openStore(privateFolder);
    try {
      const head = await store.head();
      const empty = head.size === 0;
      const ledger = new Ledger(store, new LedgerKeys(join(privateFolder, 'keys'), empty));
      const key = ledger.keys.signer.verifierKey;
      if (empty) {
        const genesis = { type: 'genesis', format: FORMAT, key } as const;
        await ledger.write((tx) => tx.next === 0 && tx.append(genesis));
      }
      await ledger.#readControl();
      ledger.latest = head.time;
      const [first] = ledger.control;
      if (first?.type !== 'genesis' || first.key !== key) {
        throw new Error('its first record does not name the key in keys/ledger.pem');
      }
      if (first.format > FORMAT) throw new Error('it was written by a newer Remit: upgrade');
      return ledger;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  /** Reads the control records that other processes have written. */
  async catchUp(): Promise<void> {
    await this.#readControl();
    await this.mend();
  }

  /** Records any tampering that reading has found, as the next write would. */
  async mend(): Promise<void> {
    if (this.store.unsettled) await this.write(() => {});
  }

  async #readControl(): Promise<void> {
    if (performance.now() - this.#unfencedAt >= FENCE_EVERY_MS) {
      refuseIfFenced(await this.store.meter(FENCE));
      this.#unfencedAt = performance.now();
    }
    for await (const rows of scanRows(this.store, this.#seen, { controlOnly: true })) {
      this.#absorb(rows);
    }
  }

  /** The due dates, the hold and the close, as of the control records seen so far. */
  get retention(): Retention {
    this.#retention ??= retentionOf(this.control);
    return this.#retention;
  }

  /** The time to decide by. A clock that is set back cannot take it before the last record. */
  get now(): number {
    return Math.max(this.clock, this.latest);
  }

  /** The classes whose date has passed. They are locked, and stay until a command destroys them. */
  get overdue(): Perishable[] {
    return overdueAt(this.retention, this.now);
  }

  /** The classes that cannot be read or stored. */
  get locked(): Perishable[] {
    return this.#unlocked > 0 ? [] : this.overdue;
  }

  /** Opens what is overdue to `work`, for the copies and the report that precede its destruction. */
  async unlocked<T>(work: () => Promise<T>): Promise<T> {
    this.#unlocked++;
    try {
      return await work();
    } finally {
      this.#unlocked--;
    }
  }

  /** Runs `work` with `control` up to date, and resolves once all that it appended is committed. */
  async write<T>(work: (tx: Transaction) => T, options: WriteOptions = {}): Promise<T> {
    const intent = {
      controlFrom: this.#seen,
      meters: [FENCE, ...(options.meters ?? [])],
      census: options.census,
      guess: options.guess,
    };
    let result: T | undefined;
    let committed = (): void => {};
    let tampered = false;
    await this.store.transact(intent, (snapshot) => {
      const { now: clock, head, control, meters, census, tampering } = snapshot;
      refuseIfFenced(meters.get(FENCE));
      if (head.size < this.#seen) throw new StoreFault('it has lost records that were committed');
      this.#absorb(control);
      const tree = new Frontier(head.size, head.frontier);
      const rows: Row[] = [];
      const records: Committed[] = [];
      const changed = new Map<string, string>();
      const items: Item[] = [];
      const captures: Unsealed[] = [];
      const now = options.byClock && !tampering ? clock : Math.max(clock, head.time);
      this.latest = head.time;
      const time = new Date(now).toISOString();
      let last = head.last;
      let declared: Set<string> | undefined;
      const disposal = new Disposal(this.locked, this.#separate);
      // No getter: V8 puts one in its old space, from where it keeps all these records alive.
      const tx: Transaction & { next: number } = {
        now,
        behind: now - clock,
        latest: head.time,
        time,
        next: tree.size,
        census,
        meter: (key) => {
          declared ??= new Set(intent.meters);
          if (!declared.has(key)) throw new Error(`the meter "${key}" was not asked for`);
          return (changed.get(key) ?? meters.get(key)) || undefined;
        },
        setMeter: (key, value) => changed.set(key, value),
        append: (event, attachment) => {
          const index = tree.size;
          const stamp = {
            index,
            time,
            prev: last,
            operator: this.#operator,
            machine: this.#machine,
          };
          const leaf = leafOf(event, stamp);
          last = tree.appendRecord(leaf);
          tx.next = tree.size;
          records.push({ event, leaf });
          rows.push({ index, leaf, control: isControl(event), filed: filedAs(event) });
          disposal.follow(event);
          if (attachment && disposal.keeps(event, index)) {
            if (event.type === 'capture') captures.push({ index, content: attachment });
            else items.push(seal(this.keys.vault, index, attachment));
          }
          return index;
        },
      };
      tampered = tampering !== undefined;
      if (tampering === undefined) result = work(tx);
      else for (const event of tamperingEvents(tampering, tx.next, this.control)) tx.append(event);
      const { classes, destroy } = disposal.change;
      for (const item of sealInPacks(this.keys.vault, captures)) items.push(item);
      const { resealed } = options;
      const { size } = tree;
      const overdue = rows.length > 0 && performance.now() - this.#signedAt >= CHECKPOINT_EVERY_MS;
      const weighty = rows.some((row) => row.control) || destroy !== undefined;
      const sign = weighty || options.checkpoint || overdue;
      const checkpoint = sign
        ? { size, note: this.keys.signer.sign(size, tree.root()) }
        : undefined;
      committed = () => {
        this.#absorb(rows.filter((row) => row.control));
        if (rows.length > 0 && size >= this.#seen) this.latest = now;
        this.#seen = Math.max(this.#seen, size);
        this.#unsigned = !sign && (this.#unsigned || rows.length > 0);
        if (sign) this.#signedAt = performance.now();
        if (destroy) this.#unscrubbed = true;
        for (const watcher of this.watchers) watcher.committed(records);
      };
      const next = { size, frontier: tree.pack(), last, time: now };
      return { rows, head: next, checkpoint, meters: changed, items, resealed, classes, destroy };
    });
    committed();
    // `work` runs after the stop, which it must see.
    if (tampered) return this.write(work, options);
    if (this.#unscrubbed) {
      this.#unscrubbed = false;
      // The write stands. If this fails, the store keeps it for the next process.
      await this.store.scrub().catch(() => {});
    }
    return result as T;
  }

  /** How many items each class has. */
  async census(): Promise<ReadonlyMap<string, number>> {
    let counts: ReadonlyMap<string, number> = new Map();
    await this.store.transact({ controlFrom: this.#seen, census: true }, ({ head, census }) => {
      counts = census ?? counts;
      return { rows: [], head };
    });
    return counts;
  }

  /** Appends one event, and gives its index. */
  async record(event: LedgerEvent): Promise<number> {
    const named = itemsNamedBy(event);
    if (named.length > 0) await this.separate(named);
    return this.write((tx) => tx.append(event));
  }

  /** Takes these items' packs apart. It must precede a write that classes or destroys them one by one. */
  async separate(indexes: readonly number[]): Promise<void> {
    for (const index of indexes) {
      const item = await this.store.item(index);
      const resealed = item ? await this.#opener.separated(item) : [];
      if (resealed.length > 0)
        await this.write((tx) => tx.setMeter(SEPARATED, String(index)), { resealed });
      this.#separate.add(index);
    }
  }

  /** What was attached to a record. Null if nothing was, or it is destroyed or locked. */
  async attachment(index: number): Promise<Buffer | null> {
    const item = await this.store.item(index);
    if (!item) return null;
    const due: readonly (string | null)[] = this.locked;
    if (due.length > 0 && due.includes(await this.store.classOf(index))) return null;
    return this.#opener.open(item);
  }

  /** What `read` makes of each `attachment` of these records, read in pages. Damaged ones are left out. */
  async attachments<T>(
    indexes: readonly number[],
    read: (bytes: Buffer, index: number) => T,
  ): Promise<Map<number, T>> {
    const found = new Map<number, T>();
    for (let rest = indexes.toSorted((a, b) => a - b); rest.length > 0; ) {
      const asked = rest.slice(0, ITEM_PAGE.count);
      const page = await this.store.items(-1, asked);
      const due: readonly string[] = this.locked;
      for (const item of page) {
        try {
          const bytes = due.includes(item.class) ? null : await this.#opener.open(item);
          if (bytes) found.set(item.index, read(bytes, item.index));
        } catch {
          // Whoever asks for it alone is told.
        }
      }
      const last = page.at(-1)?.index ?? (asked.at(-1) as number);
      rest = rest.filter((index) => index > last);
    }
    return found;
  }

  /** Signs a checkpoint over all that is there now. */
  async checkpoint(): Promise<string> {
    await this.write(() => {}, { checkpoint: true });
    return ((await this.store.lastCheckpoint()) as { note: string }).note;
  }

  /** Signs what this process has left outside a checkpoint, once that has waited long enough. */
  async settle(): Promise<void> {
    if (this.#unsigned && performance.now() - this.#signedAt >= CHECKPOINT_EVERY_MS) {
      this.#signedAt = performance.now();
      await this.write(() => {}, { checkpoint: true, guess: true }).catch((error: unknown) =>
        error instanceof Overtaken ? this.checkpoint() : Promise.reject(error),
      );
    }
  }

  /** Erases all that remains in the store of destroyed items. */
  scrub(): Promise<void> {
    return this.store.scrub();
  }

  /** Where the store can, it calls `listener` soon after any control record. Polling is still needed. */
  async onControl(listener: () => void): Promise<void> {
    await this.store.onControl?.(listener);
  }

  /** Fails all that waits for the database server, at once. The next call connects afresh. */
  hangUp(): void {
    this.store.server?.hangUp();
  }

  /** Closes without a last checkpoint, for a store that does not answer. */
  abandon(): Promise<void> {
    return this.store.close();
  }

  async close(): Promise<void> {
    try {
      for (const watcher of this.watchers) await watcher.settled?.();
      if (this.#unsigned) await this.checkpoint();
    } finally {
      await this.store.close();
    }
  }

  #absorb(rows: readonly Row[]): void {
    for (const { index, leaf } of rows) {
      if (index < this.#seen) continue;
      const record = JSON.parse(leaf) as LedgerRecord<ControlEvent>;
      this.control.push(record);
      if (record.type === 'clock_correction') this.latest = Date.parse(record.time);
      this.#seen = index + 1;
      this.#retention = null;
    }
  }
}
