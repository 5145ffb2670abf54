// What has become of a proposal, and what its approval covers. Pure, so that a verifier can ask
// again later.
//
// An approval is an SSHSIG, in the namespace "remit-approval", over the canonical JSON of
//
//   {ledger: its verifier key, roe: digest, proposal: index, digest: of that record, expires: time,
//    only: the targets to which the approver narrowed it, if any,
//    until: the end of a standing approval (standing.ts), if it is one}
//
// so it counts for one proposal, as it was shown, in one ledger. Anyone who can write the ledger's
// file can append a record, so an `approval` record without such a signature is passed over.
import { hash } from 'node:crypto';
import { canonicalJson } from '../../base/canonical-json.js';
import { type Quorum, quorumFor, reaches } from '../roe/quorum.js';
import type { Roe } from '../roe/schema.js';
import { actionsOf, isHarsh } from '../scope/actions.js';
import { reachCaller } from '../scope/callbacks.js';
import { reach } from '../scope/reach.js';
import type { Actor, Request } from '../scope/request.js';
import { compileScope } from '../scope/scope.js';
import {
  APPROVAL_NAMESPACE,
  approverWith,
  type Entry,
  ledgerKeyOf,
  signerOf,
  type Trust,
} from './approvers.js';

/** Who may do what, and where. */
export interface ApprovalScope {
  readonly actor: Actor;
  readonly tool?: string | undefined;
  readonly action: string;
  readonly second_action?: string | undefined;
  /** Scope entries. None means whatever the ROE has in scope. */
  readonly targets: readonly string[];
}

export interface Proposed extends ApprovalScope, Entry {
  readonly roe: string;
  readonly expires: string;
}

export interface Answered extends Entry {
  readonly proposal: number;
  readonly who: string;
  readonly why: string;
  readonly only?: readonly string[] | undefined;
  readonly until?: string | undefined;
}

export type ProposalState = 'pending' | 'approved' | 'rejected' | 'expired' | 'used';

export interface ApprovalStatus {
  readonly state: ProposalState;
  /** The approvals that count under the ROE in force, by who made each. They may be too few. */
  readonly approvals: ReadonlyMap<string, Answered>;
  /** The one that made them enough. */
  readonly approval: Answered | null;
  /** The record that says who answered, and why. */
  readonly answer: Answered | null;
  readonly use: Entry | null;
  /** Where all who approved gave an end time, the earliest. It is then a standing approval. */
  readonly until?: string | undefined;
}

/** Over the whole record, which holds a digest of the command and the evidence plan. */
export const proposalDigest = (proposal: Proposed): string =>
  hash('sha256', canonicalJson(proposal));

export const approvalPayload = (
  control: readonly Entry[],
  proposal: Proposed,
  only?: readonly string[],
  until?: string,
): string =>
  canonicalJson({
    ledger: ledgerKeyOf(control),
    roe: proposal.roe,
    proposal: proposal.index,
    digest: proposalDigest(proposal),
    expires: proposal.expires,
    only,
    until,
  });

/** The seconds that the ROE lets a proposal last, if it sets a limit. */
export function longestLife({ rules_of_engagement: rules }: Roe): number | undefined {
  return rules?.approval_minutes && rules.approval_minutes * 60;
}

/** The seconds for which the ROE lets an approval stand. */
export const longestStanding = (roe: Roe): number => Math.min(longestLife(roe) ?? 86_400, 86_400);

/** A standing approval covers probes, even where only recon was proposed. */
export const quorumOf = (roe: Roe, proposal: ApprovalScope, standing: boolean): Quorum =>
  quorumFor(roe, standing ? { action: 'probe' } : proposal);

/** An end time counts only for recon or a probe on named hosts, and not too far ahead. */
function mayStand(
  { action, second_action, targets }: Proposed,
  record: Answered,
  roe: Roe,
): boolean {
  const seconds = (Date.parse(record.until as string) - Date.parse(record.time)) / 1000;
  return (
    ![action, second_action ?? action].some(isHarsh) &&
    targets.length + (record.only?.length ?? 0) > 0 &&
    seconds <= longestStanding(roe)
  );
}

function untilOf({ approvals, approval }: Counted): string | undefined {
  const ends = [...approvals.values()].map(({ until }) => until);
  if (!approval || ends.includes(undefined)) return undefined;
  return new Date(Math.min(...ends.map((end) => Date.parse(end as string)))).toISOString();
}

type Counted = Pick<ApprovalStatus, 'approvals' | 'approval'>;
type Signed = { readonly record: Answered; readonly key: string };

/** The first approval of each person who may give it, until there are enough. */
function tally(
  proposal: Proposed,
  signed: readonly Signed[],
  trust: Trust,
  roe: Roe,
  before: number | undefined,
): Counted {
  const standing = signed.some(({ record }) => record.until !== undefined);
  const { impact, needed, able } = quorumOf(roe, proposal, standing);
  const approvals = new Map<string, Answered>();
  for (const { record, key } of needed > 1 && !able ? [] : signed) {
    const approver = approverWith(trust, key, Date.parse(record.time), before);
    if (!approver || !reaches(approver.ceiling, impact) || approvals.has(approver.name)) continue;
    approvals.set(approver.name, record);
    if (approvals.size === needed) return { approvals, approval: record };
  }
  return { approvals, approval: null };
}

