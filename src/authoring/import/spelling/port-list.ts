// A column of ports, as people fill it in.
import { DEFAULT_PORTS, parsePorts } from '../../../policy/scope/ports.js';
import { plainText } from './tidy.js';

export type PortList = readonly (number | string)[];

const EVERY = /^(?:|-|\*|n\/?a|(?:any|all)(?: tcp)?(?: ports?)?|[01]-65535)$/;

/** `80, 443`, `tcp/8000-8100`, `HTTPS (8443)`, `ssh`. Undefined is any port, and null unreadable. */
export function readPorts(written: string): PortList | undefined | null {
  const text = plainText(written).toLowerCase();
  if (EVERY.test(text)) return undefined;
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
