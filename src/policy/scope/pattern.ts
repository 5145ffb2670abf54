// Reads one scope entry. The same text means less as an inclusion than as an exclusion.
import { cidrsOf, embeddedV4, parseCidr, parseRange, type Range } from './address.js';
import { hasOneOwner, isHostName } from './domain.js';
import { parseIdentifier } from './identifier.js';
import { type DiagnosticText, entryFaults as faults } from './messages.js';
import { narrowPath, type PathPattern, trimPath, widePath } from './path.js';
import {
  DEFAULT_PORTS,
  type Ports,
  parsePorts,
  splitProtocol,
  WEB_SCHEMES,
  WEBSITE_PORTS,
} from './ports.js';
import { splitUrl, type UrlParts } from './url-parts.js';

export type Side = 'in' | 'out';

export interface NamePattern {
  readonly kind: 'name';
  /** Labels may hold `*`. A leading `*.` of any depth is not here: it is `self: false`. */
  readonly name: string;
  readonly self: boolean;
  readonly below: boolean;
}

export type HostPattern =
  | NamePattern
  | { readonly kind: 'addresses'; readonly range: Range }
  | { readonly kind: 'identifier'; readonly id: string }
  | { readonly kind: 'everything' };

export interface Pattern {
  readonly hosts: HostPattern;
  /** Null is any port, of any protocol. */
  readonly ports: Ports | null;
  /** Null is any path. */
  readonly path: PathPattern | null;
  readonly warning?: DiagnosticText;
}

export const isDiagnosticText = (value: object): value is DiagnosticText => 'fix' in value;

/** A wildcard of any depth, kept to one level. Null for any other pattern. */
export const oneLevel = (hosts: HostPattern): NamePattern | null =>
  hosts.kind === 'name' && !hosts.self
    ? { kind: 'name', name: `*.${hosts.name}`, self: true, below: false }
    : null;

/** Whether the pattern's text, without its `depth`, would mean more. */
export const isOneLevel = (hosts: HostPattern): boolean =>
  hosts.kind === 'name' && hosts.self && hosts.name.startsWith('*.');

export function parsePattern(
  written: string,
  side: Side,
  portList?: readonly (number | string)[],
): Pattern | DiagnosticText {
  const text = written.trim();
  const listed = portList ? parsePorts(portList, side === 'out') : null;
  if (portList && !listed) return faults.badPorts(portList);

  const id = parseIdentifier(text);
  if (id) {
    return listed ? faults.portsOnIdentifier(text) : bare({ kind: 'identifier', id }, null);
  }
  if (/^(?:aws|azure|gcp|tenant|app):(?!\d{1,5}(?:\/|$))/i.test(text)) {
    return faults.badIdentifier(text);
  }
  const [host, item] = splitProtocol(text) ?? [];
  if (host && item) return listed ? faults.portsTwice(text) : parsePattern(host, side, [item]);
  const range = parseRange(text);
  if (range) return addresses(text, range, side, listed);
  if (/^[\d.]+(?:\/\d+|\s*-\s*[\d.]+)$/.test(text)) return faults.badRange(text);

  const parts = splitUrl(text);
  if (typeof parts === 'string') return faults.unreadable(text, parts);
  if (parts.userinfo) return faults.userinfo(text);
  if (isMiswrittenNetwork(parts)) return faults.badRange(text);
  if (parts.scheme === null && /^\/(?:tcp|udp|sctp|icmp)(?![\w.-])/i.test(parts.path ?? ''))
    return faults.protocolAsPath(text);
  if (parts.port === 0) return faults.badPorts([0]);
  if (parts.port !== null && listed) return faults.portsTwice(text);
  const own = parts.scheme === 'udp' && side === 'in' ? `udp/${parts.port}` : parts.port;
  const ports = parts.port === null ? listed : parsePorts([own as string], side === 'out');
  return side === 'in' ? inclusion(text, parts, ports) : exclusion(text, parts, ports);
}

