// What a database must do to hold a ledger. It keeps bytes, lets one writer in at a time, and judges nothing.
import { codeOf } from '../base/errors.js';

/** A store could not do what was asked. The message holds no password. */
export class StoreFault extends Error {
  /** The database's own, if it gave one. */
  readonly code: string;

  constructor(message: string, code = '') {
    super(message);
    this.code = code;
  }
}

/** The snapshot of a transaction was a wrong guess, so nothing of it was written. */
export class Overtaken extends Error {}

export const isStoreFault = (error: unknown): boolean =>
  error instanceof StoreFault || codeOf(error).startsWith('SQLITE_');

/** @package */
export interface Row {
  readonly index: number;
  /** The record's canonical JSON: the bytes that are hashed. */
  readonly leaf: string;
  readonly control: boolean;
  /** `filedAs`. */
  readonly filed: string | null;
}

export interface Head {
  readonly size: number;
  /** `Frontier.pack()`. */
  readonly frontier: Buffer;
  /** The last record's leaf hash in base64, or '' while there is none. */
  readonly last: string;
  /** The last record's time, in milliseconds since 1970. */
  readonly time: number;
}

/** What is attached to a record, encrypted: see seal.ts. */
export interface Item {
  readonly index: number;
  readonly seed: Buffer;
  readonly sealed: Buffer;
}

export interface ClassedItem extends Item {
  readonly class: string;
}

/** A page of items ends at this count, or with the item that takes it past these bytes. */
export const ITEM_PAGE = { count: 500, bytes: 4 * 2 ** 20 } as const;

/** The class of an item that has been given none. */
export const UNCLASSIFIED = 'restricted';

export interface StoredCheckpoint {
  readonly size: number;
  readonly note: string;
}

export interface Intent {
  /** The index from which control rows are wanted. */
  readonly controlFrom: number;
  readonly meters?: readonly string[] | undefined;
  /** Whether a change of meters alone must survive a power cut, as any other change does. */
  readonly durable?: boolean | undefined;
  readonly census?: boolean | undefined;
  /** Lets a server's store guess the snapshot, and reject with `Overtaken` if that was wrong. */
  readonly guess?: boolean | undefined;
}

export interface Snapshot {
  /** It was not read. `work` may throw `Overtaken` to be given one that was. */
  readonly guessed?: boolean | undefined;
  /** The store's clock, in milliseconds since 1970. */
  readonly now: number;
  readonly head: Head;
  readonly control: readonly Row[];
  /** Values that gates share and that are no part of the record, such as rate tokens. */
  readonly meters: ReadonlyMap<string, string>;
  /** How many items each class has, if the intent asked. */
  readonly census?: ReadonlyMap<string, number> | undefined;
  /** What someone without the keys has done to the store. A change with rows puts it right. */
  readonly tampering?: string | undefined;
}

export interface Change {
  /** The rows from this index on are not genuine, and are set aside before any are added. */
  readonly rejectFrom?: number | undefined;
  readonly rows: readonly Row[];
  readonly head: Head;
  readonly checkpoint?: StoredCheckpoint | undefined;
  /** Earlier checkpoints, for a ledger that is being copied. */
  readonly checkpoints?: readonly StoredCheckpoint[] | undefined;
  /** An empty value deletes the meter. */
  readonly meters?: ReadonlyMap<string, string> | undefined;
  readonly items?: readonly Item[] | undefined;
  /** These take the place of the items with their indexes. One that does not exist is passed over. */
  readonly resealed?: readonly Item[] | undefined;
  /** New classes for items, old or new. One that does not exist is passed over. */
  readonly classes?: ReadonlyMap<number, string> | undefined;
  /** These items, and all of these classes, are removed before the rest of the change is made. */
  readonly destroy?:
    | { readonly items: readonly number[]; readonly classes: readonly string[] }
    | undefined;
}

