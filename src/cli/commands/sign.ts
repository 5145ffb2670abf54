import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { attestTo } from '../../authoring/authorize/attestation.js';
import { obtainSignature, operatorKey } from '../../authoring/signing.js';
import { archivedRoe, type Engagement, exists, findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { overwrite } from '../../base/replace-file.js';
import { stamp } from '../../base/text.js';
import { readText } from '../../base/text-file.js';
import { isWithin } from '../../doors/sandbox/paths.js';
import { keepPublicKey, publicKeysOf } from '../../ledger/authority/public-keys.js';
import { requireEngagement } from '../../ledger/open.js';
import { isError } from '../../policy/roe/diagnostic.js';
import { Draft, payloadOf } from '../../policy/roe/draft.js';
import { withKey } from '../../policy/roe/roe-edit.js';
import { type Data, isData } from '../../policy/roe/roe-file.js';
import { cosignersOf, ownCosigner } from '../../policy/signatures/cosigners.js';
import { checkSignature, isVerified, ROE_NAMESPACE } from '../../policy/signatures/signature.js';
import { operatorEmail } from '../attest.js';
import { cosign, nextStep, refuseCosignersKey } from '../cosign.js';
import { EXIT, emit, print, printDiagnostics, tell } from '../output.js';
import { scopePreview } from '../scope-preview.js';
import { checkOut, checkSigningFlags, type SigningFlags } from '../signing-flags.js';

interface Flags extends SigningFlags {
  readonly attest?: string;
}

export async function sign(flags: Flags, file?: string): Promise<number> {
  checkSigningFlags(flags);
  const engagement = findEngagement(flags.engagement);
  if (file === undefined || flags.attest !== undefined) requireEngagement(engagement);
  const path = file ?? engagement.roe;
  checkOut(flags, engagement, path);
  const draft = new Draft(basename(path), readText(path));
  const errors = draft.lint().filter(isError);
  if (errors.length > 0) {
    printDiagnostics(errors);
    tell('Nothing was signed.');
    return EXIT.usage;
  }
  if (flags.signature === undefined) tell(...scopePreview(draft.roe));
  const cosigners = cosignersOf(draft.roe);
  const cosigner = cosigners.find((email) => email === flags.signer?.toLowerCase());
  if (cosigner) return cosign(engagement, flags, draft, cosigner, { path, file });
  const block = blockFor(engagement, draft, flags);
  if (cosigners.includes(String(block.signer).toLowerCase())) {
    const { message, fix } = ownCosigner(String(block.signer));
    throw new InputError(`${message}. ${fix}`);
  }
  const payload = payloadOf({ ...draft.file.data, signature_block: block });
  if (payload !== draft.payload && existsSync(archivedRoe(engagement, draft.digest))) {
    throw new InputError(
      `${basename(path)} has been authorized, and signing it again would make it another ROE. Draft a change with "remit amend".`,
    );
  }
  if (flags.payload) {
    // The signer and time are among the signed bytes, so they must be in the file before those are sent.
    if (payload !== draft.payload)
      overwrite(path, withKey(draft.file, 'signature_block', block).text);
    emit(payload, flags.out);
    tell(
      `${block.signer} signs those bytes with one of:`,
      `  ssh-keygen -Y sign -n ${ROE_NAMESPACE} -f KEY FILE`,
      '  gpg --armor --detach-sign FILE',
      `Then add the result with: remit sign${file ? ` ${file}` : ''} --signature SIGNATURE`,
    );
    return EXIT.yes;
  }

  const unnamed =
    flags.attest !== undefined && (flags.key ?? flags.gpg ?? flags.signature) === undefined;
  const source = unnamed ? { key: operatorKey(engagement) } : flags;
  const signature = await obtainSignature(engagement, source, payload, ROE_NAMESPACE);
  const signedBy = await checkSignature(
    signature,
    payload,
    ROE_NAMESPACE,
    publicKeysOf(engagement, { fresh: true }),
  );
  if (!isVerified(signedBy)) {
    tell(
      `${signedBy.message}. It must be made over exactly what "remit sign --payload" prints. Nothing was changed.`,
    );
    return EXIT.no;
  }
  refuseCosignersKey(engagement, draft, signedBy.key);
  if (signedBy.publicKey && exists(engagement)) await keepPublicKey(engagement, signedBy.publicKey);
  if (readText(path) !== draft.file.text)
    throw new InputError(`${path} changed while it was being signed. Sign it again.`);
  overwrite(path, withKey(draft.file, 'signature_block', { ...block, signature }).text);
  print(
    `${block.attests ? 'Attested' : 'Signed'} ${basename(path)} as ${block.signer}, with the key ${signedBy.key}.`,
    nextStep(cosigners, file),
  );
  if (
    flags.key !== undefined &&
    exists(engagement) &&
    isWithin(resolve(flags.key), engagement.folder)
  ) {
    tell(`Move ${flags.key} out of the engagement: a tool that works in this folder can read it.`);
  }
  return EXIT.yes;
}

/** The signature block without its signature. Signing elsewhere takes two steps, which must agree. */
function blockFor(engagement: Engagement, { file, roe }: Draft, flags: Flags): Data {
  const written = file.data?.signature_block;
  const { signature: _, ...kept } = isData(written) ? written : {};
  const now = stamp(Date.now());
  const elsewhere = flags.payload || flags.signature !== undefined;
  const attests =
    flags.attest === undefined
      ? elsewhere
        ? kept.attests
        : undefined
      : attestTo(engagement, flags.attest);
  const sameRole = (attests === undefined) === (roe.signature_block?.attests === undefined);
  const fallback = attests ? operatorEmail() : roe.authorizer?.email;
  return {
    ...kept,
    signer: flags.signer ?? ((sameRole && kept.signer) || fallback),
    signed_at: (elsewhere && kept.signed_at) || now,
    attests,
  };
}
