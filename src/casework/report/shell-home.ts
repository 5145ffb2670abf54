// The home of `remit shell` holds typed passwords and what tools have gathered, so it goes when
// restricted evidence does.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { type Engagement, shellHome } from '../../base/engagement.js';
import type { Ledger } from '../../ledger/ledger.js';

/** True if it was there, and was due. */
export function removeShellHomeIfDue(engagement: Engagement, { overdue }: Ledger): boolean {
  const home = shellHome(engagement);
  if (!overdue.includes('restricted') || !existsSync(home)) return false;
  // Tools leave folders that cannot be written. These two follow no link that is in there.
  execFileSync('chmod', ['-R', 'u+rwX', home]);
  execFileSync('rm', ['-rf', home]);
  return true;
}
