// One admitted HTTP request, from its first byte to its last. It holds a slot and a capture.

import { refuse } from '../../policy/scope/decide.js';
import type { Capture } from '../../records/evidence-events.js';
import { maxUploadFor, tooLarge } from '../budget/budget.js';
import type { RequestEnd, Sent } from '../events.js';
import type { Gate } from '../gate.js';
import type { Permit, Refusal } from '../permit.js';

const NO_RACE = {
  cause: 'race',
  message:
    'The requests of a race test went at the usual rate, so a race may have been missed. Have the client sign "rate: {race: 20}", or another ceiling.',
};

/** How much of each body to store, given the two heads and what each body has. */
export type BodyLimit = (request: string, response: string, sizes: readonly number[]) => number;

/** What a door has noted of the exchange so far. */
export interface Recording {
  toCapture(of: number, host: string, kept: BodyLimit): Capture;
}

export class ActiveRequest {
  readonly permit: Permit;
  recording: Recording | null = null;
  /** The ID of its capture, once that is committed. Null where none is kept. */
  readonly captured: Promise<number | null>;
  #settle: ((id: Promise<number | null> | null) => void) | null = null;
  readonly #gate: Gate;
  #concluded = false;

  constructor(gate: Gate, permit: Permit) {
    this.#gate = gate;
    this.permit = permit;
    this.captured = new Promise((settle) => {
      this.#settle = settle;
    });
    const { action, snapshot, request } = permit;
    if (action === 'race' && snapshot.authorization?.terms.rates.race === 1)
      gate.state.events.emit('incomplete', { ...NO_RACE, host: request.target.host });
  }

  /** How much of each body to keep, or null if this exchange is not to be captured. */
  get maxBody(): number | null {
    const rules = this.#gate.state.snapshot.authorization?.terms.evidence;
    return rules?.capture && this.permit.role === 'target' ? rules.maxBody : null;
  }

  get maxUpload(): number {
    const { role, request } = this.permit;
    return role === 'target'
      ? maxUploadFor(request, this.#gate.state.snapshot)
      : Number.POSITIVE_INFINITY;
  }

  /** Records that a body of no stated length was cut at `maxUpload`. The host is not to blame. */
  async overflowed(): Promise<Refusal> {
    const { request, action, rule } = this.permit;
    const { host, port } = request.target;
    const [reason, message] = ['over_budget', tooLarge(this.maxUpload)] as const;
    this.#conclude({ kind: 'ended' });
    const cut = { type: 'cut', host, port: port ?? 0, reason, message } as const;
    return {
      ...refuse([reason, message], action, rule),
      index: await this.#gate.state.record(cut),
    };
  }

  /** All of the request has gone. */
  sent(how?: Sent): void {
    if (!this.#concluded) this.#gate.state.events.emit('sent', this.permit, how);
  }

  answered({ status, retryAfter }: { status: number; retryAfter?: string | undefined }): void {
    this.#conclude({ kind: 'answered', status, retryAfter });
  }

  /** The answer to `url` was a 3xx with this `Location`. */
  redirected(url: string, location: string): void {
    this.#gate.state.events.emit('redirect', this.permit, url, location);
  }

  /** The tool has gone before an answer came. */
  givenUp(): void {
    this.#conclude({ kind: 'silent' });
  }

  /** The connection closed with no answer. That is the host's doing unless the gate cut it. */
  dropped(): void {
    this.#conclude({ kind: this.#gate.state.lapsed(this.permit) ? 'ended' : 'reset' });
  }

  /** Frees the slot. It may be called more than once. */
  end(): void {
    this.#conclude({ kind: 'ended' });
    this.#gate.release(this.permit);
  }

  /** The last byte has passed, or no more will. It may be called more than once. */
  finish(): void {
    const { index, request } = this.permit;
    this.#settle?.(
      this.recording &&
        this.#gate.capture(this.recording.toCapture(index, request.target.host, this.#bodyLimit)),
    );
    this.#settle = null;
    this.recording = null;
    this.end();
  }

  readonly #bodyLimit: BodyLimit = (asked, answered, sizes) => {
    const least = this.permit.snapshot.authorization?.terms.evidence.minBody ?? 0;
    const more = sizes.reduce((sum, size) => sum + Math.max(0, size - least), 0);
    if (more === 0) return least;
    const { state, allowance } = this.#gate;
    const { run } = state.runOf(this.permit.request);
    return allowance.take(run, asked, answered, more, performance.now()) ? Infinity : least;
  };

  #conclude(end: RequestEnd): void {
    if (this.#concluded) return;
    this.#concluded = true;
    this.#gate.state.events.emit('concluded', this.permit, end);
  }
}
