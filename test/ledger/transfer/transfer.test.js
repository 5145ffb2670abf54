import { randomBytes } from 'node:crypto';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../../dist/base/engagement.js';
import { withLedger, withStore } from '../../../dist/ledger/open.js';
import { PostgresStore } from '../../../dist/ledger/postgres/postgres-store.js';
import { SqliteStore } from '../../../dist/ledger/sqlite/store.js';
import { readArchive, writeArchive } from '../../../dist/ledger/transfer/archive.js';
import { backUp } from '../../../dist/ledger/transfer/backup.js';
import { decryptFile } from '../../../dist/ledger/transfer/encryption.js';
import { moveStore } from '../../../dist/ledger/transfer/move.js';
import { meterPages, partsOf } from '../../../dist/ledger/transfer/parts.js';
import { fenceOf, openPlace } from '../../../dist/ledger/transfer/places.js';
import { restore } from '../../../dist/ledger/transfer/restore.js';
import { backupPassphrase } from '../../../dist/ledger/transfer/saved-passphrase.js';
import { Engagement, fromNow, NO_DNS, UNLIMITED } from '../../support/engagement.js';
import { getThrough, hammer, until } from '../../support/load.js';
import { PASSWORD, startPostgres } from '../../support/postgres.js';
import { foundIn, tracesOf } from '../../support/remains.js';
import { must, REMIT, run, scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

vi.setConfig({ testTimeout: 180_000, hookTimeout: 120_000 });

let postgres;
beforeAll(async () => {
  postgres = await startPostgres({ settings: { fsync: 'off' } });
  await postgres.sql('CREATE DATABASE second');
  vi.stubEnv('PGPASSWORD', PASSWORD);
});
afterAll(() => postgres.stop());

const record = (at, event) => withLedger(at, (ledger) => ledger.record(event));
const fresh = () => engagementAt(join(scratch(), 'new'));
const backupOf = async (at) => (await backUp(at, join(scratch(), 'backup'), backupPassphrase)).file;

/** Adds items, of which the first is public and the rest restricted, and a meter. */
const fill = (at, count = 3, bytes = 64) =>
  withLedger(at, (ledger) =>
    ledger.write((turn) => {
      turn.setMeter('spent', '7');
      const event = (n) => ({
        type: 'evidence',
        kind: 'file',
        class: n ? 'restricted' : 'public',
        digest: '',
      });
      return Array.from({ length: count }, (_, n) => turn.append(event(n), randomBytes(bytes)));
    }),
  );

async function bare(...sizes) {
  const at = engagementAt(scratch());
  writeFileSync(at.roe, 'engagement_id: BARE\n');
  return [at, await fill(at, ...sizes)];
}

const contents = (at) =>
  withStore(at, async (store) => {
    const all = { rows: [], checkpoints: [], items: [], meters: [] };
    for await (const part of partsOf(store, 0, Number.POSITIVE_INFINITY))
      for (const [kind, page] of Object.entries(part)) all[kind].push(...page);
    for await (const page of meterPages(store)) all.meters.push(...page);
    all.items = all.items.map(
      (it) => `${it.index} ${it.class} ${it.seed.toString('hex')} ${it.sealed.toString('hex')}`,
    );
    return all;
  });
const itemsOf = async (at) => (await contents(at)).items.map((item) => Number.parseInt(item, 10));

test('a ledger of many pages goes round three stores unchanged, and leaves no evidence behind', async () => {
  const [at, ids] = await bare(2100, 100);
  await fill(at, 3, 3 * 2 ** 20);
  const before = await contents(at);
  expect(before.items).toHaveLength(2103);
  const traces = await withStore(at, (store) => tracesOf(store, ids.slice(0, 5)));
  expect(foundIn(at.folder, traces)).toHaveLength(15);
  const { root } = await moveStore(at, postgres.url());
  expect(foundIn(at.folder, [...traces, PASSWORD])).toEqual([]);
  const copy = fresh();
  cpSync(at.folder, copy.folder, { recursive: true });

  expect((await moveStore(at, postgres.url('second'))).root).toBe(root);
  expect(await itemsOf(copy)).toEqual([]);
  await expect(fill(copy)).rejects.toThrow(
    `has moved to postgres://owner@127.0.0.1:${postgres.port}/second`,
  );
  await expect(moveStore(copy, 'sqlite')).rejects.toThrow('cannot follow');
  expect(await moveStore(copy, postgres.url('second'))).toMatchObject({
    outcome: 'followed',
    root,
  });

  expect((await moveStore(at, 'sqlite')).root).toBe(root);
  expect(await contents(at)).toEqual(before);
  await expect(fill(copy)).rejects.toThrow('has moved to SQLite');
  await fill(at);
});

test('a move that dies after any commit leaves at most one store open, and is finished by running it again', async () => {
  const [at] = await bare();
  const origin = await withLedger(at, async (ledger) => ledger.keys.signer.origin);
  let left = Number.POSITIVE_INFINITY;
  for (const { prototype } of [SqliteStore, PostgresStore]) {
    const { transact } = prototype;
    vi.spyOn(prototype, 'transact').mockImplementation(async function (...args) {
      if (left > 0) await transact.apply(this, args);
      if (--left <= 0) throw new Error('killed');
    });
  }
  onTestFinished(() => vi.restoreAllMocks());
  const places = [postgres.url(), 'sqlite'];
  const open = async (place) => {
    const store = await openPlace(at, place, origin, false);
    return Promise.all([fenceOf(store), store.head()])
      .then(([fence, head]) => !fence && head.size > 0)
      .finally(() => store.close());
  };
  for (let commits = 1; commits <= 8; commits++) {
    for (const place of places) {
      await fill(at, 1);
      const before = await contents(at);
      left = commits;
      await expect(moveStore(at, place)).rejects.toThrow('killed');
      left = Number.POSITIVE_INFINITY;
      expect(await Promise.all(places.map(open))).not.toEqual([true, true]);
      await moveStore(at, place);
      expect(await Promise.all(places.map(open))).toEqual(places.map((each) => each === place));
      expect(await contents(at)).toEqual(before);
    }
  }
  left = 5;
  await expect(moveStore(at, places[0])).rejects.toThrow('killed');
  left = Number.POSITIVE_INFINITY;
  await expect(fill(at)).rejects.toThrow('is being moved');
  expect((await moveStore(at, 'sqlite')).notes).toEqual([expect.stringContaining('is undone')]);
  await fill(at);
});

test('a destination with another history, or in use, is refused', async () => {
  const [[at], twin, fork] = [await bare(), fresh(), fresh()];
  for (const { folder } of [twin, fork]) cpSync(at.folder, folder, { recursive: true });
  await moveStore(at, postgres.url());
  await expect(moveStore(twin, postgres.url())).rejects.toThrow('in use');
  await Promise.all([fill(at, 1), fill(fork, 2).then(() => fill(fork))]);
  await record(at, { type: 'stop', why: 'only here' });
  await expect(moveStore(fork, postgres.url())).rejects.toThrow('different history');
  await fill(fork);
});

test('with a gate running: backup, a refused rollback, a move that cuts it off, and a restore', async () => {
  const target = await startTarget();
  const engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: [target.place],
  });
  const withPassword = ['env', `PGPASSWORD=${PASSWORD}`];
  engagement.command.unshift(...withPassword);
  const files = [];
  for (const place of [postgres.url(), 'sqlite']) {
    const proxy = await engagement.proxy();
    onTestFinished(() => proxy.child.kill('SIGKILL'));
    const seen = target.requests.length;
    const stream = getThrough(proxy, `${target.url}/stream`);
    const load = hammer(proxy, () => target.url, { threads: 1 });
    await until(() => target.requests.length > seen + 5);
    const file = join(scratch(), 'backup');
    files.push(file);
    expect((await engagement.must('backup', '--out', file)).stdout).toContain(
      'keys and its evidence',
    );
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readFileSync(file).includes(PASSWORD)).toBe(false);
    const rollback = await engagement.remit('restore', file);
    expect(rollback, rollback.stderr).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('ahead of the backup'),
    });
    const { stdout } = await engagement.must('store', 'move', place);
    expect(stdout).toMatch(/Merkle root \S{44}/);
    expect(stdout).not.toContain(PASSWORD);
    expect((await load).refusal).toBe('unrecordable');
    expect(await stream).toEqual({ error: 'ECONNRESET' });
    expect(target.requests.slice(seen).map(({ url }) => url)).toContain('/stream');
    const reached = target.requests.length;
    expect((await getThrough(proxy, target.url)).refusal).toBe('unrecordable');
    expect(target.requests).toHaveLength(reached);
    await proxy.end();
  }
  const allowed = (await contents(engagementAt(engagement.folder))).rows.filter(
    ({ leaf }) => JSON.parse(leaf).scope_ref && JSON.parse(leaf).stage === 'request',
  );
  expect(allowed.length).toBeGreaterThanOrEqual(target.requests.length);

  rmSync(engagement.folder, { recursive: true });
  const remit = [...withPassword, ...REMIT, '-C', fresh().folder];
  const { stdout } = await must([...remit, 'restore', files[1], '--store', postgres.url('second')]);
  expect(stdout).toMatch(/restricted items came back.*No sound later ledger/);
  expect(await run([...remit, 'check', target.url])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('restored from a backup'),
  });
  await must([...remit, 'resume', ...NO_DNS]);
  await must([...remit, 'check', target.url]);
  await must([...remit, 'verify']);
});

