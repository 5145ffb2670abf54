// With handshakes.ts, the only code that opens a connection to a target.

import { connect, type Socket } from 'node:net';
import { codeOf } from '../../base/errors.js';
import type { Address } from '../../policy/scope/address.js';
import { Bandwidth } from '../budget/bandwidth.js';
import type { Gate } from '../gate.js';
import type { Failure, Permit } from '../permit.js';
import type { Cuttable } from '../state.js';
import { beginHandshake } from './handshakes.js';
import type { JumpHost } from './jump-host.js';
import { askFor, hello, type TunnelResult } from './jump-talk.js';
import { Link, reportCut } from './link.js';
import { bytesOn } from './unopened.js';

const HELLO_TIMEOUT_MS = 3000;

interface Probe extends Cuttable {
  giveUp(code: string): void;
}

export class Dialer {
  readonly #gate: Gate;
  readonly #bandwidth: Bandwidth;
  readonly #links = new Set<Link>();
  readonly #probes = new Set<Probe>();

  /** The records of streams' ends that are being written. */
  readonly #endings = new Set<Promise<void>>();

  #bytesOfClosed = 0;
  #greeting: Promise<boolean> | null = null;

  constructor(gate: Gate) {
    this.#gate = gate;
    this.#bandwidth = new Bandwidth(gate.state);
  }

  /** Dials the address and port that the permit was given for. */
  dial(permit: Permit, timeoutMs: number, mayBeScan = false): Promise<Link | Failure> {
    const { target, answer } = permit.request;
    const address = target.address ?? answer?.address;
    const { port } = target;
    if (!address || port === null) throw new Error('a permit to connect names no address or port');
    const { via } = this.#gate.state.caller;
    if (mayBeScan && !via) return this.#probe(permit, address, port, timeoutMs);
    const first = via ? { host: via.host, port: via.port } : { host: address.text, port };
    const socket = connect({ ...first, noDelay: true, allowHalfOpen: true });
    const link = this.#linkFor(socket, permit);
    return new Promise((resolve) => {
      let code = '';
      let asking: Promise<TunnelResult> | undefined;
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
        if (link.needsThrottle) link.socket = this.#bandwidth.throttle(socket);
        resolve(link);
      });
      socket.once('close', async () => {
        clearTimeout(timer);
        const place = `${target.host}:${port}`;
        resolve(via ? failureThrough(via, await asking, code, place) : failureOf(code, place));
      });
    });
  }

  /** The same, with no `Link` until the target has accepted. */
  #probe(
    permit: Permit,
    address: Address,
    port: number,
    timeoutMs: number,
  ): Promise<Link | Failure> {
    const gate = this.#gate;
    const { state } = gate;
    const { host } = permit.request.target;
    const began = performance.now();
    const failure = (code: string): Failure => {
      gate.release(permit);
      return failureOf(code, `${host}:${port}`);
    };
    return new Promise((resolve) => {
      const giveUp = beginHandshake(address.hex, port, (outcome) => {
        clearTimeout(timer);
        this.#probes.delete(probe);
        state.cuttables.delete(probe);
        resolve(
          typeof outcome === 'string' ? failure(outcome) : this.adopt(outcome, permit, began),
        );
      });
      if (typeof giveUp === 'string') return resolve(failure(giveUp));
      const timer = setTimeout(giveUp, timeoutMs, 'ETIMEDOUT');
      const probe: Probe = {
        kind: 'connection',
        giveUp,
        cutIfRefused() {
          const refusal = state.lapsed(permit);
          if (!refusal) return;
          giveUp('');
          reportCut(state, permit, refusal);
        },
      };
      this.#probes.add(probe);
      state.cuttables.add(probe);
    });
  }

  /** Takes on a connection that has been made already. */
  adopt(socket: Socket, permit: Permit, began = performance.now()): Link {
    const link = this.#linkFor(socket, permit);
    link.dialMs = performance.now() - began;
    if (link.needsThrottle) link.socket = this.#bandwidth.throttle(socket);
    return link;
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
    for (const probe of this.#probes) probe.giveUp('');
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
      this.#links.size + this.#probes.size > 0 && performance.now() < end;
    ) {
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
  }

  #linkFor(socket: Socket, permit: Permit): Link {
    const { cuttables } = this.#gate.state;
    const link = new Link(socket, permit, this.#gate);
    this.#links.add(link);
    cuttables.add(link);
    socket.once('close', () => {
      this.#links.delete(link);
      cuttables.delete(link);
      this.#end(link);
      this.#bytesOfClosed += link.takeByteCount();
    });
    return link;
  }

  #end({ unopened, bytes, began }: Link): void {
    const ending = unopened.end(bytes, performance.now() - began);
    this.#endings.add(ending);
    void ending.then(() => this.#endings.delete(ending));
  }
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
): Promise<TunnelResult> {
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
  told: TunnelResult | undefined,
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
