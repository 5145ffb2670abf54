import type { Gate } from '../gate/gate.js';
import { type Decision, decide } from '../policy/scope/decide.js';
import { parseTarget } from '../policy/scope/target.js';

export type Verdict = Pick<Decision, 'allowed' | 'reason' | 'message' | 'limits'>;

export interface ScopeAnswer extends Verdict {
  readonly target: string;
  /** During a stop or a pause, which refuses everything: the answer once it is lifted. */
  readonly afterResume: Verdict | null;
}

const verdictOf = ({ allowed, reason, message, limits }: Verdict): Verdict => ({
  allowed,
  reason,
  message,
  limits,
});

/** Answers and records as `remit check` does. */
export async function askScope(gate: Gate, text: string): Promise<ScopeAnswer> {
  const request = { target: parseTarget(text) };
  const answer = verdictOf(await gate.admit(request));
  const { terms, facts } = gate.state.warrant;
  const afterResume =
    answer.reason === 'stopped'
      ? verdictOf(decide(terms, request, { ...facts, stopped: undefined, now: gate.state.now }))
      : null;
  return { ...answer, target: text.slice(0, 200), afterResume };
}
