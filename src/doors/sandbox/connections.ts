// Turns each SYN that the keeper holds into a request, and each accepted socket into a tunnel.
import type { Server, Socket } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Link } from '../../gate/network/link.js';
import { isLink } from '../../gate/network/network.js';
import type { Pins } from '../../gate/network/pins.js';
import type { Failure } from '../../gate/permit.js';
import { addressOf } from '../../policy/scope/address.js';
import type { Request, Stage } from '../../policy/scope/request.js';
import type { Target } from '../../policy/scope/target.js';
import { type Door, tunnelStage } from '../proxy/door.js';
import { MAX_CLIENTS } from '../proxy/limits.js';
import { limitSilence, Reader } from '../proxy/reader.js';
import { Tunnel } from '../proxy/tunnel.js';
import { originalDestination, setBacklog } from './libc.js';
import type { Attempt, PacketVerdict } from './protocol.js';

/** A scanner may have moved on before its SYN is let go. Its link is looked at this often. */
const UNCLAIMED_MS = 1500;
/** The kernel gives up on a connection at about this age. Nothing shows that a tool did so sooner. */
const SYN_LIFE_MS = 120_000;
/** The listener's backlog. Past it, the kernel would drop a SYN that has been dialled for. */
const MAX_UNCLAIMED = 4096;

const VERDICTS: Record<Failure['failed'], PacketVerdict> = {
  closed: 'closed',
  silent: 'drop',
  unreachable: 'unreachable',
  unresolved: 'unreachable',
  tls: 'unreachable',
  jump_host: 'unreachable',
};

export class Connections {
  readonly #door: Door;
  readonly #pins: Pins;
  readonly #onBug: (error: unknown) => void;
  /** Dialled and not yet accepted, by address and port, each with the SYN that it is for. */
  readonly #dialled = new Map<string, Map<Link, Attempt>>();
  readonly #clients = new Set<Socket>();
  /** How many are being dialled, or are dialled and not yet accepted. */
  #unclaimed = 0;
  #accepted = 0;

  constructor(door: Door, pins: Pins, onBug: (error: unknown) => void) {
    this.#door = door;
    this.#pins = pins;
    this.#onBug = onBug;
  }

  async judge(attempt: Attempt): Promise<PacketVerdict> {
    const { network } = this.#door;
    const key = `${attempt.address} ${attempt.port}`;
    // The tool's kernel sends the SYN again, and so waits for room.
    if (this.#unclaimed >= Math.min(MAX_UNCLAIMED, MAX_CLIENTS - this.#clients.size)) return 'drop';
    this.#unclaimed++;
    const since = performance.now();
    const abandoned = (): boolean => performance.now() - since > SYN_LIFE_MS;
    const request = this.#request(attempt, tunnelStage(this.#door));
    const connection = await network.connect(request, { abandoned, mayBeScan: true });
    if (!isLink(connection)) {
      this.#unclaimed--;
      return 'failed' in connection ? VERDICTS[connection.failed] : 'refused';
    }
    const links = this.#dialled.get(key) ?? new Map<Link, Attempt>();
    this.#dialled.set(key, links.set(connection, attempt));
    void this.#expire(key, connection);
    return 'open';
  }

  serve(server: Server): void {
    setBacklog(server, MAX_UNCLAIMED);
    server.on('error', this.#onBug).on('connection', (socket) => {
      this.#accepted++;
      socket.allowHalfOpen = true;
      const client = new Reader(socket.setNoDelay());
      const place = originalDestination(socket);
      const key = `${place?.address} ${place?.port}`;
      const [dialled, attempt] = this.#dialledFor(key, socket.remotePort) ?? [];
      const link = dialled && this.#claim(key, dialled);
      if (!place || !link) {
        socket.destroy();
        return;
      }
      this.#clients.add(socket.once('close', () => this.#clients.delete(socket)));
      const address = addressOf(place.address);
      const excludedHere = (): Target | undefined => this.#pins.excludedAt(address, place.port);
      limitSilence(client, link.socket);
      new Tunnel({ ...this.#door, excludedHere, process: attempt?.sender.process }, client, link)
        .run()
        .catch(this.#onBug);
    });
  }

  /** Drops what was dialled for a tool that has gone. */
  dropUnclaimed(): void {
    for (const links of this.#dialled.values()) for (const link of links.keys()) this.#drop(link);
  }

  close(): void {
    for (const socket of this.#clients) socket.destroy();
  }

  /**
   * Drops a link that is unclaimed at two looks in a row with no socket queued. Node accepts one
   * socket in each turn of its loop, and a first look may come before the keeper has the verdict.
   */
  async #expire(key: string, link: Link): Promise<void> {
    for (let idleLooks = 0; idleLooks < 2; ) {
      await sleep(UNCLAIMED_MS, null, { ref: false });
      if (!this.#dialled.get(key)?.has(link)) return;
      const accepted = this.#accepted;
      await nextTurn();
      idleLooks = accepted === this.#accepted ? idleLooks + 1 : 0;
    }
    if (this.#claim(key, link)) this.#drop(link);
  }

  #drop({ socket, permit }: Link): void {
    this.#door.network.gate.state.events.emit('unclaimed', permit);
    socket.destroy();
  }

  /** The redirection changes a source port that is taken, and then the oldest link serves. */
  #dialledFor(key: string, port: number | undefined): [Link, Attempt] | undefined {
    const links = this.#dialled.get(key);
    for (const entry of links ?? []) if (entry[1].sourcePort === port) return entry;
    return links?.entries().next().value;
  }

  #claim(key: string, link: Link): Link | undefined {
    const links = this.#dialled.get(key);
    if (!links?.delete(link)) return undefined;
    this.#unclaimed--;
    if (links.size === 0) this.#dialled.delete(key);
    return link;
  }

  #request({ address, port, sender }: Attempt, stage: Stage): Request {
    return { ...this.#pins.requestFor(addressOf(address), port, stage), programs: sender.programs };
  }
}
