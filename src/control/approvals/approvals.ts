// Asking a person, and that person's answer. A gate spends an approval with `Gate.claim`.
import { setTimeout as sleep } from 'node:timers/promises';
import { canonicalJson } from '../../base/canonical-json.js';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { parseSpan } from '../../base/text.js';
import { type Ledger, operatorName } from '../../ledger/ledger.js';
import { reaches } from '../../policy/roe/quorum.js';
import {
  approvalPayload,
  longestStanding,
  type ProposalState,
  proposalDigest,
} from '../../policy/signatures/approval.js';
import {
  APPROVAL_NAMESPACE,
  approverWith,
  type EnrolmentRecord,
  enrolledKeys,
  signerOf,
} from '../../policy/signatures/approvers.js';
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
import { type ApprovalBook, type Proposal, withApprovalBook } from './book.js';
import { firstDifference } from './covered-files.js';
import { approvalSays as say } from './messages.js';
import {
  appendProposal,
  checkNarrowing,
  checkProposalInput,
  MAX_PENDING,
  MAX_REASON,
  type ProposalInput,
  type ProposalRecord,
  proposalsIn,
  proposes,
  readDetails,
} from './proposal.js';

export type { Proposal, ProposalInput, ProposalState };

const POLL_MS = 100;
const POLLS_BETWEEN_FILE_CHECKS = 20;

export interface Answering {
  readonly why: string;
  readonly digest?: string | undefined;
  /** With an approval: the hosts, ports or ranges to which it is narrowed. */
  readonly only?: readonly string[] | undefined;
  /** With an approval: the seconds for which it covers all recon and probes on those hosts. */
  readonly seconds?: number | undefined;
  /** The path of an OpenSSH key. Needed where the ROE names its approvers. */
  readonly key?: string | undefined;
  readonly passphrase?: string | undefined;
}

/** Every proposal, the oldest first. */
export const listProposals = (engagement: Engagement): Promise<Proposal[]> =>
  withApprovalBook(engagement, (book) =>
    Promise.all(proposalsIn(book.ledger.control).map((record) => book.show(record))),
  );

export const readProposal = (engagement: Engagement, id: number): Promise<Proposal> =>
  withApprovalBook(engagement, (book) => book.show(book.find(id)));

/**
 * Records a proposal. If the very same one is pending, approved, or rejected and not yet past its
 * expiry, gives that one, so that asking again neither floods nor wears down whoever answers.
 */
export async function propose(engagement: Engagement, input: ProposalInput): Promise<Proposal> {
  checkProposalInput(input);
  // The files are read now, and not while the ledger is locked.
  input.cover?.();
  return withApprovalBook(engagement, async (book) => {
    const { ledger } = book;
    await book.remind();
    const outcome = await ledger.write((tx): number | string => {
      const { authorization, terms } = book.snapshot;
      if (!authorization) return 'unauthorized' in terms ? terms.unauthorized : say.windowOver;
      const live = proposalsIn(ledger.control)
        .filter(({ roe, expires }) => roe === authorization.digest && expires >= tx.time)
        .map((record) => ({ record, ...book.status(record, tx.now) }));
      const same = live.find(
        ({ record, state, until }) =>
          state !== 'used' && !until && record.run === undefined && proposes(record, input, ledger),
      );
      if (same) return same.record.index;
      if (live.filter(({ state }) => state === 'pending').length >= MAX_PENDING)
        return say.tooManyPending(MAX_PENDING);
      return appendProposal(tx, ledger, authorization, input);
    });
    if (typeof outcome === 'string') throw new InputError(outcome);
    return book.show(book.find(outcome));
  });
}