test('what a later ledger shows destroyed stays gone, and otherwise the restore is on record', async () => {
  const [at, [open, asked, spared, swept]] = await bare(4);
  const file = await backupOf(at);
  await record(at, { type: 'destruction', cause: 'asked', count: 1, items: [asked] });
  await record(at, { type: 'classification', item: spared, class: 'redacted' });
  await record(at, { type: 'destruction', cause: 'overdue', count: 1, class: 'restricted' });
  const [near, far] = [fresh(), fresh()];
  expect(await restore(file, near)).toMatchObject({ destroyed: 2, checked: [at.private] });
  expect(await itemsOf(near)).toEqual([open, spared]);
  await expect(restore(file, near)).resolves.toMatchObject({ outcome: 'current' });

  renameSync(at.folder, fresh().folder);
  expect(await restore(file, far)).toMatchObject({ restricted: 3, checked: [] });
  expect(await itemsOf(far)).toEqual([open, asked, spared, swept]);
  const { rows, meters } = await contents(far);
  expect(JSON.parse(rows.at(-1).leaf)).toMatchObject({ type: 'restore', restricted: 3 });
  expect(meters).toEqual([['spent', '7']]);
});

const addCaptures = (at, words) =>
  withLedger(at, (ledger) => {
    const event = { type: 'capture', kind: 'http', of: 0, digest: '' };
    return ledger.write((tx) => words.map((word) => tx.append(event, Buffer.from(word))));
  });
