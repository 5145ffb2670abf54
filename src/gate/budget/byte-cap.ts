import { CAP_METERS } from '../../control/cap-meters.js';
import { type GateState, REPEATABLE } from '../state.js';

const COUNT_EVERY_MS = 25;

interface Carrier {
  takeByteCount(): number;
}

/** Adds what this gate's connections and flows carry to the engagement's total, while the ROE caps that. */
export class ByteCap {
  readonly #state: GateState;
  readonly #carriers: readonly Carrier[];
  readonly #timer = setInterval(() => void this.#count(), COUNT_EVERY_MS).unref();
  /** Bytes whose transaction failed. They go with the next count. */
  #unsaved = 0;

  constructor(state: GateState, ...carriers: Carrier[]) {
    this.#state = state;
    this.#carriers = carriers;
  }

  close(): Promise<void> {
    clearInterval(this.#timer);
    return this.#count();
  }

  get #limit(): number {
    const { terms } = this.#state.snapshot;
    return 'caps' in terms ? terms.caps.bytes : Number.POSITIVE_INFINITY;
  }

  async #count(): Promise<void> {
    const limit = this.#limit;
    if (!Number.isFinite(limit)) return;
    const bytes = this.#carriers.reduce((sum, each) => sum + each.takeByteCount(), this.#unsaved);
    this.#unsaved = 0;
    if (bytes === 0) return;
    const saved = await this.#state.transact(
      [CAP_METERS.bytes],
      (tx, { facts }) => {
        const total = Number(tx.meter(CAP_METERS.bytes) ?? 0) + bytes;
        tx.setMeter(CAP_METERS.bytes, String(total));
        if (total >= limit && !facts.exhausted)
          tx.append({ type: 'cap_reached', cap: 'bytes', limit });
      },
      REPEATABLE,
    );
    if (!saved) this.#unsaved += bytes;
  }
}
