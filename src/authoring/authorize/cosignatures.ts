// The signatures that an engagement's folder has gathered for a change to its authorizer list.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { publicKeysOf } from '../../ledger/authority/public-keys.js';
import type { AuthorizerList } from '../../policy/signatures/authorizers.js';
import type { History } from '../../policy/signatures/history.js';
import {
  type Consent,
  type Cosignature,
  countConsent,
} from '../../policy/signatures/list-change.js';

const cosignatures = z.array(z.object({ signer: z.string(), signature: z.string() }));

function readCosignatures({ cosignatures: path }: Engagement): Cosignature[] {
  if (!existsSync(path)) return [];
  try {
    return cosignatures.parse(JSON.parse(readText(path)));
  } catch {
    throw new InputError(`${path} is damaged. Delete it, and sign the change again.`);
  }
}

export function saveCosignatures(engagement: Engagement, signatures: readonly Cosignature[]): void {
  mkdirSync(engagement.private, { recursive: true, mode: 0o700 });
  writeFileSync(engagement.cosignatures, JSON.stringify(signatures, null, 2));
}

/** Counts the signatures that this folder has gathered, and `added`. */
export const consentTo = (
  engagement: Engagement,
  history: History,
  list: AuthorizerList,
  added: readonly Cosignature[] = [],
): Promise<Consent> =>
  countConsent(
    history,
    list,
    [...readCosignatures(engagement), ...added],
    publicKeysOf(engagement, { fresh: true }),
    Date.now(),
  );
