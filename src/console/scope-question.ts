import type { Gate } from '../gate/gate.js';
import { type Decision, decide } from '../policy/scope/decide.js';
import { parseTarget } from '../policy/scope/target.js';

export type ShownDecision = Pick<Decision, 'allowed' | 'reason' | 'message' | 'limits'>;

export interface ScopeAnswer extends ShownDecision {
  readonly target: string;
  /** During a stop or a pause, which refuses everything: the answer once it is lifted. */
  readonly afterResume: ShownDecision | null;
}

const checkResultOf = ({ allowed, reason, message, limits }: ShownDecision): ShownDecision => ({
  allowed,
  reason,
  message,
  limits,
});

/** Answers and records as `remit check` does. */
export async function askScope(gate: Gate, text: string): Promise<ScopeAnswer> {
  const request = { target: parseTarget(text) };
  const answer = checkResultOf(await gate.admit(request));
  const { terms, facts } = gate.state.snapshot;
  const afterResume =
    answer.reason === 'stopped'
      ? checkResultOf(decide(terms, request, { ...facts, stopped: undefined, now: gate.state.now }))
      : null;
  return { ...answer, target: text.slice(0, 200), afterResume };
}
