// Each authorization carries its signed ROE, so that other machines can verify it for themselves.
// They take nothing on the ledger's word but what they had verified before.

import { canonicalJson } from '../../base/canonical-json.js';
import { isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { signatureFaults } from '../../policy/roe/messages.js';
import { parseAuthorizers } from '../../policy/signatures/authorizers.js';
import { areOnePerson, countConsent, keyHolders } from '../../policy/signatures/list-change.js';
import { checkSignature, ROE_NAMESPACE } from '../../policy/signatures/signature.js';
import { type Authorization, verify } from '../../policy/signatures/verify.js';
import { type ControlState, controlStateOf } from '../../records/control-state.js';
import type { AuthorizationEvent, ControlEvent, LedgerRecord } from '../../records/events.js';
import { isStoreFault } from '../store.js';
import { isAuthority } from './anchor.js';
import { retentionTerms } from './retention-terms.js';

/** What is attached to an `authorization` record. An `authorizers` record has only keys. */
export interface AuthorityAttachment {
  readonly text?: string | undefined;
  /** The armored OpenPGP keys that its signatures need. */
  readonly keys: readonly string[];
}

export const packAuthority = (attachment: AuthorityAttachment): Buffer =>
  Buffer.from(JSON.stringify(attachment));

export interface Source {
  readonly control: readonly LedgerRecord<ControlEvent>[];
  attachment(index: number): Promise<Buffer | null>;
}

export interface SharedRoe {
  readonly record: LedgerRecord<AuthorizationEvent>;
  readonly authorization: Authorization;
  readonly text: string;
}

async function authorityOf(source: Source, index: number): Promise<AuthorityAttachment> {
  try {
    const { text, keys } = JSON.parse(
      String(await source.attachment(index)),
    ) as AuthorityAttachment;
    return { text: typeof text === 'string' ? text : undefined, keys: keys.map(String) };
  } catch (error) {
    if (isStoreFault(error)) throw error;
    return { keys: [] };
  }
}

async function checkList(
  record: ControlState['lists'][number],
  before: ControlState,
  keys: readonly string[],
  format: number | undefined,
): Promise<string | null> {
  const list = parseAuthorizers('', record.lines.join('\n'));
  if (list.digest !== record.digest) return 'its authorizer list was changed';
  if (before.lists.length === 0) return null;
  const time = Date.parse(record.time);
  const { counted, enough } = await countConsent(before, list, record.signatures, keys, time);
  // Ledgers of format 1 hold changes that the one unrevoked holder signed with a newcomer.
  const unrevoked = keyHolders(before).filter(
    ({ key, principals }) => ![key ?? '', ...principals].some((name) => before.revoked.has(name)),
  );
  const asOfOld =
    format === 1 && record.signatures.length > 1 && counted.length > 0 && areOnePerson(unrevoked);
  return enough || asOfOld
    ? null
    : 'it changes the authorizer list without the signatures of two people';
}

async function checkRoe(
  record: SharedRoe['record'],
  before: ControlState,
  { text, keys }: AuthorityAttachment,
): Promise<SharedRoe | string> {
  if (text === undefined) return 'the text of its ROE is missing or altered';
  const draft = new Draft('the ROE', text);
  if (draft.digest !== record.roe) return 'the text of its ROE was changed';
  const signature = draft.roe.signature_block?.signature;
  const signedBy = signature
    ? await checkSignature(signature, draft.payload, ROE_NAMESPACE, keys)
    : signatureFaults.unsigned;
  const list = parseAuthorizers('', before.lists.at(-1)?.lines.join('\n') ?? '');
  const { authorization, diagnostics } = verify(
    { draft, list, signedBy },
    before,
    Date.parse(record.time),
  );
  if (!authorization) return diagnostics.find(isError)?.message ?? 'its ROE is not signed';
  const { roe, assurance, signer, terms } = authorization;
  const due = {
    engagement_id: roe.engagement_id,
    assurance,
    signer,
    key: authorization.signedBy.key,
  };
  const stated = { ...record, ...due, authorizers: list.digest, retention: retentionTerms(terms) };
  if (canonicalJson(stated) !== canonicalJson(record)) return 'it misstates its ROE';
  return { record, authorization, text };
}

/**
 * Verifies each change of authority after the record at `after`. Gives the ROEs, or the first
 * fault. `ownKeys` are OpenPGP keys to be tried before those that the records carry.
 */
export async function verifyAuthority(
  source: Source,
  after: number,
  ownKeys: readonly string[] = [],
): Promise<SharedRoe[] | string> {
  const roes: SharedRoe[] = [];
  const control = [...source.control];
  const format = control.find((record) => record.type === 'genesis')?.format;
  for (const [at, record] of control.entries()) {
    if (!isAuthority(record) || record.index <= after) continue;
    const before = controlStateOf(control.slice(0, at));
    const { text, keys: carried } = await authorityOf(source, record.index);
    const keys = [...ownKeys, ...carried];
    const outcome =
      record.type === 'authorization'
        ? await checkRoe(record, before, { text, keys })
        : await checkList(record, before, keys, format);
    if (typeof outcome === 'string') return `record ${record.index}: ${outcome}`;
    if (outcome) roes.push(outcome);
  }
  return roes;
}
