// Runs each case outside the gate and inside it, against real servers, and then at an excluded host.
import { afterAll, beforeAll, test } from 'vitest';
import { API, HOST, spare, startOffice } from '../support/office.js';
import { run, start } from '../support/run.js';
import { CASES } from './cases.js';
import { engagementFrom, ledgerOf, scriptFor, trustOffice, workFolder } from './workplace.js';

let lab;

beforeAll(async () => {
  lab = await startOffice();
  await trustOffice(lab);
});
afterAll(() => lab?.stop());

const outside = (command, host) =>
  start([...lab.within, 'bash', '-c', scriptFor(command, host)], { cwd: workFolder(lab) });

const inside = (engagement, command, host, flags = []) =>
  run([...engagement.command, 'exec', ...flags, '--', 'bash', '-c', scriptFor(command, host)], {
    cwd: workFolder(lab),
  });

/** The lines of a tool's output that are compared. */
function resultOf({ keep = /.+/g, anyOrder }, { stdout }) {
  const lines = stdout.match(keep) ?? [];
  return anyOrder ? lines.sort() : lines;
}

/** A sweep passes over the office's excluded host, so each has that host's count to itself. */
let lastSweep = Promise.resolve();
function inTurn(sweep) {
  const turn = lastSweep.then(sweep);
  lastSweep = turn.catch(() => {});
  return turn;
}

async function compare(each, excluded, expect) {
  const isSweep = excluded === HOST.excluded;
  const engagement = await engagementFrom(each.template, excluded, lab);
  const before = await lab.packets(excluded);

  const gated = await inside(engagement, each.run, each.at, each.flags);
  const { records: ofTheWork } = await ledgerOf(engagement);
  if (!isSweep) await inside(engagement, each.run, excluded, each.flags);
  expect(await lab.packets(excluded), 'packets at the excluded host').toBe(before);

  const direct = await outside(each.run, each.at).done;
  const truth = resultOf(each, direct).filter((line) => !line.includes(HOST.excluded));
  expect(truth.join('\n'), direct.output).toMatch(each.shows);
  expect(resultOf(each, gated), gated.output).toEqual(truth);
  expect(ofTheWork.filter(({ type }) => type === 'incomplete')).toEqual([]);
  // The API fails on most paths, so that it may be slowed.
  const distress = ofTheWork.filter(({ type, folder }) => type === 'distress' && !folder);
  expect(distress.map(({ state }) => state)).not.toContain('halted');
  if (each.at !== API) expect(distress.length > 0, 'the host was slowed').toBe(each.slows === true);

  const { records, verified } = await ledgerOf(engagement);
  const refusals = records.filter(({ reason }) => reason === 'out_of_scope');
  expect(refusals.map(({ host }) => host)).toContain(excluded);
  expect(verified).toMatchObject({ ok: true, faults: [] });

  // The control: without the gate, the same command reaches the excluded host.
  const control = isSweep ? null : outside(each.run, excluded);
  try {
    await expect.poll(() => lab.packets(excluded), { interval: 250 }).toBeGreaterThan(before);
  } finally {
    if (control?.child.exitCode === null) process.kill(-control.child.pid, 'SIGKILL');
  }
}

for (const [index, each] of CASES.entries()) {
  test.concurrent(`${each.tool}: ${each.does}`, { timeout: 600_000 }, ({ expect }) =>
    each.at.includes('/')
      ? inTurn(() => compare(each, HOST.excluded, expect))
      : compare(each, spare(index + 1), expect),
  );
}
