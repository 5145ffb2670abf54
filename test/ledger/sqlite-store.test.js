import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { SqliteStore } from '../../src/ledger/sqlite/store.js';
import { scratch } from '../support/run.js';
import { storeContract } from './store-contract.js';

storeContract(() => {
  const path = join(scratch(), 'ledger.db');
  return () => SqliteStore.open(path);
});

test('a store of a later format is refused', async () => {
  const path = join(scratch(), 'ledger.db');
  new Database(path).exec('PRAGMA user_version = 99').close();
  await expect(SqliteStore.open(path)).rejects.toThrow('newer Remit');
});
