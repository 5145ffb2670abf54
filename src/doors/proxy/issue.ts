// Makes X.509 certificates. It is slow to load, so certificates.ts loads it on first use.
import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import type { Target } from '../../policy/scope/target.js';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

const pemOf = (key: webcrypto.CryptoKey): string =>
  String(KeyObject.from(key).export({ type: 'pkcs8', format: 'pem' }));

function validFor(
  days: number,
  daysBefore = 1,
): { serialNumber: string; notBefore: Date; notAfter: Date } {
  return {
    serialNumber: `01${randomBytes(15).toString('hex')}`,
    notBefore: new Date(Date.now() - daysBefore * DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
  };
}

/** A new authority's key and certificate, in PEM. */
export async function createAuthority(): Promise<string> {
  const keys = await newKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    // It is kept, so it must be valid now even if the clock was far ahead when it was made.
    ...validFor(5 * 365, 20 * 365),
    name: `O=Remit, CN=Remit engagement CA ${randomBytes(4).toString('hex')}`,
    signingAlgorithm: ALGORITHM,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(
        x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign,
        true,
      ),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return `${pemOf(keys.privateKey)}${certificate.toString('pem')}\n`;
}

export type Issue = (
  target: Target,
  alsoAddress?: string,
) => Promise<{ key: string; cert: string }>;

/** Gives a function that issues a server certificate. They share one key, which is never saved. */
export async function issuerFor(
  authorityKey: string,
  authorityCertificate: string,
): Promise<Issue> {
  const der = createPrivateKey(authorityKey).export({ type: 'pkcs8', format: 'der' });
  const signingKey = await webcrypto.subtle.importKey('pkcs8', der, ALGORITHM, false, ['sign']);
  const authority = new x509.X509Certificate(authorityCertificate);
  const keys = await newKeys();
  const extensions = [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
    await x509.AuthorityKeyIdentifierExtension.create(authority.publicKey),
  ];
  return async ({ host, address }, alsoAddress) => {
    const name = address
      ? ({ type: 'ip', value: address.text } as const)
      : ({ type: 'dns', value: host } as const);
    const names = alsoAddress ? [name, { type: 'ip', value: alsoAddress } as const] : [name];
    const certificate = await x509.X509CertificateGenerator.create({
      ...validFor(90),
      subject: [{ O: ['Remit'] }, { CN: [name.value.replace(/[^\w.:-]/g, '_').slice(-64)] }],
      issuer: authority.subjectName,
      signingAlgorithm: ALGORITHM,
      publicKey: keys.publicKey,
      signingKey,
      extensions: [...extensions, new x509.SubjectAlternativeNameExtension(names)],
    });
    return { key: pemOf(keys.privateKey), cert: certificate.toString('pem') };
  };
}
