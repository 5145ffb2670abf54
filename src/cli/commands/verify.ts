import { findEngagement } from '../../base/engagement.js';
import { roeLookupOf } from '../../casework/bundle.js';
import { catchUpWithTeam, DamagedStore, withReader } from '../../ledger/open.js';
import { verifyStore } from '../../ledger/verify-store.js';
import { Damaged } from '../../verify/lines.js';
import type { Common } from '../options.js';
import { runOnFile, runVerification, type VerifyFlags } from '../verifier/run.js';

export function verify(flags: Common & VerifyFlags, file?: string): Promise<number> {
  if (file !== undefined) return runOnFile(file, flags);
  return runVerification('ledger', flags, async (options) => {
    const engagement = findEngagement(flags.engagement);
    try {
      await catchUpWithTeam(engagement);
      return await withReader(engagement, (ledger) =>
        verifyStore(ledger, roeLookupOf(engagement), options),
      );
    } catch (error) {
      throw error instanceof DamagedStore ? new Damaged(error.message) : error;
    }
  });
}
