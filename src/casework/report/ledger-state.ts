// What a status must ask the store itself: whether it takes a write, and what in it is overdue.
import type { Engagement } from '../../base/engagement.js';
import { Ledger } from '../../ledger/ledger.js';
import { unwritable } from '../../ledger/messages.js';
import { overdueWarning } from '../../ledger/overdue.js';
import { clockBehind } from '../../records/clock.js';

const METER = 'trial write';
/** More than a decision writes, so that the last free page of a disk does not pass for room. */
const TRIAL = '.'.repeat(32 * 1024);

export interface LedgerState {
  /** Why nothing could be recorded now. */
  readonly fault: string | null;
  readonly warnings: readonly string[];
}

export async function ledgerState({ private: folder }: Engagement): Promise<LedgerState> {
  let ledger: Ledger | undefined;
  try {
    ledger = await Ledger.open(folder);
    for (const value of [TRIAL, ''])
      await ledger.write((tx) => tx.setMeter(METER, value), { meters: [METER] });
    const warning =
      clockBehind(ledger.latest, ledger.latest - ledger.clock) ?? (await overdueWarning(ledger));
    return { fault: null, warnings: warning ? [warning] : [] };
  } catch (error) {
    return { fault: unwritable(folder, error), warnings: [] };
  } finally {
    await ledger?.close().catch(() => {});
  }
}