const wordsIn = (at, ids) =>
  withLedger(at, async (ledger) => [...(await ledger.attachments(ids, String)).values()]);

test('captures that were sealed together are moved, restored and destroyed one by one', async () => {
  const [at] = await bare();
  const ids = await addCaptures(at, ['one', 'two', 'three']);
  const file = await backupOf(at);
  await moveStore(at, postgres.url());
  expect(await wordsIn(at, ids)).toEqual(['one', 'two', 'three']);
  await record(at, { type: 'destruction', cause: 'asked', count: 1, items: [ids[0]] });
  expect(await wordsIn(at, ids)).toEqual(['two', 'three']);
  await moveStore(at, 'sqlite');
  const again = fresh();
  expect(await restore(file, again)).toMatchObject({ destroyed: 1 });
  expect(await wordsIn(again, ids)).toEqual(['two', 'three']);
});

test('a backup has a version that release 0.1, which knows no packs, refuses as newer', async () => {
  const [[at], plain] = [await bare(), join(scratch(), 'plain')];
  await decryptFile(await backupOf(at), plain, backupPassphrase());
  const text = readFileSync(plain, 'latin1');
  expect(text.slice(0, 15)).toBe('remit-backup 2\n');
  writeFileSync(plain, text.replace('2', '3'), 'latin1');
  await expect(restore(plain, fresh())).rejects.toThrow('newer Remit');
});

test('a backup starts again if a pack is taken apart between two of its pages', async () => {
  const [at] = await bare();
  const ids = await addCaptures(at, Array(600).fill('word'));
  const { items } = SqliteStore.prototype;
  vi.spyOn(SqliteStore.prototype, 'items').mockImplementation(async function (above) {
    if (above > 0) await withLedger(at, (ledger) => ledger.separate([ids[0]]));
    return items.call(this, above);
  });
  onTestFinished(() => vi.restoreAllMocks());
  const file = await backupOf(at);
  vi.restoreAllMocks();
  const again = fresh();
  await restore(file, again);
  expect((await contents(again)).items).toEqual((await contents(at)).items);
});

test('what has fallen due since the backup comes back locked', async () => {
  const [at, ids] = await bare();
  const retention = {
    window_end: null,
    restricted_until: fromNow(3600),
    redacted_tail_days: 1,
    ledger_years: 1,
  };
  await record(at, { type: 'authorization', retention });
  const [file, again] = [await backupOf(at), fresh()];
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 7_200_000 });
  onTestFinished(() => vi.useRealTimers());
  expect(await restore(file, again)).toMatchObject({ restricted: 2, overdue: 2 });
  expect(await itemsOf(again)).toEqual(ids);
});

