// A column of ports, as people fill it in.
import type { Side } from '../../../policy/scope/pattern.js';
import { DEFAULT_PORTS, parsePorts, spellPorts } from '../../../policy/scope/ports.js';
import { plainText } from './tidy.js';

export type PortList = readonly (number | string)[];

const EVERY = /^(?:|-|\*|n\/?a|(?:any|all)(?: ports?)?)$/;
const EVERY_TCP = /^(?:(?:any|all) tcp(?: ports?)?|[01]-65535)$/;

/**
 * `80, 443`, `tcp/8000-8100`, `HTTPS (8443)`, `ssh`, `161/udp`. Undefined is any port, and null
 * unreadable.
 */
export function readPorts(written: string, side: Side): PortList | undefined | null {
  const text = plainText(written).toLowerCase();
  if (EVERY.test(text)) return undefined;
  if (EVERY_TCP.test(text)) return side === 'in' ? ['tcp'] : undefined;
  return /\b(?:udp|icmp|u:)/.test(text) ? withProtocols(text, side) : tcpPorts(text);
}

function withProtocols(text: string, side: Side): PortList | null {
  const pieces = text
    .replace(/ ?- ?| to /g, '-')
    .replace(/(?:tcp ?(?:[/+&]|and) ?udp|udp ?(?:[/+&]|and) ?tcp)(?![/:]?\d)/g, 'both')
    .replace(/\b(?:ports?|only)\b|[()]/g, ' ')
    .split(/[,;|&]| and /)
    .map((piece) => piece.trim().replace(/^(?:any|all) +(?=[a-z])/, ''));
  // In "UDP 53, 161" or nmap's "U:53,161", the second may be either.
  const loose = pieces.some((piece) => /[a-z][ :]+\d|\d +[a-z]/.test(piece));
  if (loose && pieces.some((piece) => /^[\d-]+$/.test(piece))) return null;
  const ports = parsePorts(
    pieces.flatMap((piece) =>
      piece.includes('both') ? ['tcp', 'udp'].map((each) => piece.replace('both', each)) : piece,
    ),
  );
  // An exclusion's TCP ports are written bare, so that they are read as widely as any other's.
  const items = ports && spellPorts(ports, side === 'out').map((item) => item.replace('tcp/', ''));
  return items && [...new Set(items.map((item) => Number(item) || item))];
}

function tcpPorts(text: string): PortList | null {
  const items = text
    .replace(/ ?- ?| to /g, '-')
    .replace(/\b(?:tcp|ports?|and|only)\b:?|\bt:/g, ' ')
    .replace(/\b([a-z\d]+) ?\( ?([a-z\d]+) ?\)/g, (whole, outer: string, inner: string) => {
      if (DEFAULT_PORTS.has(outer)) return inner;
      return DEFAULT_PORTS.has(inner) ? outer : whole;
    })
    .replace(/(?<=\d)\/ ?\/?([a-z]+)/g, (whole, name) => (DEFAULT_PORTS.has(name) ? '' : whole))
    .split(/[\s,;/|&()]+/)
    .filter(Boolean)
    .map((item) => DEFAULT_PORTS.get(item) ?? (/^\d+$/.test(item) ? Number(item) : item));
  return parsePorts(items) ? [...new Set(items)] : null;
}
