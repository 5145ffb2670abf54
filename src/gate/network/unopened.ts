// A connection whose bytes are relayed unread: the slot that it holds, and the record of its end.
import type { Socket } from 'node:net';
import type { Gate } from '../gate.js';
import type { Permit } from '../permit.js';

export interface Bytes {
  readonly sent: number;
  readonly received: number;
}

export const bytesOn = (socket: Socket): Bytes => ({
  sent: socket.bytesWritten || 0,
  received: socket.bytesRead,
});

export const isUnopened = ({ request: { stage } }: Permit): boolean =>
  stage === 'stream' || stage === 'passthrough' || stage === 'callback';

export class Unopened {
  readonly #gate: Gate;
  #permit: Permit | null = null;
  #ended = false;

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  /** The latest permit stands for the connection. One that comes too late is given back. */
  hold(permit: Permit): void {
    if (permit === this.#permit) return;
    this.letGo();
    this.#permit = permit;
    if (this.#ended) this.letGo();
  }

  /** Frees the slot, so that a connection which is judged again does not wait for itself. */
  letGo(): void {
    if (this.#permit) this.#gate.release(this.#permit);
  }

  /** A passthrough connection that carried nothing, as a port scan's does, leaves no record. */
  async end({ sent, received }: Bytes, ms: number): Promise<void> {
    if (this.#ended) return;
    this.#ended = true;
    this.letGo();
    if (!this.#permit || sent + received <= 0) return;
    const { index: of, request } = this.#permit;
    const [host, port] = [request.target.host, request.target.port as number];
    await this.#gate.state.record({
      type: 'stream_end',
      of,
      host,
      port,
      callback: request.stage === 'callback' || undefined,
      sent,
      received,
      ms: Math.round(ms),
    });
  }
}
