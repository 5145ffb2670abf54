// Which lines and which entries can stand for each other. Those that can have the same `lane`.

import { InputError } from '../../base/errors.js';
import { parseTarget } from '../../policy/scope/target.js';
import type { Seen, TestersLines } from './testers-lines.js';
import { PATIENCE_MS, plainHost, type Sent, type Traffic } from './traffic.js';

const MAX_OFFERED = 20;
const DNS_PORT = 53;

const listed = (hosts: readonly string[]): string =>
  hosts.slice(0, MAX_OFFERED).join(', ') +
  (hosts.length > MAX_OFFERED ? ` and ${hosts.length - MAX_OFFERED} more` : '');

/** A log names no host, and the ledger has several. */
export class WhichHost extends InputError {
  readonly file: string;
  readonly hosts: readonly string[];

  constructor(file: string, hosts: readonly string[]) {
    super(
      `${file} does not say which host it is for, and the ledger has ${listed(hosts)}. Say which with --host, once for each that writes to this log.`,
    );
    this.file = file;
    this.hosts = hosts;
  }
}

/** How one kind of log sees the ledger. A lane is a whole number, and -1 is none. */
export interface View {
  readonly noun: 'request' | 'connection';
  laneOfLine(line: number): number;
  laneOfEntry(entry: number): number;
  /** The same for all that goes to one server. */
  placeOfLine(line: number): number;
  placeOfEntry(entry: number): number;
  /** Whether such a log should have a line for it. */
  expects(entry: number): boolean;
  /** The latest that its line can be dated. */
  end(entry: number): number;
  /** Where an entry stands for any number of lines that Remit did not see, it shares a cover with them. */
  coverOfLine(line: number): number;
  coverOfEntry(entry: number): number;
  /** For a message. */
  hostOfLine(line: number): string;
}

/** A host and port as a person types them, or as a URL. */
export function typedPlace(typed: string): { host: string; port: number | null } {
  const target = parseTarget(typed.trim());
  if (target.kind === 'malformed')
    throw new InputError(
      `"${typed}" is not a host. Write it as app.example.com or 192.0.2.7:8443.`,
    );
  return { host: plainHost(target.host), port: target.port };
}

function numbering(): (key: string) => number {
  const numbers = new Map<string, number>();
  return (key) => numbers.get(key) ?? numbers.set(key, numbers.size).size - 1;
}

/** A web server. Ports 80 and 443 count as one, since they usually share a log. */
interface Site {
  readonly label: string;
  readonly port: number;
  readonly names: Set<string>;
  readonly addresses: Set<string | undefined>;
  readonly target: boolean;
  /** Sites that some line cannot tell apart are joined. Null until a line is for it. */
  joined: Site | null;
}

const webPort = (port: number): number => (port === 80 ? 443 : port);

function sitesOf(traffic: Traffic): (entry: number) => Site | undefined {
  const labelOf = (entry: number, port = webPort(traffic.port(entry))): string => {
    const { host } = traffic.sent(entry);
    return port === 443 ? host : `${host.includes(':') ? `[${host}]` : host}:${port}`;
  };
  const keyOf = (entry: number): number => traffic.kindOf(entry) * 65_536 + traffic.port(entry);
  const [byLabel, byKey] = [new Map<string, Site>(), new Map<number, Site>()];
  for (let entry = 0; entry < traffic.size; entry++) {
    const { stage, names, address, target } = traffic.sent(entry);
    if ((stage !== 'request' && stage !== 'passthrough') || byKey.has(keyOf(entry))) continue;
    const [label, port] = [labelOf(entry), webPort(traffic.port(entry))];
    const site = byLabel.get(label) ?? {
      label,
      port,
      names: new Set(),
      addresses: new Set(),
      target,
      joined: null,
    };
    for (const name of names) site.names.add(name);
    site.addresses.add(address);
    byLabel.set(label, site);
    byKey.set(keyOf(entry), site);
  }
  return (entry) => byKey.get(keyOf(entry)) ?? byLabel.get(labelOf(entry));
}

function rootOf(site: Site): Site {
  let root = site;
  while (root.joined && root.joined !== root) root = root.joined;
  return root;
}

