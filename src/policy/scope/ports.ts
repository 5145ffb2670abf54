/** What is not TCP. `icmp` is echo alone, and has no ports. */
export type Protocol = 'udp' | 'icmp';

/**
 * Ranges of `portKey`, both ends included. A TCP port's key is its number. Those of UDP follow, and
 * then the one of ICMP, so one list holds every protocol.
 */
export type Ports = readonly (readonly [number, number])[];

const MAX_PORT = 65_535;
const UDP = 0x10000;
const ICMP = 0x20000;
const EVERY_PORT: Ports = [
  [1, MAX_PORT],
  [UDP + 1, ICMP],
];

interface Port {
  readonly port?: number | null | undefined;
  readonly protocol?: Protocol | undefined;
}

/** Null stands for every port. */
export function portKey({ port = null, protocol }: Port): number | null {
  if (protocol === undefined) return port;
  return protocol === 'icmp' ? ICMP : UDP + (port ?? 0);
}

export function portAt(key: number): Port {
  if (key === ICMP) return { protocol: 'icmp' };
  return key < UDP ? { port: key } : { port: key - UDP, protocol: 'udp' };
}

/** What follows a host: `:443`, `:udp/161`, `:icmp` or nothing. */
export function portSuffix({ port = null, protocol }: Port): string {
  if (protocol === 'icmp') return ':icmp';
  return port === null ? '' : `:${protocol ? 'udp/' : ''}${port}`;
}

export const tcpOf = (ports: Ports): Ports => ports.filter(([first]) => first < UDP);

export const WEBSITE_PORTS: Ports = [
  [80, 80],
  [443, 443],
];

/** Schemes that carry HTTP requests, so that their paths are judged. */
export const WEB_SCHEMES: ReadonlySet<string> = new Set(['http', 'https', 'ws', 'wss']);

/** Where a URL of each scheme connects when it writes no port. */
export const DEFAULT_PORTS: ReadonlyMap<string, number> = new Map(
  Object.entries({
    http: 80,
    https: 443,
    ws: 80,
    wss: 443,
    ftp: 21,
    ftps: 990,
    ssh: 22,
    sftp: 22,
    scp: 22,
    telnet: 23,
    smtp: 25,
    smtps: 465,
    pop3: 110,
    pop3s: 995,
    imap: 143,
    imaps: 993,
    ldap: 389,
    ldaps: 636,
    smb: 445,
    rdp: 3389,
    vnc: 5900,
    mysql: 3306,
    postgres: 5432,
    postgresql: 5432,
    redis: 6379,
    mongodb: 27017,
  }),
);

export const hasPort = (ports: Ports, port: number): boolean =>
  ports.some(([first, last]) => first <= port && port <= last);

export const includesPorts = (outer: Ports | null, inner: Ports | null): boolean => {
  if (!outer) return true;
  return (inner ?? EVERY_PORT).every(([first, last]) => {
    for (let port = first; port <= last; ) {
      const range = outer.find(([from, to]) => from <= port && port <= to);
      if (!range) return false;
      port = range[1] + 1;
    }
    return true;
  });
};

const RANGE = '(\\d{1,5})(?:\\s*-\\s*(\\d{1,5}))?';
/** `443`, `8000-8100`, `udp/161`, `161/udp`, and nmap's `U:161`. */
const PORT_ITEM = new RegExp(`^(?:(tcp|udp|[tu](?=:))[\\s/:]+)?${RANGE}(?:[\\s/]+(tcp|udp))?$`);

/**
 * Null if the list is empty or any item is not a port, a range, `tcp`, `udp` or `icmp`. A bare number
 * is TCP, and `widely`, as an exclusion is read, it is UDP too.
 */
export function parsePorts(items: readonly (number | string)[], widely = false): Ports | null {
  const ports: [number, number][] = [];
  const bare: [number, number][] = [];
  for (const item of items) {
    const text = String(item).trim().toLowerCase();
    if (text === 'icmp') {
      ports.push([ICMP, ICMP]);
      continue;
    }
    const spelt = text === 'tcp' || text === 'udp' ? `${text}/1-${MAX_PORT}` : text;
    const [, before, from, to = from, after] = PORT_ITEM.exec(spelt) ?? [];
    const [first, last, protocol] = [Number(from), Number(to), before ?? after];
    if (!(first >= 1 && first <= last && last <= MAX_PORT) || (before && after)) return null;
    const base = protocol?.startsWith('u') ? UDP : 0;
    ports.push([base + first, base + last]);
    if (widely && !protocol) bare.push([UDP + first, UDP + last]);
  }
  // Whoever excludes every port means the host.
  if (includesPorts(bare, [[UDP + 1, UDP + MAX_PORT]])) bare.push([ICMP, ICMP]);
  return ports.length > 0 ? [...ports, ...bare] : null;
}

/** The items that `parsePorts` reads as these ports. */
export function spellPorts(ports: Ports, widely = false): string[] {
  const all = widely ? new Set(ports.map(String)) : null;
  const items = ports.map(([first, last]) => {
    if (first === ICMP) return 'icmp';
    const udp = first >= UDP;
    const twin = udp ? -UDP : UDP;
    const both = all?.has(`${first + twin},${last + twin}`);
    const range = first === last ? `${first % UDP}` : `${first % UDP}-${last % UDP}`;
    if (udp) return both ? '' : `udp/${range}`;
    return widely && !both ? `tcp/${range}` : range;
  });
  return items.filter(Boolean);
}

export function describePorts(ports: Ports, widely = false): string {
  const list = spellPorts(ports, widely).join(', ');
  return list === 'icmp' ? 'ping' : `${/[,-]/.test(list) ? 'ports' : 'port'} ${list}`;
}

const WITH_PROTOCOL =
  /^(\[[^\]]*\]|[^\s:/@?#]+):((?:tcp|udp)\/[\d-]+|[\d-]+\/(?:tcp|udp)|tcp|udp|icmp)$/i;

/** Cuts `host:udp/161`, `host:161/udp` or `host:icmp` into its host and a port item. */
export function splitProtocol(text: string): [host: string, item: string] | null {
  const found = WITH_PROTOCOL.exec(text);
  return found && [found[1] as string, found[2] as string];
}
