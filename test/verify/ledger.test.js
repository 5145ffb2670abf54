import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { beforeAll, expect, test } from 'vitest';
import { LedgerKeys } from '../../src/ledger/keys.js';
import { SqliteStore } from '../../src/ledger/sqlite/store.js';
import { verifyLedger } from '../../src/ledger/verify-store.js';
import { Frontier, leafHash } from '../../src/records/merkle.js';
import { Engagement } from '../support/engagement.js';
import { append, decision } from '../support/fill-ledger.js';
import { REMIT, run, scratch } from '../support/run.js';

const SIZE = 13;
let original;
let saved;

beforeAll(async () => {
  original = await Engagement.authorized();
  await original.remit(
    'check',
    ...Array.from({ length: SIZE - 3 }, (_, at) => `host-${at}.lab.test`),
  );
  saved = join(scratch(), 'client.checkpoint');
  await original.must('checkpoint', '--out', saved);
});

/** A copy of the engagement, after `damage` has had its database. */
function damaged(damage) {
  const folder = scratch();
  cpSync(original.folder, folder, { recursive: true });
  // Without this note, the copy passes for an original and records no stop.
  rmSync(join(folder, '.remit/ledger.db-identity'));
  const db = new Database(join(folder, '.remit/ledger.db'));
  if (typeof damage === 'string') db.exec(damage);
  else damage(db, folder);
  db.close();
  return folder;
}

async function faultsOf(damage) {
  const store = await SqliteStore.open(join(damaged(damage), '.remit/ledger.db'));
  const { faults } = await verifyLedger(store);
  await store.close();
  return faults
    .filter(({ first }) => first !== null)
    .map(({ kind, first, last }) => `${kind} ${first}-${last}`);
}

const verify = (folder, ...flags) => run([...REMIT, '-C', folder, 'verify', ...flags]);

/** Writes the ledger anew, as someone who holds the operator's key could. */
function rewrite(edit, { sign = true } = {}) {
  return (db, folder) => {
    const rows = edit(db.prepare('SELECT leaf, control, filed FROM records').all());
    db.exec(`DELETE FROM records; ${sign ? 'DELETE FROM checkpoints' : ''}`);
    const tree = new Frontier();
    let prev = '';
    for (const [index, { leaf, control, filed = null }] of rows.entries()) {
      const text = JSON.stringify({ ...JSON.parse(leaf), index, prev });
      db.prepare('INSERT INTO records VALUES (?, ?, ?, ?, NULL)').run(index, text, control, filed);
      tree.append(leafHash(text));
      prev = leafHash(text).toString('base64');
    }
    db.prepare('UPDATE head SET size = ?, frontier = ?, last = ?').run(
      tree.size,
      tree.pack(),
      prev,
    );
    const { signer } = new LedgerKeys(join(folder, '.remit/keys'), false);
    if (sign)
      db.prepare('INSERT INTO checkpoints VALUES (?, ?)').run(
        tree.size,
        signer.sign(tree.size, tree.root()),
      );
  };
}

const editSeventh = (rows) =>
  rows.with(7, { ...rows[7], leaf: rows[7].leaf.replace('out_of_scope', 'ok') });

/** One refusal made into another, which no replay can see. */
const renameSeventh = (rows) =>
  rows.with(7, { ...rows[7], leaf: rows[7].leaf.replaceAll('host-', 'other-') });

test('an untouched ledger verifies, and says what that does not prove', async () => {
  expect(await verify(original.folder)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/13 records.*only that it is consistent/s),
  });
  expect((await verify(original.folder, '--checkpoint', saved)).stdout).toContain(
    'first 13 records are as they were',
  );
  const record = original.path(
    `evidence/authz-check-${new Date().toISOString().slice(0, 10).replaceAll('-', '')}.json`,
  );
  expect((await verify(original.folder, '--checkpoint', record)).stdout).toContain(
    'first 3 records are as they were',
  );
});

test('any one changed, dropped or moved record is named', async () => {
  for (let at = 0; at < SIZE; at++) {
    const one = `${at}-${at}`;
    for (const leaf of [
      `replace(leaf, '"time":"2', '"time":"1')`,
      "'junk'",
      `replace(leaf, '"index":', '"index":9')`,
    ]) {
      const edit = `UPDATE records SET leaf = ${leaf} WHERE idx = ${at}`;
      expect(await faultsOf(edit), leaf).toEqual([`changed ${one}`]);
    }
    expect(await faultsOf(`UPDATE records SET control = 1 - control WHERE idx = ${at}`)).toEqual([
      `changed ${one}`,
    ]);
    expect(await faultsOf(`DELETE FROM records WHERE idx = ${at}`)).toEqual([`dropped ${one}`]);
    if (at === SIZE - 1) continue;
    const swap = [
      [at, -1],
      [at + 1, at],
      [-1, at + 1],
    ].map(([from, to]) => `UPDATE records SET idx = ${to} WHERE idx = ${from}`);
    expect(await faultsOf(swap.join(';'))).toEqual([`reordered ${one}`]);
  }
});