/** An access log has a line for each request, and one with no method for a connection that sent none. */
export function requestView(traffic: Traffic, lines: TestersLines, hosts: readonly string[]): View {
  const siteOf = sitesOf(traffic);
  const all = new Set<Site | undefined>();
  for (let entry = 0; entry < traffic.size; entry++) all.add(siteOf(entry));
  const sites = [...all].filter((site) => site !== undefined);
  const targets = sites.filter(({ target }) => target);
  const labels = (some: Site[]): string[] => some.map(({ label }) => label).sort();
  const named = new Map<string | undefined, Site[]>();
  for (const site of sites)
    for (const name of new Set([...site.names, ...site.addresses]))
      if (name) (named.get(name) ?? named.set(name, []).get(name))?.push(site);
  /** Behind a load balancer a log has another port than the one that was asked for. */
  const onPort = (some: Site[], port: number | undefined): Site[] => {
    const exact = some.filter((site) => site.port === webPort(port ?? 0));
    return exact.length > 0 ? exact : some;
  };
  const chosen = hosts.flatMap((typed) => {
    const { host, port } = typedPlace(typed);
    const found = onPort(named.get(host) ?? [], port ?? 443);
    if (port === null || found.some((site) => site.port === webPort(port)))
      if (found.length > 0 || targets.length === 0) return found;
    throw new InputError(
      `The ledger has no request to ${typed}. It has ${listed(labels(targets)) || 'none'}.`,
    );
  });
  const sitesFor = ({ host, address, port, file }: Seen): Site[] => {
    const found = onPort(named.get(host ?? address) ?? [], port);
    const both = found.filter((site) => chosen.includes(site));
    if (found.length > 0) return both.length > 0 ? both : found;
    // A server may log a name of its own, or an address behind NAT.
    if (chosen.length > 0 || host !== undefined) return onPort(chosen, port);
    const possible = onPort(targets, port);
    if (possible.length > 1) throw new WhichHost(file, labels(possible));
    return possible;
  };
  const found = lines.kinds.map((seen) => (seen.kind === 'request' ? sitesFor(seen) : []));
  for (const some of found) for (const site of some) rootOf(site).joined = rootOf(some[0] as Site);

  const number = numbering();
  const places = found.map((some, at) =>
    some[0] ? rootOf(some[0]).label : `?${lines.kinds[at]?.host}`,
  );
  const lanes = lines.kinds.map(({ kind, method = '' }, at) =>
    kind === 'request' ? number(`${places[at]} ${method}`) : -1,
  );
  const covers = places.map((place) => number(place));
  /** A bare connection names no site, so it may be for any at its address and port. */
  const dialled = (entry: number): Site | undefined =>
    [siteOf(entry), ...(named.get(traffic.sent(entry).address) ?? [])].find(
      (site) => site?.joined && site.port === webPort(traffic.port(entry)),
    );
  const numberAt = (entry: number, suffix: string, site = siteOf(entry)): number => {
    return site?.joined ? number(rootOf(site).label + suffix) : -1;
  };
  /** One with no method is a record of TLS in an unopened connection, which waited its turn. */
  const expects = (entry: number): boolean =>
    traffic.sent(entry).stage === 'request' && traffic.sent(entry).method !== undefined;
  return {
    noun: 'request',
    laneOfLine: (line) => lanes[lines.kindOf.get(line)] as number,
    laneOfEntry(entry) {
      const { method, dials, protocol } = traffic.sent(entry);
      if (expects(entry)) return numberAt(entry, ` ${method}`);
      return dials && !protocol ? numberAt(entry, ' ', dialled(entry)) : -1;
    },
    placeOfLine: (line) => covers[lines.kindOf.get(line)] as number,
    placeOfEntry: (entry) => numberAt(entry, ''),
    expects,
    end: (entry) => traffic.end(entry) + (traffic.sent(entry).dials ? PATIENCE_MS : 0),
    coverOfLine: (line) => covers[lines.kindOf.get(line)] as number,
    // A `stream` is never what a web server would take for a request, so it covers nothing.
    coverOfEntry: (entry) =>
      traffic.sent(entry).stage === 'passthrough' ? numberAt(entry, '') : -1,
    hostOfLine(line) {
      const kind = lines.kindOf.get(line);
      const { host, address = 'this server' } = lines.kinds[kind] as Seen;
      return host ?? (listed(labels(found[kind] as Site[])) || address);
    },
  };
}

/** A connection log has a line for each connection, and one or more for each flow and lookup. */
export function connectionView(
  traffic: Traffic,
  lines: TestersLines,
  hosts: readonly string[],
): View {
  const number = numbering();
  const known = new Set(traffic.kinds.map(({ address }) => address));
  // A sensor behind NAT sees an address that the ledger lacks, and --host says whose it is.
  const chosen = hosts.map((typed) => typedPlace(typed).host);
  const behindNat = traffic.kinds.find(({ host, dials }) => dials && chosen.includes(host));
  const placeOf = ({ address, protocol }: Seen | Sent): number =>
    number(`${known.has(address) ? address : (behindNat?.address ?? address)} ${protocol}`) + 1;
  const [ofLines, ofEntries] = [lines.kinds.map(placeOf), traffic.kinds.map(placeOf)];
  const seen = (line: number): Seen => lines.kinds[lines.kindOf.get(line)] as Seen;
  const laneOfLine = (line: number): number =>
    seen(line).kind === 'connection'
      ? (ofLines[lines.kindOf.get(line)] as number) * 65_536 + lines.ports.get(line)
      : -1;
  const laneOfEntry = (entry: number): number =>
    traffic.sent(entry).dials
      ? (ofEntries[traffic.kindOf(entry)] as number) * 65_536 + traffic.port(entry)
      : -1;
  return {
    noun: 'connection',
    laneOfLine,
    laneOfEntry,
    placeOfLine: (line) => ofLines[lines.kindOf.get(line)] as number,
    placeOfEntry: (entry) => ofEntries[traffic.kindOf(entry)] as number,
    expects: (entry) => traffic.sent(entry).dials,
    end: (entry) => traffic.start(entry),
    // The ledger does not say which name server was asked.
    coverOfLine: (line) => (lines.ports.get(line) === DNS_PORT ? 0 : laneOfLine(line)),
    coverOfEntry(entry) {
      const { stage, protocol } = traffic.sent(entry);
      if (stage === 'lookup' || (protocol && traffic.port(entry) === DNS_PORT)) return 0;
      return protocol ? laneOfEntry(entry) : -1;
    },
    hostOfLine(line) {
      const { address = '', protocol } = seen(line);
      if (protocol === 'icmp') return `${address} (ICMP)`;
      const host = address.includes(':') ? `[${address}]` : address;
      return `${host}:${lines.ports.get(line)}${protocol ? '/udp' : ''}`;
    },
  };
}
