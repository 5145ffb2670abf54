// Watches one gate's outcomes, and acts on the gate only by appending records, as a person would.
import { Reminders } from '../control/approvals/reminders.js';
import type { Gate } from '../gate/gate.js';
import type { Network } from '../gate/network/network.js';
import type { GateState } from '../gate/state.js';
import { Alerter } from './alerts/alerter.js';
import { COUNTDOWN_METERS, countdownsAt, raiseCountdowns } from './countdowns.js';
import { Heartbeat } from './heartbeat.js';
import { Integrity } from './integrity.js';
import { Shortfalls } from './shortfalls.js';
import type { TrafficMonitor } from './traffic.js';

const CLOCK_MS = 1000;
const REMIND_MS = 250;
const LEDGER_MS = 5000;

export class Monitor {
  readonly alerts: Alerter;
  readonly shortfalls: Shortfalls;
  readonly #gate: Gate;
  readonly #state: GateState;
  readonly #reminders = new Reminders((meters, work) => this.#state.transact(meters, work));
  readonly #timers: NodeJS.Timeout[] = [];
  #heartbeat: Heartbeat | undefined;
  #traffic: TrafficMonitor | undefined;
  #countedDown = '';

  /** By itself, it only raises the alerts that decisions and captures call for. */
  constructor(gate: Gate) {
    this.#gate = gate;
    this.#state = gate.state;
    this.alerts = new Alerter(gate);
    this.shortfalls = new Shortfalls(gate.state);
  }

  /** For a gate that stays open: answers to a stop, and watches the clock, the ROE and the ledger. */
  start(): Heartbeat {
    if (this.#heartbeat) return this.#heartbeat;
    const integrity = new Integrity(this.#state, this.alerts);
    const every = (ms: number, task: () => unknown): void => {
      this.#timers.push(setInterval(task, ms).unref());
    };
    this.#heartbeat = new Heartbeat(this.#state);
    this.#state.events.on('change', () => integrity.checkRoe());
    every(CLOCK_MS, () => this.#countDown());
    every(LEDGER_MS, () => integrity.checkLedger());
    if (this.#state.run !== undefined) every(REMIND_MS, () => this.#remind());
    integrity.checkRoe();
    this.#countDown();
    void integrity.checkLedger(false);
    return this.#heartbeat;
  }

  /** For a run: also watches how its targets are doing. */
  async follow(network: Network): Promise<void> {
    const heartbeat = this.start();
    const { TrafficMonitor } = await import('./traffic.js');
    this.#traffic = new TrafficMonitor(network, this.alerts, heartbeat);
  }

  /** Raises the alert for proposals that have gone unanswered. */
  async #remind(): Promise<void> {
    const { usableLedger, snapshot } = this.#state;
    // A store that cannot be read closes the gate by itself.
    if (usableLedger) await this.#reminders.attend(usableLedger, snapshot).catch(() => {});
  }

  /** Records what it has yet to record. To be called after the network has closed. */
  async finish(): Promise<void> {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
    await this.#traffic?.close();
    await this.alerts.recorded;
    await this.#heartbeat?.close();
  }

  /** Closes the gate with it. The gate's last decisions can still raise an alert that stops testing. */
  async close(status = 0): Promise<void> {
    await this.finish();
    await this.#gate.drain();
    await this.shortfalls.finish();
    await this.#gate.close(status);
    await this.alerts.confirmed;
  }

  #countDown(): void {
    const state = this.#state;
    const steps = countdownsAt(state.snapshot, state.now).map(({ step }) => step);
    if (steps.join() === this.#countedDown || state.fault) return;
    this.#countedDown = steps.join();
    if (steps.length === 0) return;
    void state.transact(COUNTDOWN_METERS, raiseCountdowns).then((written) => {
      if (!written) this.#countedDown = '';
    });
  }
}
