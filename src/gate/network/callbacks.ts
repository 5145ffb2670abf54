// The ports on which targets may connect in. A caller's connection is not read until it is admitted,
// and from then on it is a `Link` like any other: held in a pause, counted, and cut by a stop.
import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { causeOf, codeOf, InputError } from '../../base/errors.js';
import { Tally } from '../../base/listen.js';
import { type Address, parseAddress } from '../../policy/scope/address.js';
import type { Reason } from '../../policy/scope/decide.js';
import type { Request } from '../../policy/scope/request.js';
import { recordListener } from '../own-listeners.js';
import { Callers } from './callers.js';
import { type Link, reset } from './link.js';
import { isLink, type Network } from './network.js';

/** How many calls may wait for budget, a pause or an approval: from one address, and in all. */
const [MAX_WAITING_EACH, MAX_WAITING] = [100, 1000];
/** In each period, so many strangers get a decision of their own. The rest are counted together. */
const MAX_STRANGERS = 20;
const PERIOD_MS = 600_000;
/** The reasons that anybody at all can be given. */
const FOR_ANYONE = new Set<Reason>([
  'closed',
  'unauthorized',
  'stopped',
  'out_of_scope',
  'unrecordable',
]);
const KEEP_ALIVE_MS = 60_000;

export interface Call {
  readonly from: Address;
  readonly fromPort: number;
  /** The address of this machine that it called. */
  readonly to: Address;
  readonly port: number;
}

/** What takes the calls that are allowed. */
export interface Answerer {
  /** The names that its tool has found at an address. */
  namesAt(address: Address): readonly string[];
  programsAt(port: number): Promise<Request['programs']>;
  answer(link: Link, call: Call): Promise<void>;
}

const addressFrom = (text = ''): Address | null =>
  parseAddress(text.replace(/^::ffff:(?=.*\.)|%.*/g, ''));

function cannotListen(port: number, error: unknown): InputError {
  const why = {
    EADDRINUSE: `it is in use. End what "ss -tlnp sport = ${port}" shows, or choose another port`,
    EACCES: `this user may not open so low a port. Choose one above 1023, or run: sudo sysctl net.ipv4.ip_unprivileged_port_start=${port}`,
  }[codeOf(error)];
  return new InputError(`Cannot listen on port ${port}: ${why ?? causeOf(error)}.`);
}

/** On every address of both families, or of IPv4 where this machine has no IPv6. */
async function bind(port: number, onCall: (socket: Socket) => void): Promise<Server> {
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true, noDelay: true }, onCall);
  await once(server.listen(port), 'listening').catch((error: unknown) => {
    throw cannotListen(port, error);
  });
  return server.on('error', () => {});
}

/** Throws if a port cannot be had, so that nobody is asked to approve a run that could not start. */
export async function checkPorts(ports: readonly number[]): Promise<void> {
  for (const port of ports) await once((await bind(port, reset)).close(), 'close');
}

export class Callbacks {
  readonly #network: Network;
  readonly #answerer: Answerer;
  readonly #onBug: (error: unknown) => void;
  readonly #callers: Callers;
  readonly #closers = new Set<() => Promise<unknown>>();
  readonly #waiting = new Map<Socket, string>();
  /** The refusals that have a decision on record in this period, and whether each was a stranger's. */
  readonly #recorded = new Map<string, boolean>();
  #periodEnd = 0;
  readonly #others: Tally<Call>;

  constructor(network: Network, answerer: Answerer, onBug: (error: unknown) => void) {
    const { state } = network.gate;
    this.#network = network;
    this.#answerer = answerer;
    this.#onBug = onBug;
    this.#callers = new Callers(state, network.resolver);
    this.#others = new Tally(({ from, port }, count) =>
      state.record({ type: 'callback_refused', address: from.text, port, count }),
    );
  }

  /** Gives the way to take no more calls on this port. */
  async listen(port: number): Promise<() => Promise<unknown>> {
    const unlisten = await recordListener(this.#network.gate, { port, service: 'callbacks' });
    const onCall = (socket: Socket): void =>
      void this.#take(
        socket.on('error', () => {}),
        port,
      ).catch((error: unknown) => {
        socket.destroy();
        this.#onBug(error);
      });
    const server = await bind(port, onCall).catch(async (error: unknown) => {
      await unlisten();
      throw error;
    });
    const close = async (): Promise<unknown> => {
      if (!this.#closers.delete(close)) return;
      server.close();
      return unlisten();
    };
    this.#closers.add(close);
    return close;
  }

  /** Takes no more calls. Those that were admitted end with the network's other connections. */
  async close(): Promise<void> {
    const closing = [...this.#closers].map((close) => close());
    for (const socket of this.#waiting.keys()) reset(socket);
    await Promise.all([this.#others.end(), ...closing]);
  }

  async #take(socket: Socket, port: number): Promise<void> {
    const [from, to] = [addressFrom(socket.remoteAddress), addressFrom(socket.localAddress)];
    // It has reset the connection already, as a port scanner does.
    if (!from || !to) return void socket.destroy();
    const call = { from, fromPort: socket.remotePort as number, to, port };
    const its = [...this.#waiting.values()].filter((hex) => hex === from.hex);
    if (its.length >= MAX_WAITING_EACH || this.#waiting.size >= MAX_WAITING) {
      this.#others.add(call);
      return reset(socket);
    }
    this.#waiting.set(socket, from.hex);
    const link = await this.#admit(socket, call).finally(() => this.#waiting.delete(socket));
    if (!link) return reset(socket);
    socket.setKeepAlive(true, KEEP_ALIVE_MS);
    await this.#answerer.answer(link, call);
  }

  async #admit(socket: Socket, call: Call): Promise<Link | null> {
    const { state } = this.#network.gate;
    const caller = await this.#callers.requestFor(
      call.from,
      call.port,
      this.#answerer.namesAt(call.from),
    );
    const isStranger = FOR_ANYONE.has(state.review(caller).reason);
    const request = isStranger
      ? caller
      : { ...caller, programs: await this.#answerer.programsAt(call.port) };
    const { reason } = state.review(request);
    const key = `${call.from.hex} ${call.port} ${reason}`;
    if (socket.destroyed || (reason !== 'ok' && !this.#hasRoom(key, isStranger))) {
      this.#others.add(call);
      return null;
    }
    // A call that needs approval waits for it, and may yet be let in.
    if (reason !== 'ok' && reason !== 'needs_approval') this.#recorded.set(key, isStranger);
    const connection = await this.#network.accept(socket, request);
    if (isLink(connection)) return connection;
    if (reason === 'needs_approval') this.#recorded.set(key, false);
    return null;
  }

  /** Whether a refusal gets a decision of its own. */
  #hasRoom(key: string, isStranger: boolean): boolean {
    if (performance.now() > this.#periodEnd) {
      this.#recorded.clear();
      this.#periodEnd = performance.now() + PERIOD_MS;
    }
    if (this.#recorded.has(key)) return false;
    return !isStranger || [...this.#recorded.values()].filter(Boolean).length < MAX_STRANGERS;
  }
}
