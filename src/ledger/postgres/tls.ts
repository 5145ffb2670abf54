// How a connection is secured. The `ssl…` parameters and their PGSSL… variables mean what they do in
// libpq (postgresql.org/docs/current/libpq-ssl.html). Only the default differs: libpq verifies
// nothing, and here a host that is not local must have a certificate for its name.
import { X509Certificate } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions, PeerCertificate } from 'node:tls';
import { causeOf } from '../../base/errors.js';
import { isLoopback, parseAddress } from '../../policy/scope/address.js';
import { quote } from '../../policy/scope/messages.js';
import { StoreFault } from '../store.js';

/** For each `sslmode`, whether its first attempt uses TLS, and whether any second one does. */
const MODES = new Map([
  ['disable', [false]],
  ['allow', [false, true]],
  ['prefer', [true, false]],
  ['require', [true]],
  ['verify-ca', [true]],
  ['verify-full', [true]],
]);

const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/cert.pem',
];

export interface Route {
  /** The address without its TLS parameters, which `pg` would read in its own way. */
  readonly connectionString: string;
  /** To be tried in order. Each reads its files only then. */
  readonly attempts: readonly (() => ConnectionOptions | false)[];
}

/** Where libpq looks for a file that is not named. */
const usual = (name: string): string =>
  process.platform === 'win32'
    ? join(process.env.APPDATA ?? homedir(), 'postgresql', name)
    : join(homedir(), '.postgresql', name);

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new StoreFault(`${path} cannot be read: ${causeOf(error)}`);
  }
}

/** The files that `openssl rehash` has named in a folder: certificates, or with `r` their CRLs. */
const hashedIn = (folder: string, kind: '' | 'r'): string[] =>
  (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => new RegExp(`^[0-9a-f]{8}\\.${kind}\\d+$`).test(name))
    .map((name) => join(folder, name));

/** What OpenSSL trusts here. Undefined where it has no store, so that Node's own list serves. */
function systemRoots(): string[] | undefined {
  const { SSL_CERT_FILE: file, SSL_CERT_DIR: folders } = process.env;
  const bundle = file || SYSTEM_BUNDLES.find(existsSync);
  const loose = folders?.split(':').flatMap((folder) => hashedIn(folder, '')) ?? [];
  const paths = [...(bundle ? [bundle] : []), ...loose];
  return paths.length > 0 ? paths.filter(existsSync).map(read) : undefined;
}

/** Unlike Node, libpq also finds an IP address among the DNS names, and in the common name. */
function checkName(host: string, { raw }: PeerCertificate): Error | undefined {
  const certificate = new X509Certificate(raw);
  const hasAddresses = /(?:^|, )IP Address:/.test(certificate.subjectAltName ?? '');
  const matches = isIP(host)
    ? (certificate.checkIP(host) ??
      certificate.checkHost(host, { subject: hasAddresses ? 'never' : 'always', wildcards: false }))
    : certificate.checkHost(host, { partialWildcards: false });
  return matches ? undefined : new Error(`the server's certificate is not for ${host}`);
}

function isLocal(host: string): boolean {
  const address = parseAddress(host);
  return address ? isLoopback(address.hex) : host.toLowerCase() === 'localhost';
}

export function routeTo(address: string): Route {
  const url = new URL(address);
  const given = new Map(url.searchParams);
  for (const name of given.keys()) if (/^ssl|^uselibpq/.test(name)) url.searchParams.delete(name);
  const connectionString = url.href;
  const setting = (name: string): string | undefined =>
    given.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
  const inAuthority = decodeURIComponent(url.hostname).replace(/^\[(.*)\]$/, '$1');
  const host = given.get('host') || inAuthority || process.env.PGHOST || 'localhost';

  if (given.has('ssl'))
    throw new StoreFault('the address has "ssl". Write sslmode=verify-full in its place');
  const [named, roots] = [setting('sslmode'), setting('sslrootcert')];
  const lax = isLocal(host) && roots !== 'system' && !given.has('sslrootcert');
  const mode = named ?? (lax ? 'allow' : 'verify-full');
  const order = MODES.get(mode);
  if (!order)
    throw new StoreFault(`sslmode ${quote(mode)} is not one of ${[...MODES.keys()].join(', ')}`);
  if (roots === 'system' && mode !== 'verify-full')
    throw new StoreFault(`sslrootcert=system needs sslmode=verify-full, and not ${mode}`);
  if (host.startsWith('/')) return { connectionString, attempts: [() => false] };

  const trust = (): ConnectionOptions => {
    const path = roots ?? usual('root.crt');
    if (roots !== 'system' && existsSync(path)) {
      const [file, folder] = [setting('sslcrl'), setting('sslcrldir')];
      const lists = [file ?? (folder ? '' : usual('root.crl')), ...hashedIn(folder ?? '', 'r')];
      return { ca: read(path), crl: lists.filter(existsSync).map(read) };
    }
    if (!mode.startsWith('verify')) return { rejectUnauthorized: false };
    if (roots === 'system' || (!named && !roots)) return { ca: systemRoots() };
    throw new StoreFault(
      `${path} does not exist. Name the database's CA with sslrootcert=FILE, or use sslrootcert=system`,
    );
  };
  const identity = (): ConnectionOptions => {
    const path = setting('sslcert') ?? usual('postgresql.crt');
    if (!existsSync(path)) return {};
    const key = read(setting('sslkey') ?? usual('postgresql.key'));
    return { cert: read(path), key, passphrase: given.get('sslpassword') };
  };
  const secure = (): ConnectionOptions => ({
    // Stated, since NODE_TLS_REJECT_UNAUTHORIZED would change Node's default.
    rejectUnauthorized: true,
    ...trust(),
    ...identity(),
    checkServerIdentity: (_, peer) => (mode === 'verify-full' ? checkName(host, peer) : undefined),
  });
  return { connectionString, attempts: order.map((tls) => () => tls && secure()) };
}
