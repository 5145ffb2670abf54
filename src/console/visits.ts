// Puts on record who looked at the console and for how long, and how many were turned away.

import { Tally } from '../base/listen.js';
import type { Gate } from '../gate/gate.js';

/** A hidden tab may ask only once a minute. */
const IDLE_MS = 150_000;

interface Visit {
  readonly record: Promise<number | null>;
  readonly began: number;
  last: number;
  readonly idle: NodeJS.Timeout;
}

export class Visits {
  readonly #gate: Gate;
  readonly #open = new Map<string, Visit>();
  readonly #refused = new Tally<string>((address, count) =>
    this.#gate.state.record({ type: 'console_refused', address, count }),
  );

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** Resolves once the visit that this request belongs to is on record, or could not be put there. */
  async admitted(address: string): Promise<void> {
    const now = performance.now();
    const visit = this.#open.get(address) ?? {
      record: this.#gate.state.record({ type: 'console_visit', address }),
      began: now,
      last: now,
      idle: setTimeout(() => this.#leave(address), IDLE_MS).unref(),
    };
    this.#open.set(address, visit);
    visit.last = now;
    visit.idle.refresh();
    if ((await visit.record) === null) await this.#leave(address);
  }

  refused(address: string): void {
    this.#refused.add(address);
  }

  async end(): Promise<void> {
    const left = [...this.#open.keys()].map((address) => this.#leave(address));
    await Promise.all([...left, this.#refused.end()]);
  }

  async #leave(address: string): Promise<void> {
    const open = this.#open.get(address);
    if (!open) return;
    this.#open.delete(address);
    clearTimeout(open.idle);
    const [visit, seconds] = [await open.record, Math.round((open.last - open.began) / 1000)];
    if (visit !== null)
      await this.#gate.state.record({ type: 'console_visit_end', visit, seconds });
  }
}
