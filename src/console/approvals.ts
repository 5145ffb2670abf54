import { type Circumstances, readCircumstances } from '../casework/report/circumstances.js';
import { listProposals, type Proposal, readApprovers } from '../control/approvals/approvals.js';
import { Reminders } from '../control/approvals/reminders.js';
import type { Gate } from '../gate/gate.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';

export interface Approvals {
  /** The oldest first. */
  readonly pending: readonly Proposal[];
  /** Whether the engagement's own key has a passphrase. */
  readonly passphrase: boolean;
  /** Those whom the ROE names, who approve with keys of their own. */
  readonly approvers: readonly string[];
  /** Null while nothing is pending. */
  readonly around: Circumstances | null;
}

const FRESH_MS = 3000;

async function read({ state: { engagement } }: Gate): Promise<Omit<Approvals, 'around'>> {
  const pending = (await listProposals(engagement)).filter(({ state }) => state === 'pending');
  if (pending.length === 0) return { pending, passphrase: false, approvers: [] };
  const { passphrase, approvers } = await readApprovers(engagement);
  return { pending, passphrase, approvers };
}

/** Reading them checks signatures, so it is done again only when the snapshot has changed. */
const known = new WeakMap<PolicySnapshot, Omit<Approvals, 'around'>>();
const remindersOf = new WeakMap<Gate, Reminders>();
const lately = new WeakMap<Gate, { readonly at: number; readonly around: Circumstances }>();

/** An alert does not change the snapshot, so these are read again by the clock. */
async function circumstancesOf(gate: Gate): Promise<Circumstances> {
  const last = lately.get(gate);
  if (last && performance.now() - last.at < FRESH_MS) return last.around;
  const around = await readCircumstances(gate.state.engagement);
  lately.set(gate, { at: performance.now(), around });
  return around;
}

export async function approvalsOf(gate: Gate): Promise<Approvals> {
  const { state } = gate;
  const reminders =
    remindersOf.get(gate) ?? new Reminders((meters, work) => state.transact(meters, work));
  remindersOf.set(gate, reminders);
  if (state.usableLedger)
    await reminders.attend(state.usableLedger, state.snapshot).catch(() => {});
  const { snapshot } = state;
  const approvals = known.get(snapshot) ?? (await read(gate));
  known.set(snapshot, approvals);
  const pending = approvals.pending.filter(
    ({ expires_at }) => Date.parse(expires_at) >= gate.state.now,
  );
  return { ...approvals, pending, around: pending.length > 0 ? await circumstancesOf(gate) : null };
}
