// The approvals that a ledger shows as spent or standing, and whether one stands behind a request.

import type { Conduct } from '../policy/scope/actions.js';
import type { Request } from '../policy/scope/request.js';
import {
  type ApprovalStatus,
  approvalFor,
  approvalStatusOf,
  coverageOf,
} from '../policy/signatures/approval.js';
import type { Trust } from '../policy/signatures/approvers.js';
import { StandingApprovals } from '../policy/signatures/standing.js';
import type { DecisionEvent, LedgerRecord, ProposalEvent } from '../records/events.js';

interface Spent {
  readonly proposal: LedgerRecord<ProposalEvent>;
  readonly covers: (request: Request) => boolean;
  /** The index of the `approval_used` record. */
  readonly use: number;
  /** The one run that holds it. One that was spent before its run began learns this at first use. */
  run: number | undefined;
  known?: { readonly trust: Trust; readonly status: ApprovalStatus };
}

export class SpentApprovals {
  /** The approvals that some request rested on. */
  readonly relied = new Set<number>();
  readonly #proposals = new Map<number, LedgerRecord<ProposalEvent>>();
  readonly #spent: Spent[] = [];
  #standing: { readonly trust: Trust; readonly all: StandingApprovals } | undefined;

  note(record: LedgerRecord): void {
    if (record.type === 'proposal') this.#proposals.set(record.index, record);
    if (record.type !== 'approval_used') return;
    const proposal = this.#proposals.get(record.proposal);
    // A second use hands nothing to anyone.
    this.#proposals.delete(record.proposal);
    if (proposal)
      this.#spent.push({
        proposal,
        covers: coverageOf(proposal),
        use: record.index,
        run: record.run,
      });
  }

  get words(): string[] {
    return this.#spent.flatMap(({ proposal: { action, tool = '' } }) => [action, tool]);
  }

  /** Whether each part of a request is covered, the first by the approval that the record names. */
  standBehind(
    record: LedgerRecord<DecisionEvent>,
    parts: readonly Request[],
    trust: Trust,
    conduct: Conduct,
  ): boolean {
    const { run, approval } = record;
    const now = Date.parse(record.time);
    if (this.#standing?.trust !== trust)
      this.#standing = { trust, all: new StandingApprovals(trust, conduct, now) };
    const { all } = this.#standing;
    const [first, ...others] = parts.map(
      (alone, at) =>
        all.covering(alone, now).some((index) => at > 0 || index === approval) ||
        this.#spent.findLast((spent) => {
          const held = spent.run === undefined ? (run ?? Infinity) > spent.use : spent.run === run;
          if (!held || !spent.covers(alone)) return false;
          if (spent.known?.trust !== trust)
            spent.known = { trust, status: approvalStatusOf(spent.proposal, trust, now) };
          if (spent.known.status.state !== 'used') return false;
          const index = approvalFor(spent.known.status, alone);
          return index !== undefined && (at > 0 || index === approval);
        }),
    );
    if (!first || others.includes(undefined)) return false;
    if (first !== true) first.run = run;
    this.relied.add(approval as number);
    return true;
  }
}
