// Sends again a request that a host answered well earlier. It passes the gate like any other.
import type { OutgoingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import { connect as secure, type TLSSocket } from 'node:tls';
import { parseAddress } from '../../scope/address.js';
import type { Request } from '../../scope/request.js';
import { parseAuthority, type Target } from '../../scope/target.js';
import type { Network } from '../network/network.js';
import { lenientTls } from '../network/tls-context.js';
import type { Sample } from './health.js';
import type { statusOverHttp2 } from './known-good-http2.js';

export interface KnownGood {
  readonly host: string;
  readonly port: number;
  readonly path: string | null;
  /** Where the host was dialled, if not by its own name. */
  readonly address: string | undefined;
  readonly tls: boolean;
  /** The whole request, as it was sent. */
  readonly head: string;
  /** Its fields, if it was sent in HTTP/2. `head` is then for a host that no longer picks that. */
  readonly http2?: OutgoingHttpHeaders | undefined;
}

const MAX_STATUS_LINE = 16;

/** Null where the gate would not let it go, or the jump host failed. */
export async function sendAgain(
  network: Network,
  known: KnownGood,
  patienceMs: number,
): Promise<Sample | null> {
  const target = { ...(parseAuthority(known.host, known.port) as Target), path: known.path };
  const address = known.address === undefined ? null : parseAddress(known.address);
  const answer = address ? { address, aliases: [] } : undefined;
  const request: Request = { target, stage: 'request', method: 'GET', answer };
  const overHttp2 = known.http2 && (await import('./known-good-http2.js')).statusOverHttp2;
  const manner = { urgent: true, abandoned: () => network.gate.warrant.standing.pause !== null };
  const link = await network.connect(request, { ...manner, timeoutMs: patienceMs });
  if ('failed' in link) return link.inconclusive ? null : { kind: 'reset', ms: 0, path: 0 };
  if (!('socket' in link)) return null;
  const permit = await network.gate.admit(request, manner);
  try {
    if (!permit.allowed || link.socket.destroyed) return null;
    link.carrying = permit;
    const servername = target.kind === 'name' ? target.host : '';
    const ALPNProtocols = known.http2 && ['h2', 'http/1.1'];
    const socket = known.tls
      ? secure({ ...lenientTls(), socket: link.socket, servername, ALPNProtocols })
      : link.socket;
    const sample = await firstAnswer(socket, known, patienceMs, overHttp2);
    return sample.kind === 'answered' || (await network.routeIsUp()) ? sample : null;
  } finally {
    link.socket.destroy();
    if (permit.allowed) network.gate.release(permit);
  }
}

function firstAnswer(
  socket: Socket,
  { head, tls, http2 }: KnownGood,
  patienceMs: number,
  overHttp2: typeof statusOverHttp2 | undefined,
): Promise<Sample> {
  let began = performance.now();
  let text = '';
  return new Promise((resolve) => {
    const finish = (kind: Sample['kind'], status?: number): void => {
      clearTimeout(timer);
      resolve({ kind, status, ms: performance.now() - began, path: 0 });
      socket.destroy();
    };
    const timer = setTimeout(() => finish('silent'), patienceMs);
    const send = (): void => {
      began = performance.now();
      if (http2 && overHttp2 && (socket as TLSSocket).alpnProtocol === 'h2') {
        overHttp2(socket, http2).then(
          (status) => (status === null ? finish('reset') : finish('answered', status)),
          () => finish('reset'),
        );
      } else socket.on('data', read).write(head, 'latin1');
    };
    const read = (chunk: Buffer): void => {
      text += chunk.toString('latin1', 0, MAX_STATUS_LINE);
      const [, status] = /^HTTP\/1\.\d +(\d{3})/.exec(text) ?? [];
      if (status || text.length >= MAX_STATUS_LINE) finish('answered', Number(status ?? 0));
    };
    socket.on('error', () => {});
    for (const event of ['end', 'close']) socket.once(event, () => finish('reset'));
    if (tls) socket.once('secureConnect', send);
    else send();
  });
}
