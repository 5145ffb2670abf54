// Keeps a gate up to date while nothing is asked of it. Its timer never waits for the store, so a
// window ends, and a lease lapses, on time.
import type { Ledger } from '../ledger/ledger.js';
import { StoreFault } from '../ledger/store.js';
import type { Admissions } from './admission.js';
import { Lease } from './lease.js';
import { gateSays } from './messages.js';
import type { GateState } from './state.js';

const TICK_MS = 25;
/** A database server announces control records, so it is asked less often than a file is. */
const POLL_MS = 250;
/** How long a gate carries on without an answer from its server. Its slots last longer. */
const LEASE_MS = 3000;
const RETRY_MS = 500;

export class Watch {
  readonly #state: GateState;
  readonly #admissions: Admissions;
  readonly #lease = new Lease(LEASE_MS);
  #timer: NodeJS.Timeout | undefined;
  #holdsProcess = false;
  #listening = false;
  #reading = false;
  #retrying = false;
  #readAt = 0;
  #retryAt = 0;

  constructor(state: GateState, admissions: Admissions) {
    this.#state = state;
    this.#admissions = admissions;
    // A committed batch is an answer from the server too, and is what ends an outage.
    state.events.on('batch', () => this.#lease.renew());
  }

  start(holdsProcess: boolean): void {
    this.#holdsProcess = holdsProcess;
    this.#schedule();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #tick(): void {
    const state = this.#state;
    this.#schedule();
    if (!this.#admissions.closing) state.tick();
    if (state.storeLost && !this.#retrying) this.#admissions.abandon();
    if (state.fault) void this.#reopen();
    const ledger = state.usableLedger;
    if (!ledger) return;
    if (ledger.onServer && (this.#lease.lapsed() || this.#admissions.losingSlots)) {
      state.fail(new StoreFault(gateSays.leaseLapsed));
      return;
    }
    if (ledger.onServer) this.#writeWhatIsDue(ledger);
    void this.#readControl(ledger);
  }

  /** The next tick comes sooner if the window ends sooner. */
  #schedule(): void {
    const { snapshot, now } = this.#state;
    const untilEnd = 'window' in snapshot.terms ? snapshot.terms.window.end + 1 - now : 0;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(
      () => this.#tick(),
      untilEnd > 0 ? Math.min(untilEnd, TICK_MS) : TICK_MS,
    );
    if (!this.#holdsProcess) this.#timer.unref();
  }

  async #readControl(ledger: Ledger): Promise<void> {
    if (this.#reading || !this.#timer || performance.now() < this.#readAt) return;
    this.#reading = true;
    this.#readAt = ledger.onServer ? performance.now() + POLL_MS : 0;
    try {
      if (!this.#listening) {
        await ledger.onControl(() => {
          this.#readAt = 0;
          void this.#readControl(ledger);
        });
        this.#listening = true;
      }
      const known = ledger.control.length;
      await ledger.catchUp();
      this.#lease.renew();
      if (this.#timer && ledger.control.length > known) this.#state.tick();
      if (this.#timer) this.#writeWhatIsDue(ledger);
      await ledger.syncClock();
    } catch (error) {
      if (this.#timer) this.#state.fail(error);
    }
    this.#reading = false;
  }

  #writeWhatIsDue(ledger: Ledger): void {
    if (this.#admissions.closing) return;
    if (this.#state.outdated || this.#admissions.due) void this.#admissions.run();
    void ledger.settle().catch((error: unknown) => this.#state.fail(error));
  }

  /** Only a whole transaction opens the gate again, and that first reads what it has missed. */
  async #reopen(): Promise<void> {
    this.#retryAt ||= performance.now() + RETRY_MS;
    if (this.#retrying || performance.now() < this.#retryAt) return;
    this.#retrying = true;
    if (!this.#state.ledger) await this.#state.connect();
    if (!this.#admissions.closing && this.#state.ledger) await this.#admissions.run();
    this.#retrying = false;
    this.#retryAt = 0;
  }
}
