// Two stops hold before they are on record: the stop file, and a gentle stop whose grace is over.
// Whichever process finds one first records it.
import type { Engagement } from '../base/engagement.js';
import type { Ledger } from '../ledger/ledger.js';
import { controlStateOf, graceStop } from '../records/control-state.js';
import { readStopFile, removeStopFile } from './stop-file.js';

export async function recordDueStop(engagement: Engagement, ledger: Ledger): Promise<void> {
  const byFile = await ledger.write((tx) => {
    const { stop, stopping } = controlStateOf(ledger.control);
    const inFile = readStopFile(engagement);
    const why = inFile ?? graceStop(stopping, tx.now, 0);
    if (!stop && why !== undefined) tx.append({ type: 'stop', why });
    return inFile !== undefined;
  });
  if (byFile) removeStopFile(engagement);
}
