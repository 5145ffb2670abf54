// A full disk, a lock and damaged files, each under a busy gate, counted at a real listener.
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { getThrough, hammer } from '../support/load.js';
import { must, REMIT, scratch, start } from '../support/run.js';
import { startTarget } from '../support/target.js';
import { unrecorded } from '../support/unrecorded.js';

const PAGE = 4096;
const DAMAGED = /It is damaged.*remit restore FILE/;

/** A proxy with one download that never ends. `move` may first put the engagement elsewhere. */
async function scene(move) {
  const target = await startTarget();
  const engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: [target.place],
  });
  await move?.(engagement);
  const proxy = await engagement.proxy();
  onTestFinished(() => void proxy.child.kill('SIGKILL'));
  const download = getThrough(proxy, `${target.url}/stream`);
  await expect.poll(() => target.requests.length).toBe(1);
  let sent = 0;
  const next = () => `${target.url}/${sent++}`;
  const paths = () => target.requests.map(({ url }) => url);
  return { target, engagement, proxy, download, next, paths };
}

async function expectShut({ target, proxy, download, next }, fix) {
  expect(await hammer(proxy, next)).toMatchObject({ refusal: 'unrecordable' });
  expect(await download).toEqual({ error: 'ECONNRESET' });
  await expect.poll(() => target.open).toBe(0);
  expect(proxy.seen.stderr).toMatch(fix);
}

async function expectNoStart({ target, engagement }, fix) {
  const before = target.connections;
  const results = await Promise.all([
    engagement.remit('proxy', '--port', '0', ...engagement.dns),
    engagement.remit('exec', ...engagement.dns, '--', 'curl', target.url),
  ]);
  expect(results.map(({ status }) => status)).toEqual([1, 125]);
  for (const { stderr } of results) expect(stderr).toMatch(fix);
  expect(target.connections).toBe(before);
}

async function expectNoStop({ engagement }, fix) {
  const { status, stderr } = await engagement.remit('stop');
  expect(stderr).toMatch(/STOPPED, BUT NOT RECORDED.*STOP now stops every gate/);
  expect([status, stderr]).toEqual([2, expect.stringMatching(fix)]);
}

/** The stop that could not be recorded holds when the store is back, until it is resumed. */
async function expectStillStopped({ engagement, proxy, next }) {
  await expect.poll(async () => (await getThrough(proxy, next())).refusal).toBe('stopped');
  await engagement.must('resume', ...engagement.dns);
  expect(await engagement.log('--type', 'stop')).toHaveLength(1);
}

/** The gate opens again before anything asks it to. */
async function expectRecovery({ engagement, proxy, next }) {
  await expect.poll(() => proxy.seen.stderr.match(/The gate is \w+/g).at(-1)).toMatch('open');
  expect(await getThrough(proxy, next())).toMatchObject({ status: 200 });
  expect(await proxy.end()).toMatchObject({ status: 0 });
  expect(await engagement.log('--type', 'cut')).not.toEqual([]);
  await engagement.must('verify');
}

const isRoot = process.getuid() === 0;
const NOBODY = isRoot ? ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'] : [];

test.for([
  ['root', []],
  ['an ordinary user', NOBODY],
])('a full disk, as %s', async ([who, user], { skip }) => {
  skip(who === 'root' && !isRoot, 'the tests are not run as root');
  const disk = scratch();
  const own = who === 'root' ? [] : ['--map-current-user', '--keep-caps'];
  const mount = `mount -t tmpfs -o size=4m tmpfs ${disk} && echo ready && exec cat`;
  const holder = start([...user, 'unshare', ...own, '--mount', 'sh', '-c', mount], {
    keepOpen: true,
  });
  onTestFinished(() => void holder.child.stdin.end());
  await holder.says(/ready/);
  const { pid } = holder.child;
  const entry = who === 'root' ? [] : ['--user', '--preserve-credentials'];
  const within = [...user, 'nsenter', '-t', String(pid), ...entry, '--mount'];
  const folder = join(disk, 'engagement');
  const outside = (path) => `/proc/${pid}/root${path}`;

  const here = await scene(async (engagement) => {
    await must(['chmod', '-R', 'a+rX', engagement.folder]);
    await must([...within, 'cp', '-r', engagement.folder, folder]);
    await must([...within, 'chmod', '-R', 'go=', folder]);
    engagement.command = [...within, ...REMIT, '-C', folder];
    // Without this note, the copy passes for an original and does not start stopped.
    await must([...within, 'rm', join(folder, '.remit/ledger.db-identity')]);
  });
  const filler = join(disk, 'filler');
  const fill = () => must([...within, 'sh', '-c', `! cat /dev/zero >>${filler}`]);
  const fix = /Free some disk space/;
  await fill();
  await expectShut(here, fix);
  expect(await here.engagement.json('status')).toMatchObject({
    state: 'unrecordable',
    message: expect.stringMatching(fix),
  });
  await expectNoStart(here, fix);
  await expectNoStop(here, fix);
  rmSync(outside(filler));
  await expectStillStopped(here);
  await expectRecovery(here);

  await fill();
  await expectNoStart(here, fix);
  await expectNoStop(here, fix);
  rmSync(outside(filler));
  await here.engagement.must('stop');
  const copy = join(scratch(), 'copy');
  await must(['cp', '-r', outside(folder), copy]);
  expect(await unrecorded(copy, here.paths())).toEqual([]);
});

