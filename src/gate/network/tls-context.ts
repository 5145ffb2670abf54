import { constants } from 'node:crypto';
import tls, { type SecureContext, type SecureVersion } from 'node:tls';
import type { ClientCertificate } from './client-certificates.js';

/** Node's choice first, and then all else that its OpenSSL has. */
const CIPHERS = [
  ...tls.DEFAULT_CIPHERS.split(':').filter((name) => !name.startsWith('!')),
  'TLS_AES_128_CCM_SHA256:TLS_AES_128_CCM_8_SHA256:ALL:eNULL:+aNULL:+eNULL:@SECLEVEL=0',
].join(':');
const CURVES =
  'X25519:prime256v1:X448:secp521r1:secp384r1:ffdhe2048:ffdhe3072:ffdhe4096:ffdhe6144:ffdhe8192:' +
  'brainpoolP256r1:brainpoolP384r1:brainpoolP512r1:secp256k1:secp224r1:prime192v1';

const contexts = new Map<string, SecureContext>();

/**
 * Targets are tested as they are: old versions, weak ciphers and keys, and legacy renegotiation all
 * work. Some old servers fail on a hello for a newer version than `maxVersion`.
 */
export function lenientTls(
  certificate?: ClientCertificate,
  maxVersion: SecureVersion = 'TLSv1.3',
): tls.ConnectionOptions {
  const key = `${maxVersion} ${certificate?.fingerprint}`;
  const secureContext =
    contexts.get(key) ??
    tls.createSecureContext({
      ...certificate?.secret,
      minVersion: 'TLSv1',
      maxVersion,
      ciphers: CIPHERS,
      ecdhCurve: CURVES,
      secureOptions:
        constants.SSL_OP_LEGACY_SERVER_CONNECT | constants.SSL_OP_ALLOW_UNSAFE_LEGACY_RENEGOTIATION,
    });
  contexts.set(key, secureContext);
  return { secureContext, rejectUnauthorized: false, minDHSize: 512 };
}
