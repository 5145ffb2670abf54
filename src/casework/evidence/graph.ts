// The attack graph. Each change to a node is a record, so a run that is killed loses nothing.

import { InputError } from '../../base/errors.js';
import type { Ledger, Transaction } from '../../ledger/ledger.js';
import { quote } from '../../policy/scope/messages.js';
import { maskText } from './secrets.js';
import { appendVersion, latestVersions } from './versions.js';

export const NODE_STATES = [
  'unexplored',
  'attempting',
  'succeeded',
  'failed',
  'out_of_scope',
  'dropped',
] as const;
export type NodeState = (typeof NODE_STATES)[number];

/** One hypothesis. Its text is masked before it is stored, and it outlives `remit close`. */
export interface GraphNode {
  /** `H-1`. */
  readonly id: string;
  readonly parent: string | null;
  /** `follows` a parent that succeeded, or `revises` one that failed. */
  readonly relation: 'follows' | 'revises' | null;
  /** A host or URL. */
  readonly target: string;
  readonly hypothesis: string;
  readonly state: NodeState;
  /** What came of it. */
  readonly outcome?: string | undefined;
  readonly evidence: readonly number[];
  readonly finding?: string | undefined;
  readonly created: string;
  readonly updated: string;
}

export interface Hypothesis {
  readonly parent?: string | undefined;
  readonly target: string;
  readonly hypothesis: string;
  /** The gate's refusal of the target as out of scope. The path then ends here. */
  readonly refusal?: string | undefined;
}

export type NodeChange = Partial<Pick<GraphNode, 'state' | 'outcome' | 'evidence' | 'finding'>>;

const MAX_TEXT = 500;
const MAX_NODES = 10_000;
/** How many changes the graph has had. A writer that read an older graph reads again. */
const CHANGES = 'graph changes';

const NEXT: Record<NodeState, readonly NodeState[]> = {
  unexplored: ['attempting', 'out_of_scope'],
  attempting: ['succeeded', 'failed', 'out_of_scope'],
  succeeded: [],
  failed: [],
  out_of_scope: [],
  dropped: [],
};

export const readGraph = (ledger: Ledger): Promise<GraphNode[]> =>
  latestVersions<GraphNode>(ledger, 'node');

const kept = async (text: string): Promise<string> =>
  (await maskText(text.slice(0, 10 * MAX_TEXT))).slice(0, MAX_TEXT).toWellFormed();

export function findNode(graph: readonly GraphNode[], id: string): GraphNode {
  const node = graph.find((each) => each.id === id);
  if (!node)
    throw new InputError(`There is no hypothesis ${quote(id)}. Read the graph for its ID.`);
  return node;
}

/** The node, its parent, and so on up to a root. */
export function lineageOf(node: GraphNode, graph: readonly GraphNode[]): GraphNode[] {
  const line = [node];
  for (const each of graph.toReversed()) if (each.id === line.at(-1)?.parent) line.push(each);
  return line;
}

/** Saves what `make` gives, unless that is a node of the graph as it is. */
async function revise(
  ledger: Ledger,
  make: (graph: GraphNode[], tx: Transaction) => GraphNode,
): Promise<GraphNode> {
  const meters = [CHANGES];
  for (;;) {
    const before = await ledger.write((tx) => tx.meter(CHANGES), { meters });
    const graph = await readGraph(ledger);
    const saved = await ledger.write(
      (tx) => {
        if (tx.meter(CHANGES) !== before) return null;
        const node = make(graph, tx);
        if (!graph.includes(node))
          tx.setMeter(CHANGES, String(appendVersion(ledger, tx, 'node', node)));
        return node;
      },
      { meters },
    );
    if (saved) return saved;
  }
}

/** The same hypothesis under the same parent is one node, however often it is added. */
export async function addNode(ledger: Ledger, given: Hypothesis): Promise<GraphNode> {
  const [target, hypothesis] = await Promise.all([kept(given.target), kept(given.hypothesis)]);
  const outcome = given.refusal && (await kept(given.refusal));
  return revise(ledger, (graph, { time }) => {
    const parent = given.parent === undefined ? null : findNode(graph, given.parent);
    const same = graph.find(
      (node) =>
        node.parent === (parent?.id ?? null) &&
        node.target === target &&
        node.hypothesis === hypothesis,
    );
    if (same) return same;
    if (parent?.state === 'out_of_scope' || parent?.state === 'dropped')
      throw new InputError(
        `${parent.id} is ${parent.state.replaceAll('_', ' ')}, so its path has ended.`,
      );
    if (graph.length >= MAX_NODES)
      throw new InputError(`The graph is full, at ${MAX_NODES} hypotheses.`);
    return {
      id: `H-${graph.length + 1}`,
      parent: parent?.id ?? null,
      relation: parent && (parent.state === 'failed' ? 'revises' : 'follows'),
      target,
      hypothesis,
      state: outcome ? 'out_of_scope' : 'unexplored',
      outcome,
      evidence: [],
      created: time,
      updated: time,
    };
  });
}

/** Evidence is added to what the node has. */
export async function updateNode(
  ledger: Ledger,
  id: string,
  change: NodeChange,
): Promise<GraphNode> {
  const outcome = change.outcome && (await kept(change.outcome));
  return revise(ledger, (graph, { time: updated }) => {
    const node = findNode(graph, id);
    const { state = node.state, finding = node.finding } = change;
    if (state !== node.state && !NEXT[node.state].includes(state)) {
      if (node.state === 'dropped') throw new InputError(`The operator has dropped ${id}.`);
      const next = NEXT[node.state].join(' or ');
      throw new InputError(
        `${id} is ${node.state}. ${next ? `It can become ${next}.` : 'Add a new hypothesis under it.'}`,
      );
    }
    const evidence = [...new Set([...node.evidence, ...(change.evidence ?? [])])];
    const next = { ...node, state, finding, evidence, outcome: outcome ?? node.outcome };
    return JSON.stringify(next) === JSON.stringify(node) ? node : { ...next, updated };
  });
}

/** Records the operator's order and its change in one transaction. Gives the order's index. */
export async function dropNode(ledger: Ledger, id: string): Promise<number> {
  let order = -1;
  await revise(ledger, (graph, tx) => {
    const node = findNode(graph, id);
    if (NEXT[node.state].length === 0)
      throw new InputError(`${id} is ${node.state}. Only an open hypothesis can be dropped.`);
    order = tx.append({ type: 'steer', kind: 'drop', what: id });
    return { ...node, state: 'dropped', outcome: 'The operator dropped it.', updated: tx.time };
  });
  return order;
}
