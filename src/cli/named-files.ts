// The files that a person names to a command. A sandboxed tool may have left a link under such a
// name, to have Remit read a private file into the evidence, or write over one.
import { isAbsolute } from 'node:path';
import { findEngagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { trace } from '../doors/sandbox/paths.js';
import { Written } from '../doors/sandbox/written.js';

export function refusePlantedLink(path: string, engagement: string | undefined): void {
  // No other system has a sandbox.
  if (process.platform !== 'linux') return;
  const { links, end } = trace(isAbsolute(path) ? path : `${process.cwd()}/${path}`);
  for (const [link] of links) {
    if (!new Written(findEngagement(engagement), []).holds(link)) continue;
    throw new InputError(
      `${link} is a link that a tool may have made. Remove it, or if you do mean ${end}, give that name.`,
    );
  }
}
