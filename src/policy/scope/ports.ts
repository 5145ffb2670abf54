/** Port ranges, both ends included. */
export type Ports = readonly (readonly [number, number])[];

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
  return (inner ?? [[1, 65535]]).every(([first, last]) => {
    for (let port = first; port <= last; ) {
      const range = outer.find(([from, to]) => from <= port && port <= to);
      if (!range) return false;
      port = range[1] + 1;
    }
    return true;
  });
};

/** Reads `443` and `8000-8100`. Null if the list is empty or any item is not a port or range. */
export function parsePorts(items: readonly (number | string)[]): Ports | null {
  const ports: [number, number][] = [];
  for (const item of items) {
    const [, from, to = from] = /^(\d{1,5})(?:\s*-\s*(\d{1,5}))?$/.exec(String(item).trim()) ?? [];
    const [first, last] = [Number(from), Number(to)];
    if (!(first >= 1 && first <= last && last <= 65535)) return null;
    ports.push([first, last]);
  }
  return ports.length > 0 ? ports : null;
}

export function describePorts(ports: Ports): string {
  const list = ports.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
  return `${/^\d+$/.test(list.join()) ? 'port' : 'ports'} ${list.join(', ')}`;
}
