// The open flows of one network: their sockets, their bounds, and the records of their ends.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Address } from '../../../policy/scope/address.js';
import type { Refused } from '../../../policy/scope/decide.js';
import type { LedgerEvent } from '../../../records/events.js';
import { Bandwidth, bandwidthOf } from '../../budget/bandwidth.js';
import type { Gate } from '../../gate.js';
import type { Failure, Permit } from '../../permit.js';
import { Flow, type FlowHost } from '../flow.js';
import { Echoes } from './echo.js';
import { UdpSockets } from './udp.js';

/** One more ends the flow that has been quiet for longest. */
export const MAX_FLOWS = 8192;
/** A flow that was active this lately may still have been due a reply. */
const FAIR_WAIT_MS = 3000;
const MAX_QUEUED_BYTES = 16 << 20;

export class Flows implements FlowHost {
  readonly gate: Gate;
  /** The one that has been quiet for longest is first. */
  readonly #open = new Set<Flow>();
  readonly #udp = new UdpSockets();
  readonly #echoes = new Echoes();
  readonly #bandwidth: Bandwidth;
  readonly #unsaved: LedgerEvent[] = [];
  #saved: Promise<unknown> = Promise.resolve();
  #queuedBytes = 0;
  #uncounted = 0;

  constructor(gate: Gate) {
    this.gate = gate;
    this.#bandwidth = new Bandwidth(gate.state);
  }

  /** Opens a flow to the address and port that the permit was given for. */
  open(permit: Permit, source: string): Flow | Failure {
    const { target, answer } = permit.request;
    const address = (target.address ?? answer?.address) as Address;
    if (this.#open.size >= MAX_FLOWS) this.#makeRoom();
    const flow = new Flow(permit, this);
    const code = flow.open((listener) =>
      target.protocol === 'icmp'
        ? this.#echoes.wireTo(address, listener)
        : this.#udp.wireTo(address, target.port as number, source, listener),
    );
    if (code) {
      const message = `Remit could not open a UDP socket (${code}).`;
      flow.lost('no_socket', message);
      this.gate.release(permit);
      return { failed: 'unreachable', code, message };
    }
    this.#open.add(flow);
    this.gate.state.cuttables.add(flow);
    return flow;
  }

  reserve(bytes: number): boolean {
    if (this.#queuedBytes + bytes > MAX_QUEUED_BYTES) return false;
    this.#queuedBytes += bytes;
    return true;
  }

  pay(bytes: number): Promise<unknown> | null {
    const limited = Number.isFinite(bandwidthOf(this.gate.state.snapshot));
    return limited ? this.#bandwidth.owe(bytes) : null;
  }

  carried(flow: Flow, bytes: number): void {
    this.#uncounted += bytes;
    if (this.#open.delete(flow)) this.#open.add(flow);
  }

  ended(flow: Flow, cut: Refused | null): void {
    const { gate } = this;
    const { permit, bytes } = flow;
    this.#open.delete(flow);
    gate.state.cuttables.delete(flow);
    gate.release(permit);
    const { host, protocol } = permit.request.target;
    const place = { host, port: permit.request.target.port ?? 0, protocol };
    const ms = Math.round(flow.activeAt - flow.began);
    if (cut) {
      gate.state.events.emit('cut', host, cut.message);
      this.#record({ type: 'cut', ...place, reason: cut.reason, message: cut.message });
    }
    // A port scan's empty datagrams leave their decisions alone.
    if (bytes.sent + bytes.received > 0)
      this.#record({ type: 'stream_end', of: permit.index, ...place, ...bytes, ms });
  }

  /** The bytes to and from targets since the last call. */
  takeByteCount(): number {
    const bytes = this.#uncounted;
    this.#uncounted = 0;
    return bytes;
  }

  /** Resolves when no datagram waits, or after `limitMs`. */
  async drained(limitMs: number): Promise<void> {
    const end = performance.now() + limitMs;
    while (performance.now() < end && [...this.#open].some(({ busy }) => busy)) await sleep(2);
  }

  /** Ends them at once, and resolves when that is on record. */
  async closeAll(): Promise<void> {
    for (const flow of this.#open) {
      if (flow.busy)
        flow.lost(
          'datagrams_unsent',
          'The run ended while datagrams waited for their turn, so they were never sent. Slow the tool down.',
        );
      flow.end();
    }
    this.#echoes.close();
    await this.#saved;
  }

  #makeRoom(): void {
    const [quietest] = this.#open;
    if (!quietest) return;
    if (quietest.busy || performance.now() - quietest.activeAt < FAIR_WAIT_MS)
      quietest.lost(
        'many_flows',
        `Over ${MAX_FLOWS} UDP and ICMP flows were open at once, so replies to the oldest were lost. Slow the tool down.`,
      );
    quietest.end();
  }

  /** A stop ends thousands at once, so they share a transaction. */
  #record(event: LedgerEvent): void {
    if (this.#unsaved.push(event) > 1) return;
    const { state } = this.gate;
    this.#saved = this.#saved.then(async () => {
      const events = this.#unsaved.splice(0);
      if (await state.transact([], (tx) => events.forEach((each) => void tx.append(each)))) return;
      // The gate keeps these until the ledger is back.
      for (const each of events) if (each.type === 'cut') await state.record(each);
    });
  }
}
