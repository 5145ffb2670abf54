// Decisions and approvals for what an agent's program will do by itself, outside the gate. The
// answers are advisory: Remit records them, and carries none of the traffic.

import { InputError } from '../../base/errors.js';
import { type Proposal, type ProposalInput, propose } from '../../control/approvals/approvals.js';
import type { Caller } from '../../gate/caller.js';
import { Gate } from '../../gate/gate.js';
import type { Admission, Refusal } from '../../gate/permit.js';
import { spendApproval } from '../../gate/run.js';
import type { Engagement } from '../../ledger/private-file.js';
import type { Reason } from '../../policy/scope/decide.js';
import { portSuffix } from '../../policy/scope/ports.js';
import type { Request } from '../../policy/scope/request.js';
import { parseTarget } from '../../policy/scope/target.js';

export interface AdviceRequest {
  readonly targets: readonly [string, ...string[]];
  readonly action?: string | undefined;
  readonly tool?: string | undefined;
  readonly method?: string | undefined;
  /** What exactly will be done. An approval holds only for the same text. */
  readonly details?: string | undefined;
  readonly evidence?: string | undefined;
  readonly lifetime?: number | undefined;
}

/** A line of `remit check --json`, with the index of its record. */
export interface CheckResult {
  readonly target: string;
  readonly allowed: boolean;
  readonly reason: Reason;
  readonly rule: string | null;
  readonly limits: readonly string[];
  readonly message: string;
  readonly scope_ref: string | null;
  readonly draft: false;
  readonly record: number | null;
}

export function checkResultOf(target: string, admission: Admission): CheckResult {
  const { allowed, reason, rule, limits, message, index: record } = admission;
  const scope_ref = admission.allowed ? admission.scopeRef : null;
  return { target, allowed, reason, rule, limits, message, scope_ref, draft: false, record };
}

/** A gate of its own for one request for advice, so that an approval spent at it serves nothing else. */
export class Adviser {
  readonly #gate: Gate;
  readonly #asked: AdviceRequest;
  readonly #requests: readonly Request[];

  private constructor(gate: Gate, asked: AdviceRequest) {
    const { targets, action, tool, method } = asked;
    this.#gate = gate;
    this.#asked = asked;
    this.#requests = targets.map((text) => ({ target: parseTarget(text), action, tool, method }));
  }

  static async during<T>(
    engagement: Engagement,
    door: Caller['door'],
    asked: AdviceRequest,
    work: (gate: Adviser) => Promise<T>,
  ): Promise<T> {
    const gate = await Gate.open(engagement, { door, actor: 'agent', impatient: true });
    try {
      return await work(new Adviser(gate, asked));
    } finally {
      await gate.close();
    }
  }

  get needsApproval(): boolean {
    return this.#requests.some((each) => this.#gate.state.review(each).reason === 'needs_approval');
  }

  /** The first recorded refusal that no approval could lift. */
  async obstacle(): Promise<CheckResult | null> {
    for (const [at, request] of this.#requests.entries()) {
      const refusal = await this.#gate.refusalOf(request, (reason) => reason !== 'needs_approval');
      if (refusal) return this.#result(refusal, at);
    }
    return null;
  }

  propose(): Promise<Proposal> {
    return propose(this.#gate.state.engagement, this.#input());
  }

  /** Decides on each target, first spending the approval of `proposal` if one is named. */
  async decide(proposal?: number): Promise<CheckResult[]> {
    const cause =
      proposal === undefined
        ? null
        : await spendApproval(this.#gate.state, proposal, this.#input());
    const unapproved = (refusal: Refusal): Refusal =>
      cause && refusal.reason === 'needs_approval'
        ? { ...refusal, reason: cause[0], message: cause[1] }
        : refusal;
    const admissions = await Promise.all(this.#requests.map((each) => this.#gate.admit(each)));
    return admissions.map((each, at) => this.#result(each.allowed ? each : unapproved(each), at));
  }

  #result(admission: Admission, at: number): CheckResult {
    return checkResultOf(this.#asked.targets[at] as string, admission);
  }

  #input(): ProposalInput {
    const { targets, action, tool, method, details, evidence, lifetime } = this.#asked;
    const entries = this.#requests.flatMap(({ target }) => {
      if (target.kind === 'malformed') return [];
      if (target.network)
        throw new InputError(
          `An approval cannot cover the range ${target.host} here. Name each address.`,
        );
      return target.host + portSuffix(target);
    });
    const setting = [
      'The caller does this by itself, outside the gate.',
      ...targets.map((target) => `${method ?? 'at'} ${target}`),
      ...(details === undefined ? [] : [details]),
    ];
    const about = { action, tool, evidence, lifetime, setting };
    return { actor: 'agent', targets: [...new Set(entries)], ...about };
  }
}
