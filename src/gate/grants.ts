// The approvals that one gate has spent, and so holds until it closes. Only this process knows that
// it holds them: no record in the ledger hands one to a run. Standing approvals hold at every gate.

import type { Cover } from '../control/approvals/covered-files.js';
import { approvalSays as say } from '../control/approvals/messages.js';
import {
  appendProposal,
  approvalScopeOf,
  MAX_PENDING,
  type ProposalInput,
  type ProposalRecord,
  proposalsIn,
  proposes,
  trustIn,
} from '../control/approvals/proposal.js';
import type { PolicySnapshot } from '../ledger/authority/policy-loader.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import type { RefusalCause } from '../policy/scope/decide.js';
import { partsToApprove } from '../policy/scope/gating.js';
import { isDiagnosticText, parsePattern } from '../policy/scope/pattern.js';
import { refusals } from '../policy/scope/refusals.js';
import type { Request } from '../policy/scope/request.js';
import type { Target } from '../policy/scope/target.js';
import {
  type ApprovalStatus,
  approvalFor,
  approvalStatusOf,
  coverageOf,
} from '../policy/signatures/approval.js';
import { StandingApprovals } from '../policy/signatures/standing.js';

const MAX_PENDING_HOSTS = 20;
const MAX_HOST_PROPOSALS = 500;

interface Grant {
  readonly proposal: ProposalRecord;
  readonly covers: (request: Request) => boolean;
  /** The method, where it is for one HTTP request. */
  readonly single: string | undefined;
  readonly cover: Cover | undefined;
}

interface Asked {
  readonly id: number;
  readonly input: ProposalInput;
  /** An earlier run proposed it, and a person has answered. */
  readonly answered: boolean;
}

interface GrantChanges {
  readonly held: Grant[];
  readonly asked: Asked[];
  readonly sent: Grant[];
}

/** A run whose hosts are approved one by one, and what each proposal says of it. */
export interface Asking
  extends Pick<ProposalInput, 'command' | 'evidence' | 'setting' | 'lifetime' | 'cover'> {
  /** Without it, the run is one step of an agent, and its proposals serve the step's next try. */
  readonly run: number | undefined;
  /** Whether hosts are proposed for the run's own tool, as well as for its subprocesses. */
  readonly own: boolean;
  /** A person is at hand, so a subprocess's connection waits for the answer. */
  readonly wait?: boolean | undefined;
  /** The answer is there already, or comes there and then, so every connection waits for it. */
  readonly atOnce?: boolean | undefined;
}

/** What a person has said about a request that needs approval. */
export type Consent =
  | { readonly approval: 'approved'; readonly index: number }
  | { readonly approval: 'rejected'; readonly index?: undefined };

const partsOf = (request: Request, { terms }: PolicySnapshot): Request[] =>
  'conduct' in terms ? partsToApprove(terms.conduct, request) : [];

