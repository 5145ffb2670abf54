// The safeguards that live in shared meters and records, on PostgreSQL and between two machines.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { connectTo, curl, fetchVia, refusalIn } from '../../doors/proxy/client.js';
import { runScript, survey } from '../../support/agent.js';
import { sshKey } from '../../support/engagement.js';
import { founded, joined, teamDatabase } from '../../support/members.js';
import { PASSWORD } from '../../support/postgres.js';
import { startTarget } from '../../support/target.js';

let database;
let teams = 0;
beforeAll(async () => {
  database = await teamDatabase();
});
afterAll(() => database?.stop());

async function team(rules_of_engagement, fields) {
  const roe = {
    engagement_id: `TEAM-${++teams}`,
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement,
    ...fields,
  };
  const alpha = await founded(database.gateUrl, roe);
  return [alpha, await joined(alpha, 'beta')];
}

async function proxyOn(member, ...flags) {
  const proxy = await member.proxy(...flags);
  onTestFinished(proxy.end);
  return proxy;
}

const expectSound = async (member) => expect((await member.json('verify')).faults).toEqual([]);

test("one machine's alert pauses the other, and both share the bandwidth", async () => {
  const site = await startTarget(({ url }, response) =>
    url === '/out'
      ? response.writeHead(302, { location: 'http://127.0.0.9/' }).end()
      : response.end('a'.repeat(100_000)),
  );
  const [alpha, beta] = await team({
    on_alert: { redirects: 'pause' },
    rate: { bandwidth: '100 KB/s' },
  });
  const proxies = await Promise.all([proxyOn(alpha), proxyOn(beta)]);
  const began = performance.now();
  const pages = await Promise.all(proxies.map(({ url }) => curl(url, site.url)));
  expect(performance.now() - began).toBeGreaterThan(1700);
  expect(pages.map(({ stdout }) => stdout.length)).toEqual([100_000, 100_000]);

  await fetchVia(proxies[0], site.place, '/out');
  await expect.poll(async () => (await beta.json('status')).paused?.reason).toMatch(/redirects/);
  const held = fetchVia(proxies[1], site.place, '/held');
  await sleep(500);
  expect(site.requests).toHaveLength(3);
  await beta.must('resume', '--reason', 'it is their login page');
  expect(await held).toContain('200 OK');
  await expectSound(beta);
});

test('machines take turns at a risky stream, and failed checks halt the host for both', async () => {
  let status = 200;
  const site = await startTarget((_, response) => response.writeHead(status).end());
  const [alpha, beta] = await team({
    rate: { from_impact: { high: { concurrency: 1 } } },
    health: { checks: [`${site.url}/health`], every_seconds: 1, slow_factor: 5000 },
  });
  const proxies = await Promise.all(
    [alpha, beta].map((each) => proxyOn(each, '--action', 'exploit', '--passthrough')),
  );
  const first = connectTo(proxies[0], site.place);
  await first.read(/established/);
  await first.send('GET /first HTTP/1.1\r\nHost: a\r\n\r\n').read(/200 OK/);
  const second = connectTo(proxies[1], site.place);
  await sleep(500);
  expect(second.text).toBe('');
  first.socket.end();
  await second.read(/established/);
  second.socket.end();

  status = 500;
  await expect
    .poll(async () => (await beta.json('status')).distressed)
    .toMatchObject([{ state: 'halted' }]);
  for (const proxy of proxies)
    expect(refusalIn(await fetchVia(proxy, site.place))).toBe('distress');
  const log = await alpha.log();
  expect(log.filter(({ kind }) => kind === 'distress')).toHaveLength(1);
  expect(log.filter(({ type }) => type === 'stream_end')).toMatchObject([
    { machine: 'alpha', sent: 32 },
  ]);
  await expectSound(alpha);
});

test('two approvers answer from two machines', async () => {
  const keys = ['lead', 'client'].map((name) => sshKey(`${name}@acme.test`));
  const approvers = keys.map(({ email, path }) => ({
    email,
    key: readFileSync(`${path}.pub`, 'utf8').trim(),
  }));
  const site = await startTarget();
  const [alpha, beta] = await team({ two_approvers_from: 'critical' }, { approvers });
  const run = alpha.start([
    'exec',
    ...alpha.dns,
    '--action',
    'pivot',
    '--wait',
    '--',
    'curl',
    '-s',
    site.url,
  ]);
  onTestFinished(() => void run.child.kill('SIGTERM'));
  const [, id] = await run.says(/remit approve (\d+)/);
  await alpha.must('approve', id, '--key', keys[0].path, '--reason', 'agreed');
  await sleep(500);
  expect(site.requests).toEqual([]);
  await beta.must('approve', id, '--key', keys[1].path, '--reason', 'agreed');
  expect((await run.done).status).toBe(0);
  expect(site.requests).toHaveLength(1);
  await expectSound(beta);
});

test("the other machine reads an agent's phases", async () => {
  const site = await startTarget();
  const [alpha, beta] = await team({ max_autonomy: 'L3' });
  vi.stubEnv('PGPASSWORD', PASSWORD);
  onTestFinished(() => void vi.unstubAllEnvs());
  await runScript(alpha, survey([[`${site.url}/a`, 'open']]));
  expect(site.requests).toHaveLength(1);
  const phases = await beta.log('--type', 'phase');
  expect(phases.map(({ to }) => to)).toEqual(['identification', 'reporting']);
  await expectSound(beta);
});
