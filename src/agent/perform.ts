// Carries out a move. A change to the graph or the findings can be made twice with no harm, so a
// step that was never ended is simply carried out again.

import { InputError } from '../base/errors.js';
import { addFinding } from '../casework/evidence/finding-add.js';
import {
  addNode,
  type GraphNode,
  type NodeChange,
  updateNode,
} from '../casework/evidence/graph.js';
import { alertGrave } from '../doors/toolbox/finding-alerts.js';
import { parseTarget } from '../policy/scope/target.js';
import { makeCall, PROPOSED, resumeCall } from './call.js';
import { withheld } from './doubt.js';
import { callText, maskedLine } from './masked.js';
import { type Call, isCall, isLook, type Look, type Move, type MoveOf } from './moves.js';
import { readAgain } from './observe.js';
import { wasDropped } from './orders.js';
import { enter, PHASE, placeOf } from './phases.js';
import { recoveryOf } from './recover.js';
import { search } from './search.js';
import type { Result, Session } from './session.js';

export interface StepContext {
  readonly step: number;
  readonly node: GraphNode | null;
  readonly graph: readonly GraphNode[];
  readonly confidence: number | undefined;
  readonly resumed: boolean;
  readonly proposing: boolean;
  /** It is one of several in a reply, so its refusal does not show that the path has ended. */
  readonly shared?: boolean;
}

type Done = Omit<Result, 'did'>;

async function change({ ledger, tell }: Session, node: GraphNode, to: NodeChange): Promise<void> {
  const changed = await updateNode(ledger, node.id, to);
  if (changed.state !== node.state) tell({ event: 'node', node: changed });
}

async function call(session: Session, move: Call, context: StepContext): Promise<Done> {
  const { step, node, resumed, proposing } = context;
  if (proposing && !resumed) return PROPOSED;
  const isDropped = async (): Promise<boolean> =>
    node !== null && wasDropped(session.ledger, node.id);
  const { outOfScope, ...done } = await session.watch.unless(isDropped, () =>
    resumed ? resumeCall(session, step, move, proposing) : makeCall(session, move),
  );
  if (done.outcome !== 'done' && (await isDropped()))
    return { outcome: done.outcome, result: `The operator dropped ${node?.id}.` };
  const evidence = done.evidence === undefined ? [] : [done.evidence];
  if (node && outOfScope && !context.shared)
    await change(session, node, { state: 'out_of_scope', outcome: outOfScope, evidence });
  else if (node && evidence.length > 0) await change(session, node, { evidence });
  return done;
}

async function look(session: Session, move: Look, { node, graph }: StepContext): Promise<Done> {
  if (move.name === 'search') return search(session, move, graph);
  const done = await readAgain(session, move);
  if (node) await change(session, node, { evidence: [move.evidence] });
  return done;
}

const lookText = (move: Look): string =>
  move.name === 'search' ? `search for ${move.words}` : `read evidence ${move.evidence}`;

async function hypothesize(
  { toolbox, ledger, tell }: Session,
  { hypotheses }: MoveOf<'hypothesize'>,
  parent: GraphNode | null,
): Promise<Done> {
  const places = hypotheses.map(({ target }) => parseTarget(target));
  if (places.some(({ kind }) => kind === 'malformed'))
    throw new InputError('Each target must be one URL, host or host:port.');
  const added: string[] = [];
  for (const [at, hypothesis] of hypotheses.entries()) {
    const target = places[at] as (typeof places)[number];
    // A bare host is worth a hypothesis if anything on it is in scope.
    const whole = target.kind !== 'malformed' && target.port === null;
    const request = { target, stage: whole ? 'lookup' : 'ask' } as const;
    const outside = toolbox.gate.state.review(request).reason === 'out_of_scope';
    const admission = outside ? await toolbox.gate.admit(request) : undefined;
    const refusal = admission?.allowed === false ? admission.message : undefined;
    const node = await addNode(ledger, { ...hypothesis, parent: parent?.id, refusal });
    tell({ event: 'node', node });
    added.push(`${node.id} is ${node.state}`);
  }
  return { outcome: 'done', result: `${added.join(', ') || 'Nothing was added'}.` };
}

async function conclude(session: Session, move: MoveOf<'conclude'>, node: GraphNode) {
  if (move.state === 'succeeded' && node.evidence.length === 0)
    throw new InputError(`${node.id} has no recorded evidence, so it cannot have succeeded.`);
  await change(session, node, { state: move.state, outcome: move.reason });
  return { outcome: 'done', result: `${node.id} ${move.state}.` } as const;
}

async function file(session: Session, move: MoveOf<'finding'>, node: GraphNode): Promise<Done> {
  if (!move.evidence.every((id) => node.evidence.includes(id)))
    throw new InputError(`Cite only the evidence of ${node.id}: ${node.evidence.join(', ')}.`);
  const { title, severity, evidence, cwe, description, impact, fix } = move;
  const { engagement } = session.toolbox;
  const adding = addFinding(engagement, session.ledger, {
    ...{ title, severity, evidence, cwe, description, impact, fix },
    target: move.target ?? node.target,
    source: `remit run, ${node.id}`,
  });
  const { finding } = await alertGrave(engagement, session.ledger, adding);
  await change(session, node, { finding: finding.id });
  return { outcome: 'done', result: `Filed as ${finding.id}.` };
}

async function carryOut(session: Session, move: Move, context: StepContext): Promise<Done> {
  const { node } = context;
  if (isCall(move)) return call(session, move, context);
  if (isLook(move)) return look(session, move, context);
  if (move.name === 'hypothesize') return hypothesize(session, move, node);
  if (move.name === 'conclude' && node) return conclude(session, move, node);
  if (move.name === 'finding' && node) return file(session, move, node);
  return { outcome: 'done', result: 'Noted.' };
}

/** Records the phase that a move enters. Gives why the move is withheld instead, or null. */
async function begin(session: Session, move: Move, context: StepContext): Promise<string | null> {
  const { toolbox, ledger, journal } = session;
  const { step, node, graph, confidence, resumed, proposing } = context;
  if (isLook(move)) return null;
  if (isCall(move)) {
    if (proposing) return null;
    if (resumed && (await recoveryOf(toolbox.engagement, ledger, step, move)).recovery !== 'again')
      return null;
  }
  const place = await placeOf(move, node, graph, journal);
  if (isCall(move) && confidence !== undefined) {
    const claimed = { step, node: node?.id ?? null, phase: place.to, confidence };
    const doubt = await withheld(session, move, claimed);
    if (doubt) return doubt;
  }
  await ledger.write((tx) => enter(tx, place, step), PHASE);
  return null;
}

export async function perform(session: Session, move: Move, context: StepContext): Promise<Result> {
  const did = isCall(move)
    ? await callText(move)
    : isLook(move)
      ? await maskedLine(lookText(move))
      : move.name;
  const doubt = await begin(session, move, context);
  if (doubt) return { did, outcome: 'withheld', result: doubt };
  try {
    return { did, ...(await carryOut(session, move, context)) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { did, outcome: 'invalid', result: await maskedLine(error.message) };
  }
}