export class Grants {
  readonly #ledger: Ledger;
  #asking: Asking | null = null;
  #run: number | undefined;
  #held: readonly Grant[] = [];
  #asked: readonly Asked[] = [];
  /** Grants for one request, which has been admitted. */
  readonly #sent = new Set<Grant>();
  readonly #changes = new WeakMap<Transaction, GrantChanges>();
  #known: {
    snapshot: PolicySnapshot;
    statuses: Map<number, [ProposalRecord, ApprovalStatus]>;
  } | null = null;
  #standing: { snapshot: PolicySnapshot; all: StandingApprovals } | null = null;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** The hosts that this run has proposed. */
  get asked(): readonly Asked[] {
    return this.#asked;
  }

  standing(snapshot: PolicySnapshot, now: number): StandingApprovals {
    if (this.#standing?.snapshot !== snapshot) {
      const conduct = snapshot.authorization?.terms.conduct;
      const all = new StandingApprovals(trustIn(this.#ledger, snapshot), conduct, now);
      this.#standing = { snapshot, all };
    }
    return this.#standing.all;
  }

  askByHost(run: number | undefined, asking: Asking): void {
    this.#run = run;
    this.#asking = asking;
  }

  /** From now on, what lacks approval is refused and not held. */
  stopWaiting(): void {
    this.#asking &&= { ...this.#asking, wait: false };
  }

  /** What `tx` has done here, if anything. */
  changesBy(tx: Transaction): GrantChanges | undefined {
    return this.#changes.get(tx);
  }

  /** For a transaction that has not committed. What later ones have done stands. */
  undo(tx: Transaction): void {
    const changes = this.#changes.get(tx);
    if (!changes) return;
    this.#held = this.#held.filter((grant) => !changes.held.includes(grant));
    this.#asked = this.#asked.filter((asked) => !changes.asked.includes(asked));
    for (const grant of changes.sent) this.#sent.delete(grant);
  }

  /** Spends the approval of proposal `id`, if that proposes exactly `input`. */
  claim(
    tx: Transaction,
    snapshot: PolicySnapshot,
    id: number,
    input: ProposalInput,
    run?: number,
  ): RefusalCause | null {
    const [proposal, status] = this.#look(id, snapshot, tx.now) ?? [];
    if (!proposal || !status) return ['needs_approval', say.unknown(id)];
    if (proposal.run !== undefined || !proposes(proposal, input, this.#ledger))
      return ['needs_approval', say.different(id)];
    const { stop } = snapshot.controlState;
    if (stop) return ['stopped', refusals.stopped(stop.why)];
    if (status.state === 'pending') return ['needs_approval', say.waits(id)];
    if (status.state === 'rejected') return ['rejected', say.rejected(id, status.answer)];
    if (status.state !== 'approved') return ['needs_approval', say.settled(id, status.state)];
    if (status.until) return null;
    const changed = input.cover?.().changed(false);
    if (changed) return ['needs_approval', say.lapsed(id, changed)];
    this.#spend(tx, proposal, status, input, run);
    return null;
  }

  /** Spends the approvals that this run's own proposals have been given. */
  collect(tx: Transaction, snapshot: PolicySnapshot): void {
    for (const { id, input } of this.#asked) {
      const [proposal, status] = this.#look(id, snapshot, tx.now) ?? [];
      if (proposal && status?.state === 'approved' && !status.until)
        this.#spend(tx, proposal, status, input, this.#run);
    }
  }

  /** With `admitting`, the request is about to be sent, and is not one that is under way. */
  consent(
    request: Request,
    snapshot: PolicySnapshot,
    now: number,
    admitting: boolean,
  ): Consent | null {
    const parts = partsOf(request, snapshot);
    const approvals = parts.map((part) => this.#approvalFor(part, snapshot, now, admitting));
    const [index] = approvals;
    if (index !== undefined && !approvals.includes(undefined))
      return { approval: 'approved', index };
    const rejected = parts.some(
      (part, at) =>
        approvals[at] === undefined && this.#askedFor(part, snapshot, now)?.state === 'rejected',
    );
    return rejected ? { approval: 'rejected' } : null;
  }

  /** Notes that a request was admitted, which uses up an approval for one request. */
  admitted(request: Request, tx: Transaction): void {
    if (request.stage !== 'request') return;
    for (const grant of this.#held) {
      if (!grant.single || !grant.covers(request) || this.#sent.has(grant)) continue;
      this.#sent.add(grant);
      this.#changing(tx).sent.push(grant);
    }
  }

  /** For a request that lacks approval or was rejected: proposes its host if need be, and says what comes next. */
  ask(request: Request, tx: Transaction, snapshot: PolicySnapshot): string | null {
    const { authorization } = snapshot;
    const lacking = this.#lacking(request, snapshot, tx.now);
    const part = lacking.find(({ tool }) => tool === request.tool) ?? lacking[0];
    const isOwn = part?.tool === request.tool;
    const asking = isOwn && !this.#asking?.own ? null : this.#asking;
    const covers = [...this.#held.map(({ cover }) => cover), asking?.cover?.()];
    const [changed] = covers.flatMap((cover) => cover?.changed(true) ?? []);
    if (changed) return say.changedInRun(changed);
    if (!asking || !authorization || !part) return this.#uncovered(snapshot, tx.now);
    for (const each of lacking) {
      const { id, state } = this.#askedFor(each, snapshot, tx.now) ?? {};
      if (id !== undefined && state === 'rejected')
        return say.rejected(id, this.#look(id, snapshot, tx.now)?.[1].answer);
    }
    const { host } = part.target as Target;
    const waits = (id: number): string =>
      isOwn
        ? (asking.run === undefined ? say.stepWaits : say.waits)(id)
        : say.programWaits(id, `${part.tool}`);
    const earlier = this.#askedFor(part, snapshot, tx.now);
    if (earlier?.state === 'pending' || earlier?.state === 'approved') return waits(earlier.id);
    // A name that reads as a pattern must not become one.
    if (host.includes('*') || isDiagnosticText(parsePattern(host, 'in'))) return null;
    const pending = this.#asked.filter(({ id }) => this.#state(id, snapshot, tx.now) === 'pending');
    if (pending.length >= MAX_PENDING_HOSTS) return say.tooManyPending(MAX_PENDING_HOSTS);
    if (this.#asked.length >= MAX_HOST_PROPOSALS) return say.askedEnough(MAX_HOST_PROPOSALS);
    const { run, own: _, wait: __, atOnce: ___, ...about } = asking;
    const { actor = 'person', tool, action } = part;
    const input = { ...about, actor, tool, action, targets: [host] };
    // A command often ends before its subprocess is approved, so that proposal also serves its next run.
    const tiedTo = isOwn ? run : undefined;
    const left = tiedTo === undefined ? this.leftOpen(input, snapshot, tx.now) : undefined;
    if (left === undefined && this.#pending(snapshot, tx.now) >= MAX_PENDING)
      return say.tooManyPending(MAX_PENDING);
    const id = left ?? appendProposal(tx, this.#ledger, authorization, input, tiedTo);
    const state = this.#state(id, snapshot, tx.now);
    const asked = { id, input, answered: state !== 'pending' };
    this.#asked = [...this.#asked, asked];
    this.#changing(tx).asked.push(asked);
    return state === 'rejected' ? this.ask(request, tx, snapshot) : waits(id);
  }

  /** After `ask`: whether a request is to wait for its approval, and not be refused. */
  awaited(request: Request, snapshot: PolicySnapshot, now: number): 'pending' | 'approved' | null {
    const lacking = this.#lacking(request, snapshot, now);
    const [part] = lacking;
    const own = lacking.find(({ tool }) => tool === request.tool);
    // A target may call only once.
    const isCall = request.stage === 'callback';
    if (!part || (own && !isCall && !this.#asking?.atOnce)) return null;
    const state = this.#askedFor(own ?? part, snapshot, now)?.state;
    return state === 'approved' || (state === 'pending' && (isCall || this.#asking?.wait))
      ? state
      : null;
  }

  #lacking(request: Request, snapshot: PolicySnapshot, now: number): Request[] {
    return partsOf(request, snapshot).filter(
      (part) => this.#approvalFor(part, snapshot, now, true) === undefined,
    );
  }

  /** The very same proposal from an earlier run, if it has neither expired nor been used. */
  leftOpen(input: ProposalInput, snapshot: PolicySnapshot, now: number): number | undefined {
    return proposalsIn(this.#ledger.control).findLast(
      (record) =>
        record.run === undefined &&
        (record.targets.length === 0) === (input.targets.length === 0) &&
        record.roe === snapshot.authorization?.digest &&
        Date.parse(record.expires) >= now &&
        proposes(record, input, this.#ledger) &&
        !['used', 'expired'].includes(this.#state(record.index, snapshot, now)),
    )?.index;
  }

  /** How many wait that no run's end will dispose of. */
  #pending(snapshot: PolicySnapshot, now: number): number {
    return proposalsIn(this.#ledger.control).filter(
      ({ run, index, expires }) =>
        run === undefined &&
        Date.parse(expires) >= now &&
        this.#state(index, snapshot, now) === 'pending',
    ).length;
  }

  #uncovered(snapshot: PolicySnapshot, now: number): string | null {
    if (this.#held.length === 0) return null;
    const narrowed = this.#held
      .flatMap(({ proposal }) => [
        ...(this.#look(proposal.index, snapshot, now)?.[1].approvals.values() ?? []),
      ])
      .flatMap(({ only, ...answer }) => (only ? say.narrowed(only, answer) : []));
    return [say.notCovered, ...narrowed].join(' ');
  }

  #spend(
    tx: Transaction,
    proposal: ProposalRecord,
    status: ApprovalStatus,
    input: ProposalInput,
    run?: number,
  ): void {
    const approval = status.approval?.index as number;
    tx.append({ type: 'approval_used', proposal: proposal.index, approval, run });
    const covers = coverageOf(approvalScopeOf(input));
    const grant = { proposal, covers, single: input.request?.method, cover: input.cover?.() };
    this.#held = [...this.#held, grant];
    this.#changing(tx).held.push(grant);
  }

  #changing(tx: Transaction): GrantChanges {
    const changes = this.#changes.get(tx) ?? { held: [], asked: [], sent: [] };
    this.#changes.set(tx, changes);
    return changes;
  }

  #approvalFor(
    request: Request,
    snapshot: PolicySnapshot,
    now: number,
    admitting: boolean,
  ): number | undefined {
    for (const grant of this.#held) {
      if (!grant.covers(request) || grant.cover?.changed(true)) continue;
      if (grant.single && !this.#isItsRequest(grant, request, admitting)) continue;
      // Asked again, since an amendment or a revocation ends an approval that is in use.
      const status = this.#look(grant.proposal.index, snapshot, now)?.[1];
      const index = status && approvalFor(status, request);
      if (index !== undefined) return index;
    }
    return this.standing(snapshot, now).covering(request, now)[0];
  }

  #isItsRequest(grant: Grant, { stage, method }: Request, admitting: boolean): boolean {
    if (stage === 'lookup' || stage === 'connect') return true;
    return stage === 'request' && method === grant.single && !(admitting && this.#sent.has(grant));
  }

  #askedFor(
    { target, tool }: Request,
    snapshot: PolicySnapshot,
    now: number,
  ): { id: number; state: ApprovalStatus['state'] } | null {
    const { host } = target as Target;
    const id = this.#asked.findLast(
      ({ input }) => input.targets[0] === host && input.tool === tool,
    )?.id;
    return id === undefined ? null : { id, state: this.#state(id, snapshot, now) };
  }

  /** One that was made in this very transaction is not among the control records yet. */
  #state(id: number, snapshot: PolicySnapshot, now: number): ApprovalStatus['state'] {
    const { state = 'pending', until } = this.#look(id, snapshot, now)?.[1] ?? {};
    // What a standing approval leaves uncovered is proposed anew.
    return state === 'approved' && until ? 'used' : state;
  }

  /** A status changes only with the snapshot, or by expiring. */
  #look(
    id: number,
    snapshot: PolicySnapshot,
    now: number,
  ): [ProposalRecord, ApprovalStatus] | null {
    if (this.#known?.snapshot !== snapshot) this.#known = { snapshot, statuses: new Map() };
    const known = this.#known.statuses.get(id);
    const open = known?.[1].state === 'pending' || known?.[1].state === 'approved';
    if (known && !(open && now > Date.parse(known[1].until ?? known[0].expires))) return known;
    const proposal = proposalsIn(this.#ledger.control).find(({ index }) => index === id);
    if (!proposal) return null;
    const found: [ProposalRecord, ApprovalStatus] = [
      proposal,
      approvalStatusOf(proposal, trustIn(this.#ledger, snapshot), now),
    ];
    this.#known.statuses.set(id, found);
    return found;
  }
}
