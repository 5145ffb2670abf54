// The further people who must sign an ROE. Each signs the very bytes that its signer did, with an
// OpenSSH key, and their signatures follow the signer's in `signature_block.signature`.

import type { Report } from '../roe/diagnostic.js';
import type { Draft } from '../roe/draft.js';
import type { Roe } from '../roe/schema.js';
import type { DiagnosticText } from '../scope/messages.js';
import { holderOf, signerOf, sshSeal } from './approvers.js';
import type { Authorizer } from './authorizers.js';
import { type History, revocationOf } from './history.js';
import { ROE_NAMESPACE, signaturesIn } from './signature.js';

export interface Cosignature {
  readonly signature: string;
  /** Null if it is not a signature of this ROE. */
  readonly key: string | null;
}

const known = new WeakMap<Draft, Cosignature[]>();

export function cosignaturesOf(draft: Draft): Cosignature[] {
  const found =
    known.get(draft) ??
    signaturesIn(draft.roe.signature_block?.signature ?? '')
      .slice(1)
      .map((signature) => ({
        signature,
        key: signerOf({ signature }, draft.payload, ROE_NAMESPACE),
      }));
  known.set(draft, found);
  return found;
}

export const cosignersOf = ({ cosigners = [] }: Roe): string[] => [
  ...new Set(cosigners.map(({ email }) => email)),
];

/** The cosigner whose key this is, if any. */
export const cosignerWith = (
  { cosigners = [] }: Roe,
  list: readonly Authorizer[],
  key: string | null,
  time: number,
): string | undefined =>
  key === null ? undefined : holderOf(cosigners, list, key, ROE_NAMESPACE, time)?.email;

export const ownCosigner = (email: string): DiagnosticText => ({
  message: `${email} is the signer, and so cannot be a cosigner too`,
  fix: 'Take them out of "cosigners".',
});

/** One key counts for one person, and the signer's for no cosigner. */
export function checkCosigners(
  draft: Draft,
  { list, signerKey }: { readonly list: readonly Authorizer[]; readonly signerKey: string },
  history: History,
  time: number,
  report: Report,
): void {
  const { roe } = draft;
  const wanted = cosignersOf(roe);
  if (signaturesIn(roe.signature_block?.signature ?? '').length > 1 + wanted.length) {
    report('error', ['signature_block', 'signature'], {
      message: 'it holds more signatures than the ROE has signers',
      fix: 'Sign it again with "remit sign".',
    });
    return;
  }
  const keys = cosignaturesOf(draft).flatMap(({ key }) => (key && key !== signerKey ? key : []));
  for (const email of wanted) {
    const at = ['cosigners', roe.cosigners?.findIndex((each) => each.email === email) ?? 0];
    if (email === roe.signature_block?.signer) {
      report('error', at, ownCosigner(email));
      continue;
    }
    const key = keys.find((each) => cosignerWith(roe, list, each, time) === email);
    const why = key === undefined ? undefined : revocationOf(history, email, sshSeal(key));
    if (key === undefined) {
      report('error', at, {
        message: `the cosigner ${email} has not signed this ROE with a key of their own`,
        fix: `Have them run: remit sign --signer ${email} --key FILE`,
      });
    } else if (why !== undefined) {
      report('error', at, {
        message: `the cosigner ${email}, or their key, was revoked (${why})`,
        fix: 'Name another in an amendment.',
      });
    }
  }
}