/** Says why a command that was approved needs approval again, if a file that it names is the cause. */
export const lapseOf = (engagement: Engagement, input: ProposalInput): Promise<string | null> =>
  withApprovalBook(engagement, async (book) => {
    for (const record of proposalsIn(book.ledger.control).reverse()) {
      if (record.expires < new Date(book.ledger.now).toISOString()) continue;
      const { state, until } = book.status(record);
      if (state !== 'approved' || until) continue;
      const { command, files = [] } = (await readDetails(record, book.ledger)) ?? {};
      if (!command || canonicalJson(command) !== canonicalJson(input.command ?? [])) continue;
      const path = firstDifference(files, input.cover?.().files ?? []);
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
  withApprovalBook(engagement, async (book) => {
    const record = book.find(id);
    const { ledger, loader } = book;
    const over = (): boolean => {
      const { stop, stopping, closed } = book.snapshot.controlState;
      return Boolean(stop ?? stopping ?? closed ?? readStopFile(engagement));
    };
    for (let polls = 1; book.status(record).state === 'pending' && !over(); polls++) {
      if (signal?.aborted) break;
      if (polls % POLLS_BETWEEN_FILE_CHECKS === 0 && (await book.show(record)).state !== 'pending')
        break;
      await sleep(POLL_MS);
      await ledger.catchUp();
      if (loader.stale) await loader.reload();
      await book.remind();
    }
    await book.remind();
    return book.show(record);
  });

/** A rejection needs no key, and also takes back an approval that stands or has not been used. */
export async function answerProposal(
  engagement: Engagement,
  id: number,
  verdict: 'approved' | 'rejected',
  answering: Answering,
): Promise<Proposal> {
  const why = answering.why.trim();
  if (!why) throw new InputError(say.noReason);
  if (why.length > MAX_REASON) throw new InputError(say.tooLong('The reason', MAX_REASON));
  return withApprovalBook(engagement, async (book) => {
    const record = book.find(id);
    const cause = (now?: number): string | null => {
      const { state } = book.status(record, now);
      const open = state === 'pending' || (state === 'approved' && verdict !== 'approved');
      return open ? null : say.settled(id, state);
    };
    const { digest = proposalDigest(record) } = answering;
    const early = digest === proposalDigest(record) ? cause() : say.changed(id);
    if (early) throw new InputError(early);
    if (verdict === 'approved' && !answering.seconds && (await book.outlivedItsRun(record)))
      throw new InputError(say.runEnded(id));
    const answer =
      verdict === 'approved'
        ? ({ type: 'approval', ...(await sign(engagement, book, record, answering)) } as const)
        : ({ type: 'rejection', who: operatorName() } as const);
    const outcome = await book.ledger.write(
      (tx) => cause(tx.now) ?? tx.append({ ...answer, proposal: id, why }),
    );
    if (typeof outcome === 'string') throw new InputError(outcome);
    return book.show(record);
  });
}

export function secondsIn(text: string): number {
  const milliseconds = parseSpan(text);
  if (milliseconds === undefined) throw new InputError(say.notALength(text));
  if (milliseconds < 1000) throw new InputError(say.badLength(86_400));
  return milliseconds / 1000;
}

/** Throws, saying why, where a proposal cannot be approved for a length of time. */
export function checkStanding(proposal: Proposal, only: readonly string[] = []): void {
  if (!proposal.routine) throw new InputError(say.oneByOne(proposal.id));
  if (proposal.targets.length + only.length === 0) throw new InputError(say.noHosts(proposal.id));
}

function endOf(book: ApprovalBook, seconds: number): string {
  const most = longestStanding(book.snapshot.authorization?.roe ?? {});
  if (!(seconds >= 1 && seconds <= most)) throw new InputError(say.badLength(most));
  return new Date(book.ledger.now + seconds * 1000).toISOString();
}

async function sign(
  engagement: Engagement,
  book: ApprovalBook,
  record: ProposalRecord,
  { key: path, passphrase, only: given = [], seconds }: Answering,
) {
  const { ledger, approvers } = book;
  const quorum = book.quorum(record, seconds !== undefined);
  const { terms } = book.snapshot;
  if ('scope' in terms) checkNarrowing(record, given, terms.scope);
  const only = given.length > 0 ? [...new Set(given)] : undefined;
  const shown = await book.show(record);
  if (!shown.intact) throw new InputError(say.unreadable(record.index));
  if (seconds !== undefined) checkStanding(shown, only);
  const until = seconds === undefined ? undefined : endOf(book, seconds);
  const [changed] = shown.changed_files;
  // The approver may have read the file as it is now.
  if (changed && !until) throw new InputError(say.lapsed(record.index, changed));
  if (quorum.able?.length === 0) throw new InputError(say.nobodyMay(quorum));
  if (!path && quorum.able) throw new InputError(say.keyNeeded(quorum.able));
  const signing: Signing = path
    ? { path, passphrase }
    : unlock(engagement, await firstUse(engagement, ledger), passphrase);
  const payload = approvalPayload(ledger.control, record, only, until);
  const signature = await signWith(engagement, signing, payload, APPROVAL_NAMESPACE);
  const key = signerOf({ signature }, payload, APPROVAL_NAMESPACE) ?? 'that was given';
  const approver = approverWith(book.trust, key, book.ledger.now);
  if (!approver) throw new InputError(say.untrusted(key, approvers));
  const { name, ceiling } = approver;
  if (ceiling && !reaches(ceiling, quorum.impact))
    throw new InputError(say.aboveCeiling(name, ceiling, quorum));
  if (book.status(record).approvals.has(name)) {
    const others = quorum.able?.filter((email) => email !== name) ?? [];
    throw new InputError(say.needsAnother(record.index, name, others));
  }
  return { who: name === key ? operatorName() : name, only, until, key, signature };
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
  withApprovalBook(engagement, async ({ ledger, approvers }) => {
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
  withApprovalBook(engagement, async ({ ledger, approvers }): Promise<string> => {
    if (approvers.length > 0) throw new InputError(say.roeApproves);
    const enrolled = await enrolKey(engagement, ledger, { next, current });
    if (!enrolled) throw new InputError(say.enrolledMeanwhile);
    return enrolled.key;
  });

/** Lets the holder of the key with this fingerprint approve too. This machine's key signs for that. */
export const addApprover = (engagement: Engagement, key: string, passphrase?: string) =>
  withApprovalBook(engagement, async ({ ledger, approvers }): Promise<void> => {
    if (approvers.length > 0) throw new InputError(say.roeApproves);
    if (enrolledKeys(ledger.control).some((each) => each.key === key)) return;
    const signing = unlock(engagement, await firstUse(engagement, ledger), passphrase);
    if (!(await enrolColleague(engagement, ledger, signing, key)))
      throw new InputError(say.enrolledMeanwhile);
  });
