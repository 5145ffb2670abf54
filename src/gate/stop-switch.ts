// The stops that hold before they are on record: the stop file, and a gentle stop whose grace is over.
// This only reads and records them. `GateState` acts on them.
import type { Engagement } from '../base/engagement.js';
import { recordDueStop } from '../control/due-stop.js';
import { readStopFile } from '../control/stop-file.js';
import type { Ledger } from '../ledger/ledger.js';

const READ_EVERY_MS = 20;
const RETRY_MS = 1000;

export class StopSwitch {
  /** The reason in the stop file, as last read. */
  inFile: string | undefined;
  readonly #engagement: Engagement;
  #readAt = 0;
  #recordAt = 0;

  constructor(engagement: Engagement) {
    this.#engagement = engagement;
  }

  read(): void {
    this.#readAt = performance.now() + READ_EVERY_MS;
    this.inFile = readStopFile(this.#engagement);
  }

  readIfDue(): void {
    if (performance.now() >= this.#readAt) this.read();
  }

  /** Puts such a stop on record. It holds even where that fails. */
  async record(ledger: Ledger): Promise<void> {
    if (performance.now() < this.#recordAt) return;
    this.#recordAt = Number.POSITIVE_INFINITY;
    await recordDueStop(this.#engagement, ledger).catch(() => {});
    this.#recordAt = performance.now() + RETRY_MS;
  }
}
