// Times each request and connection to a target, and reports what became of it.
import { crc32 } from 'node:zlib';
import { PassingMap } from '../../base/passing-map.js';
import { retryAfterMs } from '../../base/retry-after.js';
import { foldersOf } from '../../gate/budget/folders.js';
import type { Dial, RequestEnd, Sent } from '../../gate/events.js';
import type { Permit } from '../../gate/permit.js';
import type { GateState } from '../../gate/state.js';
import { Absence } from './absence.js';
import type { Distress } from './distress.js';

/** An unanswered request counts again each time that this has passed. */
const STALL_MS = 5000;
const LOOK_MS = 250;

interface Unanswered {
  readonly how: Sent | undefined;
  readonly since: number;
  readonly absentBefore: number;
  stalls: number;
}

export class ResponseTimes {
  readonly #state: GateState;
  readonly #distress: Distress;
  readonly #absence = new Absence();
  readonly #unanswered = new PassingMap<Permit, Unanswered>();
  readonly #timer = setInterval(() => this.#reportStalls(), LOOK_MS).unref();
  #closed = false;

  constructor(state: GateState, distress: Distress) {
    this.#state = state;
    this.#distress = distress;
  }

  async follow({ permit, failure, othersLeft }: Dial): Promise<void> {
    const began = performance.now();
    const failed = await failure;
    if (!failed || failed.inconclusive || othersLeft || permit.role !== 'target' || this.#closed)
      return;
    const { host, port } = permit.request.target;
    this.#distress.report(host, {
      kind: failed.failed === 'silent' ? 'silent' : 'reset',
      ms: performance.now() - began,
      port: port ?? 0,
      // No path is to blame, so each failure counts as one on a path of its own.
      path: -permit.index,
      connecting: true,
    });
  }

  sent(permit: Permit, how: Sent | undefined): void {
    const since = performance.now();
    const absentBefore = this.#absence.until(since);
    this.#unanswered.set(permit, { how, since, absentBefore, stalls: 0 });
  }

  concluded(permit: Permit, end: RequestEnd): void {
    this.#report(permit, end, true);
    this.#unanswered.delete(permit);
  }

  /** What Remit then closes says nothing of a host. */
  close(): void {
    this.#closed = true;
    clearInterval(this.#timer);
    this.#absence.close();
  }

  #reportStalls(): void {
    for (const [permit, waiting] of this.#unanswered) {
      // In a pause, the end of the request may still be held in Remit.
      if (this.#state.snapshot.controlState.pause) this.sent(permit, waiting.how);
      else if (performance.now() - waiting.since >= (waiting.stalls + 1) * STALL_MS) {
        waiting.stalls++;
        this.#report(permit, { kind: 'silent' }, false);
      }
    }
  }

  #report(permit: Permit, end: RequestEnd, concluded: boolean): void {
    if (end.kind === 'ended' || permit.role !== 'target' || this.#closed) return;
    const { target, method = 'GET' } = permit.request;
    const { status, retryAfter } = end.kind === 'answered' ? end : {};
    const throttled = retryAfter !== undefined && (status === 429 || status === 503);
    const now = performance.now();
    const waiting = this.#unanswered.get(permit);
    const absent = this.#absence.until(now) - (waiting?.absentBefore ?? 0);
    const { line, connection, protocol } = waiting?.how ?? {};
    const dialled = connection?.request.answer?.address ?? connection?.request.target.address;
    this.#distress.report(target.host, {
      kind: end.kind,
      ms: waiting ? now - waiting.since - absent : 0,
      port: target.port ?? 0,
      path: crc32(target.path ?? ''),
      folders: foldersOf(target),
      submits: method !== 'GET' && method !== 'HEAD',
      request: permit.index,
      status,
      retryAfterMs: throttled ? retryAfterMs(retryAfter) : undefined,
      // A request that is still waited for may be a long poll.
      url: line === undefined || !concluded ? undefined : crc32(line),
      root: line === 'GET /',
      route: protocol && { protocol, address: target.address ? undefined : dialled?.text },
    });
  }
}
