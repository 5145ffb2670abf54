import { Reminders } from '../control/approvals/reminders.js';
import { listProposals, type Proposal, readApprovers } from '../control/approvals/approvals.js';
import type { Gate } from '../gate/gate.js';
import type { Warrant } from '../ledger/authority/policy-loader.js';
import { type Circumstances, readCircumstances } from '../casework/report/circumstances.js';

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

/** Reading them checks signatures, so it is done again only when the warrant has changed. */
const known = new WeakMap<Warrant, Omit<Approvals, 'around'>>();
const remindersOf = new WeakMap<Gate, Reminders>();
const lately = new WeakMap<Gate, { readonly at: number; readonly around: Circumstances }>();

/** An alert does not change the warrant, so these are read again by the clock. */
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
  if (state.usableLedger) await reminders.attend(state.usableLedger, state.warrant).catch(() => {});
  const { warrant } = state;
  const approvals = known.get(warrant) ?? (await read(gate));
  known.set(warrant, approvals);
  const pending = approvals.pending.filter(
    ({ expires_at }) => Date.parse(expires_at) >= gate.state.now,
  );
  return { ...approvals, pending, around: pending.length > 0 ? await circumstancesOf(gate) : null };
}
