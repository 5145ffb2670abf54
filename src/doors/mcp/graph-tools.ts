// Tools for the attack graph, which is an agent's memory from one conversation to the next.
import { z } from 'zod';
import { readFindings } from '../../casework/evidence/finding.js';
import { findingById } from '../../casework/evidence/finding-book.js';
import {
  addNode,
  type GraphNode,
  NODE_STATES,
  readGraph,
  updateNode,
} from '../../casework/evidence/graph.js';
import { Vault } from '../../casework/evidence/vault.js';
import { outOfScope } from '../../gate/run.js';
import { withLedger } from '../../ledger/open.js';
import { parseTarget } from '../../policy/scope/target.js';
import { shown } from './target-text.js';
import { id, next, offset, pageOf, READS, RECORDS, refused, target, tool } from './tool.js';

const NODES_SHOWN = 25;

const state = z.enum(NODE_STATES);
const name = z.string().max(16);
const prose = z.string().min(1).max(500);
const node = z.object({
  id: z.string(),
  parent: z.string().nullable(),
  state,
  evidence: z.array(z.number()),
  finding: z.string().nullable(),
  content: z.string().describe('Its target, hypothesis and result, inside <untrusted>.'),
});

function nodeOf(each: GraphNode): z.infer<typeof node> {
  const { id, parent, state, finding = null, target, hypothesis, outcome } = each;
  const place = parseTarget(target);
  const text = `Target: ${target}\nHypothesis: ${hypothesis}${outcome ? `\nResult: ${outcome}` : ''}`;
  const { content } = shown(place.kind === 'malformed' ? 'unknown' : place.host, text);
  return { id, parent, state, evidence: [...each.evidence], finding, content };
}

export const readGraphTool = tool({
  name: 'read_graph',
  title: 'Read the attack graph',
  description:
    'Lists the hypotheses of this engagement, the oldest first. Read it when you start, so as not to repeat work.',
  annotations: READS,
  input: { state: state.optional(), offset },
  output: { nodes: z.array(node), total: z.number(), next },
  async run({ state, offset }, { engagement }) {
    const all = (await withLedger(engagement, readGraph)).filter(
      (each) => !state || each.state === state,
    );
    const { page, next } = pageOf(all, offset, NODES_SHOWN);
    return { outcome: 'ok', nodes: page.map(nodeOf), total: all.length, next };
  },
});

export const addHypothesis = tool({
  name: 'add_hypothesis',
  title: 'Add a hypothesis',
  description:
    'Adds something to test to the attack graph: under a parent that succeeded it follows on, and under one that failed it revises the plan. A target outside the scope is recorded as out_of_scope, which ends that path.',
  annotations: { ...RECORDS, idempotentHint: true },
  input: { target, hypothesis: prose, parent: name.optional().describe('Such as H-1.') },
  output: { node },
  async run(given, client) {
    const toolbox = await client.toolbox();
    const answer = await toolbox.check(given.target);
    if (
      !answer.allowed &&
      ['malformed_target', 'closed', 'unauthorized', 'unrecordable'].includes(answer.reason)
    )
      return refused(answer);
    // A bare host stays open while any part of it is in scope.
    const outside =
      answer.reason === 'out_of_scope' &&
      (/[/*]/.test(given.target) || (await outOfScope(toolbox.gate, [given.target])));
    const refusal = outside ? answer.message : undefined;
    const added = await withLedger(client.engagement, (ledger) =>
      addNode(ledger, { ...given, refusal }),
    );
    return { outcome: 'ok', node: nodeOf(added) };
  },
});

export const updateHypothesis = tool({
  name: 'update_hypothesis',
  title: 'Update a hypothesis',
  description:
    'Moves a hypothesis from unexplored to attempting, and then to succeeded, failed or out_of_scope, and records what came of it.',
  annotations: { ...RECORDS, idempotentHint: true },
  input: {
    id: name,
    state: state.optional(),
    result: prose.optional(),
    evidence: z.array(id).max(50).optional().describe('IDs to add.'),
    finding: name.optional().describe('Such as F-1.'),
  },
  output: { node },
  run: ({ id, state, result: outcome, evidence = [], finding: cited }, { engagement }) =>
    withLedger(engagement, async (ledger) => {
      const vault = await Vault.open(ledger);
      for (const item of evidence) await vault.get(item);
      const finding = cited ? findingById(await readFindings(ledger), cited).id : undefined;
      const updated = await updateNode(ledger, id, { state, outcome, evidence, finding });
      return { outcome: 'ok', node: nodeOf(updated) };
    }),
});
