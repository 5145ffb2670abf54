// Finds evidence for a model. Only masked text can match, so a search cannot test a guess at a secret.
import { MASKED } from '../../base/secrets/span.js';
import { itemRecords } from './catalogue.js';
import { contentText } from './content-text.js';
import { modelText } from './masker.js';
import type { Evidence, Vault } from './vault.js';

const MAX_HITS = 10;
/** For one search. The next goes on from there. */
const MAX_OPENED = 300;
const LEAD = 100;

export interface Hit {
  readonly item: Evidence;
  /** All of it, masked. */
  readonly text: string;
  /** A little before the first word. */
  readonly at: number;
}

const wordsIn = (query: string): string[] => query.toLowerCase().match(/\S+/g) ?? [];

/** Where the query's first word is, in any case, or -1 unless the text has all of its words. */
export function matchAt(text: string, query: string): number {
  const lower = text.toLowerCase();
  const places = wordsIn(query).map((word) => lower.indexOf(word));
  return places.includes(-1) ? -1 : (places[0] ?? 0);
}

/** The newest first, of the items below `before`. `next` is null once all have been searched. */
export async function searchEvidence(
  vault: Vault,
  query: string,
  before: number,
): Promise<{ hits: Hit[]; next: number | null }> {
  const hits: Hit[] = [];
  const unlabelled = query.replace(MASKED, ' ').replace(/\S*redacted\S*/gi, ' ');
  let opened = 0;
  for await (const { index } of itemRecords(vault, before, false)) {
    if (hits.length === MAX_HITS || opened++ === MAX_OPENED) return { hits, next: index + 1 };
    const item = await vault.look(index);
    // Masking is slow, so it is spared where it cannot bring a match.
    if (!item.content || matchAt(contentText(item.content), unlabelled) < 0) continue;
    const text = await modelText(vault.ledger, item);
    const at = matchAt(text, query);
    if (at >= 0) hits.push({ item, text, at: Math.max(0, at - LEAD) });
  }
  return { hits, next: null };
}
