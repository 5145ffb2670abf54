// Four machines and one database, counted at the target. Each test carries on from the one before.
// @timed
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LedgerKeys } from '../../src/ledger/keys.js';
import { sleep, until } from '../support/load.js';
import { run, start } from '../support/run.js';
import { startTeam, TARGET } from '../support/team.js';

const RATE = 20;
/** A gate that has died or is cut off keeps its concurrency slots for this long. */
const SLOTS_LAPSE_MS = 6000;
let team;
let serial = 0;
const children = [];

const curl = (machine, path, ...flags) => [
  ...machine.within,
  ...['curl', '-sN', '-x', machine.proxy.url, ...flags, `http://${TARGET}${path}`],
];

function background(command) {
  const started = start(command);
  children.push(started.child);
  return started;
}

/** A proxy, and a tool that would use the whole rate by itself. No two requests have one path. */
async function setToWork(machine) {
  machine.proxy = await machine.engagement.proxy();
  children.push(machine.proxy.child);
  const paths = `/m${machine.number}/${++serial}/[1-100000]`;
  machine.tool = background(curl(machine, paths, '--rate', `${RATE}/s`));
}

const requests = (since = 0) => team.seen().filter(({ path, time }) => path && time >= since);
const from = ({ number }, since) =>
  requests(since).filter(({ path }) => path.startsWith(`/m${number}/`));

async function allSend(machines = team.machines) {
  const since = Date.now();
  await until(() => machines.every((machine) => from(machine, since).length > 2));
}

/** Opens an endless download. Gives a way to wait for the time at which the target saw it end. */
async function stream(machine) {
  const path = `/stream/${++serial}`;
  background(curl(machine, path));
  await until(() => requests().some((seen) => seen.path === path));
  const end = () => team.seen().find(({ closed }) => closed === path)?.time;
  return Object.assign(() => until(end), { isOpen: () => !end() });
}

const refusalAt = async (machine) =>
  /^Remit-Refusal: (\w+)/m.exec((await run(curl(machine, `/${++serial}`, '-D-'))).stdout)?.[1];

beforeAll(async () => {
  const rate = { per_host: `${RATE}/s`, concurrency: 20 };
  team = await startTeam({ rules_of_engagement: { rate } }, [0, 10, -10, 600]);
  await Promise.all(team.machines.map(setToWork));
}, 120_000);

afterAll(async () => {
  for (const child of children) child.kill('SIGKILL');
  await team?.end();
});

test('four gates share one rate, whatever their own clocks say', async () => {
  await allSend();
  const [began, seconds] = [Date.now(), 6];
  await sleep(seconds * 1000);
  const within = (seen) => seen.filter(({ time }) => time < began + seconds * 1000).length;
  const rate = within(requests(began)) / seconds;
  const shares = team.machines.map((machine) => within(from(machine, began)));
  console.log(`${rate.toFixed(1)} a second of ${RATE}, shared as ${shares.join(', ')}`);
  expect(Math.abs(rate / RATE - 1)).toBeLessThan(0.1);
  expect(Math.min(...shares)).toBeGreaterThan((RATE * seconds) / 8);
});

test('a crash of the database closes every gate, and its return opens them', async () => {
  const ends = await Promise.all(team.machines.map(stream));
  await team.postgres.stop();
  await Promise.all(ends.map((end) => end()));
  expect(await Promise.all(team.machines.map(refusalAt))).toEqual(Array(4).fill('unrecordable'));
  const down = Date.now();
  await sleep(500);
  expect(requests(down)).toEqual([]);
  await team.postgres.start();
  await allSend();
});

test('a gate that is cut off closes by itself while the others carry on, and recovers', async () => {
  const [lost, ...others] = team.machines;
  const [end, otherEnd] = await Promise.all([stream(lost), stream(others[0])]);
  await lost.partition();
  const parted = Date.now();
  const cut = await end();
  console.log(`cut ${cut - parted} ms into the partition`);
  expect(cut - parted).toBeLessThan(SLOTS_LAPSE_MS);
  expect(await refusalAt(lost)).toBe('unrecordable');
  await allSend(others);
  expect([from(lost, cut), otherEnd.isOpen()]).toEqual([[], true]);
  await lost.heal();
  await allSend();
});

test('gates that are killed hold nobody up', async () => {
  const [killed, left] = [team.machines.slice(0, 2), team.machines.slice(2)];
  const ends = await Promise.all(killed.map(stream));
  for (const { proxy, tool } of killed)
    for (const { child } of [proxy, tool]) child.kill('SIGKILL');
  await Promise.all(ends.map((end) => end()));
  const dead = Date.now();
  await allSend(left);
  expect(killed.flatMap((machine) => from(machine, dead + 500))).toEqual([]);
  await Promise.all(killed.map(setToWork));
  await allSend();
});

test('one stop stops all four', async () => {
  const ends = await Promise.all(team.machines.map(stream));
  const stop = await team.machines[2].engagement.json('stop', '--reason', 'client called');
  expect(stop.running).toHaveLength(4);
  expect(stop.confirmation).toMatchObject({ unconfirmed: [], connections: 0 });
  const lastCut = Math.max(...(await Promise.all(ends.map((end) => end()))));
  expect(await Promise.all(team.machines.map(refusalAt))).toEqual(Array(4).fill('stopped'));
  const quiet = Date.now();
  await sleep(500);
  expect(requests(quiet)).toEqual([]);
  console.log(`last connection closed ${lastCut - Date.parse(stop.time)} ms after the stop record`);
});

test('one ledger has every request that reached the target, and verifies', async () => {
  for (const { tool, proxy } of team.machines) {
    tool.child.kill('SIGKILL');
    await proxy.end();
  }
  const records = await team.engagement.log();
  expect(records.map(({ index }) => index)).toEqual(records.map((_, at) => at));
  const keys = new LedgerKeys(team.engagement.path('.remit/keys'), false);
  const unrecorded = requests().map(({ path }) => path);
  const arrived = unrecorded.length;
  const allowed = records.filter(({ stage, reason }) => stage === 'request' && reason === 'ok');
  for (const { index, path_digest } of allowed) {
    const at = unrecorded.findIndex((path) => keys.digest(index, path) === path_digest);
    if (at >= 0) unrecorded.splice(at, 1);
  }
  console.log(`${arrived} arrived, ${allowed.length} allowed, ${records.length} records`);
  expect(arrived).toBeGreaterThan(RATE * 6);
  expect(unrecorded).toEqual([]);
  expect(allowed.at(-1).index).toBeLessThan(records.find(({ type }) => type === 'stop').index);
  const cuts = records.filter(({ type, reason }) => type === 'cut' && reason === 'unrecordable');
  expect(cuts.length, 'cuts made in an outage are recorded after it').toBeGreaterThanOrEqual(5);
  const times = records.map(({ time }) => Date.parse(time));
  expect(Math.max(...times), "the database's clock").toBeLessThanOrEqual(Date.now());
  await team.machines[1].engagement.must('verify');
});