test('a refusal that the index hides from the log is named', async () => {
  const folder = damaged((db) => {
    const sql = db.prepare("SELECT sql FROM sqlite_schema WHERE name = 'refusals'").pluck().get();
    db.exec(`DROP INDEX refusals; ${sql} AND idx <> 7`);
    db.unsafeMode().exec('PRAGMA writable_schema = ON');
    db.prepare("UPDATE sqlite_schema SET sql = ? WHERE name = 'refusals'").run(sql);
  });
  const { stdout } = await run([...REMIT, '-C', folder, 'log', '--refused']);
  expect(stdout.match(/^ *\d+/gm).map(Number)).toEqual([3, 4, 5, 6, 8, 9, 10, 11, 12]);
  expect(await verify(folder)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Record 7 '),
  });
});

test.each([
  ['a patch', "UPDATE records SET leaf = leaf || '-!x' WHERE idx = 15", 15],
  ["a patch's link", 'UPDATE records SET back = 3 WHERE idx = 15', 15],
  ['a base', "UPDATE records SET leaf = replace(leaf, 'ffuf', 'curl') WHERE idx = 10", 10],
])('a change to %s is named', async (_, sql, first) => {
  const engagement = await Engagement.authorized();
  await append(engagement, 14, () => decision());
  const path = engagement.path('.remit/ledger.db');
  const db = new Database(path);
  expect(db.prepare('SELECT back FROM records WHERE idx = 15').pluck().get()).toBe(5);
  db.exec(sql).close();
  const store = await SqliteStore.open(path);
  const found = (await verifyLedger(store)).faults;
  await store.close();
  expect(found[0]).toMatchObject({ kind: 'changed', first });
});

test('a dropped run of records is named, even with the gap closed', async () => {
  const folder = damaged(
    'DELETE FROM records WHERE idx BETWEEN 5 AND 8; UPDATE records SET idx = idx - 4 WHERE idx > 8',
  );
  expect(await verify(folder)).toMatchObject({
    status: 1,
    stdout: 'The ledger does not verify.\n  Records 5 to 8 are missing.\n',
  });
});

test("a rewrite without the key fails at the ledger's own checkpoint", async () => {
  expect(await faultsOf(rewrite(editSeventh, { sign: false }))).toEqual(['rewritten 3-12']);
  expect((await verify(damaged('DELETE FROM checkpoints'))).status).toBe(1);
});

test.each([
  ['a rewrite', renameSeventh, /Records 0 to 12 are not the ones that .*client\.checkpoint covers/],
  ['a truncation', (rows) => rows.slice(0, 9), /Records 9 to 12 are gone/],
  [
    'a record swapped for a later one',
    (rows) => [...rows.toSpliced(5, 1), rows[4], rows[4]],
    /at least one was rewritten/,
  ],
])(
  "%s made with the operator's key shows only against a saved checkpoint",
  async (_, edit, message) => {
    const folder = damaged(rewrite(edit));
    expect((await verify(folder)).status).toBe(0);
    expect(await verify(folder, '--checkpoint', saved)).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(message),
    });
  },
);

test('a saved checkpoint holds after more records, and after a trip through Windows', async () => {
  const folder = damaged(rewrite((rows) => rows));
  await run([...REMIT, '-C', folder, 'check', 'app.lab.test']);
  const mailed = join(folder, 'mailed.txt');
  writeFileSync(
    mailed,
    `\uFEFF${readFileSync(saved, 'utf8').replaceAll('\n', '\r\n')}\r\n`,
    'utf16le',
  );
  expect(JSON.parse((await verify(folder, '--checkpoint', mailed, '--json')).stdout)).toMatchObject(
    { ok: true, records: 14, witnessed: 13 },
  );
});

test('a client needs no key of the operator, and notices a ledger that was started afresh', async () => {
  const folder = damaged((_, copy) => rmSync(join(copy, '.remit/keys'), { recursive: true }));
  expect((await verify(folder, '--checkpoint', saved)).status).toBe(0);
  const other = await Engagement.authorized();
  expect(await verify(other.folder, '--checkpoint', saved)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('another key'),
  });
  writeFileSync(join(folder, '.remit/ledger.db'), 'not a database '.repeat(100));
  expect(await verify(folder)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('cannot be read'),
  });
});

test('many processes write one ledger with no gap or fork', async () => {
  const engagement = await Engagement.authorized();
  const input = 'app.lab.test\n'.repeat(5000);
  const results = await Promise.all(
    [1, 2, 3, 4].map(() => engagement.start(['check'], { input }).done),
  );
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
  expect(await engagement.json('verify')).toMatchObject({
    ok: true,
    records: 20_003,
    signed: 20_003,
  });
});
