// Datagrams between one socket of a tool and one port of a target, or its pings of one host. The
// flow is on record once. Each datagram waits for budget, and is checked at the moment that it leaves.
import { EventEmitter } from 'node:events';
import type { Refused } from '../../policy/scope/decide.js';
import type { Gate } from '../gate.js';
import type { Failure, Permit, Refusal } from '../permit.js';
import type { Cuttable } from '../state.js';
import { beginsQuic } from './flows/quic.js';
import type { Listener, Origin, Wire } from './flows/wire.js';

export const IDLE_MS = 60_000;
/** Past this many in one flow, datagrams are dropped, as a router drops them. */
const MAX_QUEUED = 256;

export interface FlowEvents {
  reply: [payload: Buffer, origin: Origin];
  /** `closed` is port-unreachable. The flow stays open. `about` is the datagram, up to 1500 bytes. */
  failure: [failure: Failure, about: Buffer];
  close: [];
}

/** What the flows of one network share. */
export interface FlowHost {
  readonly gate: Gate;
  /** Takes room for bytes that wait, or with less than 0 gives it back. False if there is none. */
  reserve(bytes: number): boolean;
  /** Resolves when the limit on bandwidth has room for these bytes. */
  pay(bytes: number): Promise<unknown> | null;
  /** These bytes have gone or come. */
  carried(flow: Flow, bytes: number): void;
  ended(flow: Flow, cut: Refused | null): void;
}

export const isFlow = (opened: Flow | Refusal | Failure): opened is Flow => opened instanceof Flow;

export class Flow extends EventEmitter<FlowEvents> implements Cuttable {
  readonly kind = 'connection';
  readonly permit: Permit;
  readonly bytes = { sent: 0, received: 0 };
  readonly began = performance.now();
  /** When a datagram last went or came. */
  activeAt = this.began;
  readonly #host: FlowHost;
  readonly #queue: Buffer[] = [];
  #wire: Wire | null = null;
  #idle: NodeJS.Timeout | undefined;
  /** Opening the flow paid for its first datagram. */
  #paid = true;
  #answered = false;
  #closing = false;

  constructor(permit: Permit, host: FlowHost) {
    super();
    this.permit = permit;
    this.#host = host;
  }

  /** Gives the system's error if there is no wire to be had. */
  open(wireFor: (listener: Listener) => Wire | string): string | null {
    const wire = wireFor({
      reply: (payload, origin) => this.#replied(payload, origin),
      failure: (failure, about) => this.#failed(failure, about),
      lost: (cause, message) => this.lost(cause, message),
    });
    if (typeof wire === 'string') return wire;
    this.#wire = wire;
    this.#idle = setTimeout(() => (this.busy ? this.#idle?.refresh() : this.end()), IDLE_MS);
    return null;
  }

  get busy(): boolean {
    return this.#queue.length > 0;
  }

  send(payload: Buffer): void {
    if (!this.#wire || this.#closing) return;
    const { target, stage } = this.permit.request;
    // QUIC is judged as a flow of its own, which the tool opens when it sends this again.
    if (target.protocol === 'udp' && stage !== 'passthrough' && beginsQuic(payload)) this.close();
    else if (this.#queue.length >= MAX_QUEUED || !this.#host.reserve(payload.length))
      this.lost(
        'datagrams_dropped',
        'Datagrams came faster than the ROE lets them go, and some were dropped. Slow the tool down to the rate under "connects".',
      );
    else if (this.#queue.push(Buffer.from(payload)) === 1) void this.#drain();
  }

  /** Sends what waits, and then ends. */
  close(): void {
    this.#closing = true;
    if (!this.busy) this.end();
  }

  cutIfRefused(): void {
    const refusal = this.#wire && this.#host.gate.state.lapsed(this.permit);
    if (refusal) this.end(refusal);
  }

  /** Ends at once, and drops what waits. */
  end(cut: Refused | null = null): void {
    if (!this.#wire) return;
    this.#wire.close();
    this.#wire = null;
    clearTimeout(this.#idle);
    for (const { length } of this.#queue.splice(0)) this.#host.reserve(-length);
    this.#host.ended(this, cut);
    this.emit('close');
  }

  lost(cause: string, message: string): void {
    const { target, programs: [program] = [] } = this.permit.request;
    this.#host.gate.state.events.emit('incomplete', {
      cause,
      message,
      host: target.host,
      port: target.port ?? undefined,
      tool: program?.unknown ? undefined : program?.name,
    });
  }

  async #drain(): Promise<void> {
    const { state } = this.#host.gate;
    for (let payload = this.#queue[0]; payload; payload = this.#queue[0]) {
      const mayGo = await this.#budgetFor(payload);
      for (let wait = state.hold(); wait && this.#wire; wait = state.hold()) await wait;
      this.cutIfRefused();
      if (!this.#wire) return;
      if (mayGo && this.#wire.send(payload)) this.#count('sent', payload);
      if (this.#queue.shift()) this.#host.reserve(-payload.length);
    }
    if (this.#closing) this.end();
  }

  async #budgetFor(payload: Buffer): Promise<boolean> {
    const { permit } = this;
    if (!this.#paid) {
      const request = { ...permit.request, stage: 'datagram' } as const;
      if (!(await this.#host.gate.admit(request, { repeats: permit })).allowed) return false;
    }
    this.#paid = false;
    await this.#host.pay(payload.length);
    return true;
  }

  #replied(payload: Buffer, origin: Origin): void {
    if (!this.#wire) return;
    // It has crossed the wire already, so it is what follows that waits.
    void this.#host.pay(payload.length);
    this.#count('received', payload);
    this.#noteAnswer();
    this.emit('reply', payload, origin);
  }

  #failed(failure: Failure, about: Buffer): void {
    if (!this.#wire) return;
    if (failure.failed === 'closed') this.#noteAnswer();
    this.emit('failure', failure, about);
  }

  #noteAnswer(): void {
    if (!this.#answered) this.#host.gate.state.events.emit('answered', this.permit);
    this.#answered = true;
  }

  #count(way: 'sent' | 'received', { length }: Buffer): void {
    this.bytes[way] += length;
    this.activeAt = performance.now();
    if (this.#wire) this.#idle?.refresh();
    this.#host.carried(this, length);
  }
}
