// The alerts of one gate: those that others hand it, and those that its own work gives rise to.
import type { AlertEvent } from '../../ledger/alert-events.js';
import type { LedgerRecord } from '../../ledger/events.js';
import type { Sign } from '../../ledger/evidence-events.js';
import type { Gate } from '../gate.js';
import type { Outcome } from '../sitting.js';
import { type Alert, alertMeter, JustAlerted, raiseAlert, responseTo } from './alerts.js';
import { refusalAlert, TurnTimes } from './own-alerts.js';
import { alertsOf, SignsSeen } from './sign-alerts.js';

export class Alerter {
  /** Settles once every alert so far is on record. */
  recorded: Promise<unknown> = Promise.resolve();
  /** Settles once the doors have answered, or not, to each stop that an alert made here. */
  confirmed: Promise<unknown> = Promise.resolve();
  readonly #gate: Gate;
  readonly #just = new JustAlerted();
  readonly #turnTimes = new TurnTimes();
  readonly #signs = new SignsSeen();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  async raise(alert: Alert): Promise<void> {
    const response = responseTo(alert.kind, this.#gate.warrant);
    if (!this.#just.admits(alert, response)) return;
    const raised = this.#gate.transact(
      [alertMeter(alert.kind)],
      (turn, warrant) => raiseAlert(turn, warrant, alert),
      { durable: response !== 'tell' },
    );
    this.recorded = this.recorded.then(() => raised);
    await raised;
  }

  afterTurn(ms: number): void {
    const slow = this.#turnTimes.add(ms);
    if (slow) void this.raise(slow);
  }

  afterDecision({ event, admission }: Outcome): void {
    const strayed = event && !admission.allowed && refusalAlert(event, admission.index);
    if (strayed) void this.raise(strayed);
  }

  /** A null host stands for a command's output. */
  async afterCapture(
    signs: readonly Sign[],
    host: string | null,
    id: number | null,
  ): Promise<void> {
    const alerts = alertsOf(this.#signs.news(signs, host), host, id);
    await Promise.all(alerts.map((alert) => this.raise(alert)));
  }

  /** Nobody typed a stop that an alert makes, so the gate that raised it calls the roll. */
  afterAlert({ response, index }: LedgerRecord<AlertEvent>): void {
    if (response !== 'stop') return;
    this.confirmed = this.confirmed
      .then(() => import('../control/roll-call.js'))
      .then(({ confirmStop }) => confirmStop(this.#gate.engagement, index + 1))
      .catch(() => {});
  }
}