/** `192.0.2.0/24:443` or `https://192.0.2.0/24`, which would read as one path on one address. */
function isMiswrittenNetwork({ scheme, address, port, path }: UrlParts): boolean {
  if (!address || port !== null || path === null) return false;
  if (!/^\/\d[\d.]*\/?(?:$|[\s,;:(])/.test(path)) return false;
  return scheme === null || parseCidr(address.text + trimPath(path))?.hostBits === false;
}

const bare = (hosts: HostPattern, ports: Ports | null): Pattern => ({ hosts, ports, path: null });

function addresses(
  text: string,
  { first, last, hostBits }: Range & { hostBits?: boolean },
  side: Side,
  ports: Ports | null,
): Pattern | DiagnosticText {
  const pattern = bare({ kind: 'addresses', range: { first, last } }, ports);
  if (!hostBits) return pattern;
  const note = faults.hostBits(text, cidrsOf({ first, last }).join());
  return side === 'in' ? note : { ...pattern, warning: note };
}

function inclusion(text: string, parts: UrlParts, written: Ports | null): Pattern | DiagnosticText {
  const hosts = hostPattern(text, parts, 'in', false);
  if (isDiagnosticText(hosts)) return hosts;
  if (parts.tail) return faults.query(text);
  const trimmed = parts.path === null ? null : trimPath(parts.path);
  if (parts.scheme !== null && !WEB_SCHEMES.has(parts.scheme)) {
    const port = DEFAULT_PORTS.get(parts.scheme);
    if (trimmed || (!written && !port)) return faults.scheme(text, parts.scheme);
    return bare(hosts, written ?? [[port as number, port as number]]);
  }
  const path = trimmed === null ? null : narrowPath(trimmed);
  if (trimmed !== null && !path) return faults.ambiguousPath(text);
  const website = parts.scheme !== null || parts.path !== null;
  return { hosts, ports: written ?? (website ? WEBSITE_PORTS : null), path };
}

function exclusion(text: string, parts: UrlParts, ports: Ports | null): Pattern | DiagnosticText {
  const web = parts.scheme === null || WEB_SCHEMES.has(parts.scheme);
  const trimmed = web && parts.path !== null ? trimPath(parts.path) : null;
  const hosts = hostPattern(text, parts, 'out', trimmed === null);
  if (isDiagnosticText(hosts)) return hosts;
  const pattern = { hosts, ports, path: trimmed === null ? null : widePath(trimmed) };
  if (piecesOf(text).length > 0) return { ...pattern, warning: faults.runOn(text) };
  return parts.tail ? { ...pattern, warning: faults.queryIgnored(text) } : pattern;
}

function hostPattern(
  text: string,
  { host, address }: UrlParts,
  side: Side,
  andBelow: boolean,
): HostPattern | DiagnosticText {
  if (address) return { kind: 'addresses', range: { first: address.hex, last: address.hex } };
  if (/^\d[\d*]*(?:\.[\d*]+){1,3}$/.test(host)) {
    const range = starredOctets(host);
    if (range && side === 'out') return { kind: 'addresses', range };
    return faults.addressGlob(text, range ? cidrsOf(range).join() : null);
  }
  if (!isHostName(host.replaceAll('*', 'x')) || /(?:^|\.)xn--[^.]*\*/.test(host)) {
    return faults.notAName(text);
  }
  if (side === 'in' && host.includes('*')) {
    const fixed = host.slice(host.lastIndexOf('*')).split('.').slice(1).join('.');
    if (!hasOneOwner(fixed)) return faults.strangers(text);
  }
  if (host === '*') return { kind: 'everything' };
  const wildcard = host.startsWith('*.');
  const name = wildcard ? host.slice(2) : host;
  return { kind: 'name', name, self: !wildcard, below: wildcard || andBelow };
}

/** `192.0.2.*` and `10.*` as the ranges that they mean. */
function starredOctets(host: string): Range | null {
  const fixed = /^((?:\d+\.){1,3})\*(?:\.\*)*$/.exec(host)?.[1]?.split('.').slice(0, -1);
  if (!fixed) return null;
  return parseRange(`${[...fixed, 0, 0, 0].slice(0, 4).join('.')}/${fixed.length * 8}`);
}

/** The IPv4 range that an excluded IPv4-mapped or NAT64 range also means. */
export function carriedRange({ hosts }: Pattern): HostPattern | null {
  if (hosts.kind !== 'addresses') return null;
  const { first, last } = hosts.range;
  const [from, to] = [embeddedV4(first), embeddedV4(last)];
  if (!from || !to || first.slice(0, 24) !== last.slice(0, 24)) return null;
  return { kind: 'addresses', range: { first: from, last: to } };
}

/** What may be entries of their own where a remark or a second URL runs on from a URL's path. */
export function piecesOf(text: string): string[] {
  const words = text.trim().split(/[,;]?\s+|[,;](?=[a-z]+:\/\/)/i);
  if (words.length === 1 || parseRange(text)) return [];
  return words.filter((word, at) => at === 0 || /\w\.\w|:\/\//.test(word));
}

const HOST_IN_TEXT = /(?:[\p{L}\p{N}*_-]{1,63}\.){1,20}[\p{L}\p{N}*-]{1,63}(?:\/\d{1,2}\b)?/gu;

const leadingOnes = (netmask: string): number =>
  Math.clz32(~netmask.split('.').reduce((bits, octet) => (bits << 8) | Number(octet), 0));

/** The hosts and networks that an unreadable exclusion mentions. They are excluded meanwhile. */
export function mentionedHosts(text: string): string[] {
  const plain = text
    .replace(/\p{Cf}/gu, '')
    .replace(/(?<=\d) ?\/ ?(?=\d)/g, '/')
    .replace(/\/(255(?:\.\d{1,3}){3})/g, (_, mask: string) => `/${leadingOnes(mask)}`);
  const found = plain.match(HOST_IN_TEXT) ?? [];
  const hosts = found.map((host) => (parseRange(host) ? host : host.replace(/\/\d+$/, '')));
  return [...new Set(hosts)].filter((host) => !isDiagnosticText(parsePattern(host, 'out')));
}
