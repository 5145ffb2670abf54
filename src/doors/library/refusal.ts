// How the library says no. This file imports no code, so the package's entry stays light.
import type { CallRefusal } from '../toolbox/outcomes.js';

/** The result of a guarded tool that was not run. */
export interface ToolRefusal {
  readonly refused_by: 'remit';
  readonly target: string;
  readonly reason: CallRefusal['reason'];
  readonly message: string;
  /** The index of its record, where it has one. */
  readonly record: number | null;
  /** Once a person has approved this proposal, the very same call goes through, once. */
  readonly proposal: number | null;
}

export const isToolRefusal = (result: unknown): result is ToolRefusal =>
  (result as Partial<ToolRefusal> | null | undefined)?.refused_by === 'remit';

/** What the guarded `fetch` rejects with. A `Response` always comes from the target. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  /** What was refused, which may be where a redirect led. */
  readonly url: string;
  readonly reason: CallRefusal['reason'];
  readonly record: number | null;
  /** Once a person has approved this proposal, the very same request goes through, once. */
  readonly proposal: number | null;

  constructor(url: string, { reason, message, record, proposal }: CallRefusal) {
    super(message);
    this.url = url;
    this.reason = reason;
    this.record = record;
    this.proposal = proposal ?? null;
  }
}
