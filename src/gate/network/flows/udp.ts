// One socket here for each of a tool's, whatever it sends to. So a target sees one source port, as
// TFTP needs, and a port scan takes one socket.
import { createSocket, type Socket } from 'node:dgram';
import { type Address, hostOf, isV6, parseAddress } from '../../../policy/scope/address.js';
import { IpSocket, type Message } from './ip-socket.js';
import { failureOf, type Listener, reportUnsent, startOf, type Wire } from './wire.js';

interface Peer {
  readonly place: string;
  readonly listener: Listener;
  lastSent: Buffer;
}

class SharedSocket {
  /** By `Address.hex`, and then by port. */
  readonly #peers = new Map<string, Map<number, Peer>>();
  readonly #socket: IpSocket;
  readonly #reader: Socket;
  readonly #onClose: () => void;
  #wires = 0;

  constructor(socket: IpSocket, onClose: () => void) {
    this.#socket = socket;
    this.#onClose = onClose;
    this.#reader = createSocket(socket.v6 ? 'udp6' : 'udp4')
      .on('message', (payload, { address, port }) => this.#arrived(payload, address, port))
      .on('error', () => socket.errors().forEach(this.#bounced))
      .bind({ fd: socket.fd });
    socket.keepPortToItself();
  }

  wireTo(address: Address, port: number, listener: Listener): Wire {
    const place = `${hostOf(address)}:udp/${port}`;
    const peer: Peer = { place, listener, lastSent: Buffer.alloc(0) };
    this.#wires++;
    return {
      send: (payload) => {
        // Processes that share a socket have a flow each, and the last to ask gets the answer.
        this.#peers.set(address.hex, (this.#peers.get(address.hex) ?? new Map()).set(port, peer));
        peer.lastSent = startOf(payload);
        const code = this.#socket.send(payload, address, port, this.#bounced);
        if (code) reportUnsent(listener, code, place, payload);
        return code === null;
      },
      close: () => {
        const ports = this.#peers.get(address.hex);
        if (ports?.get(port) === peer) ports.delete(port);
        if (ports?.size === 0) this.#peers.delete(address.hex);
        if (--this.#wires > 0) return;
        this.#reader.close();
        this.#onClose();
      },
    };
  }

  /** Only a host that was asked is heard, from any of its ports. */
  #arrived(payload: Buffer, from: string, port: number): void {
    const ports = this.#peers.get(parseAddress(from)?.hex ?? '');
    const peer = ports?.get(port) ?? ports?.values().next().value;
    if (peer) peer.listener.reply(payload, { port });
    else
      [...this.#peers.values()]
        .find((each) => each.has(port))
        ?.get(port)
        ?.listener.lost(
          'other_address',
          'A UDP reply came from an address that was not asked, and was dropped. If the host has several addresses, ask it at its main one.',
        );
  }

  readonly #bounced = ({ address, port, error }: Message): void => {
    const peer = this.#peers.get(address)?.get(port);
    peer?.listener.failure(failureOf(error as string, peer.place), peer.lastSent);
  };
}

export class UdpSockets {
  readonly #bySource = new Map<string, SharedSocket>();

  /** Gives the system's error if there is no socket to be had. */
  wireTo(address: Address, port: number, source: string, listener: Listener): Wire | string {
    const key = `${address.hex.length} ${source}`;
    let shared = this.#bySource.get(key);
    if (!shared) {
      const socket = IpSocket.open('udp', isV6(address));
      if (typeof socket === 'string') return socket;
      shared = new SharedSocket(socket, () => this.#bySource.delete(key));
      this.#bySource.set(key, shared);
    }
    return shared.wireTo(address, port, listener);
  }
}
