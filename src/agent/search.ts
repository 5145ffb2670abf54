// The acting model's search of all that any run has stored. Where there is a reader, it says where
// the words are in the evidence and quotes none of it.

import { summaryOf } from '../casework/evidence/catalogue.js';
import type { GraphNode } from '../casework/evidence/graph.js';
import { contentOf } from '../casework/evidence/redact.js';
import { matchAt, searchEvidence } from '../casework/evidence/search.js';
import { Vault } from '../casework/evidence/vault.js';
import { outline } from './context.js';
import type { Intent } from './journal.js';
import { abridged } from './masked.js';
import type { MoveOf } from './moves.js';
import { statusOf } from './observe.js';
import type { Result, Session } from './session.js';

/** Of each kind. Together they fit in what the brief shows of a step. */
const MAX_NODES = 3;
const MAX_STEPS = 4;

async function searchSteps({ journal }: Session, words: string, before: number) {
  const steps: object[] = [];
  for (const step of journal.steps) {
    const { index, node, move } = step.record;
    if (index >= before || move === 'search') continue;
    if (steps.length === MAX_STEPS) return { steps, next: index + 1 };
    const [intent, note] = [
      await journal.attached<Intent>(step.record),
      await journal.noteOf(step),
    ];
    if (!intent || !note) continue;
    const { did, result, untrusted = '' } = note;
    if (matchAt([intent.words, did, result, untrusted].join('\n'), words) < 0) continue;
    const from = Math.max(0, matchAt(untrusted, words) - 100);
    const seen = untrusted.slice(from, from + 300).toWellFormed();
    const reason = abridged(intent.words, 300);
    steps.push({
      step: index,
      node,
      reason,
      did: abridged(did, 150),
      result: abridged(result, 100),
      seen,
    });
  }
  return { steps, next: null };
}

export async function search(
  session: Session,
  { words, before = Number.MAX_SAFE_INTEGER }: MoveOf<'search'>,
  graph: readonly GraphNode[],
): Promise<Omit<Result, 'did'>> {
  const nodes = graph.filter(
    ({ id, target, hypothesis, outcome }) =>
      matchAt([id, target, hypothesis, outcome].join('\n'), words) >= 0,
  );
  const { steps, next: nextStep } = await searchSteps(session, words, before);
  const { hits, next } = await searchEvidence(await Vault.open(session.ledger), words, before);
  const items = hits.map(async ({ item, text, at }) => ({
    evidence: item.id,
    offset: at,
    of: abridged(await summaryOf(contentOf(item)), 120),
    status: statusOf(contentOf(item)),
    text: session.reader ? undefined : text.slice(at, at + 200).toWellFormed(),
  }));
  const found = [...(await Promise.all(items)), ...steps, ...nodes.slice(-MAX_NODES).map(outline)];
  const older = Math.max(next ?? 0, nextStep ?? 0);
  return {
    outcome: 'done',
    result: `Matches: evidence ${hits.length}, steps ${steps.length}, hypotheses ${nodes.length}.${older ? ` For older ones, search with before ${older}.` : ''}`,
    untrusted: found.map((each) => JSON.stringify(each)).join('\n'),
  };
}
