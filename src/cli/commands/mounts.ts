import { findEngagement } from '../../base/engagement.js';
import { forgetMount, readMounts } from '../../doors/sandbox/workspace.js';
import { requireEngagement } from '../../ledger/open.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, tell } from '../output.js';

export function mounts(flags: Common & { forget?: string }): number {
  const engagement = findEngagement(flags.engagement);
  requireEngagement(engagement);
  if (flags.forget !== undefined) forgetMount(engagement, flags.forget);
  const paths = readMounts(engagement);
  if (flags.json) printJson(paths);
  else if (paths.length > 0) print(...paths);
  else tell('Nothing is mounted. "remit exec --mount PATH" adds a folder or file.');
  return EXIT.yes;
}
