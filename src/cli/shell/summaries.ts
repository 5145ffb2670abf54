// A summary for each command of a shell, as `exec` gives for its one. Each hears only its own events.
import { EventEmitter } from 'node:events';
import type { Command } from '../../doors/shell/command.js';
import type { Commands } from '../../doors/shell/commands.js';
import type { GateEvents, Outcome } from '../../gate/events.js';
import type { GateState } from '../../gate/state.js';
import type { Capture } from '../../records/evidence-events.js';
import { Kept } from '../summary/kept.js';
import { Tally } from '../summary/tally.js';

class Summary {
  readonly events = new EventEmitter<GateEvents>();
  readonly closure = null;
  /** Its requests that have yet to be captured. */
  readonly requests = new Set<number>();
  readonly #tally = new Tally(this);
  readonly #kept = new Kept(this);

  lines(): string[] {
    const traffic = this.#tally.lines();
    return traffic.length > 0 ? [...traffic, ...this.#kept.lines()] : [];
  }
}

export class Summaries {
  readonly #commands: Commands;
  readonly #all = new Map<Command, Summary>();

  constructor(state: GateState, commands: Commands) {
    this.#commands = commands;
    const events = state.events as EventEmitter;
    for (const name of new Summary().events.eventNames())
      events.on(name, (...args: unknown[]) => {
        const summary = this.#for(name, args[0]);
        (summary?.events as EventEmitter | undefined)?.emit(name, ...args);
      });
  }

  /** Nothing for a command that made no traffic. */
  take(command: Command): string[] {
    const summary = this.#all.get(command);
    this.#all.delete(command);
    return summary?.lines() ?? [];
  }

  #for(name: string | symbol, about: unknown): Summary | undefined {
    if (name === 'capture') {
      const { of } = (about as Capture).about;
      return [...this.#all].find(
        ([{ run }, { requests }]) => run === of || requests.delete(of),
      )?.[1];
    }
    const outcome = name === 'outcome' ? (about as Outcome) : null;
    const command = this.#commands.of(outcome?.queued.request ?? {});
    if (command !== this.#commands.own && !this.#commands.all.has(command)) return undefined;
    const summary = this.#all.get(command) ?? new Summary();
    this.#all.set(command, summary);
    if (outcome?.admission.allowed && outcome.event?.stage === 'request')
      summary.requests.add(outcome.admission.index);
    return summary;
  }
}
