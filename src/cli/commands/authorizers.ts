import { consentTo, saveCosignatures } from '../../authoring/authorize/cosignatures.js';
import { obtainSignature, operatorKey } from '../../authoring/signing.js';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { readControlState } from '../../control/controls.js';
import { readAuthorizers } from '../../ledger/authority/inspect.js';
import { isError } from '../../policy/roe/diagnostic.js';
import {
  areOnePerson,
  changePayload,
  keyHolders,
  linesOf,
} from '../../policy/signatures/list-change.js';
import { AUTHORIZERS_NAMESPACE } from '../../policy/signatures/signature.js';
import { EXIT, emit, print, printDiagnostics, tell } from '../output.js';
import { checkOut, checkSigningFlags, type SigningFlags } from '../signing-flags.js';

export async function signChange(flags: SigningFlags & { alone?: boolean }): Promise<number> {
  checkSigningFlags(flags);
  const engagement = findEngagement(flags.engagement);
  checkOut(flags, engagement);
  const controlState = await readControlState(engagement);
  const list = readAuthorizers(engagement);
  const pinned = controlState.lists.at(-1);
  const diagnostics = [...list.diagnostics, ...(list.departures ?? [])];
  if (diagnostics.some(isError)) {
    printDiagnostics(diagnostics);
    return EXIT.usage;
  }
  if (!pinned || pinned.digest === list.digest) {
    throw new InputError(
      `There is no change to sign: the list ${pinned ? 'is as it was pinned. Edit it first' : 'is not pinned yet'}.`,
    );
  }
  const soleHolder = areOnePerson(keyHolders(controlState));
  if (flags.alone && !soleHolder) {
    throw new InputError(
      '--alone is for a list with one key holder. This one has more, counting any who were revoked, so two must sign.',
    );
  }
  const [before, after] = [pinned.lines, linesOf(list)];
  tell(
    ...after.filter((line) => !before.includes(line)).map((line) => `adds ${line}`),
    ...before.filter((line) => !after.includes(line)).map((line) => `removes ${line}`),
  );
  const payload = changePayload(controlState, list, flags.alone);
  if (flags.payload) {
    emit(payload, flags.out);
    tell(
      `Sign those bytes with "ssh-keygen -Y sign -n ${AUTHORIZERS_NAMESPACE}" or "gpg --armor --detach-sign".`,
    );
    return EXIT.yes;
  }

  const current = controlState.authorized.at(-1);
  const asOperator =
    current?.assurance === 'attested' && (flags.key ?? flags.gpg ?? flags.signature) === undefined;
  const signer = flags.signer?.toLowerCase() ?? (asOperator ? current.signer : undefined);
  if (signer === undefined) throw new InputError('Say who signs, with --signer EMAIL.');
  const source = asOperator ? { key: operatorKey(engagement) } : flags;
  const signature = await obtainSignature(engagement, source, payload, AUTHORIZERS_NAMESPACE);
  const { counted, enough } = await consentTo(engagement, controlState, list, [
    { signer, signature },
  ]);
  if (!counted.some((each) => each.signer === signer)) {
    tell(
      `That signature does not count. It must be over this change, by a key that the pinned list trusts for ${signer}, and that nobody else has used for it. Nobody whom the change adds can sign it.`,
    );
    return EXIT.no;
  }
  saveCosignatures(engagement, counted);
  const lacking = soleHolder
    ? 'The pinned list has no second key holder. To make the change on one signature, sign again with --alone.'
    : 'One more authorizer must sign.';
  const next = enough ? 'Next: remit authorize' : lacking;
  print(`The change is signed by ${counted.map((each) => each.signer).join(' and ')}. ${next}`);
  return EXIT.yes;
}
