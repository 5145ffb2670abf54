// What one run may spend. None of it is the model's to judge.
import { hash } from 'node:crypto';
import type { Tokens } from '../records/agent-events.js';
import type { Move } from './moves.js';
import type { Result } from './session.js';
import { Ended } from './watch.js';

export interface Limits {
  readonly steps: number;
  readonly tokens: number;
  readonly findings: number;
  /** How often the very same move may be made on one hypothesis. */
  readonly repeats: number;
}

export const LIMITS: Limits = { steps: 100, tokens: 1_000_000, findings: 20, repeats: 3 };
const MAX_INVALID = 5;

export class Allowance {
  steps = 0;
  tokens = 0;
  findings = 0;
  readonly #limits: Limits;
  readonly #made = new Map<string, number>();
  #invalid = 0;
  #fault = '';

  constructor(limits: Partial<Limits> = {}) {
    this.#limits = { ...LIMITS, ...limits };
  }

  get enoughFindings(): boolean {
    return this.findings >= this.#limits.findings;
  }

  /** Why the model may not be asked again, or null. */
  get spent(): Ended | null {
    const { steps, tokens } = this.#limits;
    if (this.#invalid >= MAX_INVALID)
      return new Ended(
        'model_error',
        `The model gave ${MAX_INVALID} unusable replies in a row. It was last told: ${this.#fault}`,
      );
    if (this.steps >= steps) return new Ended('steps', `It has used its ${steps} steps.`);
    return this.tokens >= tokens ? new Ended('tokens', `It has used its ${tokens} tokens.`) : null;
  }

  spend({ input, output }: Tokens): void {
    this.tokens += input + output;
  }

  /** Counts a move, and says why it may not be made, or null. */
  repeated(node: string | null, move: Move): Ended | null {
    const key = hash('sha256', JSON.stringify([node, { ...move, reason: '' }]));
    const times = (this.#made.get(key) ?? 0) + 1;
    this.#made.set(key, times);
    if (times <= this.#limits.repeats) return null;
    return new Ended('repetition', `The model chose the very same ${move.name} ${times} times.`);
  }

  note(move: Move | null, { outcome, result }: Result): void {
    this.#fault = result;
    this.#invalid = outcome === 'invalid' ? this.#invalid + 1 : 0;
    if (move?.name === 'finding' && outcome === 'done') this.findings++;
  }
}
