// A standing approval is one that was signed with an end time. It is never spent: until then it
// covers its proposal's actor for recon and probes on the hosts named, with any tool, in any run.
import type { Conduct } from '../scope/actions.js';
import { isRoutine } from '../scope/gating.js';
import type { Request } from '../scope/request.js';
import {
  type Answered,
  type ApprovalStatus,
  among,
  approvalFor,
  approvalStatusOf,
  type Proposed,
} from './approval.js';
import type { Trust } from './approvers.js';

export class StandingApprovals {
  readonly #conduct: Conduct | undefined;
  readonly #all: readonly Standing[];

  /** Those in force at `now`. It holds for any later time, until there is a new control record. */
  constructor(trust: Trust, conduct: Conduct | undefined, now: number) {
    const ids = new Set(
      (trust.control as readonly Answered[]).flatMap(({ type, until, proposal }) =>
        type === 'approval' && until !== undefined && now <= Date.parse(until) ? proposal : [],
      ),
    );
    this.#conduct = conduct;
    this.#all = (trust.control as readonly Proposed[]).flatMap((proposal) => {
      if (proposal.type !== 'proposal' || !ids.has(proposal.index)) return [];
      const status = approvalStatusOf(proposal, trust, now);
      if (status.state !== 'approved' || status.until === undefined) return [];
      return { proposal, status, end: Date.parse(status.until), names: among(proposal.targets) };
    });
  }

  inForce(now: number): Standing[] {
    return this.#all.filter(({ end }) => now <= end);
  }

  /** How many have run out by `now`. No record marks that. */
  ended(now: number): number {
    return this.#all.length === 0 ? 0 : this.#all.length - this.inForce(now).length;
  }

  /** The index of each approval that covers one of `partsToApprove`. */
  covering(part: Request, now: number): number[] {
    if (!this.#conduct || !isRoutine(this.#conduct, part)) return [];
    return this.inForce(now).flatMap(({ proposal, status, names }) =>
      (part.actor ?? 'person') === proposal.actor && names(part)
        ? (approvalFor(status, part) ?? [])
        : [],
    );
  }
}

interface Standing {
  readonly proposal: Proposed;
  readonly status: ApprovalStatus;
  readonly end: number;
  readonly names: (request: Request) => boolean;
}
