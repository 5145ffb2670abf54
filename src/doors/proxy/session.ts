// One client of the proxy: SOCKS5, CONNECT, or plain HTTP requests in absolute form.
import { reset } from '../../gate/network/link.js';
import { isLink } from '../../gate/network/network.js';
import type { Refusal } from '../../gate/permit.js';
import type { Request } from '../../policy/scope/request.js';
import { type Malformed, type Target, unreadable } from '../../policy/scope/target.js';
import { type Door, tunnelStage } from './door.js';
import { decline, exchange } from './exchange.js';
import { HANDSHAKE_MS } from './limits.js';
import { type AbsoluteForm, absoluteForm, namesOf, pathOf, wireHost } from './outgoing.js';
import { notAProxyRequest } from './own-answers.js';
import { limitSilence, type Reader } from './reader.js';
import { type RequestHead, readRequestHead } from './request-head.js';
import { readSocksRequest, socksReply } from './socks.js';
import { Tunnel } from './tunnel.js';
import { Upstream } from './upstream.js';

export class Session {
  readonly #door: Door;
  readonly #client: Reader;
  /** The connection that the last plain request used, and the origin that it is to. */
  #kept: { origin: string; upstream: Upstream } | null = null;

  constructor(door: Door, client: Reader) {
    this.#door = door;
    this.#client = client;
  }

  /** The client has been admitted, and has had any SOCKS greeting. */
  async run(protocol: 'socks' | 'http'): Promise<void> {
    try {
      if (protocol === 'socks') await this.#socks();
      else while (await this.#next());
    } finally {
      this.#kept?.upstream.reader.finish();
    }
  }

  async #socks(): Promise<void> {
    const client = this.#client;
    const target = await client.within(HANDSHAKE_MS, readSocksRequest(client));
    if (!target) return client.finish();
    const connection = await this.#door.network.connect({ target, stage: tunnelStage(this.#door) });
    if (!isLink(connection)) return client.finish(socksReply(connection));
    client.socket.write(socksReply(connection));
    limitSilence(client, connection.socket);
    await new Tunnel(this.#door, client, connection).run();
  }

  /** Serves one request. True if another may follow. */
  async #next(): Promise<boolean> {
    const client = this.#client;
    const head = await readRequestHead(client);
    if (head?.kind === 'malformed') return this.#refuse(head);
    if (head?.method === 'CONNECT') return this.#connect(head);
    const absolute = head && absoluteForm(head);
    if (absolute) return this.#forward(head, absolute);
    if (head && !head.target.startsWith('/'))
      return this.#refuse(unreadable('its URL is not HTTP'));
    client.finish(head ? notAProxyRequest({ method: head.method, closes: true }) : undefined);
    return false;
  }

  async #refuse(target: Malformed): Promise<boolean> {
    const refusal = await this.#door.network.gate.admit({ target, stage: 'request' });
    return decline(this.#client, null, refusal as Refusal);
  }

  async #connect(head: RequestHead): Promise<boolean> {
    const target = wireHost(head.target, 443);
    const connection = await this.#door.network.connect({ target, stage: tunnelStage(this.#door) });
    if (!isLink(connection)) return decline(this.#client, head, connection);
    this.#client.socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    limitSilence(this.#client, connection.socket);
    await new Tunnel(this.#door, this.#client, connection).run();
    return false;
  }

  async #forward(head: RequestHead, absolute: AbsoluteForm): Promise<boolean> {
    const { network } = this.#door;
    const client = this.#client;
    const destination = wireHost(absolute.authority, absolute.secure ? 443 : 80);
    const port = destination.kind === 'malformed' ? null : destination.port;
    const host = head.host && head.host !== absolute.authority ? wireHost(head.host, port) : null;
    const { target, also } = namesOf([destination, host], pathOf(head, absolute));
    const request: Request = { target, also, stage: 'request', method: head.method };

    const abandoned = client.impatience();
    const origin = `${absolute.secure} ${absolute.authority}`;
    if (this.#kept?.origin !== origin || !this.#kept.upstream.ready) {
      this.#kept?.upstream.close();
      this.#kept = null;
      const connection = await network.connect(request, { abandoned });
      if (!isLink(connection)) return decline(client, head, connection);
      const upstream = new Upstream(network, connection, () => reset(client.socket));
      const { kind, host: name } = destination as Target;
      const offer = { serverName: kind === 'name' ? name : null, protocols: ['http/1.1'] };
      const failure = absolute.secure && (await upstream.secure(offer));
      if (failure) return decline(client, head, failure);
      this.#kept = { origin, upstream };
    }
    const { upstream } = this.#kept;
    const { answer, target: dialled } = upstream.link.permit.request;
    const leadsTo = answer ?? (also && { address: dialled.address, aliases: [] });
    const full = network.search.requestAs(request, dialled.host);
    const judged = leadsTo ? { ...full, answer: leadsTo } : full;
    return exchange(this.#door, client, upstream, head, judged, absolute, abandoned);
  }
}
