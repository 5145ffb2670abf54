// Where proposals are looked at: a ledger, what is in force, and each proposal as a person sees it.

import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { machineName } from '../../base/machine.js';
import { PolicyLoader, type PolicySnapshot } from '../../ledger/authority/policy-loader.js';
import type { Ledger } from '../../ledger/ledger.js';
import { withLedger } from '../../ledger/open.js';
import type { Quorum } from '../../policy/roe/quorum.js';
import { isRoutine } from '../../policy/scope/gating.js';
import { type Impact, impactOf } from '../../policy/scope/impact.js';
import type { Actor } from '../../policy/scope/request.js';
import {
  type ApprovalStatus,
  approvalStatusOf,
  type ProposalState,
  proposalDigest,
  quorumOf,
} from '../../policy/signatures/approval.js';
import type { Trust } from '../../policy/signatures/approvers.js';
import { RUNNING_METER, runningDoorsOf } from '../running-doors.js';
import { type CoveredFile, hasChanged } from './covered-files.js';
import { approvalSays as say } from './messages.js';
import {
  type ProposalRecord,
  type ProposedRequest,
  proposalsIn,
  readDetails,
  trustIn,
} from './proposal.js';
import { Reminders } from './reminders.js';

export interface Answer {
  readonly who: string;
  readonly why: string;
  readonly at: string;
}

/** A proposal as a person is shown it. All its text comes from whoever proposed. */
export interface Proposal {
  /** The index of its record. */
  readonly id: number;
  readonly state: ProposalState;
  readonly actor: Actor;
  readonly tool: string | null;
  readonly action: string;
  /** The milder action, where the caller's word and the tool's profile differ. */
  readonly second_action: string | null;
  /** Of the graver action. */
  readonly impact: Impact;
  /** None means whatever the ROE has in scope. */
  readonly targets: readonly string[];
  /** The targets without their paths, which is what a standing approval covers. */
  readonly hosts: readonly string[];
  readonly command: readonly string[] | null;
  readonly request: ProposedRequest | null;
  readonly evidence: string | null;
  readonly reason: string | null;
  readonly setting: readonly string[];
  /** The files that it covers. */
  readonly files: readonly CoveredFile[];
  /** Those that have changed, which makes it `expired`. Only the proposer's machine can tell. */
  readonly changed_files: readonly string[];
  /** False if the details are missing or altered. It cannot be approved then. */
  readonly intact: boolean;
  /** The run that asks to go to one more host. */
  readonly run: number | null;
  readonly proposed_by: string;
  readonly proposed_at: string;
  readonly expires_at: string;
  /** The emails of those who may approve it, or null where enrolled keys do. */
  readonly approvers: readonly string[] | null;
  readonly approvals_needed: number;
  /** Those that count so far, each with the targets to which it narrows the proposal. */
  readonly approvals: readonly (Answer & {
    readonly only: readonly string[] | null;
    readonly until: string | null;
  })[];
  /** It is for recon or a probe, so it can be approved for a length of time. */
  readonly routine: boolean;
  /** Where it was, the end of that time. It is not used up, and stays `approved` until then. */
  readonly until: string | null;
  /** The rejection, or the approval that made them enough. */
  readonly answer: Answer | null;
  readonly used_at: string | null;
  /** Of all that is proposed. Give it to `answerProposal`, to answer only what was shown. */
  readonly digest: string;
}

/** The ledger, with what is in force as of its latest control record. */
export class ApprovalBook {
  readonly ledger: Ledger;
  readonly loader: PolicyLoader;
  readonly #reminders = new Reminders((meters, work) =>
    this.ledger.write((tx) => work(tx, this.snapshot), { meters }),
  );

  constructor(ledger: Ledger, loader: PolicyLoader) {
    this.ledger = ledger;
    this.loader = loader;
  }

  get snapshot(): PolicySnapshot {
    return this.loader.snapshot(this.ledger.control);
  }

  get trust(): Trust {
    return trustIn(this.ledger, this.snapshot);
  }

  get approvers(): string[] {
    return this.snapshot.authorization?.roe.approvers?.map(({ email }) => email) ?? [];
  }

  find(id: number): ProposalRecord {
    const record = proposalsIn(this.ledger.control).find(({ index }) => index === id);
    if (!record) throw new InputError(say.unknown(id));
    return record;
  }

  status(record: ProposalRecord, now = this.ledger.now): ApprovalStatus {
    return approvalStatusOf(record, this.trust, now);
  }

  /** With `standing`, for an approval that has an end time. */
  quorum(record: ProposalRecord, standing = false): Quorum {
    const begun = [...this.status(record).approvals.values()].some(({ until }) => until);
    return quorumOf(this.snapshot.authorization?.roe ?? {}, record, standing || begun);
  }

  remind(): Promise<void> {
    return this.#reminders.attend(this.ledger, this.snapshot);
  }

  /** Only the run that asked for one more host can use the answer. A killed run records no end. */
  async outlivedItsRun({ run, index, machine, time }: ProposalRecord): Promise<boolean> {
    if (run === undefined) return false;
    const { ledger } = this;
    const doors = runningDoorsOf(await ledger.meter(RUNNING_METER), ledger.now);
    if (!doors.some((door) => door.run.machine === machine && door.run.since <= time)) return true;
    for await (const rows of ledger.scan(index, { type: 'run_end' }))
      if (rows.some(({ leaf }) => JSON.parse(leaf).run === run)) return true;
    return false;
  }

  async show(record: ProposalRecord): Promise<Proposal> {
    const { state, approvals, answer, use, until = null } = this.status(record);
    const conduct = this.snapshot.authorization?.terms.conduct;
    const { action, needed, able } = this.quorum(record);
    const details = await readDetails(record, this.ledger);
    const files = details?.files ?? [];
    const open = state === 'pending' || (state === 'approved' && !until);
    const here = record.machine === machineName();
    const changed = open && here ? files.filter(hasChanged).map(({ path }) => path) : [];
    return {
      id: record.index,
      state:
        changed.length > 0 || (open && (await this.outlivedItsRun(record))) ? 'expired' : state,
      actor: record.actor,
      tool: record.tool ?? null,
      action: record.action,
      second_action: record.second_action ?? null,
      impact: impactOf(action),
      targets: details?.targets ?? record.targets,
      hosts: record.targets,
      command: details?.command ?? null,
      request: details?.request ?? null,
      evidence: details?.evidence ?? null,
      reason: details?.reason ?? null,
      setting: details?.setting ?? [],
      files,
      changed_files: changed,
      intact: details !== null,
      run: record.run ?? null,
      proposed_by: record.operator,
      proposed_at: record.time,
      expires_at: record.expires,
      approvers: able,
      approvals_needed: needed,
      approvals: [...approvals].map(([name, { who, why, time, only, until }]) => ({
        who: able ? name : who,
        why,
        at: time,
        only: only ?? null,
        until: until ?? null,
      })),
      routine: conduct !== undefined && isRoutine(conduct, record),
      until,
      answer: answer && { who: answer.who, why: answer.why, at: answer.time },
      used_at: use?.time ?? null,
      digest: proposalDigest(record),
    };
  }
}

export const withApprovalBook = <T>(
  engagement: Engagement,
  work: (book: ApprovalBook) => Promise<T>,
): Promise<T> =>
  withLedger(engagement, async (ledger) => {
    const loader = new PolicyLoader(engagement).follow(ledger);
    await loader.reload();
    return work(new ApprovalBook(ledger, loader));
  });
