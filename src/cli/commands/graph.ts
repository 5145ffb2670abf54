import { linkLines, readChain } from '../../agent/chain.js';
import { findEngagement } from '../../base/engagement.js';
import { NODE_STATES, readGraph } from '../../casework/evidence/graph.js';
import { countStates, graphTotals, layOut, pathsTo } from '../../casework/report/graph-layout.js';
import { graphLines, groupLines } from '../../casework/report/graph-text.js';
import { withLedger } from '../../ledger/open.js';
import { type Common, oneOf } from '../options.js';
import { EXIT, print, printJson, printMany } from '../output.js';

interface Flags extends Common {
  readonly state?: string;
  readonly steps?: boolean;
}

export async function graph(flags: Flags): Promise<number> {
  const state = oneOf('--state', flags.state, NODE_STATES);
  const { all, nodes, steps } = await withLedger(
    findEngagement(flags.engagement),
    async (ledger) => {
      const all = await readGraph(ledger);
      const nodes = pathsTo(all, (node) => !state || node.state === state);
      const ids = [null, ...nodes.map(({ id }) => id)];
      return { all, nodes, steps: flags.steps ? await readChain(ledger, ids) : undefined };
    },
  );
  const states = countStates(all);
  if (flags.json) printJson({ states, nodes, steps });
  else if (all.length === 0 && !steps?.length)
    print('No hypotheses yet. "remit run" and MCP agents add them.');
  else {
    const width = process.stdout.columns || 100;
    const stepsOn = (id: string | null): string[][] =>
      steps?.filter(({ node }) => node === id).map(linkLines) ?? [];
    const outside = groupLines(stepsOn(null), width);
    await printMany([
      ...(outside.length > 0 ? ['Outside any hypothesis:', ...outside, ''] : []),
      ...graphLines(layOut(nodes), width, stepsOn),
      ...(all.length > 0 ? ['', graphTotals(states)] : []),
    ]);
  }
  return EXIT.yes;
}
