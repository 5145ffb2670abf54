// Opening a store, and the private files beside it.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { engagementAt } from '../../src/base/engagement.js';
import { DamagedStore, withLedger, withStore } from '../../src/ledger/open.js';
import { privateFile } from '../../src/ledger/private-file.js';
import { SqliteStore } from '../../src/ledger/sqlite/store.js';
import { Engagement } from '../support/engagement.js';
import { inForce, spyOn } from '../support/gate.js';
import { scratch } from '../support/run.js';

const failing = (code) => () => {
  throw Object.assign(new Error(code), { code });
};

test("a store's failure is given its cause and fix, any other error is left alone, and the store is closed", async () => {
  const { at } = await inForce();
  const closed = spyOn(SqliteStore.prototype, 'close');
  for (const open of [withLedger, withStore]) {
    await expect(open(at, failing('SQLITE_FULL'))).rejects.toThrow(/^The ledger in .*SQLITE_FULL/);
    await expect(open(at, failing('OTHER'))).rejects.toThrow(/^OTHER$/);
    await expect(open(engagementAt(join(scratch(), 'none')), () => {})).rejects.toThrow(
      /^There is no ROE/,
    );
  }
  await expect(withStore(at, () => JSON.parse('{'))).rejects.toThrow(DamagedStore);
  expect(closed).toHaveBeenCalledTimes(5);
  writeFileSync(join(at.private, 'ledger.db'), 'not a database'.repeat(99));
  await expect(withStore(at, () => {})).rejects.toThrow(DamagedStore);
  await expect(withLedger(at, () => {})).rejects.toThrow('It is damaged');
  const fresh = engagementAt(new Engagement().folder);
  await expect(withStore(fresh, () => {})).rejects.toThrow('There is no ledger');
  expect(existsSync(fresh.private)).toBe(false);
});

test('a private file is made once', async () => {
  const { at } = await inForce();
  const make = vi.fn(async () => 'made');
  for (const _ of [1, 2])
    expect(readFileSync(await privateFile(at, 'x', make), 'utf8')).toBe('made');
  expect(make).toHaveBeenCalledTimes(1);
});
