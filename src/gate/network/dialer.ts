// The only code that opens a socket to a target, and the code that cuts them.

import { connect, type Socket } from 'node:net';
import type { Address } from '../../scope/address.js';
import { type Refused, refuse } from '../../scope/decide.js';
import { codeOf } from '../../scope/input-error.js';
import { Bandwidth, bandwidthOf } from '../budget/bandwidth.js';
import type { Gate } from '../gate.js';
import type { Permit } from '../permit.js';
import type { JumpHost } from './jump-host.js';
import { askFor, hello, type Told } from './jump-talk.js';
import { type Bytes, bytesOn, isUnopened, Unopened } from './unopened.js';

/** The gate allowed it, and the network did not. */
export interface Failure {
  readonly failed: 'closed' | 'silent' | 'unreachable' | 'unresolved' | 'tls' | 'jump_host';
  readonly message: string;
  /** The system's error, where it is `unreachable`. */
  readonly code?: string;
  /** The jump host may be to blame, so it says nothing of the target's health. */
  readonly inconclusive?: true;
}

const HELLO_TIMEOUT_MS = 3000;
const NO_BYTES: Bytes = { sent: 0, received: 0 };

/** An open connection to a target. It stays open only while its permits would still be given. */
export class Link {
  /** What doors talk through: `wire`, or under a limit on bandwidth a stand-in for it. */
  socket: Socket;
  readonly wire: Socket;
  readonly permit: Permit;
  readonly unopened: Unopened;
  /** The live requests of an HTTP/2 connection, each with the way to cut it alone. */
  streams: Map<Permit, (refusal: Refused) => void> | null = null;
  /** Lets a door reset the tool's side, so that a cut does not look like a clean end. */
  onCut: (() => void) | null = null;

  /** The bytes that were said to and by a jump host. Null while none are the target's yet. */
  overhead: Bytes | null = NO_BYTES;

  /** How long it took to connect. */
  dialMs = 0;

  readonly began = performance.now();

  #counted = 0;
  #carrying: Permit | null = null;

  constructor(socket: Socket, permit: Permit, gate: Gate) {
    this.socket = socket;
    this.wire = socket;
    this.permit = permit;
    this.unopened = new Unopened(gate);
    if (isUnopened(permit)) this.unopened.hold(permit);
  }

  /** What the connection now carries: its latest request, or its unopened stream. */
  get carrying(): Permit | null {
    return this.#carrying;
  }

  set carrying(permit: Permit | null) {
    this.#carrying = permit;
    if (permit && isUnopened(permit)) this.unopened.hold(permit);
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
}

export class Dialer {
  readonly #gate: Gate;
  readonly #bandwidth: Bandwidth;
  readonly #links = new Set<Link>();
  readonly #onCut: (link: Link, message: string) => void;

  /** The records of streams' ends that are being written. */
  readonly #endings = new Set<Promise<void>>();

  #bytesOfClosed = 0;
  #greeting: Promise<boolean> | null = null;

