// The homes of `remit shell` and `remit agent` hold typed passwords, transcripts and what tools have
// gathered, so they go when restricted evidence does.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { agentHomes, type Engagement, shellHome } from '../../base/engagement.js';
import type { Ledger } from '../../ledger/ledger.js';

export const keptHomes = (engagement: Engagement): string[] =>
  [shellHome(engagement), agentHomes(engagement)].filter(existsSync);

/** True if one was there, and was due. */
export function removeShellHomeIfDue(engagement: Engagement, { overdue }: Ledger): boolean {
  const homes = keptHomes(engagement);
  if (!overdue.includes('restricted') || homes.length === 0) return false;
  // Tools leave folders that cannot be written. These two follow no link that is in there.
  execFileSync('chmod', ['-R', 'u+rwX', ...homes]);
  execFileSync('rm', ['-rf', ...homes]);
  return true;
}
