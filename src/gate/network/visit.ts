// One admitted request, from its first byte to its last. A door says what happens, and the gate
// learns from that how the host is doing and when the request's slot is free.
import { crc32 } from 'node:zlib';
import type { Enclosure } from '../../ledger/evidence-events.js';
import { refuse } from '../../scope/decide.js';
import { maxUploadFor, tooLarge } from '../budget/budget.js';
import type { Distress, Sighting } from '../distress/distress.js';
import type { Route } from '../distress/service.js';
import type { Gate } from '../gate.js';
import type { Permit, Refusal } from '../permit.js';
import type { Link } from './link.js';
import type { Network } from './network.js';
import type { Redirects } from './redirects.js';

/** An unanswered request counts again each time that this has passed. */
const STALL_MS = 5000;

export interface Reply {
  readonly status: number;
  /** The value of that header. */
  readonly retryAfter?: string | undefined;
}

/** How a request went out. */
export interface Sent {
  readonly protocol: Route['protocol'];
  readonly link: Link;
  /** Its method and URL, if it has no body. Only a checksum is kept. */
  readonly line?: string | undefined;
}

/** What a door has noted of the exchange so far. */
export interface Recording {
  enclosure(of: number, host: string): Enclosure;
}

export class Visit {
  readonly permit: Permit;
  recording: Recording | null = null;
  /** The ID of its capture, once that is committed. Null where none is kept. */
  readonly captured: Promise<number | null>;
  #settle: ((id: Promise<number | null> | null) => void) | null = null;
  readonly #gate: Gate;
  readonly #distress: Distress;
  readonly #redirects: Redirects;
  #sentAt: number | null = null;
  #absentBefore = 0;
  #stalls = 0;
  #concluded = false;
  #sent: Sent | undefined;

  constructor({ gate, distress, redirects }: Network, permit: Permit) {
    this.#gate = gate;
    this.#distress = distress;
    this.#redirects = redirects;
    this.permit = permit;
    this.captured = new Promise((settle) => {
      this.#settle = settle;
    });
  }

  /** How much of each body to keep, or null if this exchange is not to be captured. */
  get maxBody(): number | null {
    const rules = this.#gate.warrant.authorization?.terms.evidence;
    return rules?.capture && this.permit.role === 'target' ? rules.maxBody : null;
  }

  get maxUpload(): number {
    const { role, request } = this.permit;
    return role === 'target' ? maxUploadFor(request, this.#gate.warrant) : Number.POSITIVE_INFINITY;
  }

  /** Records that a body of no stated length was cut at `maxUpload`. The host is not to blame. */
  async overflowed(): Promise<Refusal> {
    const { request, action, rule } = this.permit;
    const { host, port } = request.target;
    const [reason, message] = ['over_budget', tooLarge(this.maxUpload)] as const;
    this.#concluded = true;
    const index = await this.#gate.note({ type: 'cut', host, port: port ?? 0, reason, message });
    return { ...refuse([reason, message], action, rule), index };
  }

  /** The answer to `url` was a 3xx with this `Location`. */
  redirected(url: string, location: string): void {
    if (this.permit.role === 'target') this.#redirects.note(this.permit, url, location);
  }

  /** All of the request has gone. The wait for an answer is the host's from here on. */
  sent(how?: Sent): void {
    if (this.#concluded) return;
    this.#sent = how;
    this.#sentAt = performance.now();
    this.#absentBefore = this.#distress.absence.until(this.#sentAt);
  }

  /** To be called now and then, so that a request with no answer is noticed. */
  checkForStall(now: number): void {
    // In a pause, the end of the request may still be held in Remit.
    if (this.#sentAt !== null && this.#gate.warrant.standing.pause) this.sent(this.#sent);
    if (
      this.#concluded ||
      this.#sentAt === null ||
      now - this.#sentAt < (this.#stalls + 1) * STALL_MS
    )
      return;
    this.#stalls++;
    this.#report('silent');
  }

  answered({ status, retryAfter }: Reply): void {
    const throttled = retryAfter !== undefined && (status === 429 || status === 503);
    const retryAfterMs = throttled ? delayIn(retryAfter) : undefined;
    this.#conclude('answered', status, retryAfterMs);
  }

  /** The tool has gone before an answer came. */
  givenUp(): void {
    this.#conclude('silent');
  }

  /** The host closed or reset the connection with no answer. */
  dropped(): void {
    this.#conclude('reset');
  }

  /** Frees the slot. It may be called more than once. */
  end(): void {
    this.#concluded = true;
    this.#gate.release(this.permit);
  }

  /** The last byte has passed, or no more will. It may be called more than once. */
  finish(): void {
    const { index, request } = this.permit;
    this.#settle?.(
      this.recording && this.#gate.enclose(this.recording.enclosure(index, request.target.host)),
    );
    this.#settle = null;
    this.recording = null;
    this.end();
  }

  #conclude(kind: Sighting['kind'], status?: number, retryAfterMs?: number): void {
    if (this.#concluded) return;
    this.#concluded = true;
    this.#report(kind, status, retryAfterMs);
  }

  #report(kind: Sighting['kind'], status?: number, retryAfterMs?: number): void {
    if (this.permit.role !== 'target') return;
    const { host, port, path } = this.permit.request.target;
    const named = !this.permit.request.target.address;
    const now = performance.now();
    const absent = this.#distress.absence.until(now) - this.#absentBefore;
    const ms = this.#sentAt === null ? 0 : now - this.#sentAt - absent;
    const { line, link, protocol } = this.#sent ?? {};
    const dialled = link?.permit.request;
    const address = named ? (dialled?.answer?.address ?? dialled?.target.address)?.text : undefined;
    this.#distress.report(host, {
      kind,
      ms,
      port: port ?? 0,
      path: crc32(path ?? ''),
      status,
      retryAfterMs,
      // A request that is still waited for may be a long poll.
      url: line === undefined || !this.#concluded ? undefined : crc32(line),
      root: line === 'GET /',
      route: protocol && { protocol, address },
    });
  }
}

/** Retry-After is a number of seconds or a date (RFC 9110 section 10.2.3). */
function delayIn(text: string): number {
  const delay = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return Math.max(delay, 0) || 0;
}
