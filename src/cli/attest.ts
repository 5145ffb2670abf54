// Signs a draft as the operator, for the document that it transcribes.

import { attestTo, differsInFolder } from '../authoring/authorize/attestation.js';
import { obtainSignature, operatorKey } from '../authoring/signing.js';
import type { Engagement } from '../base/engagement.js';
import { stamp } from '../base/text.js';
import { operatorName } from '../ledger/ledger.js';
import { Draft, payloadOf } from '../policy/roe/draft.js';
import { withKey } from '../policy/roe/roe-edit.js';
import { ROE_NAMESPACE } from '../policy/signatures/signature.js';
import type { SigningFlags } from './signing-flags.js';

/** The operator's name, in the form that a signer's takes. */
export const operatorEmail = (): string =>
  operatorName()
    .replace(/^[^@]*$/, '$&@localhost')
    .replace(/\s/g, '.');

export async function attest(
  engagement: Engagement,
  flags: SigningFlags,
  file: string,
  draft: Draft,
): Promise<Draft> {
  const attests = attestTo(engagement, file);
  // An earlier download of the same name may lie in the engagement, and is another document.
  if (differsInFolder(engagement, attests))
    attests.file = `${attests.sha256.slice(0, 8)}-${attests.file}`;
  const block = { signer: flags.signer ?? operatorEmail(), signed_at: stamp(Date.now()), attests };
  const source = (flags.key ?? flags.gpg) === undefined ? { key: operatorKey(engagement) } : flags;
  const payload = payloadOf({ ...draft.file.data, signature_block: block });
  const signature = await obtainSignature(engagement, source, payload, ROE_NAMESPACE);
  return new Draft(
    draft.file.name,
    withKey(draft.file, 'signature_block', { ...block, signature }).text,
  );
}
