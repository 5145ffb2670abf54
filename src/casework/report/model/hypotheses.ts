import type { Ledger } from '../../../ledger/ledger.js';
import { type GraphNode, type NodeState, readGraph } from '../../evidence/graph.js';
import { countStates, pathsTo } from '../graph-layout.js';
import { type Listed, MAX_LISTED } from './bounded.js';

export interface Hypotheses extends Listed<GraphNode> {
  readonly states: Readonly<Record<NodeState, number>>;
}

/** The first so many, and every path that led to a finding. */
export async function hypothesesOf(ledger: Ledger): Promise<Hypotheses> {
  const graph = await readGraph(ledger);
  const first = new Set(graph.slice(0, MAX_LISTED));
  const items = pathsTo(graph, (node) => first.has(node) || node.finding !== undefined);
  return { states: countStates(graph), items, more: graph.length - items.length };
}
