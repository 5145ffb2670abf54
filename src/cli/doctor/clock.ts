// The clock, against what is at hand. No time server is asked.
import type { Engagement } from '../../base/engagement.js';
import { messageOf } from '../../base/errors.js';
import { cFunction } from '../../base/native.js';
import { clockFault } from '../../gate/judge.js';
import { hasLedger } from '../../ledger/location.js';
import { withReader } from '../../ledger/open.js';
import { fault, type Outcome, ok, skipped, warning } from './result.js';

const MAX_SKEW_MS = 5000;
/** adjtimex(2): the clock is not synchronised. */
const TIME_ERROR = 5;

const syncFix = (): string =>
  process.platform === 'linux'
    ? 'Run: sudo timedatectl set-ntp true'
    : 'Turn on automatic time in the system settings.';

export function systemSync(): Outcome {
  if (process.platform !== 'linux') return skipped('Its state is read only on Linux.');
  let state = -1;
  try {
    // A zeroed `struct timex` reads the state, and sets nothing.
    state = cFunction('int adjtimex(void *)')(Buffer.alloc(512)) as number;
  } catch {
    // The sandbox's check reports a missing C library.
  }
  if (state < 0) return skipped('The system does not say whether it is synchronised.');
  return state === TIME_ERROR
    ? warning('Nothing keeps the clock right, and the testing window depends on it.', syncFix())
    : ok('The system keeps it synchronised.');
}

export async function ledgerClock(engagement: Engagement): Promise<Outcome> {
  if (!hasLedger(engagement.private)) return skipped('There is no ledger here.');
  try {
    return await withReader(engagement, async (ledger) => {
      const time = await ledger.lastTime();
      await ledger.syncClock();
      const now = ledger.clock;
      const skew = Date.now() - now;
      if (clockFault(time, time - now)) {
        const whose = ledger.onServer ? "The team database's" : "This machine's";
        const last = new Date(time).toISOString();
        return fault(
          `${whose} clock is behind the last record, of ${last}.`,
          `If it is right, run "remit resume". If not: ${syncFix().replace(/^./, (first) => first.toLowerCase())}`,
        );
      }
      if (Math.abs(skew) > MAX_SKEW_MS) {
        const gap = `${Math.round(Math.abs(skew) / 1000)} s ${skew > 0 ? 'ahead of' : 'behind'}`;
        const fix = `On whichever is wrong: ${syncFix().replace(/^./, (first) => first.toLowerCase())}`;
        return fault(`This machine's clock is ${gap} the team database's.`, fix);
      }
      const team = ledger.onServer ? ", and agrees with the team database's" : '';
      return ok(`The clock is not behind the last record${team}.`);
    });
  } catch (error) {
    return fault(messageOf(error), 'Make the ledger readable, and run this again.');
  }
}
