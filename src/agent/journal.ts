// The steps of every run, read from the ledger. With the graph, this is all the loop's memory.

import { InputError } from '../base/errors.js';
import { maskText } from '../casework/evidence/secrets.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import type { AgentEvent, OrderEvent, StepEndEvent, StepEvent } from '../records/agent-events.js';
import type { LedgerRecord } from '../records/events.js';
import type { Move } from './moves.js';
import type { Reasoning } from './reasoning.js';

export type Order = Omit<OrderEvent, 'type'>;

export interface Step {
  readonly record: LedgerRecord<StepEvent>;
  /** Missing while it is under way, or if its run died. */
  end?: LedgerRecord<StepEndEvent>;
}

/** A step's attachment. `words`, the stated reason, and `reasoning` are masked. */
export interface Intent {
  readonly words: string;
  readonly move: Move | null;
  readonly reasoning?: Reasoning | undefined;
}

/** The attachment of a step's end. All of it is masked. */
export interface StepResult {
  /** What was asked for. */
  readonly did: string;
  /** Remit's own words. */
  readonly result: string;
  /** Text that a target wrote, or could have shaped. */
  readonly untrusted?: string | undefined;
  /** The same for two answers to one request that have the same status and masked body. */
  readonly print?: string | undefined;
}

export const MAX_WORDS = 2000;
const MAX_DIRECTIONS = 5;

type Unsealed<Event> = Event extends { digest: string } ? Omit<Event, 'digest'> : never;

export function appendWith(
  ledger: Ledger,
  tx: Transaction,
  event: Unsealed<AgentEvent>,
  attached: Intent | StepResult | Pick<Intent, 'words'>,
): number {
  const bytes = Buffer.from(JSON.stringify(attached));
  return tx.append({ ...event, digest: ledger.keys.digestOfBytes(tx.next, bytes) }, bytes);
}

const wordsFor = (text: string): Promise<string> => maskText(text.trim().toWellFormed());

/** Records the operator's words. Every run reads them before its next step. */
export async function steer(
  ledger: Ledger,
  text: string,
  kind: 'goal' | 'direction' = 'direction',
): Promise<{ index: number; words: string }> {
  if (!text.trim()) throw new InputError(`The ${kind} is empty. Say what the agent is to do.`);
  if (text.length > MAX_WORDS)
    throw new InputError(`The ${kind} is longer than ${MAX_WORDS} characters. Shorten it.`);
  const words = await wordsFor(text);
  const index = await ledger.write((tx) =>
    appendWith(ledger, tx, { type: 'steer', kind }, { words }),
  );
  return { index, words };
}

export class Journal {
  goal: string | undefined;
  /** The latest, the oldest first. */
  directions: string[] = [];
  /** What goes first and last, the oldest order first. */
  orders: Order[] = [];
  /** The index of the operator's last words or order. */
  steered = -1;
  readonly lost: Step[] = [];
  readonly #ledger: Ledger;
  readonly #byNode = new Map<string | null, Step[]>();
  readonly #unended = new Map<number, Step>();
  /** Targets' text that the ROE does not let be stored, by the index of its step's end. */
  readonly #unkept = new Map<number, string>();
  #from = 0;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  async catchUp(): Promise<void> {
    const ledger = this.#ledger;
    const size = await ledger.size();
    for (const type of ['step', 'step_end', 'steer'] as const) {
      for await (const rows of ledger.scan(this.#from, { type })) {
        for (const { index, leaf } of rows) if (index < size) await this.#take(JSON.parse(leaf));
      }
    }
    this.#from = size;
  }

  async hasGoal(text: string): Promise<boolean> {
    return text.length <= MAX_WORDS && this.goal === (await wordsFor(text));
  }

  stepsOn(node: string | null): readonly Step[] {
    return this.#byNode.get(node) ?? [];
  }

  /** Of every run and hypothesis, the newest first. */
  get steps(): Step[] {
    return [...this.#byNode.values()].flat().sort((a, b) => b.record.index - a.record.index);
  }

  /** Without `keep`, what a target wrote lasts only as long as this run. */
  async end(event: Omit<StepEndEvent, 'digest'>, note: StepResult, keep: boolean): Promise<void> {
    const { did, result, untrusted } = note;
    const ledger = this.#ledger;
    const index = await ledger.write((tx) =>
      appendWith(ledger, tx, event, keep ? note : { did, result }),
    );
    if (!keep && untrusted) this.#unkept.set(index, untrusted);
  }

  async noteOf({ end }: Step): Promise<StepResult | null> {
    const note = end && (await this.attached<StepResult>(end));
    return note ? { untrusted: this.#unkept.get(end.index), ...note } : null;
  }

  /** Null once it is destroyed. */
  async attached<T>({ index }: { readonly index: number }): Promise<T | null> {
    const bytes = await this.#ledger.attachment(index);
    return bytes && (JSON.parse(bytes.toString()) as T);
  }

  async #take(record: LedgerRecord<AgentEvent>): Promise<void> {
    if (record.type === 'step') {
      const step = { record };
      const steps = this.#byNode.get(record.node) ?? [];
      steps.push(step);
      this.#byNode.set(record.node, steps);
      this.#unended.set(record.index, step);
    } else if (record.type === 'step_end') {
      const step = this.#unended.get(record.step);
      if (!step) return;
      step.end = record;
      this.#unended.delete(record.step);
      if (record.outcome === 'lost') this.lost.push(step);
    } else if (record.type === 'steer') {
      this.steered = record.index;
      if ('what' in record) {
        if (record.kind !== 'drop') this.orders.push(record);
        return;
      }
      const words = (await this.attached<Intent>(record))?.words;
      if (record.kind === 'goal') [this.goal, this.directions, this.orders] = [words, [], []];
      else if (words) this.directions = [...this.directions, words].slice(-MAX_DIRECTIONS);
    }
  }
}
