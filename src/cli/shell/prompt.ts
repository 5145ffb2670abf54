// The engagement and its state, as a shell's prompt shows them.
import { counted } from '../../base/text.js';
import { proposalsIn, trustIn } from '../../control/approvals/proposal.js';
import type { GateState } from '../../gate/state.js';
import { approvalStatusOf } from '../../policy/signatures/approval.js';

/** The proposals that wait for an answer, whichever run made them, but for the `ended` runs. */
export function pendingIn(
  { ledger, snapshot, now }: GateState,
  ended: readonly number[] = [],
): number[] {
  if (!ledger) return [];
  return proposalsIn(ledger.control)
    .filter(({ expires, run = -1 }) => Date.parse(expires) >= now && !ended.includes(run))
    .filter((each) => approvalStatusOf(each, trustIn(ledger, snapshot), now).state === 'pending')
    .map(({ index }) => index);
}

/** Such as `ACME-1 open` or `ACME-1 PAUSED, 1 proposal waiting`. No shell reads any of it as code. */
export function promptOf(state: GateState, ended?: readonly number[]): string {
  const { pause, stopping, authorized } = state.snapshot.controlState;
  const held = (stopping && 'stopping') || (pause && 'paused');
  const shut = state.stopped !== undefined ? 'stopped' : (state.closure?.[0] ?? held);
  const id = authorized.at(-1)?.engagement_id.replace(/[^\w.-]/g, '_') ?? 'remit';
  const waiting = pendingIn(state, ended).length;
  const proposals = waiting > 0 ? `, ${counted(waiting, 'proposal')} waiting` : '';
  return `${id} ${shut ? shut.toUpperCase().replace('_', ' ') : 'open'}${proposals}`;
}