test('a damaged store is kept aside, on either side, and a live database is joined and not forked', async () => {
  const [at, ids] = await bare();
  const file = await backupOf(at);
  writeFileSync(join(at.private, 'ledger.db'), 'no longer a database');
  const { aside } = await restore(file, at);
  expect(readFileSync(join(aside, '.remit/ledger.db'), 'utf8')).toBe('no longer a database');
  expect(await itemsOf(at)).toEqual(ids);

  await moveStore(at, postgres.url());
  const [shared, laptop] = [await backupOf(at), fresh()];
  expect((await restore(shared, laptop)).outcome).toBe('current');
  expect(existsSync(laptop.folder)).toBe(false);
  await restore(shared, laptop, { filesOnly: true });
  await record(laptop, { type: 'destruction', cause: 'asked', count: 1, items: [ids[1]] });

  await postgres.sql(
    'DELETE FROM remit.records WHERE idx = 2 AND ledger = (SELECT max(id) FROM remit.ledgers)',
  );
  expect(await restore(shared, at)).toMatchObject({ outcome: 'restored', destroyed: 1 });
  await expect(fill(laptop)).rejects.toThrow('has moved to SQLite');
  await fill(at);
});

test('a bad backup, or a folder that holds something else, is refused with nothing changed', async () => {
  const [[at], [other]] = [await bare(), await bare()];
  const file = await backupOf(at);
  await expect(backUp(at, file)).rejects.toThrow('it exists');
  await expect(restore(file, other)).rejects.toThrow('another engagement');
  expect(readdirSync(other.folder).sort()).toEqual(['.remit', 'roe.yaml']);

  const plain = join(scratch(), 'plain');
  await decryptFile(file, plain, backupPassphrase());
  const [bytes, bad, into] = [readFileSync(plain), join(scratch(), 'bad'), fresh()];
  const refused = async (why) => {
    await expect(restore(bad, into)).rejects.toThrow(why);
    expect(existsSync(into.folder)).toBe(false);
    rmSync(bad);
  };
  for (const at of [15, 16, bytes.length >> 1, bytes.length - 32, bytes.length - 1]) {
    writeFileSync(bad, bytes.subarray(0, at));
    await refused('damaged');
    writeFileSync(
      bad,
      bytes.map((byte, place) => (place === at ? byte ^ 1 : byte)),
    );
    await refused('damaged');
  }
  const emptied = (item) => ({ ...item, sealed: Buffer.alloc(0) });
  const edits = [
    ['Use another copy', (entry) => (entry.items ? { items: entry.items.map(emptied) } : entry)],
    ['does not verify', (entry) => (entry.rows ? { rows: entry.rows.slice(0, -1) } : entry)],
    [
      "not an engagement's",
      (entry) => (entry.file ? { ...entry, file: 'evidence/../../x' } : entry),
    ],
  ];
  for (const [why, edit] of edits) {
    const entries = [];
    for await (const entry of readArchive(plain)) entries.push(edit(entry));
    await writeArchive(bad, entries, backupPassphrase());
    await refused(why);
  }
});

test('a database takes no second ledger for an engagement ID, by a move or a restore', async () => {
  const made = () =>
    Engagement.authorized({ engagement_id: 'TWICE', in_scope_targets: ['127.0.0.1'] });
  const [first, second] = (await Promise.all([made(), made()])).map(({ folder }) =>
    engagementAt(folder),
  );
  await moveStore(first, postgres.url());
  const taken = 'already has another ledger for TWICE';
  await expect(moveStore(second, postgres.url())).rejects.toThrow(taken);
  await fill(second);
  const into = fresh();
  await expect(restore(await backupOf(second), into, { named: postgres.url() })).rejects.toThrow(
    taken,
  );
  expect(existsSync(into.folder)).toBe(false);
  await moveStore(first, 'sqlite');
  expect((await moveStore(first, postgres.url())).outcome).toBe('moved');
});

test('status does not count the records of a database that is down', async () => {
  const [at] = await bare();
  await moveStore(at, postgres.url());
  const status = async (...flags) =>
    (await must([...REMIT, '-C', at.folder, 'status', ...flags], { env: { PGPASSWORD: PASSWORD } }))
      .stdout;
  expect(await status()).toMatch(/^Ledger +4 records/m);
  await postgres.stop();
  onTestFinished(() => postgres.start());
  expect(await status()).toMatch(/^Ledger +cannot be read/m);
  expect(JSON.parse(await status('--json')).records).toBeNull();
});
