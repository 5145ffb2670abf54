import { findEngagement } from '../../base/engagement.js';
import { readAlerts } from '../../casework/report/alerts.js';
import { incompleteRuns, readIncomplete } from '../../casework/report/incomplete.js';
import { statusLines, statusOf } from '../../doors/status.js';
import { Gate } from '../../gate/gate.js';
import { requireEngagement, withReader } from '../../ledger/open.js';
import type { LedgerReader } from '../../ledger/reader.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson } from '../output.js';

export async function status(flags: Common): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  requireEngagement(engagement);
  const gate = await Gate.open(engagement, { door: 'check' });
  const now = await statusOf(gate);
  await gate.close();
  // The status itself says what is wrong with a ledger that cannot be read.
  const read = async (ledger: LedgerReader) =>
    [await readAlerts(ledger), await readIncomplete(ledger)] as const;
  const [alerts = null, incomplete = null] = now.records
    ? await withReader(engagement, read).catch(() => [])
    : [];
  if (flags.json) printJson({ ...now, alerts, incomplete });
  else print(...statusLines(now, alerts, incomplete && incompleteRuns(incomplete)));
  return EXIT.yes;
}
