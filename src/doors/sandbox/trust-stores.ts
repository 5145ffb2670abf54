// Where programs keep the authorities that they trust, and the same with the engagement's added.
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { real, statOf } from './paths.js';

/** Debian's, Fedora's, SUSE's and Alpine's. Most are links to one another. */
export const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
  '/etc/pki/ca-trust/extracted/openssl/ca-bundle.trust.crt',
];
export const SYSTEM_KEYSTORES = ['/etc/ssl/certs/java/cacerts', '/etc/pki/java/cacerts'];

/** Debian's NSS has its roots built in. p11-kit's stand-in for that module reads the system's bundle. */
export function nssRoots(): [place: string, source: string][] {
  const folder = `/usr/lib/${machine()}-linux-gnu`;
  const modules: [string, string] = [
    `${folder}/libnssckbi.so`,
    `${folder}/pkcs11/p11-kit-trust.so`,
  ];
  return modules.every((path) => existsSync(path)) ? [modules] : [];
}

/** By the name of a folder, where below it certifi, conda or a Java runtime has a copy of its own. */
const OWN_STORES: readonly (readonly [RegExp, ...string[]])[] = [
  [/\/python3[\d.]*t?$/, 'site-packages/certifi/cacert.pem', 'dist-packages/certifi/cacert.pem'],
  [/\/(?:site|dist)-packages$/, 'certifi/cacert.pem'],
  [/(?<!_vendor)\/(?:certifi|ssl)$/, 'cacert.pem'],
  [/\/(?:jre|jvm(?:\/[^/]+)?)$/, 'lib/security/cacerts', 'jre/lib/security/cacerts'],
  [/\/security$/, 'cacerts'],
];

const ANY = new RegExp(OWN_STORES.map(([name]) => name.source).join('|'));

/** A link is passed over: it leads to the system's store, or a tool made it. */
export function storesIn(folder: string): string[] {
  if (!ANY.test(folder)) return [];
  return OWN_STORES.flatMap(([name, ...places]) =>
    name.test(folder) ? places.map((place) => join(folder, place)) : [],
  ).filter((path) => real(path) === path && statOf(path)?.isFile());
}

function number(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(8);
  buffer.writeBigUInt64BE(BigInt(value));
  return buffer.subarray(8 - bytes);
}

const sized = (bytes: Buffer, size: number): Buffer[] => [number(bytes.length, size), bytes];

/**
 * A bundle as a JKS file, which every Java reads, with the usual password. The format is specified in
 * OpenJDK's sun/security/provider/JavaKeyStore.java.
 */
export function keystoreOf(bundle: string): Buffer {
  const certificates = bundle.match(/(?<=BEGIN CERTIFICATE-----)[^-]+/g) ?? [];
  const body = Buffer.concat([
    ...[0xfeedfeed, 2, certificates.length].map((word) => number(word, 4)),
    ...certificates.flatMap((base64, at) => [
      number(2, 4),
      ...sized(Buffer.from(at === 0 ? 'remit' : `system-${at}`), 2),
      number(0, 8),
      ...sized(Buffer.from('X.509'), 2),
      ...sized(Buffer.from(base64, 'base64'), 4),
    ]),
  ]);
  const salt = [Buffer.from('changeit', 'utf16le').swap16(), Buffer.from('Mighty Aphrodite')];
  return Buffer.concat([body, hash('sha1', Buffer.concat([...salt, body]), 'buffer')]);
}
