// An open connection to a target. Every write to it is checked at the moment that it is made, and
// it stays open only while its permits would still be given.
import type { Socket } from 'node:net';
import tls, { type ConnectionOptions, type TLSSocket } from 'node:tls';
import { type Refused, refuse } from '../../policy/scope/decide.js';
import { addressTarget, type Target } from '../../policy/scope/target.js';
import { bandwidthOf } from '../budget/bandwidth.js';
import type { Gate } from '../gate.js';
import type { Permit } from '../permit.js';
import type { Cuttable, GateState } from '../state.js';
import type { ClientCertificate } from './client-certificates.js';
import { type Bytes, bytesOn, isUnopened, Unopened } from './unopened.js';
import { fitValve, isHeld } from './valve.js';

const NO_BYTES: Bytes = { sent: 0, received: 0 };

export class Link implements Cuttable {
  readonly kind = 'connection';
  /** What doors talk through: `wire`, or under a limit on bandwidth a stand-in for it. */
  socket: Socket;
  readonly wire: Socket;
  readonly permit: Permit;
  readonly unopened: Unopened;
  /** Lets a door reset the tool's side, so that a cut does not look like a clean end. */
  onCut: (() => void) | null = null;
  /** The bytes that were said to and by a jump host. Null while none are the target's yet. */
  overhead: Bytes | null = NO_BYTES;
  /** How long it took to connect. */
  dialMs = 0;
  readonly began = performance.now();

  readonly #state: GateState;
  #secure: TLSSocket | null = null;
  #counted = 0;
  #carrying: Permit | null = null;
  /** The live requests of an HTTP/2 connection, each with the way to cut it alone. */
  readonly #streams = new Map<Permit, () => void>();
  /** Streams that have ended, and may still have bytes in the buffer. */
  #endedStreams: Permit[] = [];
  /** The snapshot under which all that it carries is known to be allowed. */
  #allowedUnder: Permit['snapshot'] | null;

  constructor(socket: Socket, permit: Permit, gate: Gate) {
    this.socket = socket;
    this.wire = socket;
    this.permit = permit;
    this.#state = gate.state;
    this.#allowedUnder = permit.snapshot;
    this.unopened = new Unopened(gate);
    if (isUnopened(permit)) this.unopened.hold(permit);
    fitValve(socket, this.#beforeWrite);
  }

  /** What the connection carries from now on: an HTTP/1 request, or an unopened stream. */
  carry(permit: Permit): void {
    this.#carrying = permit;
    if (permit.snapshot !== this.#allowedUnder) this.#allowedUnder = null;
    if (isUnopened(permit)) this.unopened.hold(permit);
  }

  beginStream(permit: Permit, cut: () => void): void {
    this.#streams.set(permit, cut);
    if (permit.snapshot !== this.#allowedUnder) this.#allowedUnder = null;
  }

  endStream(permit: Permit): void {
    if (!this.#streams.delete(permit)) return;
    if (this.#hasUnwritten) this.#endedStreams.push(permit);
    else this.#endedStreams = [];
  }

  /**
   * The one that is meant for this host or its address. `host` must have led to that address: a
   * server name alone is the tool's word, and would have a certificate shown to any target.
   */
  clientCertificate(host: Target = this.permit.request.target): ClientCertificate | undefined {
    const address = this.permit.request.answer?.address;
    return this.#state.caller.clientCertificates?.find(
      ({ covers }) => covers(host) || (address && covers(addressTarget(address, host.port))),
    );
  }

  /** Null if the connection has closed. */
  async startTls(options: ConnectionOptions): Promise<TLSSocket | null> {
    for (let wait = this.#beforeWrite(); wait; wait = this.#beforeWrite()) await wait;
    if (this.socket.destroyed) return null;
    this.#secure = tls.connect({ ...options, socket: this.socket });
    fitValve(this.#secure, this.#beforeWrite);
    return this.#secure;
  }

  /** Judges all that the connection carries as things now stand, and cuts what is refused. */
  cutIfRefused(): void {
    if (this.socket.destroyed) return;
    this.#allowedUnder = this.#state.snapshot;
    // One stream's bytes cannot be taken out of the buffer again, so they take the connection with them.
    const buffered = this.#hasUnwritten ? [...this.#streams.keys(), ...this.#endedStreams] : [];
    const permits = [this.permit, this.#carrying ?? this.permit, ...buffered];
    const refusal = this.#refusalOf(permits) ?? this.#outrunsBandwidth();
    if (refusal) {
      reset(this.wire);
      if (this.socket !== this.wire) this.socket.destroy();
      this.#secure?.destroy();
      this.onCut?.();
      reportCut(this.#state, this.permit, refusal);
      return;
    }
    for (const [permit, cut] of this.#streams) {
      const refused = this.#refusalOf([permit]);
      if (!refused) continue;
      this.#streams.delete(permit);
      cut();
      reportCut(this.#state, permit, refused);
    }
  }

  /** Whether it is Remit, and not the target, that keeps what was written from leaving. */
  get held(): boolean {
    return isHeld(this.wire) || (this.#secure !== null && isHeld(this.#secure));
  }

  get needsThrottle(): boolean {
    return this.permit.role === 'target' && Number.isFinite(bandwidthOf(this.#state.snapshot));
  }

  /** To and from the host itself. */
  get bytes(): Bytes {
    const [{ sent, received }, { overhead }] = [bytesOn(this.wire), this];
    if (!overhead) return NO_BYTES;
    return { sent: sent - overhead.sent, received: received - overhead.received };
  }

  /** The bytes to and from a target since the last call. */
  takeByteCount(): number {
    const before = this.#counted;
    const { sent, received } = this.bytes;
    if (this.permit.role === 'target') this.#counted = Math.max(0, sent + received);
    return this.#counted - before;
  }

  readonly #beforeWrite = (): Promise<unknown> | null => {
    const state = this.#state;
    const wait = state.hold();
    if (!wait && (this.#allowedUnder !== state.snapshot || state.closure)) this.cutIfRefused();
    return wait;
  };

  get #hasUnwritten(): boolean {
    return [this.wire, this.socket, this.#secure].some((each) => each?.writableLength);
  }

  #refusalOf(permits: readonly Permit[]): Refused | null {
    for (const permit of permits) {
      const refusal = this.#state.lapsed(permit);
      if (refusal) return refusal;
    }
    return null;
  }

  /** An amendment that brings in a limit on bandwidth cannot slow what is open already. */
  #outrunsBandwidth(): Refused | null {
    if (this.dialMs === 0 || this.socket !== this.wire || !this.needsThrottle) return null;
    const message = 'The ROE now limits bandwidth. Connect again.';
    return refuse(['over_budget', message], this.permit.action);
  }
}

/** Closes with a TCP reset, which also drops what the kernel has yet to send. */
export function reset(socket: Socket): void {
  if (socket.destroyed) return;
  // Node would put a reset off until the connection is made, and cannot send one while it sends a FIN.
  if (socket.connecting) socket.destroy();
  else if (socket.writableEnded && !socket.writableFinished && socket.writableLength === 0)
    socket.once('finish', () => reset(socket));
  else socket.resetAndDestroy();
}

/** Tells of a connection that was cut, and records that. */
export function reportCut(
  state: GateState,
  { request }: Permit,
  { reason, message }: Refused,
): void {
  const { host, port } = request.target;
  state.events.emit('cut', host, message);
  void state.record({ type: 'cut', host, port: port as number, reason, message });
}