const NONE = { approvals: new Map<string, Answered>(), approval: null } as const;

/**
 * Whether a correction of the clock before the record at `before` has ended it. One that had expired
 * is not revived, and one that the wrong clock dated would otherwise outlive its time.
 */
const endedByCorrection = (proposal: Proposed, { control }: Trust, before = Infinity): boolean =>
  (control as readonly (Entry & { from: string })[]).some(
    ({ type, index, from, time }) =>
      type === 'clock_correction' &&
      index > proposal.index &&
      index < before &&
      (proposal.expires < from || proposal.time > time),
  );

export function approvalStatusOf(proposal: Proposed, trust: Trust, now: number): ApprovalStatus {
  const about = (trust.control as readonly Answered[]).filter(
    (record) => record.proposal === proposal.index && record.index > proposal.index,
  );
  const use = about.find(({ type }) => type === 'approval_used') ?? null;
  const status = statusGiven(use, about, proposal, trust, now);
  // A record of use must not put a standing approval beyond withdrawal, or beyond its end.
  return use && untilOf(status) ? statusGiven(null, about, proposal, trust, now) : status;
}

function statusGiven(
  use: Entry | null,
  about: readonly Answered[],
  proposal: Proposed,
  trust: Trust,
  now: number,
): ApprovalStatus {
  const answers = about.filter(({ index }) => !use || index < use.index);
  const rejection = answers.find(({ type }) => type === 'rejection');
  if (rejection) return { state: 'rejected', ...NONE, answer: rejection, use: null };

  const end = Date.parse(proposal.expires);
  const { digest, roe = {} } = trust.authorization ?? {};
  const life = (end - Date.parse(proposal.time)) / 1000;
  const current =
    proposal.roe === digest &&
    life <= (longestLife(roe) ?? life) &&
    !endedByCorrection(proposal, trust, use?.index);
  const signed = answers.flatMap((record) => {
    if (record.type !== 'approval' || !(Date.parse(record.time) <= end)) return [];
    if (record.until !== undefined && !mayStand(proposal, record, roe)) return [];
    const payload = approvalPayload(trust.control, proposal, record.only, record.until);
    const key = signerOf(record as Answered & { signature: string }, payload, APPROVAL_NAMESPACE);
    return key ? [{ record, key }] : [];
  });
  const counted = current ? tally(proposal, signed, trust, roe, use?.index) : NONE;
  const { approval } = counted;
  if (use) {
    const inTime = Date.parse(use.time) <= end;
    const named = (use as Entry & { approval?: number }).approval;
    const answer = signed.find(({ record }) => record.index === named)?.record ?? null;
    return { state: 'used', ...(inTime ? counted : NONE), answer, use };
  }
  const until = untilOf(counted);
  if (until !== undefined) {
    const setBack = trust.control.some(
      ({ type, index }) => type === 'clock_correction' && index > proposal.index,
    );
    return now <= Date.parse(until) && !setBack
      ? { state: 'approved', ...counted, answer: approval, use, until }
      : { state: 'expired', ...NONE, answer: approval, use, until };
  }
  if (!current || !(now <= end)) return { state: 'expired', ...NONE, answer: approval, use };
  return { state: approval ? 'approved' : 'pending', ...counted, answer: approval, use };
}

/** Gives the test of whether all of a request's names are among some scope entries. None means any. */
export function among(targets: readonly string[]): (request: Request) => boolean {
  const scope = compileScope({ in_scope_targets: targets });
  return ({ target, also = [], stage = 'ask' }) =>
    targets.length === 0 ||
    [target, ...also].every(
      (name) =>
        name.kind !== 'malformed' &&
        (stage === 'callback' ? reachCaller(scope, name) : reach(scope, name, stage)).role !== null,
    );
}

const narrowings = new WeakMap<Answered, (request: Request) => boolean>();

/** The index of the approval for a request that the proposal covers, unless an approver left it out. */
export function approvalFor(
  { approvals, approval }: ApprovalStatus,
  request: Request,
): number | undefined {
  for (const record of approvals.values()) {
    if (!record.only) continue;
    const covers = narrowings.get(record) ?? among(record.only);
    narrowings.set(record, covers);
    if (!covers(request)) return undefined;
  }
  return approval?.index;
}

/**
 * Gives the test of whether a request is within an ambit. It only narrows: the request has been
 * judged against the ROE already, and that is where addresses and exclusions count.
 */
export function coverageOf(approvalScope: ApprovalScope): (request: Request) => boolean {
  const covers = among(approvalScope.targets);
  const named = (action: string): boolean =>
    action === approvalScope.action || action === approvalScope.second_action;
  return (request) =>
    (request.actor ?? 'person') === approvalScope.actor &&
    request.tool === approvalScope.tool &&
    actionsOf(request.action, request.tool).every(named) &&
    covers(request);
}
