import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { type Circumstances, readCircumstances } from '../casework/report/circumstances.js';
import {
  type Answering,
  answerProposal,
  listProposals,
  type Proposal,
  readApprovers,
} from '../control/approvals/approvals.js';
import { Reminders } from '../control/approvals/reminders.js';
import type { Gate } from '../gate/gate.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';

export interface Approvals {
  /** The oldest first. */
  readonly pending: readonly Proposal[];
  /** Those that were approved for a length of time, which has not run out. */
  readonly standing: readonly Proposal[];
  /** Whether the engagement's own key has a passphrase. */
  readonly passphrase: boolean;
  /** Those whom the ROE names, who approve with keys of their own. */
  readonly approvers: readonly string[];
  /** Null while nothing is pending. */
  readonly around: Circumstances | null;
}

const FRESH_MS = 3000;

type Waiting = Omit<Approvals, 'around'>;

async function read({ state: { engagement } }: Gate): Promise<Waiting> {
  const all = await listProposals(engagement);
  const pending = all.filter(({ state }) => state === 'pending');
  const standing = all.filter(({ state, until }) => state === 'approved' && until);
  if (pending.length === 0) return { pending, standing, passphrase: false, approvers: [] };
  const { passphrase, approvers } = await readApprovers(engagement);
  return { pending, standing, passphrase, approvers };
}

/** Reading them checks signatures, so it is done again only when the snapshot or the runs have changed. */
const known = new WeakMap<PolicySnapshot, Waiting & { readonly runs: string }>();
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

/** `runs` changes whenever a run has ended. */
export async function approvalsOf(gate: Gate, runs: string): Promise<Approvals> {
  const { state } = gate;
  const reminders =
    remindersOf.get(gate) ?? new Reminders((meters, work) => state.transact(meters, work));
  remindersOf.set(gate, reminders);
  if (state.usableLedger)
    await reminders.attend(state.usableLedger, state.snapshot).catch(() => {});
  const { snapshot } = state;
  const last = known.get(snapshot);
  const holds = last && (last.runs === runs || last.pending.every(({ run }) => run === null));
  const approvals = holds ? last : await read(gate);
  known.set(snapshot, { ...approvals, runs });
  const pending = approvals.pending.filter(
    ({ expires_at }) => Date.parse(expires_at) >= gate.state.now,
  );
  const standing = approvals.standing.filter(({ until }) => Date.parse(`${until}`) >= state.now);
  return {
    ...approvals,
    pending,
    standing,
    around: pending.length > 0 ? await circumstancesOf(gate) : null,
  };
}

/** Each is answered by itself, as it was shown. One that cannot be keeps no other waiting. */
export async function answerEach(
  engagement: Engagement,
  proposals: readonly Pick<Proposal, 'id' | 'digest'>[],
  verdict: 'approved' | 'rejected',
  answering: Answering,
): Promise<{ answered: Proposal[] }> {
  const [answered, faults] = [[] as Proposal[], new Set<string>()];
  for (const { id, digest } of proposals) {
    try {
      answered.push(await answerProposal(engagement, id, verdict, { ...answering, digest }));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      faults.add(error.message);
    }
  }
  if (faults.size === 0) return { answered };
  const done = `Answered: ${answered.map(({ id }) => id).join(', ')}.`;
  throw new InputError([...(answered.length > 0 ? [done] : []), ...faults].join(' '));
}
