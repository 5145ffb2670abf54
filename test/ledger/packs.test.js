import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { destroyItems } from '../../src/casework/evidence/destroy.js';
import { Vault } from '../../src/casework/evidence/vault.js';
import { Ledger } from '../../src/ledger/ledger.js';
import { ItemOpener } from '../../src/ledger/packs.js';
import { foundIn, tracesOf } from '../support/remains.js';
import { scratch } from '../support/run.js';

const CAPTURE = { type: 'capture', kind: 'http', of: 0, digest: '' };
const WORDS = ['one', 'two', '', 'four', 'five'];

async function withCaptures(contents = WORDS) {
  const folder = scratch();
  const [ledger, other] = [await Ledger.open(folder), await Ledger.open(folder)];
  onTestFinished(() => Promise.all([ledger.close(), other.close()]));
  const ids = await ledger.write((tx) => contents.map((it) => tx.append(CAPTURE, Buffer.from(it))));
  const read = () => Promise.all(ids.map(async (id) => (await other.attachment(id))?.toString()));
  return { folder, ledger, other, ids, read };
}

const destroyRestricted = (ledger) =>
  ledger.record({ type: 'destruction', cause: 'overdue', class: 'restricted', count: 0 });

test('captures of any size are each read back, and small ones share a seal', async () => {
  const contents = [...WORDS, 'x'.repeat(70_000), ...Array(20).fill('y'.repeat(9000))];
  const { ledger, ids, read } = await withCaptures(contents);
  expect(await read()).toEqual(contents);
  expect([...(await ledger.attachments(ids, String)).values()]).toEqual(contents);
  const seals = (await ledger.store.items(-1)).filter(({ sealed }) => sealed.length > 0);
  expect(seals).toHaveLength(5);
  expect((await ledger.census()).get('restricted')).toBe(contents.length);
});

test.each([0, 3])('destroying capture %i erases its pack, and keeps the others', async (at) => {
  const { folder, ledger, ids, read } = await withCaptures();
  await read();
  const traces = await tracesOf(ledger.store, [ids[0]]);
  expect(foundIn(folder, traces)).toEqual(traces);
  await destroyItems(ledger, [ids[at]]);
  expect(await read()).toEqual(WORDS.with(at, undefined));
  expect(foundIn(folder, traces)).toEqual([]);
});

test.each([0, 3])('capture %i, once public, outlives its pack', async (at) => {
  const { folder, ledger, ids, read } = await withCaptures();
  const traces = await tracesOf(ledger.store, [ids[0]]);
  await ledger.record({ type: 'classification', item: ids[at], class: 'public' });
  await destroyRestricted(ledger);
  expect(await read()).toEqual(WORDS.map((word, place) => (place === at ? word : undefined)));
  expect(foundIn(folder, traces)).toEqual([]);
});

test('a write that names a capture without separating it is refused', async () => {
  const { ledger, ids, read } = await withCaptures();
  const event = { type: 'destruction', cause: 'asked', count: 1, items: [ids[1]] };
  await expect(ledger.write((tx) => tx.append(event))).rejects.toThrow('pack');
  expect(await read()).toEqual(WORDS);
});

test('a reader or a separation that is overtaken brings nothing back', async () => {
  const { ledger, other, ids, read } = await withCaptures();
  const opener = () => new ItemOpener(other.store, other.keys.vault);
  const [stale, gone] = [await other.store.item(ids[3]), await other.store.item(ids[1])];
  const resealed = await opener().separated(stale);
  await destroyItems(ledger, [ids[1]]);
  expect([String(await opener().open(stale)), await opener().open(gone)]).toEqual(['four', null]);
  await other.write(() => {}, { resealed });
  expect(await read()).toEqual(WORDS.with(1, undefined));
});

test.each([
  "UPDATE items SET seed = x'0002' WHERE idx = 4",
  'UPDATE items SET seed = substr(seed, 1, 32) WHERE idx = 1',
  'UPDATE items SET sealed = substr(sealed, 2) WHERE idx = 1',
  'DELETE FROM items WHERE idx = 1',
])('no other content is given after %s', async (sql) => {
  const { folder, other } = await withCaptures();
  new Database(join(folder, 'ledger.db')).exec(sql).close();
  await expect(other.attachment(4)).rejects.toThrow();
});

test('a damaged pack is named as such, harms no other, and goes with its class', async () => {
  const { folder, ledger, ids } = await withCaptures();
  const after = await ledger.write((tx) => WORDS.map((it) => tx.append(CAPTURE, Buffer.from(it))));
  const [seed] = await tracesOf(ledger.store, [ids[0]]);
  const damage = 'UPDATE items SET sealed = substr(sealed, 2) WHERE idx = 1';
  new Database(join(folder, 'ledger.db')).exec(damage).close();
  const vault = await Vault.open(ledger);
  for (const id of [ids[0], ids[3]]) {
    await expect(vault.get(id)).rejects.toThrow(`record ${ids[0]} is damaged`);
    await expect(destroyItems(ledger, [id])).rejects.toThrow(`record ${ids[0]} is damaged`);
  }
  expect((await ledger.census()).get('restricted')).toBe(10);
  expect([...(await ledger.attachments([...ids, ...after], String)).values()]).toEqual(WORDS);
  await destroyRestricted(ledger);
  expect(foundIn(folder, [seed])).toEqual([]);
});

test('a pack that was taken apart by a process that then died is erased by the next', async () => {
  const { folder, ledger, other, ids, read } = await withCaptures();
  const traces = await tracesOf(ledger.store, [ids[0]]);
  await ledger.separate([ids[1]]);
  expect(await read()).toEqual(WORDS);
  await destroyItems(other, [ids[1]]);
  expect(await read()).toEqual(WORDS.with(1, undefined));
  expect(foundIn(folder, traces)).toEqual([]);
});
