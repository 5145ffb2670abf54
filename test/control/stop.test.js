// The stop, as the operator and the target see it.
import { readdirSync, rmSync } from 'node:fs';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { busyEngagement } from '../support/busy.js';
import { Engagement } from '../support/engagement.js';
import { sleep, until } from '../support/load.js';
import { startTarget } from '../support/target.js';

test('with eight busy processes, nothing is admitted after the stop record', async () => {
  const { engagement, target, load, close } = await busyEngagement();
  onTestFinished(close);
  const { tools, clients } = await load();
  const report = await engagement.json('stop', '--reason', 'client called');
  for (const tool of await tools)
    expect(tool).toMatchObject({ status: 125, stderr: expect.stringContaining('client called') });
  expect((await clients).map(({ refusal }) => refusal)).toEqual(Array(4).fill('stopped'));
  await until(() => target.open === 0);

  const allowed = await engagement.log('--allowed');
  expect(allowed.filter(({ index }) => index > report.index)).toEqual([]);
  const arrived = [...target.requests.values()].reduce((sum, count) => sum + count);
  expect(target.requests.size).toBe(8);
  expect(arrived).toBeLessThanOrEqual(allowed.filter(({ stage }) => stage === 'request').length);
  expect(report.running.map(({ door, tool }) => tool ?? door).sort()).toEqual([
    ...Array(4).fill('bash'),
    ...Array(4).fill('proxy'),
  ]);
  expect(report.hosts.map(({ host, tools }) => [host, tools.sort()])).toEqual([
    ['127.0.0.1', ['curl', 'proxy']],
  ]);
}, 120_000);

test('a stop names the signed contact, whatever has become of roe.yaml', async () => {
  const engagement = await Engagement.authorized();
  for (const damage of [
    () => engagement.write('roe.yaml', engagement.read('roe.yaml').replace('Duty', 'Other')),
    () => engagement.write('roe.yaml', '{{{'),
    () => rmSync(engagement.path('roe.yaml')),
  ]) {
    damage();
    expect((await engagement.must('stop')).stdout).toContain('CALL NOW: Duty desk, +1 555 0100');
    expect((await engagement.must('status')).stdout).toMatch(/Emergency +Duty desk/);
  }
  rmSync(engagement.path('.remit/roes'), { recursive: true });
  expect((await engagement.must('stop')).stdout).toContain('No emergency contact');
  expect(await engagement.log('--type', 'stop')).toHaveLength(4);
});

test('a killed run is not shown as running, and advice touches no host', async () => {
  const target = await startTarget();
  const engagement = await Engagement.authorized({
    in_scope_targets: [target.place, 'a.lab.test'],
  });
  const [killed, alive] = await Promise.all([engagement.proxy(), engagement.proxy()]);
  onTestFinished(alive.end);
  await engagement.must('check', 'a.lab.test');
  killed.child.kill('SIGKILL');
  await killed.done;
  expect(await engagement.json('stop')).toMatchObject({
    running: [{ door: 'proxy', pid: alive.child.pid }],
    hosts: [],
  });
});

test('a stop outwaits a writer that holds the lock for longer than a gate would wait', async () => {
  const engagement = await Engagement.authorized();
  const db = new Database(engagement.path('.remit/ledger.db')).exec('BEGIN IMMEDIATE');
  const stop = engagement.remit('stop');
  await sleep(7000);
  db.close();
  expect((await stop).status).toBe(0);
});

test('--notified records the call and no second stop; resume authorizes afresh', async () => {
  const engagement = await Engagement.authorized();
  expect(await engagement.remit('stop', '--notified', 'desk')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('never been stopped'),
  });
  const { index } = await engagement.json('stop', '--reason', 'outage');
  expect((await engagement.must('status')).stdout).toMatch(/Notified +NOT YET/);
  expect((await engagement.remit('stop', '--notified', ' ')).status).toBe(2);
  const call = 'desk, by phone\x1b[2J';
  expect((await engagement.must('stop', '--notified', call)).stdout).toContain('phone\\u001b[2J');
  expect((await engagement.json('status')).stopped).toMatchObject({
    reason: 'outage',
    notified: call,
  });
  expect(await engagement.log('--type', 'stop')).toHaveLength(1);
  expect(await engagement.log('--type', 'stop_notified')).toMatchObject([{ stop: index, call }]);

  const signed = engagement.read('roe.yaml');
  engagement.write('roe.yaml', signed.replace('ACME-TEST', 'ACME-2'));
  expect((await engagement.remit('resume', ...engagement.dns)).status).toBe(1);
  engagement.write('roe.yaml', signed);
  expect((await engagement.json('status')).state).toBe('stopped');
  await engagement.must('resume', ...engagement.dns);
  expect(readdirSync(engagement.path('evidence'))).toHaveLength(3);
  expect((await engagement.log('--tail', '2')).map(({ type }) => type)).toEqual([
    'authorization',
    'resume',
  ]);

  expect(await engagement.json('stop', '--notified', 'late')).toMatchObject({
    index,
    in_force: false,
  });
  expect(await engagement.json('stop', '--reason', 'again', '--notified', 'desk')).toMatchObject({
    reason: 'again',
    notified: 'desk',
    in_force: true,
  });
  await engagement.must('verify');
}, 120_000);

test('status shows a pause, distress, rates and caps', async () => {
  const rules = { rate: { per_host: '20/s' }, caps: { requests: 5000 } };
  const engagement = await Engagement.authorized({ rules_of_engagement: rules });
  const { Ledger } = await import('../../dist/ledger/ledger.js');
  const ledger = await Ledger.open(engagement.path('.remit'));
  for (const state of ['slowed', 'halted'])
    await ledger.record({
      type: 'distress',
      host: `${state}.lab.test`,
      state,
      signal: 'errors',
      rate: 10,
    });
  await ledger.close();
  await engagement.must('pause', '--reason', 'deploy');
  const { stdout } = await engagement.must('status');
  for (const line of [
    /Gate +paused/,
    /Paused .*deploy/,
    /slowed\.lab\.test .*slowed to 10\/s/,
    /halted\.lab\.test is HALTED/,
    /Rate +20\/s a host, 50\/s in all/,
    /Caps +5,000 requests/,
  ])
    expect(stdout).toMatch(line);
});

test('a stop ends a sandboxed tool though the ROE is broken', async () => {
  const engagement = await Engagement.authorized();
  const tool = engagement.start([
    'exec',
    ...engagement.dns,
    '--',
    'sh',
    '-c',
    'echo up; sleep 600',
  ]);
  await tool.says(/up/);
  engagement.write('roe.yaml', '{ broken');
  await engagement.must('stop', '--reason', 'enough');
  expect(await tool.done).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('"enough"'),
  });
});
