import { join } from 'node:path';
import Database from 'better-sqlite3';
import fc from 'fast-check';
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

function appendLeaves(store, leaves, more = {}) {
  return store.transact({ controlFrom: 0 }, ({ head }) => ({
    rows: leaves.map((leaf, at) => ({ index: head.size + at, leaf, control: false, filed: null })),
    head: { ...head, size: head.size + leaves.length },
    ...more,
  }));
}

const leavesIn = async (store, from, more = {}) =>
  (await store.rows({ from, limit: 9999, ...more })).map(({ leaf }) => leaf);

test('records that resemble each other come back exactly, from two writers', async () => {
  const path = join(scratch(), 'ledger.db');
  const stores = [await SqliteStore.open(path), await SqliteStore.open(path)];
  const piece = fc.constantFrom('aa', 'ab', 'ba', 'é ', '😀', '😁', '🤖', '\0\n');
  const alike = fc
    .tuple(fc.array(piece, { minLength: 6, maxLength: 6 }), fc.constantFrom(0, 20, 200))
    .map(([pieces, gap]) => pieces.join('-'.repeat(gap)));
  const leaves = fc.sample(alike, { numRuns: 3000, seed: 1 });
  for (let at = 0; at < leaves.length; at += 100)
    await appendLeaves(stores[(at / 100) % 2], leaves.slice(at, at + 100));
  expect(await leavesIn(stores[0], 0)).toEqual(leaves);
  expect(await leavesIn(stores[1], 2950)).toEqual(leaves.slice(2950));
  expect(await leavesIn(stores[1], 2999, { backwards: true })).toEqual(leaves.toReversed());
  const stored = new Database(path).prepare('SELECT sum(octet_length(leaf)) FROM records');
  expect(stored.pluck().get()).toBeLessThan(leaves.join('').length / 3);
});

test('a record is never stored against one that was rolled back', async () => {
  const store = await SqliteStore.open(join(scratch(), 'ledger.db'));
  const item = { index: 0, seed: Buffer.of(1), sealed: Buffer.of(2) };
  const [lost, other, next] = ['a', 'bb', 'c'].map((start) => start + '-'.repeat(50));
  await appendLeaves(store, ['first']);
  await expect(appendLeaves(store, [lost], { items: [item, item] })).rejects.toThrow();
  await appendLeaves(store, [other, next]);
  expect(await leavesIn(store, 1)).toEqual([other, next]);
});

test('a patch is never taken for a refusal', async () => {
  const store = await SqliteStore.open(join(scratch(), 'ledger.db'));
  const start = `{"message":"${'-'.repeat(60)}","reason":"ok",`;
  const leaves = ['-'.repeat(17), '"type":"decision"'].map((end) => `${start}${end}}`);
  await appendLeaves(store, ['first', ...leaves]);
  expect(await leavesIn(store, 0, { refused: true })).toEqual([]);
});

test('long records, and those of every length about the limit of a patch, come back exactly', async () => {
  const store = await SqliteStore.open(join(scratch(), 'ledger.db'));
  const leaves = [3999, 4000, 4001, 70_000].flatMap((length) =>
    ['é', '\uffff', '\ufeff'].flatMap((odd) => [odd.padEnd(length), odd.padStart(length)]),
  );
  await appendLeaves(store, ['first', ...leaves]);
  expect(await leavesIn(store, 1)).toEqual(leaves);
});
