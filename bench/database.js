// What the benchmarks of shared limits and teams have in common.
import { startCounter } from '../test/support/busy.js';
import { Engagement, NO_DNS } from '../test/support/engagement.js';
import { startPostgres } from '../test/support/postgres.js';
import { withServers } from './servers.js';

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
  const [target, postgres] = [await startCounter(), await startPostgres()];
  await withServers(
    (servers) => measure({ servers, postgres, target }),
    async () => {
      await postgres.stop();
      target.close();
    },
  );
}
