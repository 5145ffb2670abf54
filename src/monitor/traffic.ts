// Hands each outcome of a run's traffic to the part of the monitor that learns from it.
import type { Network } from '../gate/network/network.js';
import { refusals } from '../policy/scope/refusals.js';
import type { Alerter } from './alerts/alerter.js';
import { Contacts } from './contacts.js';
import { Distress } from './distress/distress.js';
import { HealthChecks } from './distress/health-checks.js';
import { Prober } from './distress/prober.js';
import { ResponseTimes } from './distress/response-times.js';
import { Answers } from './dns-answers.js';
import type { Heartbeat } from './heartbeat.js';
import { Losses } from './losses.js';
import { Redirects } from './redirects.js';

export class TrafficMonitor {
  readonly #prober: Prober;
  readonly #distress: Distress;
  readonly #times: ResponseTimes;
  readonly #checks: HealthChecks;
  readonly #contacts: Contacts;

  constructor(network: Network, alerts: Alerter, heartbeat: Heartbeat) {
    const { state } = network.gate;
    const [answers, redirects] = [new Answers(state), new Redirects(state, alerts)];
    this.#prober = new Prober(network, heartbeat);
    this.#distress = new Distress(network, this.#prober, alerts);
    this.#times = new ResponseTimes(state, this.#distress);
    this.#checks = new HealthChecks(state, this.#prober, this.#distress);
    this.#contacts = new Contacts(state);
    new Losses(state);
    const certificates = new Set<string>();
    state.events
      .on('resolved', (name, type, resolution) => answers.note(name, type, resolution))
      .on('located', (host, aliases, unresolved) =>
        this.#contacts.located(host, aliases, unresolved),
      )
      .on('outcome', ({ event }) => {
        if (event?.message !== refusals.unknownProgram) return;
        const { message, host, port } = event;
        state.events.emit('incomplete', {
          cause: 'unknown_program',
          message,
          host: host ?? undefined,
          port,
        });
      })
      .on('dial', (dial) => this.#contacts.follow(dial))
      .on('dial', (dial) => this.#times.follow(dial))
      .on('sent', (permit, how) => this.#times.sent(permit, how))
      .on('concluded', (permit, end) => this.#times.concluded(permit, end))
      .on('tls', (event) => {
        const key = JSON.stringify(event);
        if (!certificates.has(key)) void state.record(event);
        certificates.add(key);
      })
      .on('redirect', (permit, url, location) => redirects.note(permit, url, location))
      .once('closing', () => {
        this.#times.close();
        this.#contacts.giveUpDials();
      });
  }

  async close(): Promise<void> {
    await this.#distress.close();
    await this.#contacts.saved;
    await this.#checks.close();
    await this.#prober.close();
  }
}
