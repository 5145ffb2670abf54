// The alerts of one gate: those that others hand it, and those that its outcomes give rise to.
import { EventEmitter } from 'node:events';
import {
  type Alert,
  alertMeter,
  JustAlerted,
  raiseAlert,
  responseTo,
} from '../../control/alerts.js';
import type { Gate } from '../../gate/gate.js';
import type { GateState } from '../../gate/state.js';
import type { AlertEvent } from '../../records/alert-events.js';
import type { LedgerRecord } from '../../records/events.js';
import type { Capture } from '../../records/evidence-events.js';
import { screen } from '../screen/screen.js';
import { BatchTimes, refusalAlert } from './own-alerts.js';
import { alertsOf, SignsSeen } from './sign-alerts.js';

/** Emits `raised` for each alert that this gate has recorded. */
export class Alerter extends EventEmitter<{ raised: [LedgerRecord<AlertEvent>] }> {
  /** Settles once every alert so far is on record, with any pause or stop that it brings. */
  recorded: Promise<unknown> = Promise.resolve();
  /** Settles once the doors have answered, or not, to each stop that an alert made here. */
  confirmed: Promise<unknown> = Promise.resolve();
  readonly #gate: Gate;
  readonly #state: GateState;
  readonly #just = new JustAlerted();
  readonly #signs = new SignsSeen();

  constructor(gate: Gate) {
    super();
    this.#gate = gate;
    this.#state = gate.state;
    const times = new BatchTimes();
    gate.state.events
      .on('batch', (ms) => this.#raiseIfAny(times.add(ms)))
      .on('outcome', ({ event, admission }) => {
        if (event && !admission.allowed) this.#raiseIfAny(refusalAlert(event, admission.index));
      })
      .on('capture', (capture, id) => this.#screen(capture, id))
      .on('committed', (records) => {
        for (const { event, leaf } of records)
          if (event.type === 'alert' && !event.quiet) this.#announce(JSON.parse(leaf));
      });
  }

  /** Tells people, and pauses or stops where the ROE says so. It may be called for every request. */
  async raise(alert: Alert): Promise<void> {
    if (!this.#just.admits(alert, responseTo(alert.kind, this.#state.snapshot))) return;
    const raised = this.#state.transact([alertMeter(alert.kind)], (tx, snapshot) =>
      raiseAlert(tx, snapshot, alert),
    );
    this.recorded = this.recorded.then(() => raised);
    await raised;
  }

  #raiseIfAny(alert: Alert | null): void {
    if (alert) void this.raise(alert);
  }

  /** A capture with no host is a command's output. */
  #screen({ about, received }: Capture, id: Promise<number | null>): void {
    const signs = received && screen(received, this.#state.caller.actor === 'agent');
    if (!signs?.length) return;
    // Its alert may pause testing, and should do so before the tool's next request.
    this.#gate.flush();
    const host = about.host ?? null;
    const raised = id.then((evidence) => {
      const alerts = alertsOf(this.#signs.news(signs, host), host, evidence);
      return Promise.all(alerts.map((alert) => this.raise(alert)));
    });
    this.recorded = this.recorded.then(() => raised);
  }

  /** Nobody typed a stop that an alert makes, so the gate that raised it has the doors confirm it. */
  #announce(alert: LedgerRecord<AlertEvent>): void {
    queueMicrotask(() => this.emit('raised', alert));
    if (alert.response !== 'stop') return;
    this.confirmed = this.confirmed
      .then(() => import('../../control/confirm-stop.js'))
      .then(({ confirmStop }) => confirmStop(this.#state.engagement, alert.index + 1))
      .catch(() => {});
  }
}
