import { existsSync, realpathSync } from 'node:fs';
import { engagementAt, findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { counted } from '../../base/text.js';
import { excludedHosts } from '../../casework/evidence/finding-proof.js';
import { carryFindings, readEarlier } from '../../casework/evidence/finding-retest.js';
import { withLedger } from '../../ledger/open.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, printMany, tell } from '../output.js';
import { findingRows } from './finding-read.js';

export async function retest(flags: Common, folder: string): Promise<number> {
  const [engagement, old] = [findEngagement(flags.engagement), engagementAt(folder)];
  if (!existsSync(old.private))
    throw new InputError(`${folder} is not an engagement. Give the folder of the earlier test.`);
  if (
    existsSync(engagement.private) &&
    realpathSync(old.private) === realpathSync(engagement.private)
  ) {
    throw new InputError(
      'A retest has its own signed ROE. Start it with "remit init", authorize it, and run this there.',
    );
  }
  const earlier = await withLedger(old, readEarlier);
  if (earlier.findings.length === 0) throw new InputError(`${folder} has no findings to retest.`);
  return withLedger(engagement, async (ledger) => {
    const { carried, notes } = await carryFindings(engagement, ledger, earlier);
    const excluded = await excludedHosts(engagement, ledger, carried);
    tell(...notes);
    if (flags.json) {
      printJson({
        findings: carried.map((each) => ({ ...each, excluded: excluded.get(each.id) })),
      });
      return EXIT.yes;
    }
    await printMany(findingRows(carried, excluded));
    const before = earlier.findings.length - carried.length;
    print(
      `Carried ${counted(carried.length, 'finding')} from ${earlier.id}${before > 0 ? `, besides ${before} carried before` : ''}.`,
      'Test each again, and give the result with its proof (--status open if it is not fixed):',
      `  remit finding edit ${carried[0]?.id ?? 'ID'} --status fixed --evidence ID`,
    );
    return EXIT.yes;
  });
}
