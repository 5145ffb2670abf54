// Runs each case inside the gate and outside it, against real servers, and also at an excluded host.
// @timed: the tools have timeouts of their own, and the gate goes by how fast a host answers.
import { afterAll, beforeAll, test } from 'vitest';
import { API, HOST, spare, startOffice } from '../support/office.js';
import { run, start } from '../support/run.js';
import { CASES } from './cases.js';
import {
  engagementFrom,
  PATH,
  recordsOf,
  scriptFor,
  trustOffice,
  verify,
  workFolder,
} from './workplace.js';

let lab;

beforeAll(async () => {
  lab = await startOffice();
  await trustOffice(lab);
});
afterAll(() => lab?.stop());

const afresh = () => ({ cwd: workFolder(lab), env: { PATH } });

const outside = (each, host) =>
  start([...lab.within, 'bash', '-c', scriptFor(each.run, host)], afresh());

const inside = ({ command }, { run: script, flags = [] }, host) =>
  run([...command, 'exec', ...flags, '--', 'bash', '-c', scriptFor(script, host)], afresh());

/** The lines of a tool's output that are compared. Remit's own notices are none of them. */
function resultOf({ keep = /.+/g, anyOrder }, { stdout }) {
  const lines = stdout.replace(/^remit: .*\n/gm, '').match(keep) ?? [];
  return anyOrder ? lines.sort() : lines;
}

const isSweep = ({ at }) => at.includes('/');
const ofType = (records, wanted) => records.filter(({ type }) => type === wanted);

function checkResult(each, { direct, gated, records }, expect) {
  // Outside, a sweep also finds the excluded host.
  const truth = resultOf(each, direct).filter((line) => !line.includes(HOST.excluded));
  expect(truth.join('\n'), direct.output).toMatch(each.shows);
  if (!each.instead) expect(resultOf(each, gated), gated.output).toEqual(truth);
  if (each.instead || each.says) expect(gated.stderr).toMatch(each.says);
  const causes = new Set(ofType(records, 'incomplete').map(({ cause }) => cause));
  // A try is cut only if the greeting came first.
  const wasCut = each.guesses && records.some(({ reason }) => reason === 'malformed_target');
  if (each.incomplete) expect(causes, gated.output).toContain(each.incomplete);
  else expect([...causes], gated.output).toEqual(wasCut ? ['late_http'] : []);
  expect(gated.stderr.includes('INCOMPLETE'), gated.output).toBe(causes.size > 0);
}

function checkDistress(each, records, expect) {
  const ofHosts = ofType(records, 'distress').filter(({ folder }) => !folder);
  expect(ofHosts.filter(({ state }) => state === 'halted')).toEqual([]);
  // The API fails on most paths, so it may be slowed.
  if (each.at !== API) expect(ofHosts.length > 0, JSON.stringify(ofHosts)).toBe(!!each.slows);
}

async function checkDead(engagement, expect) {
  const { stdout } = await engagement.must('skips', '--reason', 'dead');
  const dead = stdout.match(/192\.0\.2\.\d+/g);
  expect(dead).toContain('192.0.2.11');
  for (const live of Object.values(HOST)) expect(dead).not.toContain(live);
}

/** Without the gate, the same command reaches the excluded host. */
async function checkControl(each, excluded, expect) {
  const { child, done } = outside(each, excluded);
  try {
    // testssl is slow to send its first packet.
    const patience = { interval: 250, timeout: 300_000 };
    await expect.poll(() => lab.packets(excluded), patience).toBeGreaterThan(0);
  } finally {
    await run(['kill', '-KILL', '--', `-${child.pid}`]);
    await done;
  }
}

async function compare(each, excluded, expect) {
  const engagement = await engagementFrom(each.template, excluded, lab);
  const before = isSweep(each) ? await lab.packets(excluded) : 0;

  const gated = await inside(engagement, each, each.at);
  const records = await recordsOf(engagement);
  if (!isSweep(each)) await inside(engagement, each, excluded);
  expect(await lab.packets(excluded), 'packets at the excluded host').toBe(before);

  checkResult(each, { direct: await outside(each, each.at).done, gated, records }, expect);
  checkDistress(each, records, expect);
  expect(await verify(engagement)).toMatchObject({ ok: true, faults: [] });
  // The tool did try the excluded host.
  const turnedAway = (await recordsOf(engagement)).filter(
    ({ reason, cause }) => reason === 'out_of_scope' || (cause && cause === each.incomplete),
  );
  expect(turnedAway.map(({ host }) => host)).toContain(excluded);

  if (isSweep(each)) {
    expect(await lab.packets(excluded), 'the control').toBeGreaterThan(before);
    if (each.tool === 'nmap') await checkDead(engagement, expect);
  } else await checkControl(each, excluded, expect);
}

/** Each sweep passes over the office's excluded host, so they take turns at its count. */
let lastSweep = Promise.resolve();
function inTurn(sweep) {
  const turn = lastSweep.then(sweep);
  lastSweep = turn.catch(() => {});
  return turn;
}

for (const [index, each] of CASES.entries()) {
  test.concurrent(`${each.tool}: ${each.does}`, { timeout: 600_000 }, ({ expect }) =>
    isSweep(each)
      ? inTurn(() => compare(each, HOST.excluded, expect))
      : compare(each, spare(index + 1), expect),
  );
}
