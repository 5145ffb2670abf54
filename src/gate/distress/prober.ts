// Sends Remit's own requests, through a gate of their own. They are not the doing of the run's
// tool, so they are recorded under the door `health`, and neither spend nor ask for its approvals.
import { Gate } from '../gate.js';
import type { Network } from '../network/network.js';
import type { Sample } from './health.js';
import { type Probe, requestFor, sendProbe } from './probe.js';

const CALLER = { door: 'health', action: 'recon', impatient: true } as const;
/** Refusals that will not pass with time. */
const LASTING = ['malformed_target', 'out_of_scope', 'forbidden', 'needs_approval'];

export class Prober {
  readonly #gate: Gate;
  readonly #networkOf: (gate: Gate) => Network;
  #own: Promise<Network> | null = null;
  #underWay = 0;
  #cuts = 0;
  #closed = false;

  constructor(gate: Gate, networkOf: (gate: Gate) => Network) {
    this.#gate = gate;
    this.#networkOf = networkOf;
  }

  /** Whether the ROE allows it at all. Nothing is recorded. */
  async allows(probe: Probe): Promise<boolean> {
    const own = await this.#network();
    return own !== null && !LASTING.includes(own.gate.review(requestFor(probe)).reason);
  }

  /** Null where it says nothing of the host: Remit refused or cut it, or the jump host failed. */
  async send(probe: Probe, patienceMs: number): Promise<Sample | null> {
    this.#underWay++;
    try {
      const own = await this.#network();
      const cuts = this.#cuts;
      const sample = own && (await sendProbe(own, probe, patienceMs));
      return this.#closed || cuts !== this.#cuts ? null : sample;
    } finally {
      this.#underWay--;
    }
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.#gate.off('change', this.#follow);
    const own = await this.#own;
    await own?.close();
    await own?.gate.close();
  }

  async #network(): Promise<Network | null> {
    if (this.#closed) return null;
    this.#own ??= this.#open();
    const own = await this.#own;
    if (!this.#closed) await own.gate.refresh().catch(() => {});
    return this.#closed ? null : own;
  }

  /** Its connections count as the run's, so that a stop is confirmed only once they are closed. */
  async #open(): Promise<Network> {
    const { engagement, via, roll } = this.#gate;
    this.#gate.on('change', this.#follow);
    const own = this.#networkOf(await Gate.open(engagement, { ...CALLER, via }));
    own.on('cut', () => this.#cuts++);
    const [runs, probes] = [roll.links, own.gate.roll.links];
    roll.links = {
      get size() {
        return runs.size + probes.size;
      },
    };
    return own;
  }

  /** Its gate keeps no watch, so it cuts what is refused when the run's gate does. */
  readonly #follow = async (): Promise<void> => {
    if (this.#underWay > 0) (await this.#network())?.gate.emit('change');
  };
}
