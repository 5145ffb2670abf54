// A change to the pinned authorizer list needs the signatures of two people whom it trusts. Where it
// has only one key holder, that person signs a statement that they act alone.
import { canonicalJson } from '../../base/canonical-json.js';
import { matchesList } from './allowed-signers.js';
import {
  type Authorizer,
  type AuthorizerList,
  parseAuthorizers,
  trustsKey,
} from './authorizers.js';
import { type History, revocationOf } from './history.js';
import { AUTHORIZERS_NAMESPACE, checkSignature, isVerified } from './signature.js';
import type { PublicKeys, VerifiedSignature } from './verified-signature.js';

export interface Cosignature {
  readonly signer: string;
  readonly signature: string;
}

export const linesOf = (list: AuthorizerList): string[] =>
  [...new Set(list.entries.map((entry) => entry.line))].sort();

/** What each person signs. It holds the new list itself, and is good for this one change. */
export function changePayload(history: History, list: AuthorizerList, alone = false): string {
  return canonicalJson({
    purpose: AUTHORIZERS_NAMESPACE,
    first_roe: history.authorized[0]?.roe,
    change: history.lists.length,
    from: history.lists.at(-1)?.digest,
    to: linesOf(list),
    alone: alone || undefined,
  });
}

export interface Consent {
  /** The signatures that count: one for each person, and one for each key. */
  readonly counted: readonly Cosignature[];
  readonly enough: boolean;
  /** The armored keys of those that are OpenPGP signatures. */
  readonly keys: readonly string[];
}

/** The entries whose keys may sign a change: those of the pinned list, and an attesting operator's. */
export function keyHolders({ lists, authorized }: History): Authorizer[] {
  const pinned = parseAuthorizers('', lists.at(-1)?.lines.join('\n') ?? '').entries.filter(
    ({ key, namespaces = ['*'] }) => key && matchesList(namespaces, AUTHORIZERS_NAMESPACE),
  );
  const current = authorized.at(-1);
  if (current?.assurance !== 'attested') return pinned;
  return [...pinned, { principals: [current.signer], key: current.key, line: '' }];
}

/** Whether these entries have fewer than two keys, or all give one person's name. */
export function areOnePerson(holders: readonly Authorizer[]): boolean {
  const names = holders.map(({ principals: [name], key }) =>
    name === undefined || /[*?!]/.test(name) ? key : name,
  );
  return new Set(names).size < 2 || new Set(holders.map(({ key }) => key)).size < 2;
}

/**
 * Nobody whom the change adds is counted. A holder who was revoked cannot sign, but is still one of
 * two: revoking needs no signature, and so must not lower the number that a change needs.
 */
export async function countConsent(
  history: History,
  list: AuthorizerList,
  signatures: readonly Cosignature[],
  publicKeys: PublicKeys,
  time: number,
): Promise<Consent> {
  const holders = keyHolders(history);
  const counted: (Cosignature & { signedBy: VerifiedSignature; alone: boolean })[] = [];
  for (const alone of areOnePerson(holders) ? [true, false] : [false]) {
    const payload = changePayload(history, list, alone);
    for (const { signer, signature } of signatures) {
      const signedBy = await checkSignature(signature, payload, AUTHORIZERS_NAMESPACE, publicKeys);
      if (!isVerified(signedBy) || revocationOf(history, signer, signedBy) !== undefined) continue;
      if (counted.some((other) => other.signer === signer || other.signedBy.key === signedBy.key))
        continue;
      if (trustsKey(holders, signer, signedBy, AUTHORIZERS_NAMESPACE, time))
        counted.push({ signer, signature, signedBy, alone });
    }
  }
  return {
    counted: counted.map(({ signer, signature }) => ({ signer, signature })),
    keys: counted.flatMap(({ signedBy }) => signedBy.publicKey ?? []),
    enough: counted.length >= 2 || counted.some(({ alone }) => alone),
  };
}
