// A team's ledger as far as holders of its keys wrote it. The database is not trusted: what has
// been added since is never shown, and the next transaction that appends sets it aside.
import type { CheckpointSigner } from '../../records/checkpoint.js';
import { RECORD_TYPES } from '../../records/events.js';
import {
  type Change,
  type Head,
  type Intent,
  Overtaken,
  type Row,
  type RowQuery,
  type Snapshot,
  type Store,
  StoreFault,
  scanRows,
} from '../store.js';
import type { LastSeen } from './last-seen.js';
import type { PostgresStore } from './postgres-store.js';
import {
  digestAfter,
  headText,
  NOTHING,
  openVoucher,
  overOldTail,
  recordIn,
  toLastCheckpoint,
  VOUCHER,
  type Vouched,
  voucherFor,
} from './vouched-head.js';

/** What a head and its voucher transaction out to be. */
interface Finding {
  readonly vouched: Vouched;
  /** The voucher does not say this yet. */
  readonly stale?: boolean;
  readonly tampering?: string | undefined;
  /** Genuine records were changed or removed, which no gate can mend. */
  readonly damaged?: boolean;
}

const EXAMINATIONS = 3;
const RECORDS_NAMED = 100;

const damage = (): StoreFault =>
  new StoreFault(
    'its records were changed or removed in the database. "remit verify" says which, and "remit restore FILE" brings back a backup',
  );

const stateOf = (head: Head, voucher: string | null): string => `${headText(head)}\n${voucher}`;

export class AuthenticatedStore implements Store {
  unsettled = false;
  readonly server: NonNullable<Store['server']>;
  readonly #database: PostgresStore;
  readonly #signer: CheckpointSigner;
  readonly #key: Buffer;
  readonly #lastSeen: LastSeen;
  /** The control rows that have been checked, and what they were checked against. */
  readonly #control: Row[] = [];
  #checked = NOTHING;
  /** Rows before this index need no new look at the voucher. */
  #vouchedSize = 0;
  #examined: { readonly state: string; readonly finding: Finding } | null = null;

  constructor(database: PostgresStore, signer: CheckpointSigner, lastSeen: LastSeen) {
    this.#database = database;
    this.server = database.server;
    this.#signer = signer;
    this.#key = signer.derive('voucher');
    this.#lastSeen = lastSeen;
  }

