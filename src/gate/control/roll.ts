// The doors that are running now, and what each has made of a stop or pause. A killed run writes no
// last record, so this is a meter that each door renews, and no projection of the ledger.

import { randomUUID } from 'node:crypto';
import type { Door } from '../../ledger/events.js';
import { operatorName, type Turn } from '../../ledger/ledger.js';
import { machineName } from '../../ledger/machine.js';
import { codeOf } from '../../scope/input-error.js';
import type { Actor } from '../../scope/request.js';
import type { Caller, Gate } from '../gate.js';

export const ROLL_METER = 'roll';
const RENEW_MS = 5000;
const LOOK_MS = 50;
/** For a process on another machine, which may have been killed. */
export const LAPSE_MS = 30_000;
/** For one here that is suspended, or whose ID has gone to another. */
const LOCAL_LAPSE_MS = 3_600_000;

export interface Running {
  readonly door: Door;
  readonly tool: string | null;
  readonly actor: Actor;
  readonly operator: string;
  readonly since: string;
  readonly machine: string;
  readonly pid: number;
}

/** What a gate says of itself while the engagement is stopped or paused. */
export interface Answer {
  /** The index of the latest stop or pause that it has acted on. */
  readonly heard: number;
  readonly connections: number;
  readonly tools: number;
}

export interface Entry {
  readonly id: string;
  readonly run: Running;
  readonly renewed: number;
  readonly answer: Answer | null;
}

function isThere({ run: { machine, pid }, renewed }: Entry, now: number): boolean {
  if (machine !== machineName()) return now - renewed < LAPSE_MS;
  try {
    return now - renewed < LOCAL_LAPSE_MS && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

/** The entries in the meter's text, the oldest first. */
export function rollOf(meter: string | null | undefined, now: number): Entry[] {
  try {
    return (JSON.parse(meter ?? '[]') as Entry[])
      .filter((entry) => isThere(entry, now))
      .sort((a, b) => a.run.since.localeCompare(b.run.since));
  } catch {
    // A damaged roll must not stand in the way of a stop. Each door soon writes itself in again.
    return [];
  }
}

/** The turn must have asked for `ROLL_METER`. */
export const rollIn = (turn: Turn): Entry[] => rollOf(turn.meter(ROLL_METER), turn.now);

/** One gate's place on the roll. */
export class Attendance {
  /** Its open connections to targets. */
  links: { readonly size: number } = { size: 0 };
  /** How many sandboxed tools it has running. */
  tools = 0;
  readonly #gate: Gate;
  readonly #timers: NodeJS.Timeout[] = [];
  #own: Pick<Entry, 'id' | 'run'> | null = null;
  #said = 'null';
  #writing: Promise<unknown> | null = null;

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  join({ door, tool, actor = 'person' }: Caller): void {
    if (this.#own) return;
    const run = {
      door,
      tool: tool ?? null,
      actor,
      operator: operatorName(),
      since: new Date(this.#gate.now).toISOString(),
      machine: machineName(),
      pid: process.pid,
    };
    this.#own = { id: randomUUID(), run };
    const look = (): void => {
      if (JSON.stringify(this.#answer) !== this.#said) this.#renew();
    };
    this.#timers.push(
      setInterval(() => this.#renew(), RENEW_MS).unref(),
      setInterval(look, LOOK_MS).unref(),
    );
    this.#renew();
  }

  /** Where the store has failed, the entry is left to lapse. */
  async leave(storeWorks: boolean): Promise<void> {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
    const id = this.#own?.id;
    this.#own = null;
    if (id === undefined || !storeWorks) return;
    await this.#writing;
    await this.#replace(id, () => []);
  }

  get #answer(): Answer | null {
    const { stop, pause } = this.#gate.warrant.standing;
    if (!stop && !pause) return null;
    const heard = Math.max(stop?.index ?? 0, pause?.index ?? 0);
    return { heard, connections: this.links.size, tools: this.tools };
  }

  #renew(): void {
    const [own, answer] = [this.#own, this.#answer];
    if (!own || this.#writing) return;
    this.#said = JSON.stringify(answer);
    this.#writing = this.#replace(own.id, (renewed) => [{ ...own, renewed, answer }]).then(() => {
      this.#writing = null;
    });
  }

  #replace(id: string, entries: (now: number) => Entry[]): Promise<boolean> {
    return this.#gate.transact([ROLL_METER], (turn) => {
      const others = rollIn(turn).filter((entry) => entry.id !== id);
      turn.setMeter(ROLL_METER, JSON.stringify([...others, ...entries(turn.now)]));
    });
  }
}
