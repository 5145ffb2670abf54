// The operator's orders on what is tested first, last or not at all. The agenda follows them,
// whatever the model would choose.

import { InputError } from '../base/errors.js';
import { readFindings, SEVERITIES, type Severity } from '../casework/evidence/finding.js';
import {
  dropNode,
  findNode,
  type GraphNode,
  lineageOf,
  readGraph,
} from '../casework/evidence/graph.js';
import type { Ledger } from '../ledger/ledger.js';
import { quote } from '../policy/scope/messages.js';
import { parseTarget } from '../policy/scope/target.js';
import type { Task } from './agenda.js';
import type { Order } from './journal.js';

const HYPOTHESIS = /^H-\d+$/i;
const FINDING = 'finding:';

function hostOf(text: string): string | null {
  const target = parseTarget(text);
  return target.kind === 'malformed' ? null : target.host;
}

/** Checks what an order names, and gives it as it is recorded. */
export async function orderOf(ledger: Ledger, kind: Order['kind'], text: string): Promise<Order> {
  const typed = text.trim().toLowerCase();
  if (HYPOTHESIS.test(typed) || kind === 'drop')
    return { kind, what: findNode(await readGraph(ledger), typed.toUpperCase()).id };
  if (SEVERITIES.some((severity) => typed === FINDING + severity)) return { kind, what: typed };
  const target = parseTarget(typed);
  if (target.kind === 'malformed' || target.port !== null || /[/*]|^finding\b(?![.-])/.test(typed))
    throw new InputError(
      `--${kind} cannot read ${quote(text)}. Give a hypothesis (H-3), one host with no port or path, or a severity (finding:high).`,
    );
  return { kind, what: target.host };
}

/** Gives the index of its record. */
export const giveOrder = (ledger: Ledger, order: Order): Promise<number> =>
  order.kind === 'drop'
    ? dropNode(ledger, order.what)
    : ledger.write((tx) => tx.append({ type: 'steer', ...order }));

/** Cheaper than reading the graph, for a step that is under way. */
export const wasDropped = async (ledger: Ledger, node: string): Promise<boolean> =>
  (await ledger.recordsOfType('steer')).some(
    (record) => record.kind === 'drop' && record.what === node,
  );

/** The tasks in ranks, the foremost first. Of the orders that cover a task, the latest counts. */
export async function ranked(
  ledger: Ledger,
  tasks: readonly Task[],
  graph: readonly GraphNode[],
  orders: readonly Order[],
): Promise<Task[][]> {
  if (orders.length === 0) return [[...tasks]];
  const findings = orders.some(({ what }) => what.startsWith(FINDING))
    ? await readFindings(ledger)
    : [];
  const covers = (what: string, node: GraphNode): boolean => {
    if (HYPOTHESIS.test(what)) return lineageOf(node, graph).some(({ id }) => id === what);
    if (!what.startsWith(FINDING)) return hostOf(node.target) === what;
    const grave = SEVERITIES.slice(
      0,
      SEVERITIES.indexOf(what.slice(FINDING.length) as Severity) + 1,
    );
    const above = lineageOf(node, graph).map(({ finding }) => finding);
    return findings.some(({ id, severity }) => grave.includes(severity) && above.includes(id));
  };
  const rankOf = ({ node }: Task): number => {
    const at = node ? orders.findLastIndex(({ what }) => covers(what, node)) : -1;
    return orders[at]?.kind === 'first' ? -(at + 1) : at + 1;
  };
  const ranks = tasks.map(rankOf);
  return [...new Set(ranks)]
    .sort((a, b) => a - b)
    .map((rank) => tasks.filter((_, at) => ranks[at] === rank));
}
