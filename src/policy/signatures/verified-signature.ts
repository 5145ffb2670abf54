/** Proof that a key signed some bytes. It says nothing of whether that key is trusted. */
export interface VerifiedSignature {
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