export const onlyMeters = (change: Change): boolean =>
  !(change.rows.length || change.checkpoint || change.checkpoints?.length) &&
  !(change.items?.length || change.resealed?.length || change.classes?.size || change.destroy);

export interface RowQuery {
  /** The first index wanted: the lowest, or with `backwards` the highest. */
  readonly from: number;
  readonly limit: number;
  readonly backwards?: boolean | undefined;
  readonly controlOnly?: boolean | undefined;
  readonly filed?: string | undefined;
  /** Only those of which `isRefusal` holds. */
  readonly refused?: boolean | undefined;
}

const [DECISION, ALLOWED] = ['"type":"decision"', '"reason":"ok"'];

/**
 * Whether a record is a refused decision. It goes by the bytes that are hashed, in which a text's
 * quotes are escaped, so neither a tool's words nor another column can hide a refusal.
 */
export const isRefusal = (leaf: string): boolean =>
  !leaf.includes(ALLOWED) && leaf.includes(DECISION);

/** `isRefusal` in SQL. Migrations have made indexes of it, so it cannot change. */
export const refusalWhere = (position: 'instr' | 'strpos'): string =>
  `${position}(leaf, '${ALLOWED}') = 0 AND ${position}(leaf, '${DECISION}') > 0`;

/** The code of a fault that `Server.hangUp` caused. */
export const HUNG_UP = 'HUNG_UP';

/** What is special about a store that is reached over a network. */
export interface Server {
  /** Its clock, carried forward from the last reading by this machine's monotonic one. */
  now(): number;
  readClock(): Promise<void>;
  /** Fails all that waits for it, at once. The next call connects afresh. */
  hangUp(): void;
}

/** @package */
export interface Store {
  readonly server?: Server;
  /** A read of the control rows has found something that only a transaction can put right. */
  readonly unsettled?: boolean;
  /**
   * Runs `work` while no other writer can, in any process, and commits all of its change or none.
   * Resolves once that is on the disk. Rejects if `work` throws or the change cannot be committed.
   */
  transact(intent: Intent, work: (snapshot: Snapshot) => Change): Promise<void>;
  head(): Promise<Head>;
  rows(query: RowQuery): Promise<Row[]>;
  item(index: number): Promise<Item | null>;
  /** One `ITEM_PAGE` of the items after that index, in order: of all, or of those `among` these. */
  items(above: number, among?: readonly number[]): Promise<ClassedItem[]>;
  /** Reads a meter outside any transaction. */
  meter(key: string): Promise<string | null>;
  /** Up to `limit` meters after that key, in the store's own order. */
  meters(above: string, limit: number): Promise<[key: string, value: string][]>;
  /** Null where there is no such item. */
  classOf(index: number): Promise<string | null>;
  /**
   * Erases all that remains of destroyed items, whoever destroyed them: free space, journals and
   * old versions. Quick where nothing remains. If it rejects, the next call takes the work up.
   */
  scrub(): Promise<void>;
  /** Up to `limit` checkpoints larger than `above`, the smallest first. */
  checkpoints(above: number, limit: number): Promise<StoredCheckpoint[]>;
  lastCheckpoint(): Promise<StoredCheckpoint | null>;
  /** Where a store can, it calls `listener` soon after any control row. Polling is still needed. */
  onControl?(listener: () => void): Promise<void>;
  close(): Promise<void>;
}

const PAGE = 2000;

/**
 * Every row from `from` on, or from there back, a page at a time.
 * @package
 */
export async function* scanRows(
  store: Store,
  from: number,
  options: Pick<RowQuery, 'backwards' | 'controlOnly' | 'filed' | 'refused'> = {},
): AsyncGenerator<Row[]> {
  for (let next = from; ; ) {
    const page = await store.rows({ ...options, from: next, limit: PAGE });
    if (page.length > 0) yield page;
    if (page.length < PAGE) return;
    next = (page.at(-1) as Row).index + (options.backwards ? -1 : 1);
  }
}
