// Whether an ROE carries authority: the chain from the authorizer list, through the signature, to
// what the ledger has pinned. Pure; every link is checked, so that all faults are listed at once.

import type { Report } from '../roe/diagnostic.js';
import { type Diagnostic, diagnosticOn, isError } from '../roe/diagnostic.js';
import { Draft } from '../roe/draft.js';
import { chainFaults as faults, shapeFaults } from '../roe/messages.js';
import { droppedExclusions } from '../roe/permanent.js';
import type { Roe } from '../roe/schema.js';
import type { Terms } from '../roe/terms.js';
import type { DiagnosticText } from '../scope/messages.js';
import type { Place } from '../scope/scope.js';
import { parseMoment } from '../scope/window.js';
import { type AuthorizerList, namesPerson, trustsKey } from './authorizers.js';
import { checkCosigners } from './cosigners.js';
import { type Assurance, type History, revocationOf } from './history.js';
import { isVerified, ROE_NAMESPACE } from './signature.js';
import type { VerifiedSignature } from './verified-signature.js';

/** An ROE, its checked signature and the authorizer list, as they were read. */
export interface Inspection {
  readonly draft: Draft | Diagnostic;
  readonly list: AuthorizerList;
  readonly signedBy: VerifiedSignature | DiagnosticText;
}

declare const verified: unique symbol;

/** A verified and compiled ROE. Only `verify` makes one. */
export interface Authorization {
  readonly [verified]: true;
  readonly digest: string;
  readonly roe: Roe;
  readonly terms: Terms;
  readonly assurance: Assurance;
  readonly signer: string;
  readonly signedBy: VerifiedSignature;
}

export interface Verified {
  readonly authorization: Authorization | null;
  readonly diagnostics: readonly Diagnostic[];
}

const SIGNER: Place = ['signature_block', 'signer'];

/** `time` is when the authorization is, or was, made: keys must have been valid then. */
export function verify(
  { draft, list, signedBy }: Inspection,
  history: History,
  time: number,
): Verified {
  if (history.closed) {
    const diagnostic = diagnosticOn('roe.yaml', 'error', faults.ended(history.closed.time));
    return { authorization: null, diagnostics: [diagnostic] };
  }
  if (!(draft instanceof Draft))
    return { authorization: null, diagnostics: [draft, ...list.diagnostics] };
  const diagnostics = [...draft.unreadable, ...list.diagnostics];
  if (history.lists.at(-1)?.digest !== list.digest) diagnostics.push(...(list.departures ?? []));
  if (!draft.file.data) return { authorization: null, diagnostics };
  const report: Report = (severity, at, note) =>
    diagnostics.push(draft.file.locate({ ...note, severity, at }));
  const fail = (at: Place, note: DiagnosticText): void => report('error', at, note);

  const { roe, digest } = draft;
  const { signer, attests } = roe.signature_block ?? {};
  const assurance = attests ? 'attested' : 'signed';
  if (!isVerified(signedBy)) fail(['signature_block', 'signature'], signedBy);
  checkBlock(roe, time, report);
  if (signer && assurance === 'signed') checkSigner(roe, signer, report);
  if (signer && isVerified(signedBy)) {
    const why = revocationOf(history, signer, signedBy);
    if (why !== undefined) fail(SIGNER, faults.signerRevoked(signer, why));
    if (assurance === 'attested') checkOperator(signedBy, history, report);
    checkCosigners(draft, { list: list.entries, signerKey: signedBy.key }, history, time, report);
  }
  if (signer && assurance === 'signed') {
    const named = namesPerson(list.entries, signer);
    const trusted =
      isVerified(signedBy) && trustsKey(list.entries, signer, signedBy, ROE_NAMESPACE, time);
    if (isVerified(signedBy) && !trusted)
      fail(SIGNER, faults.unlistedKey(signer, signedBy.key, named));
    // An OpenPGP key that is listed without an email names its holder only once it has verified.
    else if (!named && list.entries.every((entry) => entry.principals.length > 0)) {
      fail(SIGNER, faults.unlistedPerson(signer));
    }
  }
  const authorizer = roe.authorizer?.email;
  if (authorizer && assurance === 'attested') {
    const why = history.revoked.get(authorizer);
    if (why !== undefined) fail(['authorizer', 'email'], faults.signerRevoked(authorizer, why));
    if (!namesPerson(list.entries, authorizer))
      fail(['authorizer', 'email'], faults.unlistedPerson(authorizer));
  }
  checkSuccession(draft, assurance, history, report);

  if (diagnostics.some(isError) || !signer || !isVerified(signedBy))
    return { authorization: null, diagnostics };
  const authorization = { digest, roe, terms: draft.terms, assurance, signer, signedBy };
  return { authorization: authorization as Authorization, diagnostics };
}

