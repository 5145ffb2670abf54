// Recovery from a clock that ran ahead, with faketime, and counted at a real listener.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { answerProposal, propose, readProposal } from '../../src/control/approvals/approvals.js';
import { correctClock } from '../../src/control/clock-correction.js';
import { withLedger } from '../../src/ledger/open.js';
import { Engagement, fromNow } from '../support/engagement.js';
import { heldDate, inForce } from '../support/gate.js';
import { getThrough, until } from '../support/load.js';
import { PASSWORD, startPostgres } from '../support/postgres.js';
import { must, run, scratch, start } from '../support/run.js';
import { startTarget } from '../support/target.js';

const RESUME = ['resume', '--reason', 'the clock was ahead'];

async function scene(fields) {
  const target = await startTarget(
    (request, response) => request.url === '/hang' || response.end(),
  );
  const engagement = await Engagement.authorized({ in_scope_targets: [target.place], ...fields });
  const ahead = (offset, ...args) => ['faketime', '-f', offset, ...engagement.command, ...args];
  const resume = () => engagement.remit(...RESUME, ...engagement.dns);
  async function running() {
    const proxy = await engagement.proxy();
    onTestFinished(proxy.end);
    return (path = '/') => getThrough(proxy, target.url + path);
  }
  return { target, engagement, ahead, resume, running };
}

/** The ledger has one record that is dated 40 days ahead, and the clock is right again. */
async function expectRecovery({ target, engagement, resume }, get) {
  expect((await get()).refusal).toBe('expired');
  expect((await engagement.remit('check', target.url)).stdout).toContain('remit resume');
  expect(await engagement.remit('authorize', ...engagement.dns)).toMatchObject({ status: 2 });
  expect((await engagement.json('evidence', 'list')).items).toMatchObject([{ locked: true }]);
  expect(target.requests).toHaveLength(1);

  expect(await resume()).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Corrected the clock.*Resumed/s),
  });
  expect((await engagement.json('evidence', 'list')).items).toMatchObject([{ locked: false }]);
  await expect.poll(async () => (await get()).status).toBe(200);
  expect(target.requests).toHaveLength(2);
  expect((await engagement.must('verify')).stdout).toMatch(
    /clock was corrected.*the clock was ahead.*REOPENED THE WINDOW/s,
  );
}

test('after a command 40 days ahead, resume opens a running gate, and all that is read says so', async () => {
  const here = await scene();
  const { target, engagement, ahead } = here;
  const get = await here.running();
  await get();
  await expect.poll(async () => (await engagement.log('--type', 'capture')).length).toBe(1);
  await run(ahead('+40d', 'check', target.url));
  await expectRecovery(here, get);

  expect((await engagement.must('status')).stdout).toMatch(/Gate +open\nClock +.* set back/);
  expect((await engagement.must('log')).stdout).toContain('CLOCK CORRECTED');
  const report = await engagement.must('report', '--format', 'markdown');
  expect(report.stdout).toMatch(/set the clock back.*corrected the clock/s);
  const { traffic } = (await engagement.json('report')).engagement;
  expect(traffic.timeline.bucket_seconds).toBeLessThan(60);
  const all = await engagement.log();
  const soon = fromNow(600);
  const indexes = (records) => records.map(({ index }) => index);
  expect(indexes(await engagement.log('--until', soon))).toEqual(
    indexes(all.filter(({ time }) => time <= soon)),
  );
  expect(await engagement.log('--since', soon)).toEqual(all.filter(({ time }) => time > soon));
});

test("it recovers from a database's clock too", async () => {
  const file = join(scratch(), 'offset');
  const setClock = (offset) => {
    writeFileSync(`${file}.new`, offset);
    renameSync(`${file}.new`, file);
  };
  setClock('+0');
  const library = (await must(['faketime', '-f', '+0', 'printenv', 'LD_PRELOAD'])).stdout.trim();
  const faked = [`FAKETIME_TIMESTAMP_FILE=${file}`, 'FAKETIME_NO_CACHE=1', 'DONT_FAKE_MONOTONIC=1'];
  const postgres = await startPostgres({ env: [`LD_PRELOAD=${library}`, ...faked] });
  const here = await scene();
  const { target, engagement } = here;
  engagement.command.unshift('env', `PGPASSWORD=${PASSWORD}`);
  await engagement.must('store', 'move', postgres.url());
  const get = await here.running();
  onTestFinished(postgres.stop);
  await get();
  await expect.poll(async () => (await engagement.log('--type', 'capture')).length).toBe(1);
  setClock('+40d');
  await engagement.remit('check', target.url);
  expect((await here.resume()).stdout).toContain('Not authorized');
  setClock('+0');
  await expectRecovery(here, get);
});

