// What an HTTP request names, and the bytes that go to the target for it.
import type { Permit } from '../../gate/permit.js';
import {
  type Malformed,
  parseAuthority,
  type Target,
  unreadable,
} from '../../policy/scope/target.js';
import type { RequestHead } from './request-head.js';

export interface AbsoluteForm {
  readonly secure: boolean;
  readonly authority: string;
  /** The rest of the request target, as an origin server is sent it. */
  readonly rest: string;
}

const ABSOLUTE = /^(https?|wss?):\/\/([^/?#]*)(.*)$/is;

export function absoluteForm({ target }: RequestHead): AbsoluteForm | null {
  if (target.startsWith('/')) return null;
  const [, scheme = '', authority, rest = ''] = ABSOLUTE.exec(target) ?? [];
  if (authority === undefined) return null;
  return {
    secure: /^(?:https|wss)$/i.test(scheme),
    authority,
    rest: rest.startsWith('/') ? rest : `/${rest}`,
  };
}

const fromBytes = (text: string): string =>
  /[\x80-\xff]/.test(text) ? Buffer.from(text, 'latin1').toString() : text;

/** The path as written, up to the query. A `#` stays, since some servers read past it. */
export function pathOf(head: RequestHead, absolute: AbsoluteForm | null): string | Malformed {
  const target = absolute?.rest ?? (head.target === '*' ? '/' : head.target);
  if (head.method === 'CONNECT') return unreadable('it asks the target to be a proxy');
  if (!target.startsWith('/')) return unreadable('its request target is not a path or an HTTP URL');
  const query = target.indexOf('?');
  return fromBytes(query < 0 ? target : target.slice(0, query));
}

/** The URL of an admitted request, with the path and query as written. */
export function urlOf(head: RequestHead, { host, port }: Target, secure: boolean): string {
  const rest = absoluteForm(head)?.rest ?? (head.target === '*' ? '' : head.target);
  const ascii = rest.replace(
    /[\x80-\xff]/g,
    (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  return `${secure ? 'https' : 'http'}://${host}${port === (secure ? 443 : 80) ? '' : `:${port}`}${ascii}`;
}

/** A tool names the same host time after time. */
let latest: { text: string; port: number | null; host: Target | Malformed } | undefined;

/** A host as a header or request line carries it. Servers do not map it as a browser would. */
export function wireHost(text: string, port: number | null): Target | Malformed {
  if (latest?.text === text && latest.port === port) return latest.host;
  if (/[^!-~]|%/.test(text)) return unreadable('a host that it names is not plain ASCII');
  latest = { text, port, host: parseAuthority(text, port) };
  return latest.host;
}

const withPath = ({ kind, host, address, network, port }: Target, path: string): Target => ({
  kind,
  host,
  address,
  network,
  port,
  path,
});

/** The request's names with its path, each once. The first is the one that it is recorded under. */
export function namesOf(
  names: readonly (Target | Malformed | null)[],
  path: string | Malformed | null,
): { target: Target | Malformed; also?: (Target | Malformed)[] } {
  const distinct: (Target | Malformed)[] = [];
  for (const name of names) {
    if (!name || distinct.some((other) => sameName(name, other))) continue;
    distinct.push(
      name.kind === 'malformed' || typeof path !== 'string' ? name : withPath(name, path),
    );
  }
  if (path && typeof path !== 'string') distinct.push(path);
  if (distinct.length === 1) return { target: distinct[0] as Target };
  // A refusal is recorded under a name that could be read, where there is one.
  const [target, ...also] = distinct.sort(
    (a, b) => Number(a.kind === 'malformed') - Number(b.kind === 'malformed'),
  );
  return { target: target as Target, also };
}

export const sameName = (a: Target | Malformed, b: Target | Malformed): boolean =>
  a.kind !== 'malformed' && b.kind !== 'malformed' && a.host === b.host && a.port === b.port;

/** An upgrade after which further requests would pass unseen. Without it, HTTP/1 goes on. */
export const hidesRequests = ({ upgrade }: RequestHead): boolean =>
  upgrade !== null && /h2|tls|spdy|http/.test(upgrade);

const FOR_THE_PROXY = ['proxy-connection', 'proxy-authorization'];

/**
 * The head as the tool wrote it, with the ROE's required headers. `proxied` is a request that was
 * addressed to Remit as a proxy, and so loses what was meant for Remit alone.
 */
export function outgoingHead(
  head: RequestHead,
  { headers }: Pick<Permit, 'headers'>,
  proxied: AbsoluteForm | null,
): string {
  const dropped = headers.map(([name]) => name.toLowerCase());
  if (head.identity !== undefined) dropped.push('remit-as');
  if (proxied) dropped.push(...FOR_THE_PROXY);
  if (hidesRequests(head)) dropped.push('upgrade');
  let text = `${head.method} ${proxied?.rest ?? head.target} ${head.version}\r\n`;
  if (proxied && head.host === null) text += `Host: ${proxied.authority}\r\n`;
  head.lines.forEach((line, at) => {
    if (!dropped.includes(head.names[at] as string)) text += `${line}\r\n`;
  });
  for (const [name, value] of headers) text += `${name}: ${value}\r\n`;
  return `${text}\r\n`;
}
