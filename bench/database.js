// What the benchmarks of shared limits and teams have in common.
import { startCounter } from '../test/support/busy.js';
import { Engagement, NO_DNS } from '../test/support/engagement.js';
import { startPostgres } from '../test/support/postgres.js';
import { scratch } from '../test/support/run.js';
import { Servers } from './servers.js';

export const percent = (share) => `${Math.round(share * 100)}%`;

/** An engagement in force, in the database at `url` or else in SQLite. */
export async function engagementIn(url, fields) {
  const engagement = new Engagement(fields, { within: url ? ['env', `REMIT_STORE=${url}`] : [] });
  engagement.dns = NO_DNS;
  engagement.sign();
  await engagement.must('authorize', ...NO_DNS);
  return engagement;
}

/** Gives `measure` PostgreSQL, a target that counts, and `Servers`, and ends them all afterwards. */
export async function withDatabase(measure) {
  const [servers, target] = [new Servers(scratch()), await startCounter()];
  const postgres = await startPostgres();
  const tidy = async () => {
    await servers.stop();
    await postgres.stop();
    target.close();
  };
  // The servers have sessions of their own, so Ctrl-C does not reach them.
  const interrupted = () => tidy().then(() => process.exit(130));
  process.once('SIGINT', interrupted).once('SIGTERM', interrupted);
  try {
    await measure({ servers, postgres, target });
  } finally {
    process.off('SIGINT', interrupted).off('SIGTERM', interrupted);
    await tidy();
  }
}
