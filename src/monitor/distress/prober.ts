// Sends Remit's own requests, through a gate of their own. They are not the doing of the run's
// tool, so they are recorded under the door `health`, and neither spend nor ask for its approvals.
import { Gate } from '../../gate/gate.js';
import { Network } from '../../gate/network/network.js';
import type { Heartbeat } from '../heartbeat.js';
import type { Sample } from './health.js';
import { type Probe, requestFor, sendProbe } from './probe.js';

const CALLER = { door: 'health', action: 'recon', impatient: true } as const;
/** Refusals that will not pass with time. */
const LASTING = ['malformed_target', 'out_of_scope', 'forbidden', 'needs_approval'];

export class Prober {
  readonly #run: Network;
  readonly #heartbeat: Heartbeat;
  #own: Promise<Network> | null = null;
  #cuts = 0;
  #closed = false;

  constructor(run: Network, heartbeat: Heartbeat) {
    this.#run = run;
    this.#heartbeat = heartbeat;
  }

  /** Whether the ROE allows it at all. Nothing is recorded. */
  async allows(probe: Probe): Promise<boolean> {
    const own = await this.#network();
    return own !== null && !LASTING.includes(own.gate.state.review(requestFor(probe)).reason);
  }

  /** Null where it says nothing of the host: Remit refused or cut it, or the jump host failed. */
  async send(probe: Probe, patienceMs: number): Promise<Sample | null> {
    const own = await this.#network();
    const cuts = this.#cuts;
    const sample = own && (await sendProbe(own, probe, patienceMs));
    return this.#closed || cuts !== this.#cuts ? null : sample;
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    const own = await this.#own;
    await own?.close();
    await own?.gate.close();
  }

  async #network(): Promise<Network | null> {
    if (this.#closed) return null;
    this.#own ??= this.#open();
    const own = await this.#own;
    return this.#closed ? null : own;
  }

  /** Its connections count as the run's, so that a stop is confirmed only once they are closed. */
  async #open(): Promise<Network> {
    const { engagement, caller } = this.#run.gate.state;
    const { via, clientCertificates } = caller;
    const gate = await Gate.open(engagement, { ...CALLER, via, clientCertificates });
    gate.watch(false);
    gate.state.events.on('cut', () => this.#cuts++);
    this.#heartbeat.gates.push(gate.state);
    return new Network(gate, this.#run.resolver);
  }
}
