// A connection that the gate has dialled for a tool: after CONNECT, SOCKS or the sandbox's SYN.
// Whatever the tool then says is opened where it can be, and judged again.
import { setTimeout as sleep } from 'node:timers/promises';
import { TLSSocket } from 'node:tls';
import { type Link, reset } from '../../gate/network/link.js';
import { isUnopened } from '../../gate/network/unopened.js';
import type { Admission, Failure, Refusal } from '../../gate/permit.js';
import type { Request, Stage } from '../../policy/scope/request.js';
import { type Malformed, type Target, unreadable } from '../../policy/scope/target.js';
import { type ClientHello, offersOldCiphers, peekClientHello } from './client-hello.js';
import { type Door, tunnelStage } from './door.js';
import { decline, exchange, spoiled } from './exchange.js';
import { FIRST_LINE_MS, HANDSHAKE_MS, PATIENCE_MS } from './limits.js';
import { absoluteForm, namesOf, pathOf, sameName, wireHost } from './outgoing.js';
import { limitSilence, Reader } from './reader.js';
import { readRequestHead } from './request-head.js';
import { firstLineGuard, type Protocol, sniff } from './sniff.js';
import { splice } from './splice.js';
import { tellOnce, tlsSays } from './tls-messages.js';
import { onFirstSilence, TlsClient, type Use } from './tls-purpose.js';
import { byRecord } from './tls-records.js';
import { Upstream } from './upstream.js';

/** The TLS alert `access_denied`. */
const ACCESS_DENIED = Buffer.from([21, 3, 1, 0, 2, 2, 49]);

const LATE_HTTP =
  'A connection turned to HTTP or TLS after it had begun as something else, and was cut, since Remit could not judge the request. A scanner may have missed what runs on that port.';

export class Tunnel {
  readonly #door: Door;
  readonly #upstream: Upstream;
  #client: Reader;
  #serverName: Target | Malformed | null = null;
  #opened = false;
  #tls: TlsClient | null = null;

  constructor(door: Door, client: Reader, link: Link) {
    this.#door = door;
    this.#client = client;
    const { socket } = client;
    this.#upstream = new Upstream(door.network, link, () => reset(socket));
  }

  async run(): Promise<void> {
    try {
      await this.#serve();
    } finally {
      this.#upstream.reader.finish();
      this.#client.finish();
    }
  }

