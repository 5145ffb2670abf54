// One request of Remit's own, made from a URL and the ROE alone. It passes the gate like any other.
import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { isLink, type Network } from '../../gate/network/network.js';
import { lenientTls } from '../../gate/network/tls-context.js';
import type { HealthCheck } from '../../policy/roe/health-terms.js';
import { parseAddress } from '../../policy/scope/address.js';
import type { Request } from '../../policy/scope/request.js';
import { parseAuthority, parseTarget, type Target } from '../../policy/scope/target.js';
import type { Sample } from './health.js';

export interface Probe extends HealthCheck {
  /** Where to dial the host, in place of looking it up. */
  readonly address?: string | undefined;
  /** Whether to offer HTTP/2. */
  readonly http2?: boolean | undefined;
}

type Fields = readonly (readonly [name: string, value: string])[];

const MAX_STATUS_LINE = 16;
const OWN_FIELDS: Fields = [
  ['User-Agent', 'Remit health check'],
  ['Accept', '*/*'],
];

export function requestFor({ host, port, url, address: text }: Probe): Request {
  const place = parseAuthority(host, port) as Target;
  if (url === null) return { target: place, stage: 'connect' };
  const { path } = parseTarget(url.replace(/[?#].*/s, '')) as Target;
  const address = text === undefined ? null : parseAddress(text);
  const answer = address ? { address, aliases: [] } : undefined;
  return { target: { ...place, path }, stage: 'request', method: 'GET', answer };
}

/** Null where the gate would not let it go, or the jump host failed. */
export async function sendProbe(
  network: Network,
  probe: Probe,
  patienceMs: number,
): Promise<Sample | null> {
  const request = requestFor(probe);
  const overHttp2 = probe.http2 ? (await import('./probe-http2.js')).statusOverHttp2 : null;
  const options = {
    urgent: true,
    abandoned: () => network.gate.state.snapshot.controlState.pause !== null,
  };
  const link = await network.connect(request, { ...options, timeoutMs: patienceMs });
  if ('failed' in link && !link.inconclusive) {
    const silent = link.failed === 'silent';
    return { kind: silent ? 'silent' : 'reset', ms: silent ? patienceMs : 0, path: 0 };
  }
  if (!isLink(link)) return null;
  if (probe.url === null) {
    link.socket.destroy();
    return { kind: 'answered', ms: link.dialMs, path: 0 };
  }
  const permit = await network.gate.admit(request, options);
  try {
    if (!permit.allowed || link.socket.destroyed) return null;
    link.carry(permit);
    const url = new URL(probe.url);
    const { kind, host } = permit.request.target;
    const servername = kind === 'name' ? host : '';
    const ALPNProtocols = overHttp2 ? ['h2', 'http/1.1'] : undefined;
    const socket =
      url.protocol === 'https:'
        ? await link.startTls({
            ...lenientTls(link.clientCertificate()),
            servername,
            ALPNProtocols,
          })
        : link.socket;
    if (!socket) return null;
    const sample = await firstAnswer(
      socket,
      url,
      fieldsWith(permit.headers),
      patienceMs,
      overHttp2,
    );
    return sample.kind === 'answered' || (await network.routeIsUp()) ? sample : null;
  } finally {
    link.socket.destroy();
    if (permit.allowed) network.gate.release(permit);
  }
}

function fieldsWith(required: Fields): Fields {
  const names = required.map(([name]) => name.toLowerCase());
  return [...OWN_FIELDS.filter(([name]) => !names.includes(name.toLowerCase())), ...required];
}

function firstAnswer(
  socket: Socket,
  { protocol, host, pathname, search }: URL,
  fields: Fields,
  patienceMs: number,
  overHttp2: typeof import('./probe-http2.js').statusOverHttp2 | null,
): Promise<Sample> {
  const path = pathname + search;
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
      if (overHttp2 && (socket as TLSSocket).alpnProtocol === 'h2') {
        overHttp2(socket, {
          ':path': path,
          ':authority': host,
          ...Object.fromEntries(fields),
        }).then(
          (status) => (status === null ? finish('reset') : finish('answered', status)),
          () => finish('reset'),
        );
        return;
      }
      const lines = [['Host', host], ['Connection', 'close'], ...fields].map(
        (field) => `${field.join(': ')}\r\n`,
      );
      socket.on('data', read).write(`GET ${path} HTTP/1.1\r\n${lines.join('')}\r\n`, 'latin1');
    };
    const read = (chunk: Buffer): void => {
      text += chunk.toString('latin1', 0, MAX_STATUS_LINE);
      const [, status] = /^HTTP\/1\.\d +(\d{3})/.exec(text) ?? [];
      if (status || text.length >= MAX_STATUS_LINE) finish('answered', Number(status ?? 0));
    };
    socket.on('error', () => {});
    for (const event of ['end', 'close']) socket.once(event, () => finish('reset'));
    if (protocol === 'https:') socket.once('secureConnect', send);
    else send();
  });
}
