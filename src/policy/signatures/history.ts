import { isKeyOf } from './authorizers.js';
import type { VerifiedSignature } from './verified-signature.js';

export type Assurance = 'signed' | 'attested';

export interface Authorized {
  readonly roe: string;
  readonly engagement_id: string;
  readonly assurance: Assurance;
  readonly signer: string;
  readonly key: string;
  readonly time: string;
  readonly permanent?: readonly string[] | undefined;
}

/** What earlier authorizations and revocations settled. It comes from the ledger. */
export interface History {
  /** Every authorization, the one in force last. */
  readonly authorized: readonly Authorized[];
  /** Every version of the authorizer list that was pinned, the one in force last. */
  readonly lists: readonly { readonly digest: string; readonly lines: readonly string[] }[];
  /** ROE digests, emails and key fingerprints, each with the reason given. */
  readonly revoked: ReadonlyMap<string, string>;
  /** Once it is closed, no ROE has authority in this engagement again. */
  readonly closed?: { readonly time: string } | null | undefined;
}

/** Why this person or key was revoked, or undefined if neither was. */
export function revocationOf(
  history: History,
  signer: string,
  signedBy: VerifiedSignature,
): string | undefined {
  for (const [name, why] of history.revoked) {
    if (name === signer || isKeyOf(signedBy, name)) return why;
  }
  return undefined;
}
