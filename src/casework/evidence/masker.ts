// Masking for people and models. A secret has one label throughout the engagement.

import { createHmac } from 'node:crypto';
import { InputError } from '../../base/errors.js';
import { MASKED } from '../../base/secrets/span.js';
import type { Ledger } from '../../ledger/ledger.js';
import { type Content, unpackContent } from '../../records/content.js';
import { readFindings, repeatedResults } from './finding.js';
import { contentOf, contentText, redactContent, secretsOf } from './redact.js';
import { certainSecrets, MASK, type Secret, type SecretKind } from './secrets.js';
import type { Evidence, Vault } from './vault.js';

const ACCESS: readonly SecretKind[] = ['credential', 'cookie', 'token', 'private key'];
/** A shorter value is too likely to be something else in another item. */
const SHORTEST = 6;

const scanned = new WeakMap<Ledger, Map<number, readonly Secret[]>>();

/** The secrets in the evidence that findings cite, and in `more`. */
async function secretsOfProofs(ledger: Ledger, more: readonly number[] = []): Promise<Secret[]> {
  const findings = await readFindings(ledger);
  const repeated = await repeatedResults(ledger, findings);
  const cited = findings
    .flatMap(({ proofs }) => proofs)
    .filter((each) => !repeated.has(each.evidence));
  const known = scanned.get(ledger) ?? new Map<number, readonly Secret[]>();
  scanned.set(ledger, known);
  const all = new Map<string, Secret>();
  for (const id of new Set([...cited.map(({ evidence }) => evidence), ...more])) {
    const bytes = known.has(id) ? null : await ledger.attachment(id);
    if (bytes) known.set(id, await secretsOf(unpackContent(bytes)));
    for (const secret of known.get(id) ?? [])
      if (ACCESS.includes(secret.kind) && secret.value.length >= SHORTEST)
        all.set(secret.value, secret);
  }
  return [...all.values()];
}

function labeller(ledger: Ledger): (value: string) => string | null {
  const key = ledger.keys.labelKey(!ledger.overdue.includes('restricted'));
  return (value) => key && createHmac('sha256', key).update(value).digest('hex').slice(0, 6);
}

/**
 * Decoded, with a label for each secret. One that any finding's proof gives away is masked in
 * every item. `also` is more text to mask.
 */
export async function maskedContent<Kind extends Content>(
  ledger: Ledger,
  content: Kind,
  also: readonly string[] = [],
): Promise<Kind> {
  const known = await secretsOfProofs(ledger);
  return redactContent(content, { also, known, label: labeller(ledger) });
}

/**
 * The same labels for a model, with what it wrote itself (`own`) left as it is. A model can print
 * a list of guesses and have that masked. So a password gets no label to compare with theirs, and
 * the secrets of other items are not sought.
 */
export function modelContent<Kind extends Content>(
  ledger: Ledger,
  content: Kind,
  own = '',
): Promise<Kind> {
  const labelOf = labeller(ledger);
  const label = (value: string, guessable: boolean) => (guessable ? null : labelOf(value));
  return redactContent(content, { own, label });
}

/** A stored item as a model reads it. The labels in a person's copy may be those of passwords. */
export async function modelText(ledger: Ledger, item: Evidence): Promise<string> {
  const text = contentText(await modelContent(ledger, contentOf(item)));
  return 'redacts' in item.record ? text.replace(MASKED, MASK) : text;
}

/** All that a model wrote in a call, for `modelContent`. */
export const ownInput = (
  call:
    | { readonly command: readonly string[] }
    | { readonly url: string; readonly headers?: object | undefined; readonly body?: unknown },
): string =>
  ('url' in call ? [call.url, ...Object.values(call.headers ?? {}), call.body] : call.command).join(
    '\n',
  );

/** The kinds of secret that a person's text shares with the proofs, or shows by their shape. */
export async function knownSecrets(
  ledger: Ledger,
  text: string,
  more: readonly number[] = [],
): Promise<SecretKind[]> {
  return certainSecrets(text, await secretsOfProofs(ledger, more));
}

/** Adds a redacted copy that points to the item, and gives the copy's ID. */
export async function redactedCopy(
  vault: Vault,
  id: number,
  also: readonly string[] = [],
): Promise<number> {
  if (also.some((text) => MASK.includes(text)))
    throw new InputError(`The text to mask is empty, or is part of ${MASK}. Give more of it.`);
  const item = await vault.get(id);
  const { of, host } = item.record;
  const copy = await maskedContent(vault.ledger, contentOf(item), also);
  return vault.add(copy, { class: 'redacted', of, host, redacts: id });
}
