import { codeOf } from '../../base/errors.js';
import { StoreFault } from '../store.js';
import type { DatabaseConnection, Query } from './connection.js';
import { FUNCTIONS, MIGRATIONS } from './schema.js';

/** "remit" in ASCII. It keeps two processes from migrating at once. */
const LOCK = 0x72656d6974;
const INSUFFICIENT_PRIVILEGE = '42501';

async function versionOf(query: Query): Promise<number> {
  // Unlike to_regclass, the catalogue shows what was made after this transaction began.
  const found = await query(
    "SELECT 1 FROM pg_tables WHERE schemaname = 'remit' AND tablename = 'version'",
  );
  const [[version = 0] = []] = found.length ? await query('SELECT version FROM remit.version') : [];
  if (Number(version) > MIGRATIONS.length)
    throw new StoreFault('it was written by a newer Remit: upgrade');
  return Number(version);
}

/** Brings the schema up to date. Only its owner can; any role can use one that is. */
export const migrate = (line: DatabaseConnection): Promise<void> =>
  line.exclusively(async (query) => {
    if ((await versionOf(query)) === MIGRATIONS.length) return;
    await query(`BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(${LOCK})`);
    const from = await versionOf(query);
    const start = `CREATE SCHEMA IF NOT EXISTS remit;
      CREATE TABLE remit.version (version integer NOT NULL); INSERT INTO remit.version VALUES (0);`;
    const steps = `${from === 0 ? start : ''} ${MIGRATIONS.slice(from).join('')} ${FUNCTIONS}
      UPDATE remit.version SET version = ${MIGRATIONS.length}; COMMIT`;
    await query(from === MIGRATIONS.length ? 'ROLLBACK' : steps).catch((error: unknown) => {
      if (from === 0 || codeOf(error) !== INSUFFICIENT_PRIVILEGE) throw error;
      throw new StoreFault(
        'its schema is that of an earlier Remit, until the owner of the database runs "remit store init" with this one',
      );
    });
  });
