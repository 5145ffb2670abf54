// Gates on PostgreSQL that are killed, and that are cut off from it while someone stops the team.
// All is counted at the target. CRASH_ROUNDS and CRASH_SEED change the run.
// @timed
import { createHash } from 'node:crypto';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { startDistance } from '../support/distance.js';
import { UNLIMITED } from '../support/engagement.js';
import { getThrough, hammer, sleep, until } from '../support/load.js';
import { founded, joined, teamDatabase } from '../support/members.js';
import { PASSWORD } from '../support/postgres.js';
import { startTarget } from '../support/target.js';
import { unrecorded } from '../support/unrecorded.js';

const KILLS = Number(process.env.CRASH_ROUNDS ?? 8);
const PARTITIONS = Math.max(3, Math.round(KILLS / 20));
const SEED = process.env.CRASH_SEED ?? '1';
const LOAD_MS = 400;
/** A gate that hears nothing from its database for this long closes. */
const LEASE_MS = 3000;
let database;

beforeAll(async () => {
  database = await teamDatabase();
});
afterAll(() => database?.stop());

/** In [0, 1). */
const draw = (round) =>
  createHash('sha256').update(`${SEED} ${round}`).digest().readUInt32BE() / 2 ** 32;

/** One machine beside the database, and one at the end of a path of 40 ms. */
async function startTeam(id) {
  const [target, path] = [await startTarget(), await startDistance(database.port, 40)];
  onTestFinished(path.close);
  const roe = { ...UNLIMITED, engagement_id: id, in_scope_targets: [target.place] };
  const near = await founded(database.gateUrl, roe);
  const far = await joined(near, 'beta');
  far.command.splice(1, 0, `REMIT_STORE=${path.url(database.gateUrl)}`);
  return { target, path, near, far };
}

/** A proxy whose records and paths both bear the round's name. Resolves once its traffic arrives. */
async function underLoad(member, target, round) {
  const named = Object.create(member);
  named.command = member.command.map((word) => word.replace(/^(REMIT_OPERATOR=).*/, `$1${round}`));
  const proxy = await named.proxy();
  onTestFinished(() => void proxy.child.kill('SIGKILL'));
  const urlOf = (count) => !proxy.child.killed && `${target.url}/${round}/${count}`;
  // Threads that start apart keep several commits on their way.
  const threads = [0, 1, 2, 3].map((at) =>
    sleep(at * 11).then(() => hammer(proxy, (count) => urlOf(`${at}-${count}`), { threads: 2 })),
  );
  await until(() => target.requests.findLast(({ url }) => url.startsWith(`/${round}/`)));
  return { ...proxy, load: Promise.all(threads) };
}

async function expectAllRecorded({ near, target }) {
  await expect.poll(() => target.open).toBe(0);
  await near.must('verify');
  await (await fetch(`${target.url}/0/around-the-gate`)).text();
  vi.stubEnv('PGPASSWORD', PASSWORD);
  onTestFinished(() => void vi.unstubAllEnvs());
  const paths = target.requests.map(({ url }) => url);
  const byRound = { path: (path) => path.split('/')[1], record: ({ operator }) => operator };
  expect(await unrecorded(near.folder, paths, byRound)).toEqual(['/0/around-the-gate']);
  if (process.env.CRASH_ROUNDS) console.log(`${paths.length - 1} requests arrived`);
}

test(
  `${KILLS} gates killed at random moments, two at work at a time, leave no request unrecorded`,
  async () => {
    const team = await startTeam('KILLED');
    let next = 0;
    const killOneAfterAnother = async (member) => {
      for (let round = next++; round < KILLS; round = next++) {
        const { child, done, load } = await underLoad(member, team.target, round);
        await sleep(draw(round) * LOAD_MS);
        child.kill('SIGKILL');
        expect(await done, `round ${round}`).toMatchObject({ signal: 'SIGKILL', stderr: '' });
        for (const { refusal } of await load) expect(refusal, `round ${round}`).toBeUndefined();
      }
    };
    await Promise.all([team.near, team.far].map(killOneAfterAnother));
    await expectAllRecorded(team);
  },
  120_000 + KILLS * 10_000,
);

test(
  `no request follows a stop that is written during any of ${PARTITIONS} partitions`,
  async () => {
    const team = await startTeam('PARTED');
    const { target, path, near, far } = team;
    for (let round = 0; round < PARTITIONS; round++) {
      const ending = ['soon', 'after the lease', 'after a kill'][round % 3];
      const proxy = await underLoad(far, target, round);
      await sleep(LOAD_MS + draw(round) * LOAD_MS);
      path.part();
      await sleep(100);
      const stop = near.start(['stop', '--reason', ending]);
      const stops = 'SELECT count(*) FROM remit.records WHERE leaf LIKE \'%"type":"stop"%\'';
      await until(async () => Number((await database.sql(stops)).stdout) > round);
      const arrived = target.requests.length;
      if (ending === 'after the lease') await sleep(LEASE_MS + 500);
      if (ending === 'after a kill') proxy.child.kill('SIGKILL');
      path.heal();
      await proxy.load;
      const refusal = async () => (await getThrough(proxy, `${target.url}/${round}/late`)).refusal;
      if (!proxy.child.killed) await expect.poll(refusal).toBe('stopped');
      await sleep(300);
      expect(
        target.requests.slice(arrived).map(({ url }) => url),
        ending,
      ).toEqual([]);
      for (const { child } of [proxy, stop]) child.kill('SIGKILL');
      await near.must('resume', ...near.dns);
    }
    let stopped = false;
    for (const { type, reason, index } of await near.log()) {
      if (type === 'stop' || type === 'resume') stopped = type === 'stop';
      expect(stopped && reason === 'ok', `record ${index}`).toBe(false);
    }
    await expectAllRecorded(team);
  },
  120_000 + PARTITIONS * 20_000,
);