  get #destination(): Target {
    return this.#upstream.link.permit.request.target;
  }

  async #serve(): Promise<void> {
    const protocol = await this.#firstWords();
    if (protocol === null) return;
    if (protocol === 'tls' && !this.#opened) {
      const hello = await peekClientHello(this.#client);
      if (hello?.kind === 'malformed') this.#deny(await this.#refuse(hello));
      else if (hello) await this.#serveTls(hello);
    } else if (this.#door.passthrough) await splice(this.#client, this.#upstream.reader);
    else if (protocol === 'http') await this.#serveHttp();
    else await this.#serveStream();
  }

  /** Null if either side ends before anything is said. A target that speaks first is no web server. */
  async #firstWords(): Promise<Protocol | null> {
    const [client, target] = [this.#client, this.#upstream.reader];
    await Promise.race([client.some(), target.some()]);
    if (client.data.length === 0 && client.ended && !client.broken) {
      target.socket.end();
      await target.within(HANDSHAKE_MS, Promise.resolve(target.some()));
    }
    if (client.data.length === 0) return target.data.length > 0 ? 'other' : null;
    let protocol = sniff(client.data);
    if (protocol !== 'unsure' || this.#door.passthrough) return protocol;
    const patience = sleep(FIRST_LINE_MS, false);
    while (protocol === 'unsure' && (await Promise.race([client.more(), patience])))
      protocol = sniff(client.data);
    return protocol;
  }

  /** The request for this connection under the names that the tool has given it so far. */
  #request(
    stage: Stage,
    given: (Target | Malformed | null)[],
    path: string | Malformed | null = null,
    method?: string,
  ): Request {
    const { target, answer, programs } = this.#upstream.link.permit.request;
    const { network, pinned } = this.#door;
    const ledHere = (host: string): boolean =>
      host === target.host ||
      pinned?.(host, target.address ?? answer?.address ?? null) !== undefined;
    const names = [...given, this.#serverName]
      .filter((name) => name !== null)
      .map((name) => network.search.inFull(name, ledHere));
    const [first] = names;
    // The sandbox sees only an address, which may be pinned to several names. This says which.
    const named = first?.kind === 'name' && first.port === target.port;
    const meant =
      named && this.#door.pinned?.(first.host, target.address ?? answer?.address ?? null);
    const address =
      answer ?? (target.address ? { address: target.address, aliases: [] } : undefined);
    const under = (ordered: (Target | Malformed)[]): Request => {
      const all = namesOf(ordered, path);
      return {
        target: all.target,
        also: all.also,
        stage,
        answer: meant || address,
        method,
        programs,
      };
    };
    const request = under(meant ? names : [...names, target]);
    const { state } = this.#door.network.gate;
    if (!request.also || state.review(request).reason !== 'out_of_scope') return request;
    // A `Host` that the ROE does not list is recorded and budgeted under where it was sent.
    const byDestination = under([target, ...names]);
    return state.review(byDestination).reason === 'out_of_scope' ? request : byDestination;
  }

  /** Nothing is relayed meanwhile, so the connection can give up its slot and wait for another. */
  async #admit(request: Request): Promise<Admission> {
    const { unopened } = this.#upstream.link;
    unopened.letGo();
    const abandoned = this.#client.impatience();
    const admission = await this.#door.network.gate.admit(request, { abandoned });
    if (admission.allowed && isUnopened(admission)) unopened.hold(admission);
    return admission;
  }

  async #refuse(fault: Malformed): Promise<Refusal> {
    this.#upstream.close();
    return (await this.#door.network.gate.admit(
      spoiled(this.#request('request', []), fault),
    )) as Refusal;
  }

  async #serveTls(hello: ClientHello): Promise<void> {
    const { serverName, protocols, newest } = hello;
    const { gate } = this.#door.network;
    const name = serverName === null ? null : wireHost(serverName, this.#destination.port);
    this.#serverName = name;
    if (!this.#door.passthrough) {
      const { request } = this.#upstream.link.permit;
      this.#tls = new TlsClient(this.#door, request, hello, this.#destination.port as number);
      const purpose = await this.#tls.purpose();
      const isRefused = purpose === 'tls' && !gate.state.review(this.#unopenedRequest).allowed;
      if (isRefused || (purpose !== 'http' && this.#barred === null)) return this.#serveOwnTls();
    }
    const request = this.#request(tunnelStage(this.#door), []);
    const known = !name || sameName(name, this.#destination);
    // An opened connection's requests each record the server name, so only a refusal is recorded here.
    const admission =
      known || (!this.#door.passthrough && gate.state.review(request).allowed)
        ? null
        : await this.#admit(request);
    if (admission && !admission.allowed) {
      this.#upstream.close();
      if (!this.#door.passthrough) await this.#explain(admission, protocols);
      return;
    }
    if (this.#door.passthrough) {
      if (admission) this.#upstream.link.carry(admission);
      return splice(this.#client, this.#upstream.reader);
    }
    const offered = protocols.filter(
      (protocol) => /^[!-~]+$/.test(protocol) && !/^(?:h2.|h3|spdy|grpc)/.test(protocol),
    );
    if (protocols.length > 0 && offered.length === 0) {
      await this.#refuse(unreadable('it offers only protocols that hide their requests'));
      return;
    }
    const named = gate.state.review(request);
    const failure = await this.#upstream.secure({
      role: named.allowed ? named.role : undefined,
      serverName: name?.kind === 'name' ? name.host : null,
      protocols: offered,
      host: request.also ? undefined : (request.target as Target),
      maxVersion: newest === 'SSL' ? 'TLSv1' : newest,
    });
    if (this.#upstream.rejection) return this.#explain(this.#upstream.rejection, protocols);
    if (this.#upstream.incompatible && offersOldCiphers(hello)) return this.#serveOldTls();
    if (failure) return;
    const { protocol } = this.#upstream;
    if (!(await this.#answerTls(protocol))) return;
    if (protocol === 'h2') return this.#serveHttp2();
    limitSilence(this.#client, this.#upstream.reader.socket);
    await this.#serve();
  }

  /** What `--passthrough` would ask for. Its bytes may name any host that shares the address. */
  get #unopenedRequest(): Request {
    const request = this.#request('passthrough', []);
    const excluded = this.#door.excludedHere?.();
    return excluded ? { ...request, also: [...(request.also ?? []), excluded] } : request;
  }

  /** Why Remit will not leave this connection unopened of its own accord, or null. */
  get #barred(): string | null {
    const { state } = this.#door.network.gate;
    const decision = state.review(this.#unopenedRequest);
    if (!decision.allowed) return decision.message;
    return state.caller.actor === 'agent' ? tlsSays.agent : null;
  }

  /** The tool's hello goes to the target, and each record of data after it counts as a request. */
  async #serveOwnTls(): Promise<void> {
    const { gate } = this.#door.network;
    const [client, { link, reader }] = [this.#client, this.#upstream];
    const permit = await this.#admit(this.#unopenedRequest);
    if (!permit.allowed) return this.#deny(permit);
    link.carry(permit);
    tellOnce(gate.state, tlsSays.unopened(this.#tls?.name, permit.headers.length > 0));
    const take = byRecord(client, async () => {
      const [since, abandoned] = [performance.now(), client.impatience()];
      const turn = await gate.admit({ ...permit.request, stage: 'request' }, { repeats: permit });
      if (!turn.allowed) for (const socket of [link.socket, client.socket]) socket.destroy();
      else if (abandoned() && performance.now() - since > PATIENCE_MS)
        this.#report('tls_waited', tlsSays.gaveUp);
    });
    await splice(client, reader, { take });
  }

  /** Only the tool can speak to this target. Its requests must not go without the required headers. */
  async #serveOldTls(): Promise<void> {
    const { terms } = this.#door.network.gate.state.snapshot;
    const barred = this.#barred;
    if (barred !== null || ('rates' in terms && terms.requiredHeaders.length > 0))
      this.#report('tls_too_old', tlsSays.oldCiphers(barred));
    else if (!(await this.#upstream.redial())) await this.#serveOwnTls();
  }

  #deny({ message }: Refusal): void {
    this.#upstream.close();
    this.#client.socket.write(ACCESS_DENIED);
    this.#report('tls_refused', tlsSays.refused(message));
  }

  /** Hears what the tool did first with a connection that was opened. */
  #saw(use: Use): void {
    const harm = this.#tls?.saw(use);
    if (harm) this.#report('tls_opened', tlsSays.opened(use, harm.learnt, this.#barred));
  }

  #report(cause: string, message: string): void {
    const { host, port } = this.#serverName?.kind === 'name' ? this.#serverName : this.#destination;
    const tool = this.#upstream.link.permit.request.programs?.[0]?.name ?? this.#tls?.name;
    const { events } = this.#door.network.gate.state;
    events.emit('incomplete', { cause, message, host, port: port as number, tool });
  }

  /** Completes the tool's handshake with a certificate from the engagement's authority. */
  async #answerTls(protocol: string | null): Promise<boolean> {
    const name = this.#serverName?.kind === 'name' ? this.#serverName : this.#destination;
    // With no server name, the tool may have dialled the address of a name that it looked up before.
    const { answer } = this.#upstream.link.permit.request;
    const address = this.#serverName?.kind === 'name' ? undefined : answer?.address?.text;
    const secureContext = await this.#door.certificates.contextFor(name, address);
    if (this.#client.ended) return false;
    const options = {
      isServer: true,
      secureContext,
      ALPNProtocols: protocol ? [protocol] : undefined,
      requestCert: this.#upstream.lackedCertificate && !this.#upstream.rejection,
    };
    const socket = new TLSSocket(this.#client.release(), options);
    this.#client = new Reader(socket);
    this.#opened = true;
    socket.once('data', () => protocol === 'h2' && this.#saw('http'));
    onFirstSilence(socket, (use) => this.#saw(use));
    const handshake = new Promise<boolean>((resolve) => {
      socket.once('secure', () => resolve(true));
      for (const event of ['close', 'error', 'end']) socket.once(event, () => resolve(false));
    });
    const secured = await this.#client.within(HANDSHAKE_MS, handshake);
    if (!secured) socket.destroy();
    else if (options.requestCert && socket.getPeerX509Certificate())
      this.#report('client_certificate', tlsSays.ownCertificate);
    return secured;
  }

  /** Gives the tool's first request an answer that it can show. */
  async #explain(outcome: Refusal | Failure, protocols: readonly string[]): Promise<void> {
    const onlyHttp2 = protocols.includes('h2') && !protocols.includes('http/1.1');
    if (!(await this.#answerTls(onlyHttp2 ? 'h2' : null))) return;
    if (onlyHttp2)
      return (await import('./http2-connection.js')).explainHttp2(this.#client, outcome);
    const head = await this.#client.within(HANDSHAKE_MS, readRequestHead(this.#client));
    if (head)
      await decline(this.#client, head.kind === 'head' ? { ...head, closes: true } : null, outcome);
  }

  async #serveHttp(): Promise<void> {
    const [client, upstream] = [this.#client, this.#upstream];
    const { port } = this.#destination;
    this.#saw('http');
    for (let open = true; open; ) {
      let idle = true;
      // The tool sees an idle connection close, as it would without Remit.
      void Promise.resolve(upstream.reader.some()).then(() => {
        if (idle && client.data.length === 0) client.finish();
      });
      const head = await readRequestHead(client);
      idle = false;
      if (!head) return;
      if (head.kind === 'malformed') {
        await decline(client, null, await this.#refuse(head));
        return;
      }
      const absolute = absoluteForm(head);
      const given = [absolute?.authority, head.host].map((text) =>
        text ? wireHost(text, port) : null,
      );
      const request = this.#request('request', given, pathOf(head, absolute), head.method);
      open = await exchange(this.#door, client, upstream, head, request, null);
    }
  }

  async #serveHttp2(): Promise<void> {
    const { relayHttp2 } = await import('./http2-connection.js');
    const { port } = this.#destination;
    await relayHttp2(this.#client, this.#upstream, {
      door: this.#door,
      request: (hosts, path, method) => {
        const given = hosts.map((text) => (text ? wireHost(text, port) : null));
        return this.#request('request', given, path, method);
      },
    });
  }

  async #serveStream(): Promise<void> {
    this.#saw('other');
    // These bytes name no host, so they are for every name that shares the address.
    const excluded = this.#serverName ? null : (this.#door.excludedHere?.() ?? null);
    const permit = await this.#admit(this.#request('stream', [excluded]));
    if (!permit.allowed) return this.#upstream.close();
    this.#upstream.link.carry(permit);
    const late = unreadable('it turned to HTTP or TLS after it had begun as something else');
    const guard = firstLineGuard(() => {
      this.#report('late_http', LATE_HTTP);
      void this.#refuse(late);
    });
    await splice(this.#client, this.#upstream.reader, { guard });
  }
}
