// The gate's side of one client connection: a link to the target, with TLS where that was opened.
import type { TLSSocket } from 'node:tls';
import { codeOf } from '../../base/errors.js';
import type { Link } from '../../gate/network/link.js';
import { isLink, type Network } from '../../gate/network/network.js';
import { lenientTls } from '../../gate/network/tls-context.js';
import type { Failure, Permit, Refusal } from '../../gate/permit.js';
import { HANDSHAKE_MS } from './limits.js';
import { Reader } from './reader.js';

export interface TlsOffer {
  readonly serverName: string | null;
  readonly protocols: readonly string[];
  /** Whose name the server name is, where that may not be the link's host. */
  readonly role?: Permit['role'] | undefined;
}

export class Upstream {
  link: Link;
  reader: Reader;
  /** Whether a request has already gone over this link. */
  used = false;
  readonly #network: Network;
  readonly #onCut: () => void;
  #offer: TlsOffer | null = null;

  constructor(network: Network, link: Link, onCut: () => void) {
    this.#network = network;
    this.#onCut = onCut;
    this.link = link;
    link.onCut = onCut;
    this.reader = new Reader(link.socket);
  }

  get secured(): boolean {
    return this.#offer !== null;
  }

  /** The application protocol that the target chose. */
  get protocol(): string | null {
    return (this.reader.socket as TLSSocket).alpnProtocol || null;
  }

  /** Starts TLS with the target, and records what it presented. A supporting host's must verify. */
  async secure(offer: TlsOffer): Promise<Failure | null> {
    this.#offer = offer;
    const { target } = this.link.permit.request;
    this.reader.release();
    const failure = (why: string): Failure => ({
      failed: 'tls',
      message: `TLS with ${target.host}:${target.port} failed (${why}). If it needs a client certificate, use --passthrough.`,
    });
    const options = {
      host: target.address?.text ?? target.host,
      servername: offer.serverName ?? '',
      ALPNProtocols: [...offer.protocols],
      ...lenientTls(),
      allowHalfOpen: true,
    };
    const socket = await this.link.startTls(options);
    if (!socket) return failure('the target closed the connection');
    this.reader = new Reader(socket);
    const handshake = new Promise<string | null>((resolve) => {
      socket.once('secureConnect', () => resolve(null));
      socket.once('error', (error) => resolve(codeOf(error) || 'handshake error'));
      socket.once('close', () => resolve('the target closed the connection'));
    });
    const why = await this.reader.within(HANDSHAKE_MS, handshake);
    if (why !== null) return this.#fail(failure(why));
    const host = offer.serverName ?? target.host;
    const untrusted = socket.authorized ? null : String(socket.authorizationError);
    this.#network.gate.state.events.emit('tls', {
      type: 'tls',
      host,
      port: target.port as number,
      version: socket.getProtocol() ?? 'unknown',
      certificate:
        socket.getPeerX509Certificate()?.fingerprint256.replaceAll(':', '').toLowerCase() ?? null,
      untrusted,
    });
    // The tool sees only Remit's certificate, so it cannot keep its login from an impostor itself.
    if (untrusted === null || (offer.role ?? this.link.permit.role) === 'target') return null;
    const message = `Nothing was sent to the supporting host ${host}, whose certificate does not verify (${untrusted}). If it has a private CA, start Remit with NODE_EXTRA_CA_CERTS set to that CA's file.`;
    return this.#fail({ failed: 'tls', message });
  }

  #fail(failure: Failure): Failure {
    this.close();
    this.#network.gate.state.events.emit('failure', this.link.permit.request.target.host, failure);
    return failure;
  }

  /** Whether the target has neither closed nor spoken out of turn. */
  get ready(): boolean {
    return !this.reader.ended && this.reader.data.length === 0 && this.reader.socket.writable;
  }

  /** Connects again to the same checked address, after the target dropped an idle connection. */
  async renew(): Promise<Refusal | Failure | null> {
    this.close();
    const connection = await this.#network.connect(this.link.permit.request);
    if (!isLink(connection)) return connection;
    this.link = connection;
    connection.onCut = this.#onCut;
    this.reader = new Reader(connection.socket);
    this.used = false;
    return this.#offer && this.secure(this.#offer);
  }

  close(): void {
    this.reader.socket.destroy();
    this.link.socket.destroy();
  }
}
