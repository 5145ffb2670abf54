// The files that a person names to a command. A sandboxed tool may have left a link under such a
// name, to have Remit read a private file into the evidence, or write over one.
import { isAbsolute } from 'node:path';
import { findEngagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { trace } from '../doors/sandbox/paths.js';
import { Written } from '../doors/sandbox/written.js';

// No other system has a sandbox.
const traced = (path: string): ReturnType<typeof trace> | null =>
  process.platform === 'linux' ? trace(isAbsolute(path) ? path : `${process.cwd()}/${path}`) : null;

const isWritten = (path: string, engagement: string | undefined): boolean =>
  new Written(findEngagement(engagement), []).holds(path);

/** Whether it is in a folder that a tool has been able to write. */
export function mayBeFromTool(path: string, engagement: string | undefined): boolean {
  const end = traced(path)?.end;
  return end !== undefined && isWritten(end, engagement);
}

export function refusePlantedLink(path: string, engagement: string | undefined): void {
  const { links = [], end } = traced(path) ?? {};
  for (const [link] of links) {
    if (!isWritten(link, engagement)) continue;
    throw new InputError(
      `${link} is a link that a tool may have made. Remove it, or if you do mean ${end}, give that name.`,
    );
  }
}
