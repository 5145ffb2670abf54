import { messageOf } from '../../base/errors.js';
import { signatureFaults as faults } from '../roe/messages.js';
import type { DiagnosticText } from '../scope/messages.js';
import { verifySshsig } from './sshsig.js';
import type { PublicKeys, VerifiedSignature } from './verified-signature.js';

export const ROE_NAMESPACE = 'remit-roe';
export const AUTHORIZERS_NAMESPACE = 'remit-authorizers';

export const isVerified = (value: VerifiedSignature | DiagnosticText): value is VerifiedSignature =>
  'scheme' in value;

/** An ROE's `signature` holds its signer's, and then an OpenSSH signature for each cosigner. */
export const signaturesIn = (text: string): string[] =>
  text.split(/(?<=-----END (?:SSH|PGP) SIGNATURE-----)\s*(?=-----BEGIN SSH SIGNATURE-----)/);

export async function checkSignature(
  text: string,
  payload: string,
  namespace: string,
  keys: PublicKeys,
): Promise<VerifiedSignature | DiagnosticText> {
  const bytes = Buffer.from(payload);
  const [signature = ''] = namespace === ROE_NAMESPACE ? signaturesIn(text) : [text];
  try {
    if (signature.includes('BEGIN SSH SIGNATURE')) {
      const key = verifySshsig(signature, bytes, namespace);
      if (!key) return faults.mismatch;
      return { scheme: 'openssh', key, fingerprints: [key], emails: [], publicKey: null };
    }
    if (!signature.includes('BEGIN PGP SIGNATURE')) return faults.unknownScheme;
    const { verifyPgp } = await import('./pgp.js');
    return (await verifyPgp(signature, bytes, keys)) ?? faults.mismatch;
  } catch (error) {
    return faults.unreadable(messageOf(error));
  }
}
