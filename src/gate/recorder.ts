// A gate's hold on its ledger: whether it has one, why not, and the writes that decide nothing.
import type { Engagement } from '../authority/engagement.js';
import type { LedgerEvent } from '../ledger/events.js';
import type { Ledger, Turn } from '../ledger/ledger.js';
import { HUNG_UP } from '../ledger/store.js';
import type { OnAlert } from '../notify/notifier.js';
import { codeOf } from '../scope/input-error.js';
import { gateSays } from './messages.js';
import { openLedger } from './open-ledger.js';

/** An event, or a way to make one with digests under its own record's key. */
export type Notable = LedgerEvent | ((digest: (value: string) => string) => LedgerEvent);

export class Recorder {
  ledger: Ledger | null = null;
  /** Why the last attempt to use the ledger failed. */
  fault: string | null = null;
  closed = false;
  readonly #engagement: Engagement;
  readonly #onFault: () => void;
  readonly #onAlert: OnAlert;
  /** The cuts that were made while the ledger could not be written. */
  readonly #owed: LedgerEvent[] = [];
  #repaid = 0;

  /** `onFault` is called when a ledger that worked has stopped working. */
  constructor(engagement: Engagement, onFault: () => void, onAlert: OnAlert) {
    this.#engagement = engagement;
    this.#onFault = onFault;
    this.#onAlert = onAlert;
  }

  /** The database server is lost. Until the watch has it back, nothing waits for it. */
  get cutOff(): boolean {
    return this.fault !== null && this.ledger?.store.server !== undefined;
  }

  /** The ledger, where it is worth trying. */
  get usable(): Ledger | null {
    return this.closed || this.cutOff ? null : this.ledger;
  }

  async connect(): Promise<void> {
    try {
      const ledger = await openLedger(this.#engagement, { onAlert: this.#onAlert });
      if (this.closed) await ledger.close();
      else this.ledger = ledger;
    } catch (error) {
      this.fault = gateSays.unrecordable(this.#engagement.private, error);
    }
  }

  async note(event: Notable): Promise<number | null> {
    const ledger = this.usable;
    try {
      if (ledger && typeof event !== 'function') return await ledger.record(event);
      if (ledger && typeof event === 'function') {
        return await ledger.write((turn) =>
          turn.append(event((value) => ledger.keys.digest(turn.next, value))),
        );
      }
    } catch (error) {
      this.fail(error);
    }
    if (this.fault && typeof event !== 'function' && event.type === 'cut') this.#owed.push(event);
    return null;
  }

  /** Appends the records that an outage has held back. */
  repay(turn: Turn): void {
    // A turn that writes nothing would succeed on a full disk.
    if (this.fault) turn.setMeter('recovered', turn.time);
    for (const cut of this.#owed) turn.append(cut);
    this.#repaid = this.#owed.length;
  }

  /** The turn in which `repay` was called has been committed, so the ledger works. */
  committed(): void {
    this.#owed.splice(0, this.#repaid);
    this.#repaid = 0;
    this.fault = null;
  }

  fail(error: unknown): void {
    const first = this.fault === null;
    // What fails because this gate has hung up says nothing new.
    if (!first && codeOf(error) === HUNG_UP) return;
    this.fault = gateSays.unrecordable(this.#engagement.private, error);
    if (!first) return;
    this.ledger?.store.server?.hangUp();
    if (!this.closed) this.#onFault();
  }

  async close(): Promise<void> {
    this.closed = true;
    await (this.cutOff ? this.ledger?.store : this.ledger)?.close().catch(() => {});
  }
}