test('slots, rates and a pause from an hour ahead hold nothing up afterwards', async () => {
  const { target, engagement, ahead, resume, running } = await scene();
  const early = start(ahead('+1h', 'proxy', '--port', '0', '--json', ...engagement.dns));
  const proxy = JSON.parse((await early.says(/^\{.*\}$/m))[0]);
  for (let slot = 0; slot < 4; slot++) void getThrough(proxy, `${target.url}/hang`);
  await until(() => target.requests.length === 4);
  await must(ahead('+1h', 'pause'));
  process.kill(-early.child.pid, 'SIGKILL');
  await early.done;

  expect((await engagement.must('status')).stdout).toContain('remit resume');
  expect((await resume()).status).toBe(0);
  const get = await running();
  for (let sent = 0; sent < 3; sent++) expect((await get()).status).toBe(200);
  const { stdout } = await engagement.must('verify');
  expect([stdout.includes('clock was corrected'), stdout.includes('REOPENED')]).toEqual([
    true,
    false,
  ]);
  const { index } = (await engagement.log('--allowed')).at(-1);
  await engagement.must('prove', `${index}`, '--out', 'proof');
  const proved = await engagement.must(
    'verify',
    'proof',
    '--signers',
    `${engagement.key.path}.pub`,
  );
  expect(proved.stdout).toContain('clock was corrected');
});

test('a correction revives no approval, and ends one that the wrong clock dated', async () => {
  const { at } = await inForce();
  const date = heldDate();
  const approved = async (lifetime) => {
    const { id } = await propose(at, {
      actor: 'agent',
      targets: [`${lifetime}.lab.test`],
      lifetime,
    });
    await answerProposal(at, id, 'approved', { why: 'agreed' });
    return id;
  };
  const ids = [await approved(60), await approved(3000)];
  date.now += 600_000;
  ids.push(await approved(900));
  date.now -= 600_000;
  await correctClock(at, 'the clock was ahead');
  ids.push(await approved(30));
  const states = () => Promise.all(ids.map(async (id) => (await readProposal(at, id)).state));
  expect(await states()).toEqual(['expired', 'approved', 'expired', 'approved']);
  date.now += 31_000;
  expect(await states()).toEqual(['expired', 'approved', 'expired', 'expired']);
});

test('verify lets time go back only at a correction that says from when', async () => {
  for (const event of [
    { type: 'resume', why: 'quietly' },
    { type: 'clock_correction', from: fromNow(600), why: 'understated' },
  ]) {
    const { at, files } = await inForce();
    await run(['faketime', '-f', '+40d', ...files.command, 'check', '192.0.2.10']);
    await withLedger(at, (ledger) => ledger.write((tx) => tx.append(event), { byClock: true }));
    expect((await files.json('verify')).faults).toMatchObject([{ kind: 'time' }]);
  }
});

test('a closed engagement gets its redacted evidence back, and stays closed', async () => {
  const { engagement, ahead, resume } = await scene();
  await engagement.must(
    'evidence',
    'add',
    engagement.write('note', 'plain'),
    '--class',
    'redacted',
  );
  await engagement.must('close', '--yes');
  await run(ahead('+400d', 'check', '192.0.2.10'));
  expect(await resume()).toMatchObject({ status: 1, stdout: expect.stringContaining('Corrected') });
  expect((await engagement.json('evidence', 'list')).items).toMatchObject([{ locked: false }]);
  expect((await engagement.json('status')).state).toBe('closed');
});

test('resume does not say "Authorized" of a gate that stays shut', async () => {
  const { resume } = await scene({ time_window: { start: fromNow(3600), end: fromNow(7200) } });
  const { stdout } = await resume();
  expect(stdout).toContain('The gate stays shut');
  expect(stdout).not.toContain('Authorized');
});
