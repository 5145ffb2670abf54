// What `remit stop` does before the rest of the command is loaded, which takes longer than Node's own
// start. It has a build of its own, and is to import next to nothing.
import { parseArgs } from 'node:util';
import { engagementsToStop } from '../base/engagement.js';
import { announceStop } from '../control/stop-file.js';

/** Has the gates hold their traffic. If the command line turns out to be wrong, they then go on. */
export function stopAhead(): void {
  const text = { type: 'string' } as const;
  const options = {
    engagement: { ...text, short: 'C' },
    reason: text,
    grace: text,
    notified: text,
  };
  const { engagement, grace, notified } = parseArgs({ options, strict: false }).values;
  if (grace !== undefined || notified !== undefined || typeof engagement === 'boolean') return;
  try {
    for (const each of engagementsToStop(engagement)) process.once('exit', announceStop(each));
  } catch {
    // The stop itself follows, and says what is wrong.
  }
}