function checkBlock({ signature_block: block }: Roe, time: number, report: Report): void {
  if (!block?.signature) return;
  for (const key of ['signer', 'signed_at'] as const) {
    if (!block[key])
      report('error', ['signature_block', key], shapeFaults.missing(`signature_block.${key}`));
  }
  if (!block.signed_at) return;
  const signedAt = parseMoment(block.signed_at, 'start').time;
  const at = ['signature_block', 'signed_at'];
  if (signedAt === null) report('error', at, faults.signedAt(block.signed_at));
  else if (signedAt > time + 3_600_000) report('warning', at, faults.signedAhead);
}

function checkSigner(roe: Roe, signer: string, report: Report): void {
  const delegate = roe.delegates?.find(({ email }) => email === signer);
  const authorizer = roe.authorizer?.email;
  if (authorizer && signer !== authorizer && !delegate) {
    report('error', SIGNER, faults.notAuthorizer(signer, authorizer));
  }
}

/** A warning where whoever gave permission may not own what is to be tested. */
export function ownerMismatch(roe: Roe): DiagnosticText | null {
  const signer = roe.signature_block?.signer;
  const delegate = roe.delegates?.find(({ email }) => email === signer);
  const organization = delegate?.organization ?? roe.authorizer?.organization;
  const owner = roe.asset_owner?.organization ?? roe.asset_owner?.name;
  const plain = (name = ''): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
  return owner && plain(owner) !== plain(organization)
    ? faults.notOwner(organization, owner)
    : null;
}

function checkOperator(signedBy: VerifiedSignature, history: History, report: Report): void {
  const pinned = history.authorized.find(({ assurance }) => assurance === 'attested');
  if (pinned && pinned.key !== signedBy.key)
    report('error', SIGNER, faults.otherOperator(pinned.key));
}

function checkSuccession(
  draft: Draft,
  assurance: Assurance,
  history: History,
  report: Report,
): void {
  const { roe, digest } = draft;
  const why = history.revoked.get(digest);
  if (why !== undefined) report('error', [], faults.revoked(why));
  const current = history.authorized.at(-1);
  const supersedes = roe.supersedes?.toLowerCase().replace('sha256:', '');
  if (!current) {
    if (supersedes) report('warning', ['supersedes'], faults.supersedesNothing);
  } else if (current.roe !== digest) {
    if (history.authorized.some((earlier) => earlier.roe === digest)) {
      report('error', [], faults.superseded(current.roe));
      return;
    }
    if (supersedes !== current.roe)
      report('error', ['supersedes'], faults.mustSupersede(current.roe));
    if (roe.engagement_id && roe.engagement_id !== current.engagement_id) {
      report('error', ['engagement_id'], faults.otherEngagement(current.engagement_id));
    }
    for (const entry of droppedExclusions(current.permanent, roe))
      report('error', ['out_of_scope_targets'], faults.permanent(entry));
    if (assurance === 'attested' && current.assurance === 'signed') {
      report('error', ['signature_block', 'attests'], faults.downgrade);
    }
  }
}
