import { messageOf } from '../../base/errors.js';
import { signatureFaults as faults } from '../roe/messages.js';
import type { Note } from '../scope/messages.js';
import { verifySshsig } from './sshsig.js';

export const ROE_NAMESPACE = 'remit-roe';
export const AUTHORIZERS_NAMESPACE = 'remit-authorizers';

/** Proof that a key signed some bytes. It says nothing of whether that key is trusted. */
export interface Seal {
  readonly scheme: 'openssh' | 'openpgp';
  /** The key's fingerprint: for OpenPGP, the primary key's. */
  readonly key: string;
  /** That, and the fingerprint of the subkey that signed. */
  readonly fingerprints: readonly string[];
  /** The addresses that an OpenPGP key gives for itself. */
  readonly emails: readonly string[];
  /** The armored OpenPGP key. An OpenSSH signature holds its own. */
  readonly publicKey: string | null;
}

/** Armored OpenPGP keys, or a search for those that may hold a key ID. None is trusted for being here. */
export type PublicKeys = readonly string[] | ((keyId: string) => Iterable<string>);

export const isSeal = (value: Seal | Note): value is Seal => 'scheme' in value;

/** An ROE's `signature` holds its signer's, and then an OpenSSH signature for each cosigner. */
export const signaturesIn = (text: string): string[] =>
  text.split(/(?<=-----END (?:SSH|PGP) SIGNATURE-----)\s*(?=-----BEGIN SSH SIGNATURE-----)/);

export async function checkSignature(
  text: string,
  payload: string,
  namespace: string,
  keys: PublicKeys,
): Promise<Seal | Note> {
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
