// Asking a person, and that person's answer. A gate spends an approval with `Gate.claim`.
import { setTimeout as sleep } from 'node:timers/promises';
import { approvalPayload, type ProposalState, proposalDigest } from '../../policy/signatures/approval.js';
import {
  APPROVAL_NAMESPACE,
  approverWith,
  type EnrolmentRecord,
  enrolledKeys,
  signerOf,
} from '../../policy/signatures/approvers.js';
import type { Engagement } from '../../base/engagement.js';
import { reaches } from '../../policy/roe/quorum.js';
import { type Ledger, operatorName } from '../../ledger/ledger.js';
import { canonicalJson } from '../../base/canonical-json.js';
import { InputError } from '../../base/errors.js';
import { readStopFile } from '../stop-file.js';
import {
  enrolColleague,
  enrolKey,
  isKeptHere,
  ownEnrolment,
  type Signing,
  signWith,
  unlock,
} from './approver-key.js';
import { firstDifference } from './covered-files.js';
import { atDesk, type Desk, type Proposal } from './book.js';
import { approvalSays as say } from './messages.js';
import {
  appendProposal,
  checkNarrowing,
  checkWish,
  MAX_REASON,
  type ProposalRecord,
  proposalsIn,
  proposes,
  readDetails,
  type Wish,
} from './proposal.js';

export type { Proposal, ProposalState, Wish };

const MAX_PENDING = 100;
const POLL_MS = 100;
const POLLS_BETWEEN_FILE_CHECKS = 20;

export interface Answering {
  readonly why: string;
  readonly digest?: string | undefined;
  /** With an approval: the hosts, ports or ranges to which it is narrowed. */
  readonly only?: readonly string[] | undefined;
  /** The path of an OpenSSH key. Needed where the ROE names its approvers. */
  readonly key?: string | undefined;
  readonly passphrase?: string | undefined;
}

/** Every proposal, the oldest first. */
export const listProposals = (engagement: Engagement): Promise<Proposal[]> =>
  atDesk(engagement, (desk) =>
    Promise.all(proposalsIn(desk.ledger.control).map((record) => desk.show(record))),
  );

export const readProposal = (engagement: Engagement, id: number): Promise<Proposal> =>
  atDesk(engagement, (desk) => desk.show(desk.find(id)));

/**
 * Records a proposal. If the very same one is pending, approved, or rejected and not yet past its
 * expiry, gives that one, so that asking again neither floods nor wears down whoever answers.
 */
export async function propose(engagement: Engagement, wish: Wish): Promise<Proposal> {
  checkWish(wish);
  // The files are read now, and not while the ledger is locked.
  wish.cover?.();
  return atDesk(engagement, async (desk) => {
    const { ledger } = desk;
    await desk.remind();
    const outcome = await ledger.write((turn): number | string => {
      const { authorization, terms } = desk.warrant;
      if (!authorization) return 'unauthorized' in terms ? terms.unauthorized : say.windowOver;
      const live = proposalsIn(ledger.control)
        .filter(({ roe, expires }) => roe === authorization.digest && expires >= turn.time)
        .map((record) => ({ record, state: desk.fate(record, turn.now).state }));
      const same = live.find(
        ({ record, state }) =>
          state !== 'used' && record.run === undefined && proposes(record, wish, ledger),
      );
      if (same) return same.record.index;
      if (live.filter(({ state }) => state === 'pending').length >= MAX_PENDING)
        return say.tooManyPending(MAX_PENDING);
      return appendProposal(turn, ledger, authorization, wish);
    });
    if (typeof outcome === 'string') throw new InputError(outcome);
    return desk.show(desk.find(outcome));
  });
}

/** Says why a command that was approved needs approval again, if a file that it names is the cause. */
export const lapseOf = (engagement: Engagement, wish: Wish): Promise<string | null> =>
  atDesk(engagement, async (desk) => {
    for (const record of proposalsIn(desk.ledger.control).reverse()) {
      if (record.expires < new Date(desk.ledger.now).toISOString()) continue;
      if (desk.fate(record).state !== 'approved') continue;
      const { command, files = [] } = (await readDetails(record, desk.ledger)) ?? {};
      if (!command || canonicalJson(command) !== canonicalJson(wish.command ?? [])) continue;
      const path = firstDifference(files, wish.cover?.().files ?? []);
      if (path) return say.replaces(record.index, path);
    }
    return null;
  });

/** Gives the proposal once it is no longer pending, or still pending after a stop or `signal`. */
export const awaitAnswer = (
  engagement: Engagement,
  id: number,
  { signal }: { readonly signal?: AbortSignal | undefined } = {},
): Promise<Proposal> =>
  atDesk(engagement, async (desk) => {
    const record = desk.find(id);
    const { ledger, mandate } = desk;
    const over = (): boolean => {
      const { stop, stopping, closed } = desk.warrant.standing;
      return Boolean(stop ?? stopping ?? closed ?? readStopFile(engagement));
    };
    for (let polls = 1; desk.fate(record).state === 'pending' && !over(); polls++) {
      if (signal?.aborted) break;
      if (polls % POLLS_BETWEEN_FILE_CHECKS === 0 && (await desk.show(record)).state !== 'pending')
        break;
      await sleep(POLL_MS);
      await ledger.catchUp();
      if (mandate.stale) await mandate.reload();
      await desk.remind();
    }
    await desk.remind();
    return desk.show(record);
  });

