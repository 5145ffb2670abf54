// What a machine checks before it joins. It trusts the invite and its own keys, and not the database.
import { createPrivateKey } from 'node:crypto';
import { anchorAt } from '../../ledger/authority/anchor.js';
import {
  type SharedRoe,
  type Source,
  verifyAuthority,
} from '../../ledger/authority/shared-authority.js';
import type { LedgerReader } from '../../ledger/reader.js';
import { unseal } from '../../ledger/seal.js';
import { sourceOf } from '../../ledger/verify-store.js';
import { trustsKey } from '../../policy/signatures/authorizers.js';
import { revocationOf } from '../../policy/signatures/history.js';
import { ROE_NAMESPACE } from '../../policy/signatures/signature.js';
import { CheckpointSigner } from '../../records/checkpoint.js';
import { controlStateOf } from '../../records/control-state.js';
import { type ControlEvent, isControl, type LedgerRecord } from '../../records/events.js';
import type { Signers } from '../../verify/signers.js';
import { checkLedger } from '../../verify/verify.js';
import type { Invite } from './invite-file.js';

export interface Vetted {
  readonly control: Source['control'];
  readonly roes: readonly SharedRoe[];
  readonly inForce: SharedRoe;
  readonly records: number;
}

/** What was verified, or why the engagement cannot be joined. */
export async function vet(
  ledger: LedgerReader,
  invite: Invite,
  signers: Signers | undefined,
  progress: (done: number, total: number) => void,
): Promise<Vetted | string> {
  const control: LedgerRecord<ControlEvent>[] = [];
  const source = await sourceOf(ledger);
  // By either clock, so that setting one back gains nothing.
  if (invite.expires && Math.max(Date.now(), ledger.clock) > Date.parse(invite.expires))
    return `The invite expired at ${invite.expires}. Ask for a new one: "remit store invite --out FILE".`;
  const tree = await checkLedger(
    source,
    { follow: (record) => void (isControl(record) && control.push(record)) },
    { saved: [{ name: 'the invite', note: invite.checkpoint }], progress },
  );
  const { verifierKey } = new CheckpointSigner(createPrivateKey(invite.keys['ledger.pem']));
  if (tree.key !== verifierKey) return "The ledger is not signed with the invite's key.";
  if (!tree.ok) return `The ledger does not verify. ${tree.faults[0]?.message}`;

  const { anchor } = invite;
  const pinned = controlStateOf(control.filter(({ index }) => index <= anchor.index)).lists.at(-1);
  if (
    anchorAt(control, anchor.index).digest !== anchor.digest ||
    pinned?.lines.join('\n') !== invite.authorizers.join('\n')
  ) {
    return "The ledger's ROEs or authorizer list are not those that the invite names.";
  }
  const vault = Buffer.from(invite.keys.vault, 'hex');
  const attachment = async (index: number): Promise<Buffer | null> => {
    const item = await ledger.sealedAttachment(index);
    return item && unseal(vault, item);
  };
  const roes = await verifyAuthority({ control, attachment }, -1, signers?.armored);
  if (typeof roes === 'string') return `The ROE does not verify (${roes}).`;
  const inForce = roes.at(-1);
  if (!inForce) return 'No ROE has been authorized.';

  const { signer, signedBy, digest } = inForce.authorization;
  const time = Date.parse(inForce.record.time);
  if (signers && !trustsKey(signers.list.entries, signer, signedBy, ROE_NAMESPACE, time))
    return `The ROE is signed with ${signedBy.key}, which --signers does not give for ${signer}.`;
  const controlState = controlStateOf(control);
  const revoked = controlState.revoked.get(digest) ?? revocationOf(controlState, signer, signedBy);
  if (revoked !== undefined) return `The ROE or its signer was revoked: ${revoked}`;
  return { control, roes, inForce, records: tree.records };
}
