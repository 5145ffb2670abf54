// The ROE's limit on bytes a second. All gates draw on one meter, a slice of time at once.
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type GateState, REPEATABLE } from '../state.js';

const METER = 'bandwidth';
const SLICE_MS = 50;
/** A meter further ahead than this means that the clock was set back. */
const MAX_AHEAD_MS = 10_000;

export function bandwidthOf({ terms }: GateState['snapshot']): number {
  return 'rates' in terms ? terms.rates.bandwidth : Number.POSITIVE_INFINITY;
}

interface Taker {
  readonly wanted: number;
  readonly grant: (bytes: number) => void;
}

export class Bandwidth {
  readonly #state: GateState;
  readonly #waiting: Taker[] = [];
  /** Bytes that were drawn from the meter, and have yet to pass. */
  #credit = 0;
  /** Bytes of datagrams that have yet to be drawn. */
  #owed = 0;
  #paying: Promise<void> | null = null;

  constructor(state: GateState) {
    this.#state = state;
  }

  /**
   * Stands in for a connected socket, and passes its bytes both ways within the limit. It is below
   * TLS and HTTP, so it holds for whatever a connection carries.
   */
  throttle(wire: Socket): Socket {
    let [inbound, wanted] = [Promise.resolve(), false];
    const stream: Duplex = new Duplex({
      // A writer then waits for its bytes to leave, and does not take that time for the target's.
      writableHighWaterMark: 1,
      read() {
        wanted = true;
        wire.resume();
      },
      write: (bytes: Buffer, _, done) => {
        const write = (part: Buffer): Promise<unknown> =>
          new Promise((written) => wire.write(part, written));
        void this.#pass(bytes, stream, write).then(() => done());
      },
      final(done) {
        wire.end(() => done());
      },
      destroy(error, done) {
        wire.destroy();
        done(error);
      },
    });
    const push = (part: Buffer | null): void => {
      wanted = stream.push(part);
    };
    const inTurn = (step: () => unknown): void => {
      inbound = inbound.then(step).then(() => {});
    };
    let unpassed = 0;
    wire.pause().on('data', (bytes: Buffer) => {
      wire.pause();
      unpassed++;
      inTurn(async () => {
        await this.#pass(bytes, stream, push);
        if (--unpassed === 0 && wanted) wire.resume();
      });
    });
    // A read that is asked for while bytes wait for the meter must not fetch more.
    wire.on('resume', () => unpassed > 0 && wire.pause());
    wire.on('end', () => inTurn(() => push(null)));
    wire.on('close', () => wire.readableEnded || inTurn(() => stream.destroy()));
    return Object.defineProperties(
      stream.on('error', () => {}),
      {
        bytesRead: { get: () => wire.bytesRead },
        setTimeout: { value: wire.setTimeout.bind(wire) },
      },
    ) as unknown as Socket;
  }

  /** For a datagram, which cannot pass in parts. Resolves when all that is owed has been drawn. */
  owe(bytes: number): Promise<void> {
    this.#owed += bytes;
    this.#paying ??= Promise.resolve().then(async () => {
      while (this.#owed > 0) {
        const granted = await this.#take(this.#owed);
        this.#owed = granted === 0 ? 0 : this.#owed - granted;
      }
      this.#paying = null;
    });
    return this.#paying;
  }

  async #pass(bytes: Buffer, stream: Duplex, deliver: (part: Buffer) => unknown): Promise<void> {
    for (let at = 0; at < bytes.length && !stream.destroyed; ) {
      const granted = await this.#take(bytes.length - at);
      if (granted === 0) stream.destroy();
      if (!stream.destroyed) await deliver(bytes.subarray(at, at + granted));
      at += granted;
    }
  }

  /** Gives how many of `wanted` may pass now. None means that the meter could not be reached. */
  #take(wanted: number): Promise<number> {
    return new Promise((grant) => {
      if (this.#waiting.push({ wanted, grant }) === 1) void this.#serve();
    });
  }

  /** Those who wait share what there is, so that a download does not starve a small request. */
  async #serve(): Promise<void> {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (this.#credit === 0) this.#credit = await this.#draw();
      const bytes = Math.min(next.wanted, Math.ceil(this.#credit / this.#waiting.length));
      this.#credit -= bytes;
      this.#waiting.shift();
      next.grant(bytes);
    }
  }

  async #draw(): Promise<number> {
    let [bytes, waitMs] = [0, 0];
    const drawn = await this.#state.transact(
      [METER],
      (tx, snapshot) => {
        const limit = Math.min(bandwidthOf(snapshot), Number.MAX_SAFE_INTEGER);
        const due = Math.min(Number(tx.meter(METER) ?? 0), tx.now + MAX_AHEAD_MS);
        // Credit for a late timer keeps the rate from falling short.
        const start = Math.max(due, tx.now - SLICE_MS);
        tx.setMeter(METER, String(start + SLICE_MS));
        [bytes, waitMs] = [Math.floor(limit * (SLICE_MS / 1000)), start - tx.now];
      },
      REPEATABLE,
    );
    if (drawn && waitMs > 0) await sleep(waitMs);
    return drawn ? bytes : 0;
  }
}
