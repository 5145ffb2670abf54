// What is due next. It follows from the graph and the journal alone, so any run can take it up.
import type { GraphNode } from '../casework/evidence/graph.js';
import type { Phase } from '../records/agent-events.js';
import type { Journal, Step } from './journal.js';
import { CALLS, LOOKS, type MoveName } from './moves.js';

export interface Task {
  readonly phase: Phase;
  readonly node: GraphNode | null;
  readonly moves: readonly MoveName[];
  /** A step that was chosen and never ended. It comes first. */
  readonly unended?: Step | undefined;
}

/** After this many calls on one hypothesis, or in one round of recon, the model must decide. */
const MAX_CALLS = 12;
const MAX_TRIAGES = 3;
const MAX_LOOKS = 24;

const made = (steps: readonly Step[], ...moves: MoveName[]): Step[] =>
  steps.filter(({ record }) => moves.includes(record.move as MoveName));

const settled = (steps: readonly Step[], ...moves: MoveName[]): boolean =>
  made(steps, ...moves).some(({ end }) => end?.outcome === 'done');

const looksAfter = (steps: readonly Step[]): readonly MoveName[] =>
  made(steps, ...LOOKS).length < MAX_LOOKS ? LOOKS : [];

const unendedOf = (steps: readonly Step[]): Step | undefined => steps.find(({ end }) => !end);

/** Null where the node needs nothing more. */
export function taskOn(node: GraphNode, journal: Journal, proposing: boolean): Task | null {
  const steps = journal.stepsOn(node.id);
  const unended = unendedOf(steps);
  if (unended) return { phase: unended.record.phase, node, moves: [], unended };
  if (node.state === 'unexplored' || node.state === 'attempting') {
    if (proposing) {
      const proposed = steps.some(({ end }) => end?.outcome === 'proposed');
      return proposed ? null : { phase: 'attempt', node, moves: CALLS };
    }
    return made(steps, ...CALLS).length < MAX_CALLS
      ? { phase: 'attempt', node, moves: [...CALLS, ...looksAfter(steps), 'conclude'] }
      : { phase: 'evidence', node, moves: [...looksAfter(steps), 'conclude'] };
  }
  // A node that some other agent concluded is that agent's to follow up.
  if (node.state === 'out_of_scope' || node.state === 'dropped' || steps.length === 0) return null;
  const triaged =
    settled(steps, 'finding', 'dismiss') || made(steps, 'finding').length >= MAX_TRIAGES;
  if (node.state === 'succeeded' && !triaged)
    return { phase: 'triage', node, moves: ['finding', 'dismiss'] };
  return settled(steps, 'hypothesize')
    ? null
    : { phase: 'hypothesis', node, moves: ['hypothesize'] };
}

/** What is done while no hypothesis is open. */
export function groundwork(journal: Journal, proposing: boolean): Task {
  const steps = journal.stepsOn(null);
  const round = steps.slice(steps.findLastIndex(({ record }) => record.move === 'hypothesize') + 1);
  const unended = unendedOf(steps);
  return proposing || made(round, ...CALLS).length >= MAX_CALLS
    ? { phase: 'hypothesis', node: null, moves: ['hypothesize'], unended }
    : {
        phase: 'recon',
        node: null,
        moves: [...CALLS, ...looksAfter(round), 'hypothesize'],
        unended,
      };
}

export const REPORT: Task = { phase: 'report', node: null, moves: ['report'] };

export const phaseOf = ({ phase }: Task, move: MoveName | undefined): Phase =>
  move === 'hypothesize' ? 'hypothesis' : move === 'conclude' ? 'evidence' : phase;
