import { StoreFault } from '../store.js';
import type { Line } from './line.js';
import { FUNCTIONS, MIGRATIONS } from './schema.js';

/** "remit" in ASCII. It keeps two processes from migrating at once. */
const LOCK = 0x72656d6974;

async function versionOf(line: Line): Promise<number> {
  const [[present] = []] = await line.query("SELECT to_regclass('remit.version') IS NOT NULL");
  const [[version = 0] = []] = present ? await line.query('SELECT version FROM remit.version') : [];
  if (Number(version) > MIGRATIONS.length)
    throw new StoreFault('it was written by a newer Remit: upgrade');
  return Number(version);
}

/** Brings the schema up to date. Only its owner can; any role can use one that is. */
export async function migrate(line: Line): Promise<void> {
  if ((await versionOf(line)) === MIGRATIONS.length) return;
  await line.query(`SELECT pg_advisory_lock(${LOCK})`);
  const from = await versionOf(line);
  const start = `CREATE SCHEMA IF NOT EXISTS remit;
    CREATE TABLE remit.version (version integer NOT NULL); INSERT INTO remit.version VALUES (0);`;
  // Statements that are sent together commit together.
  await line.query(`${from === 0 ? start : ''} ${MIGRATIONS.slice(from).join('')} ${FUNCTIONS}
    UPDATE remit.version SET version = ${MIGRATIONS.length}`);
  await line.query(`SELECT pg_advisory_unlock(${LOCK})`);
}
