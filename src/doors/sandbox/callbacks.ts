// Joins each callback that the gate admits to the tool's listener, and says when one cannot arrive.
import { networkInterfaces } from 'node:os';
import { type Answerer, type Call, Callbacks } from '../../gate/network/callbacks.js';
import { type Link, reset } from '../../gate/network/link.js';
import type { Network } from '../../gate/network/network.js';
import type { Pins } from '../../gate/network/pins.js';
import { fitValve } from '../../gate/network/valve.js';
import {
  type Address,
  hostOf,
  isLoopback,
  isV6,
  parseAddress,
} from '../../policy/scope/address.js';
import type { DecisionEvent } from '../../records/events.js';
import { Reader } from '../proxy/reader.js';
import { splice } from '../proxy/splice.js';
import type { KeeperLink } from './keeper-link.js';
import { TCP } from './packet.js';
import { OWN_V4, OWN_V6, type Sender, type Waiting } from './protocol.js';

/** This machine's addresses that another could call, each with its interface. */
const ownAddresses = (): [address: Address, device: string][] =>
  Object.entries(networkInterfaces()).flatMap(([device, all = []]) =>
    all.flatMap(({ address: text, internal, scopeid }): [Address, string][] => {
      const address = parseAddress(text);
      return address && !internal && !scopeid ? [[address, device]] : [];
    }),
  );

export class SandboxCallbacks implements Answerer {
  readonly #network: Network;
  readonly #keeper: KeeperLink;
  readonly #pins: Pins;
  readonly #callbacks: Callbacks;
  /** Those of this machine's addresses that the sandbox has too. */
  #addresses: string[] | undefined;
  readonly #open = new Set<number>();

  constructor(network: Network, keeper: KeeperLink, pins: Pins, onBug: (error: unknown) => void) {
    this.#network = network;
    this.#keeper = keeper;
    this.#pins = pins;
    this.#callbacks = new Callbacks(network, this, onBug);
    keeper.on('listening', (waiting) => this.#tellIfUnreachable(waiting));
  }

  /** Says where targets are to call. Gives the way to close these ports again. */
  async listen(ports: readonly number[]): Promise<() => Promise<unknown>> {
    const { events } = this.#network.gate.state;
    const own = ownAddresses();
    const addresses = own.map(([{ text }]) => text);
    await this.#keeper.ask({ type: 'listen', ports, addresses });
    if (!this.#addresses) events.on('outcome', ({ event }) => event && this.#tellOfRefusal(event));
    this.#addresses = [...(this.#addresses ?? []), ...addresses];
    const closers: (() => Promise<unknown>)[] = [];
    const close = (): Promise<unknown> => Promise.all(closers.splice(0).map((each) => each()));
    try {
      for (const port of ports) {
        const unlisten = await this.#callbacks.listen(port);
        this.#open.add(port);
        closers.push(() => {
          this.#open.delete(port);
          return unlisten();
        });
      }
    } catch (error) {
      await close();
      throw error;
    }
    const places = own.map(([address, device]) => `${hostOf(address)} (${device})`).join(', ');
    const where = places || '127.0.0.1, as this machine has no other address';
    events.emit(
      'notice',
      `Hosts in scope can connect to TCP port ${ports.join(' or ')} at ${where}.`,
    );
    return close;
  }

  close(): Promise<void> {
    return this.#callbacks.close();
  }

  namesAt(address: Address): readonly string[] {
    return this.#pins.namesAt(address);
  }

  async programsAt(port: number): Promise<Sender['programs'] | undefined> {
    return (await this.#keeper.ask({ type: 'whose-port', port })).sender?.programs;
  }

  async answer(link: Link, { from, fromPort, to, port }: Call): Promise<void> {
    const { state } = this.#network.gate;
    const known = isLoopback(to.hex) || this.#addresses?.includes(to.text);
    const called = known ? to : (parseAddress(isV6(to) ? OWN_V6 : OWN_V4) as Address);
    const ends = { protocol: TCP, from: [from.hex, fromPort], to: [called.hex, port] } as const;
    // A program that began to listen after the call was judged has not been judged with it.
    const { socket } = link.permit.request.programs
      ? await this.#keeper.ask({ type: 'call', ends })
      : {};
    const missed = (): void => {
      reset(link.wire);
      state.events.emit('incomplete', {
        cause: 'missed_callback',
        message: `A callback came to port ${port} while no tool listened there, and was reset. Have the tool listen on 0.0.0.0, or on :: for IPv6, before the target calls.`,
        host: link.permit.request.target.host,
      });
    };
    if (!socket) return missed();
    socket.once(
      'error',
      (error: NodeJS.ErrnoException) => error.code === 'ECONNREFUSED' && missed(),
    );
    socket.allowHalfOpen = true;
    fitValve(socket.setNoDelay(), () => state.hold());
    link.onCut = () => reset(socket);
    const [caller, tool] = [new Reader(link.socket), new Reader(socket)];
    await splice(caller, tool);
    caller.finish();
    tool.finish();
  }

  #tellOfRefusal({ stage, port, host, reason, message }: DecisionEvent): void {
    if (stage !== 'callback' || !message) return;
    const { events } = this.#network.gate.state;
    events.emit(
      'notice',
      `Refused a callback to port ${port} from ${host} [${reason}]. ${message}`,
    );
  }

  #tellIfUnreachable({ protocol, port, sender: { programs } }: Waiting): void {
    if (protocol === TCP && this.#open.has(port)) return;
    const [program] = programs;
    const { state } = this.#network.gate;
    const { events } = state;
    // In a shell, this ties the program to its command.
    state.runOf({ programs });
    const tool = program?.unknown ? undefined : program?.name;
    const [place, remedy] =
      protocol === TCP
        ? [`port ${port}`, `For callbacks, run it with "remit exec --listen ${port}".`]
        : [`UDP port ${port}`, 'Callbacks come over TCP only.'];
    const message = `Nothing outside the sandbox can reach ${place}, on which ${tool ?? 'a tool'} listens. ${remedy}`;
    // A listener waits for ever, so the end of the run is too late to say it.
    events.emit('notice', message);
    events.emit('incomplete', { cause: 'unreachable_listener', message, tool });
  }
}
