// What is asked of a database as a whole, and not of one ledger in it.
import pg from 'pg';
import { StoreFault } from '../store.js';
import { DatabaseConnection } from './connection.js';
import { migrate } from './migrate.js';
import { grantsFor, MIGRATIONS } from './schema.js';

async function connected<T>(
  url: string,
  work: (line: DatabaseConnection) => Promise<T>,
): Promise<T> {
  const line = new DatabaseConnection(url);
  try {
    await migrate(line);
    return await work(line);
  } finally {
    await line.close();
  }
}

/** Creates or upgrades the schema, and gives its version. */
export const initDatabase = (url: string): Promise<number> =>
  connected(url, async () => MIGRATIONS.length);

/** Lets a role run gates. One that could rewrite records anyway is refused. */
export const grantGateRole = (url: string, role: string): Promise<void> =>
  connected(url, async (line) => {
    const [found] = await line.query(
      `SELECT pg_has_role(current_user, relowner, 'USAGE'),
         pg_has_role(role.oid, relowner, 'MEMBER')
           OR has_table_privilege(role.oid, records.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'),
         role.rolbypassrls
       FROM pg_roles role, pg_class records
       WHERE rolname = $1 AND records.oid = 'remit.records'::regclass`,
      [role],
    );
    const name = pg.escapeIdentifier(role);
    if (!found)
      throw new StoreFault(`there is no role ${name}. Make it with "createuser --pwprompt"`);
    const [owns, rewrites, readsAll] = found;
    if (!owns) throw new StoreFault('only the role that ran "remit store init" can grant');
    if (rewrites)
      throw new StoreFault(`${name} can already change records. Give gates a role of their own`);
    if (readsAll)
      throw new StoreFault(
        `${name} has BYPASSRLS, so it would read every engagement. Give gates a role without it`,
      );
    await line.query(grantsFor(name));
  });

/**
 * Tells `work` whether a ledger other than `own` has this engagement ID. No other caller is told
 * about that ID until `work` ends, so of two first authorizations one sees the other.
 */
export const holdingEngagementId = <T>(
  url: string,
  id: string,
  own: string | undefined,
  work: (taken: boolean) => Promise<T>,
): Promise<T> =>
  connected(url, async (line) => {
    // The lock ends with the connection. `work` may take as long as a person does.
    await line.query(
      'BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0',
    );
    await line.query('SELECT pg_advisory_xact_lock(1919249769, hashtext($1))', [id]);
    const [[taken] = []] = await line.query('SELECT remit.has_engagement($1, $2)', [id, own ?? '']);
    return work(taken === true);
  });
