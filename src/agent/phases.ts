// Which phase of a test a move belongs to, and the record of each change of phase.
import { type GraphNode, lineageOf } from '../casework/evidence/graph.js';
import type { Transaction } from '../ledger/ledger.js';
import { actionsOf, KNOWN_ACTIONS, strictness } from '../policy/scope/actions.js';
import { toolIn } from '../policy/scope/tool-in.js';
import type { PhaseEvent, TestPhase } from '../records/agent-events.js';
import type { Intent, Journal } from './journal.js';
import { type Call, isCall, type Move } from './moves.js';

/** The phase that was last entered, by any run. */
export const PHASE = { meters: ['agent phase'] } as const;
const [METER] = PHASE.meters;

export type Placed = Pick<PhaseEvent, 'to' | 'why'>;

/** What the model declares and what the tool's profile says, the stricter first. */
export const actionsIn = (call: Call): readonly string[] =>
  actionsOf(call.action, call.name === 'command' ? toolIn(call.command) : undefined);

export const isAttack = (call: Call): boolean => strictness(actionsIn(call)[0] as string) > 1;

/** The nearest hypothesis above this one that an attack bore out. */
async function footholdOf(node: GraphNode, graph: readonly GraphNode[], journal: Journal) {
  for (const above of lineageOf(node, graph).slice(1)) {
    if (above.state !== 'succeeded') continue;
    for (const { record, end } of journal.stepsOn(above.id)) {
      const move = (await journal.attached<Intent>(record))?.move ?? null;
      if (end?.outcome === 'done' && isCall(move) && isAttack(move)) return above;
    }
  }
  return undefined;
}

/** `why` holds no word of the model's, since it goes into the record. */
export async function placeOf(
  move: Move,
  node: GraphNode | null,
  graph: readonly GraphNode[],
  journal: Journal,
): Promise<Placed> {
  const on = node ? ` on ${node.id}` : '';
  if (move.name === 'report') return { to: 'reporting', why: 'the run is summed up' };
  if (!isCall(move)) return { to: 'identification', why: `the model chose ${move.name}${on}` };
  const action = actionsIn(move)[0] as string;
  const why = `a ${move.name}${on}, whose action is ${KNOWN_ACTIONS.includes(action) ? action : 'unknown'}`;
  if (!isAttack(move)) {
    if (node) return { to: 'identification', why };
    return { to: action === 'recon' ? 'reconnaissance' : 'enumeration', why };
  }
  const foothold = node && (await footholdOf(node, graph, journal));
  if (foothold)
    return { to: 'post_exploitation', why: `${why}, after ${foothold.id} was exploited` };
  return { to: ['pivot', 'exfil'].includes(action) ? 'post_exploitation' : 'exploitation', why };
}

/** Records the change, if it is one. The transaction must have `PHASE`. */
export function enter(tx: Transaction, { to, why }: Placed, step: number | null): void {
  const from = (tx.meter(METER) ?? 'initialization') as TestPhase;
  if (from === to) return;
  tx.append({ type: 'phase', from, to, step, why });
  tx.setMeter(METER, to);
}