  constructor(gate: Gate, onCut: (link: Link, message: string) => void) {
    this.#gate = gate;
    this.#onCut = onCut;
    this.#bandwidth = new Bandwidth(gate);
    gate.roll.links = this.#links;
    gate.on('change', () => this.#cutWhatIsRefused());
  }

  /** Dials the address and port that the permit was given for. */
  dial(permit: Permit, timeoutMs: number): Promise<Link | Failure> {
    const { target, answer } = permit.request;
    const address = target.address ?? answer?.address;
    const { port } = target;
    if (!address || port === null) throw new Error('a permit to connect names no address or port');
    const { via } = this.#gate;
    const first = via ? { host: via.host, port: via.port } : { host: address.text, port };
    const socket = connect({ ...first, noDelay: true, allowHalfOpen: true });
    const link = new Link(socket, permit, this.#gate);
    this.#links.add(link);
    return new Promise((resolve) => {
      let code = '';
      let asking: Promise<Told> | undefined;
      const timer = setTimeout(() => {
        code = 'ETIMEDOUT';
        socket.destroy();
      }, timeoutMs);
      socket.on('error', (error) => {
        code = codeOf(error);
      });
      socket.once('connect', async () => {
        if (via) {
          asking = askThrough(link, via, address, port);
          if (!('open' in (await asking))) return void socket.destroy();
        }
        clearTimeout(timer);
        link.dialMs = performance.now() - link.began;
        if (this.#isThrottled(link)) link.socket = this.#bandwidth.throttle(socket);
        resolve(link);
      });
      socket.once('close', async () => {
        clearTimeout(timer);
        this.#links.delete(link);
        this.#end(link);
        this.#bytesOfClosed += link.takeByteCount();
        const place = `${target.host}:${port}`;
        resolve(via ? failureThrough(via, await asking, code, place) : failureOf(code, place));
      });
    });
  }

  /** Whether the jump host still answers. It is asked to connect to nothing. */
  jumpHostAnswers(via: JumpHost): Promise<boolean> {
    this.#greeting ??= new Promise((resolve) => {
      const socket = connect({ host: via.host, port: via.port, timeout: HELLO_TIMEOUT_MS });
      const finish = (): void => void socket.destroy();
      socket.unref().on('error', finish).on('timeout', finish).on('data', finish);
      socket.write(hello(via));
      socket.once('close', () => {
        this.#greeting = null;
        resolve(socket.bytesRead > 0);
      });
    });
    return this.#greeting;
  }

  /** The bytes to and from targets since the last call. */
  takeByteCount(): number {
    let bytes = this.#bytesOfClosed;
    this.#bytesOfClosed = 0;
    for (const link of this.#links) bytes += link.takeByteCount();
    return bytes;
  }

  /** Closes them at once, and resolves when the end of each unopened stream is on record. */
  async closeAll(): Promise<void> {
    for (const link of this.#links) {
      this.#end(link);
      link.socket.destroy();
    }
    await Promise.all(this.#endings);
  }

  /** Resolves when the last connection has closed, or after `limitMs`. */
  async drained(limitMs: number): Promise<void> {
    for (
      const end = performance.now() + limitMs;
      this.#links.size > 0 && performance.now() < end;
    ) {
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
  }

  #end({ unopened, bytes, began }: Link): void {
    const ending = unopened.end(bytes, performance.now() - began);
    this.#endings.add(ending);
    void ending.then(() => this.#endings.delete(ending));
  }

  #isThrottled({ permit }: Link): boolean {
    return permit.role === 'target' && Number.isFinite(bandwidthOf(this.#gate.warrant));
  }

  /** An amendment that brings in a limit on bandwidth cannot slow what is open already. */
  #outruns(link: Link): Refused | undefined {
    if (link.dialMs === 0 || link.socket !== link.wire || !this.#isThrottled(link))
      return undefined;
    const message = 'The ROE now limits bandwidth. Connect again.';
    return refuse(['over_budget', message], link.permit.action);
  }

  #cutWhatIsRefused(): void {
    for (const link of this.#links) {
      const { socket, permit, carrying } = link;
      const decisions = [permit, carrying ?? permit].map(({ request }) =>
        this.#gate.review(request),
      );
      const refusal = decisions.find((decision) => !decision.allowed) ?? this.#outruns(link);
      if (socket.destroyed) continue;
      if (!refusal) this.#cutStreams(link);
      else {
        reset(link.wire);
        socket.destroy();
        link.onCut?.();
        this.#noteCut(link, permit, refusal);
      }
    }
  }

  #cutStreams(link: Link): void {
    for (const [permit, cut] of link.streams ?? []) {
      const decision = this.#gate.review(permit.request);
      if (decision.allowed) continue;
      link.streams?.delete(permit);
      cut(decision);
      this.#noteCut(link, permit, decision);
    }
  }

  #noteCut(link: Link, { request }: Permit, { reason, message }: Refused): void {
    const { host, port } = request.target;
    this.#onCut(link, message);
    void this.#gate.note({ type: 'cut', host, port: port as number, reason, message });
  }
}

/** Closes with a TCP reset, which also drops what the kernel has yet to send. */
export function reset(socket: Socket): void {
  if (socket.destroyed) return;
  // Node would put a reset off until the connection is made, and cannot send one after a FIN.
  if (socket.connecting || socket.writableEnded) socket.destroy();
  else socket.resetAndDestroy();
}

function failureOf(code: string, place: string): Failure {
  if (code === 'ECONNREFUSED')
    return { failed: 'closed', message: `${place} refused the connection.` };
  if (code === 'ETIMEDOUT') return { failed: 'silent', message: `${place} did not answer.` };
  return {
    failed: 'unreachable',
    code,
    message: `${place} could not be reached (${code || 'cut'}).`,
  };
}

async function askThrough(
  link: Link,
  via: JumpHost,
  address: Address,
  port: number,
): Promise<Told> {
  const { socket } = link;
  link.overhead = null;
  const told = await askFor(socket, via, address, port);
  if ('open' in told)
    link.overhead = { ...bytesOn(socket), received: socket.bytesRead - socket.readableLength };
  // Neither an error nor the jump host's own FIN closed it, so the gate did.
  const cut = socket.destroyed && !socket.errored && !socket.readableEnded;
  return cut ? { fault: 'had not answered when the connection was cut' } : told;
}

/** Only what the jump host says of the target is taken to be about the target. */
function failureThrough(
  via: JumpHost,
  told: Told | undefined,
  code: string,
  place: string,
): Failure {
  if (told && 'code' in told) return failureOf(told.code, place);
  if (told && code === 'ETIMEDOUT') {
    const message = `Either ${place} or the jump host ${via.name} did not answer.`;
    return { failed: 'silent', inconclusive: true, message };
  }
  const why = told && 'fault' in told ? told.fault : `could not be reached (${code || 'cut'})`;
  const message = `The jump host ${via.name} ${why}. This says nothing about ${place}.`;
  return { failed: 'jump_host', inconclusive: true, message };
}
