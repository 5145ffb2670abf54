import { findEngagement } from '../../base/engagement.js';
import { shelfOf } from '../../casework/bundle.js';
import { wordingOf } from '../../casework/report/verdict.js';
import { catchUpWithTeam, DamagedStore, withStore } from '../../ledger/open.js';
import { Damaged } from '../../verify/lines.js';
import { readSigners } from '../../verify/signers.js';
import { type VerifyResult, verifyFile, verifyStore } from '../../verify/verify.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, tell } from '../output.js';
import { withProgress } from '../progress.js';
import { readCheckpoint } from '../saved-checkpoint.js';

export async function verify(
  flags: Common & { checkpoint?: string[]; signers?: string[] },
  file?: string,
): Promise<number> {
  const saved = (flags.checkpoint ?? []).map(readCheckpoint);
  const signers = flags.signers && (await readSigners(flags.signers));
  let verdict: VerifyResult;
  try {
    verdict = await withProgress('Verifying', async (progress) => {
      const options = { saved, signers, progress };
      if (file !== undefined) return verifyFile(file, options);
      const engagement = findEngagement(flags.engagement);
      await catchUpWithTeam(engagement);
      return withStore(engagement, (store) => verifyStore(store, shelfOf(engagement), options));
    });
  } catch (error) {
    if (!(error instanceof DamagedStore || error instanceof Damaged)) throw error;
    const { message } = error;
    tell(`The ${file === undefined ? 'ledger' : 'file'} does not verify. ${message}`);
    if (flags.json)
      printJson({ ok: false, faults: [{ kind: 'unreadable', first: null, last: null, message }] });
    return EXIT.no;
  }
  const wording = wordingOf(verdict);
  const limits = wording.not_proved.map((line) => `  - ${line}`);
  if (flags.json) printJson({ ...verdict, ...wording });
  else print(...wording.statement, ...(verdict.ok ? ['', 'This does not prove:', ...limits] : []));
  return verdict.ok ? EXIT.yes : EXIT.no;
}
