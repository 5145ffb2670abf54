// The gate's side of one client connection: a link to the target, with TLS where that was opened.
import type { SecureVersion, TLSSocket } from 'node:tls';
import { codeOf } from '../../base/errors.js';
import type { Link } from '../../gate/network/link.js';
import { isLink, type Network } from '../../gate/network/network.js';
import { lenientTls } from '../../gate/network/tls-context.js';
import type { Failure, Permit, Refusal } from '../../gate/permit.js';
import { holdsKey } from '../../gate/secrets/secret.js';
import type { Target } from '../../policy/scope/target.js';
import { HANDSHAKE_MS, VERDICT_MS } from './limits.js';
import { Reader } from './reader.js';
import { tellOnce, tlsSays } from './tls-messages.js';

export interface TlsOffer {
  readonly serverName: string | null;
  readonly protocols: readonly string[];
  /** Whose name the server name is, where that may not be the link's host. */
  readonly role?: Permit['role'] | undefined;
  /** The name that led to the link's address, where that may not be the link's host. */
  readonly host?: Target | undefined;
  readonly maxVersion?: SecureVersion;
}

/** OpenSSL works these out on a client only from a request for its certificate, in TLS 1.2 and 1.3. */
const wasAsked = (socket: TLSSocket): boolean => (socket.getSharedSigalgs()?.length ?? 0) > 0;

/** Before TLS 1.2 a request leaves no trace, but for an alert where the target should have finished. */
const isAboutCertificate = (socket: TLSSocket, code: string): boolean =>
  /ALERT_(?:.*CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE|ACCESS_DENIED|DECRYPT_ERROR)/.test(code) &&
  (wasAsked(socket) ||
    (/^TLSv1(?:\.1)?$/.test(socket.getProtocol() ?? '') && !!socket.getFinished()));

export class Upstream {
  link: Link;
  reader: Reader;
  /** Whether a request has already gone over this link. */
  used = false;
  /** The target asked for a client certificate, and the gate had none for it. */
  lackedCertificate = false;
  /** The target ended the connection over a client certificate. It may do so after the handshake. */
  rejection: Failure | null = null;
  /** The target has no version or cipher in common with Remit. */
  incompatible = false;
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
    this.rejection = null;
    const { state } = this.#network.gate;
    const { target } = this.link.permit.request;
    // A server name alone is the tool's word, and would have the certificate shown to any host.
    const certificate = this.link.clientCertificate(offer.host);
    this.reader.release();
    const failure = (why: string): Failure => ({
      failed: 'tls',
      message: `TLS with ${target.host}:${target.port} failed (${why}).`,
    });
    const options = {
      host: target.address?.text ?? target.host,
      servername: offer.serverName ?? '',
      ALPNProtocols: [...offer.protocols],
      ...lenientTls(certificate, offer.maxVersion),
      allowHalfOpen: true,
    };
    const socket = await this.link.startTls(options);
    if (!socket) return failure('the target closed the connection');
    this.reader = new Reader(socket);
    const [host, port] = [offer.serverName ?? target.host, target.port as number];
    socket.once('error', (error) => {
      const code = codeOf(error);
      if (!isAboutCertificate(socket, code)) return;
      const message = certificate ? tlsSays.rejectedCertificate(code) : tlsSays.needsCertificate;
      this.rejection = { failed: 'tls', message };
      state.events.emit('incomplete', {
        cause: 'client_certificate',
        message,
        host,
        port,
        tool: this.link.permit.request.programs?.[0]?.name,
      });
    });
    const handshake = new Promise<string | null>((resolve) => {
      socket.once('secureConnect', () => resolve(null));
      socket.once('error', (error) => resolve(codeOf(error) || 'handshake error'));
      socket.once('close', () => resolve('the target closed the connection'));
    });
    const why = await this.reader.within(HANDSHAKE_MS, handshake);
    if (why !== null) {
      this.incompatible =
        !this.rejection &&
        /HANDSHAKE_FAILURE|INSUFFICIENT_SECURITY|PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL|DH_KEY/.test(
          why,
        );
      if (this.rejection) this.close();
      return this.rejection ?? this.#fail(failure(why));
    }
    const asked = wasAsked(socket);
    const version = socket.getProtocol() ?? 'unknown';
    this.lackedCertificate = asked && !certificate;
    if (this.lackedCertificate) tellOnce(state, tlsSays.askedForCertificate(host, port));
    const untrusted = socket.authorized ? null : String(socket.authorizationError);
    state.events.emit('tls', {
      type: 'tls',
      host,
      port,
      version,
      certificate:
        socket.getPeerX509Certificate()?.fingerprint256.replaceAll(':', '').toLowerCase() ?? null,
      untrusted,
      ...(asked && { client_certificate: certificate?.fingerprint ?? null }),
    });
    // The tool sees only Remit's certificate, so it cannot keep its login from an impostor itself.
    const isKeyed = holdsKey(state.caller.secrets ?? [], { ...(offer.host ?? target), port });
    if (untrusted === null || ((offer.role ?? this.link.permit.role) === 'target' && !isKeyed))
      return asked && version === 'TLSv1.3' ? this.#verdict(socket) : null;
    const message = `Nothing was sent to the ${isKeyed ? "model's" : 'supporting'} host ${host}, whose certificate does not verify (${untrusted}). If it has a private CA, start Remit with NODE_EXTRA_CA_CERTS set to that CA's file.`;
    return this.#fail({ failed: 'tls', message });
  }

  /** In TLS 1.3 a target judges a client certificate after the client has finished its handshake. */
  async #verdict(socket: TLSSocket): Promise<Failure | null> {
    await new Promise((resolve) => {
      socket.once('session', resolve);
      void Promise.resolve(this.reader.some()).then(resolve);
      setTimeout(resolve, VERDICT_MS + 2 * this.link.dialMs).unref();
    });
    if (this.rejection) this.close();
    return this.rejection;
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
    return (await this.redial()) ?? (this.#offer && this.secure(this.#offer));
  }

  /** The same, with no TLS. */
  async redial(): Promise<Refusal | Failure | null> {
    this.close();
    const connection = await this.#network.connect(this.link.permit.request);
    if (!isLink(connection)) return connection;
    this.link = connection;
    connection.onCut = this.#onCut;
    this.reader = new Reader(connection.socket);
    this.used = false;
    return null;
  }

  close(): void {
    this.reader.socket.destroy();
    this.link.socket.destroy();
  }
}