/** A rejection needs no key, and also takes back an approval that has not been used. */
export async function answerProposal(
  engagement: Engagement,
  id: number,
  verdict: 'approved' | 'rejected',
  answering: Answering,
): Promise<Proposal> {
  const why = answering.why.trim();
  if (!why) throw new InputError(say.noReason);
  if (why.length > MAX_REASON) throw new InputError(say.tooLong('The reason', MAX_REASON));
  return atDesk(engagement, async (desk) => {
    const record = desk.find(id);
    const objection = (now?: number): string | null => {
      const { state } = desk.fate(record, now);
      const open = state === 'pending' || (state === 'approved' && verdict !== 'approved');
      return open ? null : say.settled(id, state);
    };
    const { digest = proposalDigest(record) } = answering;
    const early = digest === proposalDigest(record) ? objection() : say.changed(id);
    if (early) throw new InputError(early);
    const answer =
      verdict === 'approved'
        ? ({ type: 'approval', ...(await sign(engagement, desk, record, answering)) } as const)
        : ({ type: 'rejection', who: operatorName() } as const);
    const outcome = await desk.ledger.write(
      (turn) => objection(turn.now) ?? turn.append({ ...answer, proposal: id, why }),
    );
    if (typeof outcome === 'string') throw new InputError(outcome);
    return desk.show(record);
  });
}

async function sign(
  engagement: Engagement,
  desk: Desk,
  record: ProposalRecord,
  { key: path, passphrase, only: given = [] }: Answering,
): Promise<{ who: string; only: string[] | undefined; key: string; signature: string }> {
  const { ledger, approvers } = desk;
  const quorum = desk.quorum(record);
  checkNarrowing(record, given);
  const only = given.length > 0 ? [...new Set(given)] : undefined;
  const {
    intact,
    changed_files: [changed],
  } = await desk.show(record);
  if (!intact) throw new InputError(say.unreadable(record.index));
  // The approver may have read the file as it is now.
  if (changed) throw new InputError(say.lapsed(record.index, changed));
  if (quorum.able?.length === 0) throw new InputError(say.nobodyMay(quorum));
  if (!path && quorum.able) throw new InputError(say.keyNeeded(quorum.able));
  const signing: Signing = path
    ? { path, passphrase }
    : unlock(engagement, await firstUse(engagement, ledger), passphrase);
  const payload = approvalPayload(ledger.control, record, only);
  const signature = await signWith(engagement, signing, payload, APPROVAL_NAMESPACE);
  const key = signerOf({ signature }, payload, APPROVAL_NAMESPACE) ?? 'that was given';
  const approver = approverWith(desk.trust, key, desk.ledger.now);
  if (!approver) throw new InputError(say.untrusted(key, approvers));
  const { name, ceiling } = approver;
  if (ceiling && !reaches(ceiling, quorum.impact))
    throw new InputError(say.aboveCeiling(name, ceiling, quorum));
  if (desk.fate(record).approvals.has(name)) {
    const others = quorum.able?.filter((email) => email !== name) ?? [];
    throw new InputError(say.needsAnother(record.index, name, others));
  }
  return { who: name === key ? operatorName() : name, only, key, signature };
}

async function firstUse(engagement: Engagement, ledger: Ledger): Promise<EnrolmentRecord> {
  if (enrolledKeys(ledger.control).length === 0) await enrolKey(engagement, ledger);
  return ownEnrolment(engagement, ledger) as EnrolmentRecord;
}

export interface Approvers {
  /** The emails that the ROE names. If there are any, the enrolled key does not count. */
  readonly approvers: readonly string[];
  readonly key: string | null;
  readonly passphrase: boolean;
}

export const readApprovers = (engagement: Engagement): Promise<Approvers> =>
  atDesk(engagement, async ({ ledger, approvers }) => {
    const enrolled = approvers.length > 0 ? undefined : ownEnrolment(engagement, ledger);
    return { approvers, key: enrolled?.key ?? null, passphrase: enrolled?.passphrase ?? false };
  });

/** Whether `answerProposal` needs a passphrase to approve with the engagement's own key. */
export async function needsPassphrase(engagement: Engagement): Promise<boolean> {
  const { key, passphrase } = await readApprovers(engagement);
  return passphrase && key !== null && isKeptHere(engagement, key);
}

/** Enrols a new key with this passphrase, withdraws the old one, and gives the fingerprint. */
export const protectKey = (engagement: Engagement, next: string, current?: string) =>
  atDesk(engagement, async ({ ledger, approvers }): Promise<string> => {
    if (approvers.length > 0) throw new InputError(say.roeApproves);
    const enrolled = await enrolKey(engagement, ledger, { next, current });
    if (!enrolled) throw new InputError(say.enrolledMeanwhile);
    return enrolled.key;
  });

/** Lets the holder of the key with this fingerprint approve too. This machine's key signs for that. */
export const addApprover = (engagement: Engagement, key: string, passphrase?: string) =>
  atDesk(engagement, async ({ ledger, approvers }): Promise<void> => {
    if (approvers.length > 0) throw new InputError(say.roeApproves);
    if (enrolledKeys(ledger.control).some((each) => each.key === key)) return;
    const signing = unlock(engagement, await firstUse(engagement, ledger), passphrase);
    if (!(await enrolColleague(engagement, ledger, signing, key)))
      throw new InputError(say.enrolledMeanwhile);
  });
