// The office's addresses, and what each of its hosts lets in.

/** In 192.0.2.0/24 these answer, and every other address is silent. */
export const HOST = {
  excluded: '192.0.2.9',
  dc: '192.0.2.10',
  web: '192.0.2.20',
  firewalled: '192.0.2.30',
};

/** Each address here offers every service, so that a test can have a host to itself. */
export const SPARE = '203.0.113.0/24';
export const spare = (number) => `203.0.113.${number}`;

/** Its web server answers 500 to all but the paths that start with /good, even to `/`. */
export const API = spare(200);

export const DOMAIN = 'corp.lab.test';
export const REALM = DOMAIN.toUpperCase();

/** The account on every service. */
export const USER = 'lab';
export const PASSWORD = 'lab-password';

export const FILTERED = { tcp: 3389, udp: 500 };

/**
 * Open ports. The others are closed, but for `FILTERED`, and on the firewalled host, which drops
 * all else but ping.
 */
export const OPEN = {
  dc: { tcp: [53, 88, 139, 389, 445], udp: [53, 88, 123, 137, 161] },
  web: { tcp: [21, 22, 25, 80, 443, 5432, 6379, 8443, 9443], udp: [443] },
  firewalled: { tcp: [22], udp: [] },
};

/** FTP listens on one of these while it sends a file. */
export const FTP_DATA = { first: 30000, last: 30099 };
