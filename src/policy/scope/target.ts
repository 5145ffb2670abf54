import { type Address, hostOf, parseCidr, type Range } from './address.js';
import { parseIdentifier } from './identifier.js';
import {
  DEFAULT_PORTS,
  type Protocol,
  parsePorts,
  portAt,
  splitProtocol,
  WEB_SCHEMES,
} from './ports.js';
import { type Flaw, splitUrl, type UrlParts } from './url-parts.js';

/** What a request is aimed at. This one value is judged, recorded and dialled. */
export interface Target {
  readonly kind: 'name' | 'address' | 'network' | 'identifier';
  /** A name in lower case and IDNA, an address (IPv6 in brackets), a CIDR or an identifier. */
  readonly host: string;
  readonly address: Address | null;
  readonly network: Range | null;
  /** Null asks about the whole host. */
  readonly port: number | null;
  /** TCP by default. */
  readonly protocol?: Protocol | undefined;
  /** As written, without the query. Null asks about the whole port. */
  readonly path: string | null;
  /** Where some common client would take the same text. Each must be in scope too. */
  readonly elsewhere?: readonly (Target | Malformed)[];
}

export interface Malformed {
  readonly kind: 'malformed';
  readonly flaw: Flaw | 'protocol';
  /** For `protocol`: what a door could not read. Never text from the wire. */
  readonly detail?: string;
}

function target(kind: Target['kind'], host: string, network: Range | null = null): Target {
  return { kind, host, address: null, network, port: null, path: null };
}

/** Reads a host, `host:port`, `host:udp/161`, `host:icmp`, URL, address, CIDR or identifier. Never throws. */
export function parseTarget(text: string): Target | Malformed {
  if (!text.startsWith('http')) {
    const identifier = parseIdentifier(text);
    if (identifier) return target('identifier', identifier);
    const network = text.length < 52 ? parseCidr(text) : null;
    if (network) return target('network', text.toLowerCase(), network);
  }
  const marked = text.includes('//') ? null : splitProtocol(text);
  if (marked) return onProtocol(...marked);

  const parts = splitUrl(text);
  if (typeof parts === 'string') return { kind: 'malformed', flaw: parts };
  if (parts.scheme === 'udp') return onProtocol(parts.written, `udp/${parts.port}`);
  const scheme = parts.scheme ?? (parts.path === null ? '' : 'https');
  const read: Target = {
    kind: parts.address ? 'address' : 'name',
    host: parts.host,
    address: parts.address,
    network: null,
    port: parts.port ?? DEFAULT_PORTS.get(scheme) ?? null,
    path: WEB_SCHEMES.has(scheme) ? (parts.path ?? '/') : null,
  };
  const ports = portsGuessed(parts);
  const older = parts.written === parts.host ? null : olderName(parts.written);
  if (!ports && !older) return read;
  const places = [read, ...(ports ?? []).map((port) => ({ ...read, port }))];
  const renamed = older
    ? places.map(({ port, path }) =>
        older.kind === 'malformed' ? older : { ...older, port, path },
      )
    : [];
  return { ...read, elsewhere: [...places.slice(1), ...renamed] };
}

function onProtocol(host: string, item: string): Target | Malformed {
  const [named, [first, last] = []] = [parseAuthority(host, null), parsePorts([item])?.[0]];
  if (first === undefined || first !== last) return { kind: 'malformed', flaw: 'invalid' };
  return named.kind === 'malformed' ? named : { ...named, ...portAt(first) };
}

/** curl guesses a scheme where a path has none, and Node's `http` takes port 0 for the scheme's own. */
function portsGuessed({ scheme, host, port, path }: UrlParts): number[] | null {
  const usual = port === 0 && scheme !== null && DEFAULT_PORTS.get(scheme);
  if (usual) return [usual];
  if (scheme !== null || path === null || port !== null) return null;
  const label = /^(?:ftp|dict|ldap|imap|smtp|pop3)(?=\.)/.exec(host)?.[0];
  return label ? [80, CURL_GUESSES[label] as number] : [80];
}

const CURL_GUESSES: Record<string, number> = {
  ftp: 21,
  dict: 2628,
  ldap: 389,
  imap: 143,
  smtp: 25,
  pop3: 110,
};

/**
 * The name that IDNA 2003, which Python uses, makes of a host with a sharp s, a final sigma or a
 * joiner, as it is or escaped. Null for any other host, on which it agrees with UTS 46.
 */
function olderName(written: string): Target | Malformed | null {
  const mapped = written
    .replace(/[ßẞ]|%c3%9f|%e1%ba%9e/gi, 'ss')
    .replace(/ς|%[cC][fF]%82/g, 'σ')
    .replace(/\u200c|\u200d|%e2%80%8[cd]/gi, '');
  return mapped === written ? null : parseAuthority(mapped, null);
}

/**
 * Reads `host[:port]` as a protocol carries it (CONNECT, `Host`, a server name, a DNS question).
 * Here `as1` is a host, and userinfo or a path is malformed.
 */
export function parseAuthority(text: string, defaultPort: number | null): Target | Malformed {
  const parts = splitUrl(`//${text}`);
  if (typeof parts === 'string') return { kind: 'malformed', flaw: parts };
  if (parts.userinfo || parts.path !== null) return { kind: 'malformed', flaw: 'invalid' };
  const { host, address } = parts;
  const port = parts.port ?? defaultPort;
  return { kind: address ? 'address' : 'name', host, address, network: null, port, path: null };
}

export function addressTarget(address: Address, port: number | null): Target {
  return { kind: 'address', host: hostOf(address), address, network: null, port, path: null };
}

export const unreadable = (detail: string): Malformed => ({
  kind: 'malformed',
  flaw: 'protocol',
  detail,
});
