// The steps of Remit's agent with their reasoning, for whoever asks why it did what it did.

import type { Ledger } from '../ledger/ledger.js';
import type { Phase, StepOutcome } from '../records/agent-events.js';
import type { LedgerRecord } from '../records/events.js';
import { type Intent, Journal, type StepResult } from './journal.js';
import type { Reasoning } from './reasoning.js';

/** Its words are masked, and are missing once the vault has destroyed them. */
export interface Link {
  readonly step: number;
  readonly time: string;
  readonly node: string | null;
  readonly phase: Phase;
  readonly move: string | null;
  readonly confidence?: number | undefined;
  readonly reason?: string | undefined;
  readonly factors?: Reasoning['factors'] | undefined;
  readonly risk?: string | undefined;
  readonly fallback?: string | undefined;
  readonly alternatives: readonly Partial<Reasoning['alternatives'][number]>[];
  /** Null while it is under way. */
  readonly outcome: StepOutcome | null;
  readonly did?: string | undefined;
  readonly result?: string | undefined;
  readonly evidence?: number | undefined;
}

/** The steps on these hypotheses, in order. `null` stands for those outside any. */
export async function readChain(
  ledger: Ledger,
  nodes: readonly (string | null)[],
): Promise<Link[]> {
  const journal = new Journal(ledger);
  await journal.catchUp();
  const links: Link[] = [];
  for (const { record, end } of nodes.flatMap((node) => journal.stepsOn(node))) {
    const { index: step, time, node, phase, move, confidence, alternatives = [] } = record;
    const intent = await journal.attached<Intent>(record);
    const { did, result } = (end && (await journal.attached<StepResult>(end))) ?? {};
    links.push({
      ...{ step, time, node, phase, move, confidence, reason: intent?.words },
      alternatives: alternatives.map((category) => ({ category })),
      ...intent?.reasoning,
      ...{ outcome: end?.outcome ?? null, did, result, evidence: end?.evidence },
    });
  }
  return links.sort((a, b) => a.step - b.step);
}

const labelled = (label: string, text: string | undefined): string[] =>
  text ? [`${label}: ${text}`] : [];

const setAside = ({ category, option, expected, confidence, cost, why }: Link['alternatives'][0]) =>
  `set aside [${category}]${option ? `: ${option} (confidence ${confidence}; expected: ${expected}; cost: ${cost}). ${why}` : ''}`;

/** The first line names the step, and the others belong under it. */
export function linkLines(link: Link): string[] {
  const { step, move, did, confidence, outcome, result, factors = [] } = link;
  const what = !did || did === 'nothing' ? (move ?? 'nothing usable') : did;
  const weighed = factors.map(
    ({ factor, weight }) => `${factor} (${weight > 0 ? '+' : ''}${weight})`,
  );
  return [
    `step ${step}: ${what} → ${outcome ?? 'not ended'}${result ? `: ${result}` : ''}`,
    ...labelled('why', link.reason),
    ...(confidence === undefined
      ? []
      : [`confidence ${[confidence, ...labelled('from', weighed.join('; '))].join(', ')}`]),
    ...labelled('risk', link.risk),
    ...labelled('fallback', link.fallback),
    ...link.alternatives.map(setAside),
  ];
}

/** A step's stated reasoning or the operator's words, while the vault has them. Both are masked. */
export async function wordsOf(
  record: LedgerRecord,
  ledger: Ledger | null,
): Promise<string | undefined> {
  if (record.type !== 'step' && record.type !== 'steer') return undefined;
  const bytes = await ledger?.attachment(record.index).catch(() => null);
  if (!bytes) return undefined;
  const { words, reasoning } = JSON.parse(bytes.toString()) as Intent;
  if (!reasoning) return words;
  const { risk, fallback, alternatives } = reasoning;
  const others = alternatives.map(({ option, category }) => `set aside [${category}]: ${option}`);
  return [words, `risk: ${risk}`, `fallback: ${fallback}`, ...others].join(' · ');
}