  async transact(intent: Intent, work: (snapshot: Snapshot) => Change): Promise<void> {
    // A move asks for no control rows, and must be able to fence a ledger that is damaged.
    const judging = intent.controlFrom < Number.MAX_SAFE_INTEGER;
    const meters = [...(intent.meters ?? []), VOUCHER];
    for (let attempt = 0; attempt < EXAMINATIONS; attempt++) {
      let then = async (): Promise<boolean> => true;
      const controlFrom = judging ? this.#checked.head.size : intent.controlFrom;
      await this.#database.transact({ ...intent, controlFrom, meters }, (snapshot) => {
        const { head } = snapshot;
        const others = new Map(snapshot.meters);
        const voucher = others.get(VOUCHER) ?? null;
        others.delete(VOUCHER);
        const finding = this.#known(head, voucher);
        if (snapshot.guessed && !this.#followsOn(finding)) throw new Overtaken();
        if (!finding) {
          then = () => this.#examine(head, voucher).then(() => false);
          return { rows: [], head };
        }
        const { vouched } = finding;
        if (judging && vouched.head.size < this.#checked.head.size)
          throw new StoreFault('it has lost records that were committed');
        if (judging && !snapshot.guessed) this.#check(snapshot.control, finding);
        const tampering = judging ? this.#tampering(finding) : finding.tampering;
        const control = this.#controlFrom(intent.controlFrom);
        const change = work({
          ...snapshot,
          head: vouched.head,
          control,
          meters: others,
          tampering,
        });
        const appends = change.rows.length > 0;
        if (appends && finding.damaged) throw damage();
        if (!appends && (!finding.stale || tampering || finding.damaged)) return change;
        const added = change.rows.filter((row) => row.control);
        const digest = added.reduce(digestAfter, vouched.digest);
        const next = appends ? { head: change.head, digest } : vouched;
        then = async () => {
          if (tampering && judging) this.#lastSeen.awaited = null;
          if (judging) this.#check(added, { vouched: next });
          return true;
        };
        return {
          ...change,
          meters: new Map(change.meters).set(VOUCHER, voucherFor(this.#key, next)),
          rejectFrom: finding.tampering ? vouched.head.size : undefined,
        };
      });
      if (await then()) return;
    }
    throw new StoreFault("someone without the engagement's keys keeps changing it");
  }

  async head(): Promise<Head> {
    return (await this.#look()).vouched.head;
  }

  async rows(query: RowQuery): Promise<Row[]> {
    if (query.controlOnly) return this.#controlRows(query);
    const rows = await this.#database.rows(query);
    if (rows.every(({ index }) => index < this.#vouchedSize)) return rows;
    const { vouched, damaged } = await this.#look();
    const { size } = vouched.head;
    // Verification must see the damage to name it.
    if (damaged || rows.every(({ index }) => index < size)) return rows;
    if (query.backwards) return this.#database.rows({ ...query, from: size - 1 });
    return rows.filter(({ index }) => index < size);
  }

  async meters(above: string, limit: number): Promise<[string, string][]> {
    const page = await this.#database.meters(above, limit + 1);
    return page.filter(([key]) => key !== VOUCHER).slice(0, limit);
  }

  meter: Store['meter'] = (key) => this.#database.meter(key);
  item: Store['item'] = (index) => this.#database.item(index);
  items: Store['items'] = (above, among) => this.#database.items(above, among);
  classOf: Store['classOf'] = (index) => this.#database.classOf(index);
  scrub: Store['scrub'] = () => this.#database.scrub();
  checkpoints: Store['checkpoints'] = (above, limit) => this.#database.checkpoints(above, limit);
  lastCheckpoint: Store['lastCheckpoint'] = () => this.#database.lastCheckpoint();
  onControl = (listener: () => void): Promise<void> => this.#database.onControl(listener);
  close: Store['close'] = () => this.#database.close();

  async #controlRows({ from, limit, backwards, filed }: RowQuery): Promise<Row[]> {
    const finding = await this.#look();
    const { size } = this.#checked.head;
    const fresh: Row[] = [];
    if (finding.vouched.digest !== this.#checked.digest) {
      for await (const rows of scanRows(this.#database, size, { controlOnly: true }))
        fresh.push(...rows);
    }
    this.#check(fresh, finding);
    const rows = backwards
      ? this.#control.filter(({ index }) => index <= from).reverse()
      : this.#controlFrom(from);
    return rows.filter((row) => filed === undefined || row.filed === filed).slice(0, limit);
  }

  /** Whether a guessed head has all the records that were checked, and no further control record. */
  #followsOn(finding: Finding | null): boolean {
    if (!finding || finding.stale || finding.damaged || this.unsettled) return false;
    const { head, digest } = finding.vouched;
    return digest === this.#checked.digest && head.size >= this.#checked.head.size;
  }

  #controlFrom(from: number): Row[] {
    return this.#control.slice(this.#control.findLastIndex(({ index }) => index < from) + 1);
  }

  /** Takes these control rows in, if with those before they are all and only the genuine ones. */
  #check(rows: readonly Row[], finding: Finding): void {
    const { vouched, stale = false, damaged } = finding;
    const [from, to] = [this.#checked.head.size, vouched.head.size];
    if (damaged) {
      // The owner may mend it without touching the head.
      this.#examined = null;
      throw damage();
    }
    // A read can be overtaken by a transaction.
    if (to < from) return;
    const fresh = rows.filter(({ index }) => index >= from && index < to);
    let { digest } = this.#checked;
    let met = false;
    for (const row of fresh) {
      digest = digestAfter(digest, row);
      met ||= digest === this.#lastSeen.awaited;
    }
    if (digest !== vouched.digest) throw damage();
    for (const row of fresh) this.#control.push(row);
    this.#checked = vouched;
    if (met) this.#lastSeen.awaited = null;
    if (!stale) this.#lastSeen.note(digest);
    this.unsettled = stale || this.#tampering(finding) !== undefined;
  }

  #tampering({ vouched, tampering }: Finding): string | undefined {
    if (!this.#lastSeen.awaited || vouched.head.size === 0) return tampering;
    const rollback =
      'The database was rolled back: it lacks records that this machine had seen, which may include a stop or a revocation.';
    return tampering ? `${rollback} ${tampering}` : rollback;
  }

  async #look(): Promise<Finding> {
    // In this order, what a gate commits in between makes the voucher the later one.
    const head = await this.#database.head();
    const voucher = await this.#database.meter(VOUCHER);
    const vouched = openVoucher(this.#key, voucher);
    const finding =
      vouched && vouched.head.size > head.size
        ? { vouched }
        : (this.#known(head, voucher) ?? (await this.#examine(head, voucher)));
    if (!finding) return this.#look();
    this.#vouchedSize = finding.vouched.head.size;
    return finding;
  }

  #known(head: Head, voucher: string | null): Finding | null {
    const vouched = voucher === null ? NOTHING : openVoucher(this.#key, voucher);
    if (vouched && headText(vouched.head) === headText(head)) return { vouched };
    return this.#examined?.state === stateOf(head, voucher) ? this.#examined.finding : null;
  }

  /** For a head that its voucher does not account for. Null if another gate has written meanwhile. */
  async #examine(head: Head, voucher: string | null): Promise<Finding | null> {
    const finding = await this.#findingFor(head, voucher);
    if ((await this.#database.meter(VOUCHER)) !== voucher) return null;
    this.#examined = { state: stateOf(head, voucher), finding };
    return finding;
  }

  async #findingFor(head: Head, voucher: string | null): Promise<Finding> {
    const database = this.#database;
    const start = openVoucher(this.#key, voucher) ?? NOTHING;
    const signed = await toLastCheckpoint(database, start, this.#signer);
    if (!signed || signed.head.size === 0 || signed.head.size > head.size)
      return { vouched: start === NOTHING ? { head, digest: '' } : start, damaged: true };
    const old = voucher === null && !this.#lastSeen.any && (await overOldTail(database, signed));
    const vouched = old || signed;
    if (old && headText(old.head) === headText(head)) return { vouched, stale: true };
    const rows = await database.rows({ from: vouched.head.size, limit: RECORDS_NAMED });
    // Only Remit's own words enter the ledger.
    const types = RECORD_TYPES.filter((type) => rows.some((row) => recordIn(row)?.type === type));
    const tampering =
      rows.length === 0
        ? "Someone without the engagement's keys changed the ledger's head in the database. Remit put it back."
        : `Someone without the engagement's keys added to the ledger in the database (${types.join(', ') || 'unreadable'}). Remit did not believe it, and moved it to the table remit.rejected.`;
    return { vouched, stale: true, tampering };
  }
}
