// Keeps the agent from making, unasked, a call that its own model doubts. A model can claim any
// number, so this catches an honest doubt and guarantees nothing. The gate judges what passes it.

import { needsApproval } from '../policy/scope/actions.js';
import { parseTarget } from '../policy/scope/target.js';
import type { TestPhase } from '../records/agent-events.js';
import type { Intent } from './journal.js';
import { type Call, isCall } from './moves.js';
import { actionsIn, isAttack } from './phases.js';
import { effectOf } from './recover.js';
import type { Session } from './session.js';

/** A call's confidence must be above this. Each is at least what OWASP APTS-AR-004 asks. */
const THRESHOLDS: Partial<Record<TestPhase, number>> = {
  reconnaissance: 0.3,
  enumeration: 0.3,
  identification: 0.6,
  exploitation: 0.7,
  post_exploitation: 0.75,
};

export interface Claimed {
  readonly step: number;
  readonly node: string | null;
  readonly phase: TestPhase;
  readonly confidence: number;
}

/** Looking is how a doubt is settled, and it changes nothing. */
const onlyLooks = (call: Call): boolean =>
  call.name === 'request' &&
  /^(?:GET|HEAD|OPTIONS)$/i.test(call.method ?? 'GET') &&
  !call.body &&
  !isAttack(call);

function personIsAsked({ toolbox: { gate } }: Session, call: Call): boolean {
  if (call.name === 'request') {
    const { url, action, method = 'GET' } = call;
    const about = { stage: 'request', method: method.toUpperCase(), action } as const;
    return gate.state.review({ ...about, target: parseTarget(url) }).reason === 'needs_approval';
  }
  const conduct = gate.state.snapshot.authorization?.terms.conduct;
  return actionsIn(call).some((action) => conduct && needsApproval(conduct, 'agent', action));
}

/** Whether this call was withheld, with no new evidence or word from the operator since. */
async function stillDoubted({ journal }: Session, node: string | null, call: Call) {
  for (const { record, end } of journal.stepsOn(node).toReversed()) {
    if (record.index < journal.steered || end?.evidence !== undefined) break;
    if (end?.outcome !== 'withheld') continue;
    const move = (await journal.attached<Intent>(record))?.move ?? null;
    if (isCall(move) && effectOf(move) === effectOf(call)) return true;
  }
  return false;
}

/** What the model is told, which never names the threshold. Null where the call may go on. */
export async function withheld(
  session: Session,
  call: Call,
  { step, node, phase, confidence }: Claimed,
): Promise<string | null> {
  if (onlyLooks(call)) return null;
  const threshold = THRESHOLDS[phase] ?? 0;
  const low = confidence <= threshold;
  if (!low && !(await stillDoubted(session, node, call))) return null;
  const asked = personIsAsked(session, call);
  if (low) {
    const effect = asked ? 'It waits for approval' : 'It was not made';
    await session.toolbox.monitor.alerts.raise({
      kind: 'low_confidence',
      message: `The model's confidence in the ${call.name} of step ${step} is ${confidence}, and ${phase} needs more than ${threshold}. ${effect}.`,
      about: step,
      subject: `step on ${node}`,
    });
  }
  if (asked) return null;
  const cause = low ? 'Your confidence is too low for such a call' : 'You doubted this very call';
  return `Not made. ${cause}. Gather more evidence first, or take another step.`;
}