test('a locked database', async () => {
  const here = await scene();
  const { engagement, target } = here;
  const other = new Database(engagement.path('.remit/ledger.db')).exec('BEGIN IMMEDIATE');
  const fix = /Another program holds its lock/;
  await Promise.all([expectShut(here, fix), expectNoStart(here, fix)]);
  expect(target.requests).toHaveLength(1);
  other.exec('ROLLBACK');
  await expectRecovery(here);
  expect(await unrecorded(engagement.folder, here.paths())).toEqual([]);

  other.exec('BEGIN IMMEDIATE');
  const stop = engagement.start(['stop']);
  await stop.says(/NOT RECORDED YET/);
  other.close();
  expect(await stop.done).toMatchObject({ status: 0 });
  expect((await engagement.json('status')).state).toBe('stopped');
});

test.for([
  ['header', () => [0, 100]],
  ['middle pages', (size) => [PAGE, size - PAGE]],
])('a database with its %s overwritten', async ([, span]) => {
  const here = await scene();
  const { engagement, target } = here;
  const path = engagement.path('.remit/ledger.db');
  // A page that is still in the log is read from there.
  const db = new Database(path);
  expect(db.pragma('wal_checkpoint(TRUNCATE)')).toMatchObject([{ busy: 0 }]);
  db.close();
  const damage = () => {
    const sound = readFileSync(path);
    writeFileSync(path, Buffer.from(sound).fill(0xa5, ...span(sound.length)), { flag: 'r+' });
    return () => writeFileSync(path, sound, { flag: 'r+' });
  };
  const mend = damage();
  expect(await getThrough(here.proxy, here.next())).toMatchObject({ refusal: 'unrecordable' });
  await expectShut(here, DAMAGED);
  await expectNoStop(here, DAMAGED);
  expect(target.requests).toHaveLength(1);
  mend();
  await expectStillStopped(here);
  await expectRecovery(here);
  expect(await unrecorded(engagement.folder, here.paths())).toEqual([]);

  await engagement.must('backup', '--out', 'backup');
  damage();
  await expectNoStart(here, DAMAGED);
  expect((await engagement.must('status')).stdout).toMatch(/^Ledger +cannot be read/m);
  await engagement.must('restore', 'backup');
  expect(await unrecorded(engagement.folder, here.paths())).toEqual([]);
});

test('a log that is cut short under a gate', async () => {
  const here = await scene();
  const log = here.engagement.path('.remit/ledger.db-wal');
  await hammer(here.proxy, (count) => count < 50 && here.next());
  const [whole, arrived] = [readFileSync(log), here.target.requests.length];
  truncateSync(log, whole.length >> 1);
  expect(await getThrough(here.proxy, here.next())).toMatchObject({ refusal: 'unrecordable' });
  await expectShut(here, DAMAGED);
  await expectNoStart(here, DAMAGED);
  await expectNoStop(here, DAMAGED);
  expect(here.target.requests).toHaveLength(arrived);
  writeFileSync(log, whole, { flag: 'r+' });
  await expectStillStopped(here);
  await expectRecovery(here);
  expect(await unrecorded(here.engagement.folder, here.paths())).toEqual([]);
});

test('a log that is cut short after a kill loses its tail, which a kept checkpoint shows', async () => {
  const { engagement, proxy, next, paths } = await scene();
  await hammer(proxy, (count) => count < 50 && next());
  const kept = engagement.write('kept', (await engagement.must('checkpoint')).stdout);
  proxy.child.kill('SIGKILL');
  await proxy.done;
  const log = engagement.path('.remit/ledger.db-wal');
  truncateSync(log, statSync(log).size >> 1);
  const before = paths().length;
  await engagement.sh(`curl -s ${next()}`);
  expect(paths()).toHaveLength(before + 1);
  expect(await unrecorded(engagement.folder, paths().slice(before))).toEqual([]);
  await engagement.must('verify');
  expect((await engagement.remit('verify', '--checkpoint', kept)).status).toBe(1);
});

test('a log that loses a stop after a kill keeps the gate shut, until someone accepts the loss', async () => {
  const { engagement, proxy, next, paths } = await scene();
  await hammer(proxy, (count) => count < 50 && next());
  await engagement.must('stop');
  proxy.child.kill('SIGKILL');
  await proxy.done;
  const log = engagement.path('.remit/ledger.db-wal');
  truncateSync(log, statSync(log).size >> 1);
  const before = paths().length;
  expect(await engagement.sh(`curl -s ${next()}`)).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/has lost records \d+ to \d+.*delete ledger.db-synced/),
  });
  expect(paths()).toHaveLength(before);
  rmSync(engagement.path('.remit/ledger.db-synced'));
  await engagement.sh(`curl -s ${next()}`);
  expect(paths(), 'the control').toHaveLength(before + 1);
});
