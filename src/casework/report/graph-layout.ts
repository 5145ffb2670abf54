// Lays the attack graph out as an outline, one hypothesis to a row. It imports only types, so that
// the console's page can share it with the terminal and the report.
import type { GraphNode, NodeState } from '../evidence/graph.js';

/** One column to the left of a row: a line that passes, nothing, or the turn into the row. */
export type Rail = 'line' | 'gap' | 'tee' | 'end';

export interface GraphRow {
  readonly node: GraphNode;
  readonly rails: readonly Rail[];
  /** Its children are the next rows. */
  readonly opens: boolean;
  /** How it is tied to the rest, where lines do not say: "revises H-2". */
  readonly ties: readonly string[];
}

/** Each state has a shape and a name, so that none depends on colour. */
export const STATES: Record<NodeState, { readonly mark: string; readonly name: string }> = {
  succeeded: { mark: '✓', name: 'succeeded' },
  failed: { mark: '✗', name: 'failed' },
  out_of_scope: { mark: '⊘', name: 'out of scope' },
  dropped: { mark: '–', name: 'dropped' },
  attempting: { mark: '▸', name: 'attempting' },
  unexplored: { mark: '○', name: 'unexplored' },
};

/** A deeper path starts again at the margin, so that a long chain keeps its width. */
const MAX_DEPTH = 6;

/** Depth first, siblings in the order given. A node whose parent is not given is a root. */
export function layOut(graph: readonly GraphNode[]): GraphRow[] {
  const ids = new Set(graph.map(({ id }) => id));
  const children = new Map<string | null, GraphNode[]>();
  for (const node of graph) {
    const parent = node.parent !== null && ids.has(node.parent) ? node.parent : null;
    if (!children.get(parent)?.push(node)) children.set(parent, [node]);
  }
  const rows: GraphRow[] = [];
  const place = (node: GraphNode, rails: Rail[], later: GraphNode[]): void => {
    const below = children.get(node.id) ?? [];
    const opens = below.length > 0 && rails.length < MAX_DEPTH;
    const tied = node.relation === 'revises' || (node.parent !== null && rails.length === 0);
    const ties = tied ? [`${node.relation} ${node.parent}`] : [];
    if (!opens && below[0]) ties.push(`continues at ${below[0].id}`);
    rows.push({ node, rails, opens, ties });
    const passing = rails.map((rail) => (rail === 'line' || rail === 'tee' ? 'line' : 'gap'));
    for (const [at, child] of below.entries()) {
      if (opens) place(child, [...passing, at === below.length - 1 ? 'end' : 'tee'], later);
      else later.push(child);
    }
  };
  for (const root of children.get(null) ?? []) {
    const starts = [root];
    for (const start of starts) place(start, [], starts);
  }
  return rows;
}

/** The nodes that are wanted, and the paths that lead to them. A parent precedes its children. */
export function pathsTo(
  graph: readonly GraphNode[],
  wanted: (node: GraphNode) => boolean,
): GraphNode[] {
  const kept = new Set<string | null>();
  for (const node of [...graph].reverse())
    if (kept.has(node.id) || wanted(node)) kept.add(node.id).add(node.parent);
  return graph.filter(({ id }) => kept.has(id));
}

export const countStates = (graph: readonly GraphNode[]): Record<NodeState, number> =>
  Object.fromEntries(
    Object.keys(STATES).map((state) => [state, graph.filter((n) => n.state === state).length]),
  ) as Record<NodeState, number>;

/** "5 hypotheses: 3 succeeded, 2 failed." */
export function graphTotals(counts: Readonly<Record<NodeState, number>>): string {
  const present = (Object.entries(counts) as [NodeState, number][]).filter(([, n]) => n > 0);
  const all = present.reduce((sum, [, n]) => sum + n, 0);
  const parts = present.map(([state, n]) => `${n.toLocaleString('en')} ${STATES[state].name}`);
  return `${all.toLocaleString('en')} ${all === 1 ? 'hypothesis' : 'hypotheses'}: ${parts.join(', ')}.`;
}

const MAX_CITED = 5;

/** What follows a row's state and target: its ties and its evidence. */
export function notesOf({ ties, node: { evidence } }: GraphRow): string[] {
  const more = evidence.length > MAX_CITED ? ` and ${evidence.length - MAX_CITED} more` : '';
  const cited = `evidence ${evidence.slice(0, MAX_CITED).join(', ')}${more}`;
  return evidence.length > 0 ? [...ties, cited] : [...ties];
}
