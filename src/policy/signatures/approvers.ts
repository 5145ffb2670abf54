// Whose signature makes an approval. Pure, so that a verifier can ask again later.
//
// An ROE that lists `approvers` settles it. Otherwise keys are enrolled in the ledger: the first
// signs its own enrolment, and each later one is signed by a key that is enrolled at that point.
import { canonicalJson } from '../../base/canonical-json.js';
import type { Roe } from '../roe/schema.js';
import type { ImpactLevel } from '../scope/impact.js';
import { type Authorizer, parseAuthorizers, trustsKey } from './authorizers.js';
import { type History, revocationOf } from './history.js';
import { verifySshsig } from './sshsig.js';
import type { VerifiedSignature } from './verified-signature.js';

export const APPROVAL_NAMESPACE = 'remit-approval';
export const ENROLMENT_NAMESPACE = 'remit-approver';

/** A control record of the ledger, of any type. */
export interface Entry {
  readonly type: string;
  readonly index: number;
  readonly time: string;
}

export interface Enrolment {
  /** The key's fingerprint. */
  readonly key: string;
  /** Whether the key was made with a passphrase. */
  readonly passphrase: boolean;
  readonly withdraws: readonly string[];
  /** The index of the enrolment before this one, so that an old one cannot be put in again. */
  readonly follows: number | null;
}

export type EnrolmentRecord = Enrolment & Entry & { readonly signature: string };

export const ledgerKeyOf = (control: readonly Entry[]): string =>
  (control[0] as { key?: string } | undefined)?.key ?? '';

export const enrolmentPayload = (
  ledger: string,
  { key, passphrase, withdraws, follows }: Enrolment,
): string => canonicalJson({ ledger, key, passphrase, withdraws, follows });

const signers = new WeakMap<object, { payload: string; key: string | null }>();

/** The fingerprint of the key with which a record's signature covers `payload`, or null. */
export function signerOf(
  record: { readonly signature: string },
  payload: string,
  namespace: string,
): string | null {
  const known = signers.get(record);
  if (known?.payload === payload) return known.key;
  let key: string | null = null;
  try {
    key = verifySshsig(record.signature, Buffer.from(payload), namespace);
  } catch {
    // What cannot be read was signed by nobody.
  }
  signers.set(record, { payload, key });
  return key;
}

/** The keys that stand enrolled before the record at `before`, the newest last. */
export function enrolledKeys(
  control: readonly Entry[],
  before = Number.POSITIVE_INFINITY,
): EnrolmentRecord[] {
  let enrolled: EnrolmentRecord[] = [];
  for (const entry of control) {
    if (entry.type !== 'approver' || entry.index >= before) continue;
    const record = entry as EnrolmentRecord;
    const last = enrolled.at(-1);
    if (record.follows !== (last?.index ?? null) || !Array.isArray(record.withdraws)) continue;
    const payload = enrolmentPayload(ledgerKeyOf(control), record);
    const signer = signerOf(record, payload, ENROLMENT_NAMESPACE);
    if (!signer || !(last ? enrolled : [record]).some(({ key }) => key === signer)) continue;
    enrolled = [...enrolled.filter(({ key }) => !record.withdraws.includes(key)), record];
  }
  return enrolled;
}

/** All that an approval is judged by. */
export interface Trust {
  readonly control: readonly Entry[];
  /** The ROE in force, or null if there is none. */
  readonly authorization: { readonly digest: string; readonly roe: Roe } | null;
  readonly history: History;
}

export const sshSeal = (key: string): VerifiedSignature => ({
  scheme: 'openssh',
  key,
  fingerprints: [key],
  emails: [],
  publicKey: null,
});

/** The first of these people who has this key: as the ROE gives it, or else as `list` does. */
export const holderOf = <Person extends { email: string; key?: string | undefined }>(
  people: readonly Person[],
  list: readonly Authorizer[],
  key: string,
  namespace: string,
  time: number,
): Person | undefined =>
  people.find(({ email, key: own }) => {
    const entries = own ? parseAuthorizers('', `${email} ${own}`).entries : list;
    return trustsKey(entries, email, sshSeal(key), namespace, time);
  });

export interface Approver {
  /** An email from the ROE, or the fingerprint of an enrolled key. */
  readonly name: string;
  readonly ceiling: ImpactLevel | undefined;
}

/** Null for a key that may not approve at `time`, or before the record at `before`. */
export function approverWith(
  { control, authorization, history }: Trust,
  key: string,
  time: number,
  before?: number,
): Approver | null {
  if (!authorization) return null;
  const stands = (name: string): boolean => revocationOf(history, name, sshSeal(key)) === undefined;
  const { approvers = [] } = authorization.roe;
  if (approvers.length === 0) {
    const enrolled = enrolledKeys(control, before).some((each) => each.key === key);
    return enrolled && stands(key) ? { name: key, ceiling: undefined } : null;
  }
  const pinned = parseAuthorizers('', history.lists.at(-1)?.lines.join('\n') ?? '').entries;
  const controlState = approvers.filter(({ email }) => stands(email));
  const found = holderOf(controlState, pinned, key, APPROVAL_NAMESPACE, time);
  return found ? { name: found.email, ceiling: found.up_to } : null;
}
