import { constants } from 'node:crypto';
import tls, { type SecureContext } from 'node:tls';

let lenient: SecureContext | undefined;

/** Targets are tested as they are: old versions, weak keys and legacy renegotiation all work. */
export function lenientTls(): tls.ConnectionOptions {
  lenient ??= tls.createSecureContext({
    minVersion: 'TLSv1',
    ciphers: `${tls.DEFAULT_CIPHERS}:@SECLEVEL=0`,
    secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT,
  });
  return { secureContext: lenient, rejectUnauthorized: false, minDHSize: 512 };
}
