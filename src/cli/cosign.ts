// `remit sign` for one of the ROE's `cosigners`. It adds a signature, and changes no signed byte.

import { basename } from 'node:path';
import { obtainSignature } from '../authoring/signing.js';
import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { overwrite } from '../base/replace-file.js';
import { readText } from '../base/text-file.js';
import { readAuthorizers } from '../ledger/authority/inspect.js';
import { publicKeysOf } from '../ledger/authority/public-keys.js';
import type { Draft } from '../policy/roe/draft.js';
import { withKey } from '../policy/roe/roe-edit.js';
import type { Data } from '../policy/roe/roe-file.js';
import { signerOf } from '../policy/signatures/approvers.js';
import { cosignaturesOf, cosignersOf, cosignerWith } from '../policy/signatures/cosigners.js';
import {
  checkSignature,
  isVerified,
  ROE_NAMESPACE,
  signaturesIn,
} from '../policy/signatures/signature.js';
import { EXIT, emit, print, tell } from './output.js';
import type { SigningFlags } from './signing-flags.js';

const command = (name: string, file: string | undefined): string =>
  `remit ${name}${file ? ` ${file}` : ''}`;

export const nextStep = ([first, ...rest]: readonly string[], file: string | undefined): string =>
  first === undefined
    ? `Next: ${command('authorize', file)}`
    : `Next: ${command('sign', file)} --signer ${first} --key FILE${rest.length > 0 ? `, and the same for ${rest.join(', ')}` : ''}`;

/** A cosigner who leaves out --signer would replace the signer's signature. */
export function refuseCosignersKey(engagement: Engagement, { roe }: Draft, key: string): void {
  const email =
    roe.cosigners && cosignerWith(roe, readAuthorizers(engagement).entries, key, Date.now());
  if (email)
    throw new InputError(
      `That is the key of the cosigner ${email}. To cosign, add --signer ${email}. Nothing was changed.`,
    );
}

export async function cosign(
  engagement: Engagement,
  flags: SigningFlags & { readonly attest?: string },
  draft: Draft,
  email: string,
  { path, file }: { readonly path: string; readonly file: string | undefined },
): Promise<number> {
  const { roe, payload } = draft;
  if (flags.attest !== undefined || flags.gpg !== undefined)
    throw new InputError(`${email} is a cosigner, who signs with an OpenSSH key: --key FILE.`);
  const [first = ''] = signaturesIn(roe.signature_block?.signature ?? '');
  const signedBy = await checkSignature(
    first,
    payload,
    ROE_NAMESPACE,
    publicKeysOf(engagement, { fresh: true }),
  );
  if (!isVerified(signedBy))
    throw new InputError(
      `Cosigners sign after the signer, who has not signed ${basename(path)} as it is now. Run "${command('sign', file)}" for the signer first.`,
    );
  if (flags.payload) {
    emit(payload, flags.out);
    tell(
      `${email} signs those bytes with: ssh-keygen -Y sign -n ${ROE_NAMESPACE} -f KEY FILE`,
      `Then add the result with: ${command('sign', file)} --signer ${email} --signature SIGNATURE`,
    );
    return EXIT.yes;
  }

  const signature = await obtainSignature(engagement, flags, payload, ROE_NAMESPACE);
  const key = signerOf({ signature }, payload, ROE_NAMESPACE);
  const { entries } = readAuthorizers(engagement);
  const holder = (each: string | null) => cosignerWith(roe, entries, each, Date.now());
  if (key === signedBy.key || holder(key) !== email) {
    tell(
      key === null
        ? 'That is not an OpenSSH signature over what "remit sign --payload" prints. Nothing was changed.'
        : `The key ${key} is not ${email}'s own, by "cosigners" or else allowed-authorizers. Nothing was changed.`,
    );
    return EXIT.no;
  }
  const others = cosignaturesOf(draft).filter(
    (each) => ![undefined, email].includes(holder(each.key)),
  );
  const all = [first, ...others.map((each) => each.signature), signature];
  const block = {
    ...(draft.file.data?.signature_block as Data),
    signature: all.map((each) => `${each.trim()}\n`).join(''),
  };
  if (readText(path) !== draft.file.text)
    throw new InputError(`${path} changed while it was being signed. Sign it again.`);
  overwrite(path, withKey(draft.file, 'signature_block', block).text);
  const signed = [email, ...others.map((each) => holder(each.key))];
  const waiting = cosignersOf(roe).filter((each) => !signed.includes(each));
  print(`Cosigned ${basename(path)} as ${email}, with the key ${key}.`, nextStep(waiting, file));
  return EXIT.yes;
}
