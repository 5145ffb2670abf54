// One word of an entry as scope entries. `parsePattern` has the last say on each.
import { cidrsOf, parseCidr, parseRange } from '../../../policy/scope/address.js';
import { hasOneOwner } from '../../../policy/scope/domain.js';
import { parseIdentifier } from '../../../policy/scope/identifier.js';
import { isDiagnosticText, parsePattern, type Side } from '../../../policy/scope/pattern.js';
import { splitProtocol } from '../../../policy/scope/ports.js';
import type { EntryFields } from '../../../policy/scope/scope.js';
import { alternativesOf, BLANK } from './alternatives.js';
import { partsOf } from './names.js';
import { MAX_EXPANSION, readOctets, withoutNetmask } from './octets.js';
import { readPorts } from './port-list.js';

/** The entries, or why there are none. */
export type Read = EntryFields[] | string;

const TOO_MANY = `It stands for more than ${MAX_EXPANSION} entries. Write it as ranges or wildcards.`;
const PATH_BLANK = /(?<=\/)(?:\{[^{}/]+\}|<[^<>/]+>|\[[^[\]/]+\]|:[a-z]\w*:?)(?=\/|$)/gi;
const TRACKING = /^\?(?:(?:utm_\w+|gclid|fbclid)=[^&]*(?:&|$))*$/;

export function readAll<Item>(items: readonly Item[], read: (item: Item) => Read): Read {
  const entries: EntryFields[] = [];
  for (const item of items) {
    const result = read(item);
    if (typeof result === 'string') return result;
    if (entries.push(...result) > 4 * MAX_EXPANSION) return TOO_MANY;
  }
  return entries;
}

export function checked(entry: EntryFields, side: Side): Read {
  const pattern = parsePattern(entry.host, side, entry.ports);
  return isDiagnosticText(pattern) ? `${pattern.message}. ${pattern.fix}` : [entry];
}

export function readWord(word: string, side: Side): Read {
  const spelt = alternativesOf(word);
  return spelt ? readAll(spelt, (one) => readOne(withoutNetmask(one), side)) : TOO_MANY;
}

function readOne(word: string, side: Side): Read {
  const id = parseIdentifier(word);
  if (id) return [{ host: id }];
  const [host, item] = splitProtocol(word.toLowerCase()) ?? [];
  if (host && item) {
    const read = readOne(host, side);
    const on = (entry: EntryFields): Read => checked({ ...entry, ports: [item] }, side);
    return typeof read === 'string' ? read : readAll(read, on);
  }
  const network = parseCidr(word);
  if (network?.hostBits && side === 'out') return cidrsOf(network).map((host) => ({ host }));
  if (parseRange(word)) return checked({ host: word.toLowerCase() }, side);
  const octets = readOctets(word);
  if (octets) return octets.exact?.map((host) => ({ host })) ?? TOO_MANY;
  return readUrl(word, side);
}

function readUrl(word: string, side: Side): Read {
  const [scheme, authority, rest] = partsOf(word);
  const blank = authority.match(BLANK)?.[0];
  if (blank) return `"${blank}" is a blank to fill in. Write the real name.`;
  if (/^\d[\d,*-]*(?:\.[\dx,*-]+){3}$/i.test(authority) && !parseRange(authority)) {
    return 'It is not an address, CIDR or range. Write it as 192.0.2.0/28 or 192.0.2.5-192.0.2.9.';
  }
  if (!scheme && /^\/(?:[89]|[12]\d|3[0-2])$/.test(rest)) {
    return 'It could be a path, or the network around a name. Write a URL or a CIDR.';
  }
  if (side === 'out' && !scheme && isSecondName(authority, rest)) {
    return 'It could be a path, or two hosts. Write a URL, or each host.';
  }
  const [, name = authority, list] = /^(.*[^:]):(\*|\d+[,-][\d,-]+)$/.exec(authority) ?? [];
  const ports = list === undefined ? undefined : readPorts(list, side);
  if (ports === null) return `"${list}" is not a list of ports. Write it as 80,443,8000-8100.`;
  const path = pathOf(rest, side);
  if (path === null) return 'Its path has a blank to fill in. Write the real path.';
  const lower = name.toLowerCase().replace(/\*{2,}/g, '*');
  const hosts = side === 'in' ? [lower.replace(/^\./, '*.')] : widely(lower, /[^/*]/.test(path));
  return readAll(hosts, (host) =>
    checked({ host: scheme.toLowerCase() + host + path, ...(ports && { ports }) }, side),
  );
}

/** Whether a path may be another host, as in `a.example/b.example`. */
export const isSecondName = (authority: string, rest: string): boolean =>
  /^\/[\w-]+\.[\w./-]+$/.test(rest) && rest.endsWith(authority.slice(authority.lastIndexOf('.')));

/** A fragment never reaches the server. An inclusion keeps its query, and is refused for it. */
function pathOf(rest: string, side: Side): string | null {
  const [, path = '', query = ''] = /^([^?#]*)([^#]*)/.exec(rest) ?? [];
  const starred = path.replace(PATH_BLANK, '*');
  if (side === 'out') return starred.replace(/\{[^{}]*\}|<[^<>]*>|\(.*\)|\.{3}$|…$/g, '*');
  if (/[{<[]/.test(starred) || /[{<[:](?:your|my|own)/i.test(path)) return null;
  return (starred || (rest && '/')) + (TRACKING.test(query) ? '' : query);
}

/** A scope entry's `*` stays within its label. Whoever wrote an exclusion may have meant more. */
function widely(authority: string, hasPath: boolean): string[] {
  const [, name = authority, port = ''] = /^(.*?)(:\d+)?$/.exec(authority) ?? [];
  if (name.startsWith('.')) return [name.slice(1) + port, `*${name}${port}`];
  if (!name.includes('*') || /^[\d.*]+$/.test(name)) return [authority];
  const names = [name];
  const star = name.search(/\*[^*.][^*]*\*?$/);
  const inDomain = star >= 0 && !hasOneOwner(name.slice(star).replace(/^[^.]*\.?/, ''));
  if (star >= 0 && name[star + 1] !== '-' && (star === 0 ? hasPath : inDomain)) {
    names.push(`${name.slice(0, star)}*.${name.slice(star + 1)}`);
  }
  if (name.endsWith('*')) names.push(...names.map((each) => `${each}.*`));
  return names.map((each) => each + port);
}
