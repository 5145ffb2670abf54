// What a gate leaves in its database session: nothing behind a pooler, and no lock when suspended.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connectTo, fetchVia, refusalIn } from '../../doors/proxy/client.js';
import { founded, joined, teamDatabase } from '../../support/members.js';
import { startPooler } from '../../support/postgres.js';
import { start } from '../../support/run.js';
import { startTarget } from '../../support/target.js';

let database;
let pooler;
beforeAll(async () => {
  database = await teamDatabase();
  pooler = await startPooler(database);
});
afterAll(() => Promise.all([pooler?.stop(), database?.stop()]));

const count = async (rows) =>
  Number((await database.sql(`SELECT count(*) FROM ${rows}`)).stdout.trim());

async function proxyOn(member) {
  const proxy = await member.proxy();
  onTestFinished(() => {
    proxy.child.kill('SIGCONT');
    return proxy.end();
  });
  return proxy;
}

test('a team works through a pooler in transaction mode, and leaves nothing in its sessions', async () => {
  const site = await startTarget();
  await database.sql('CREATE DATABASE pooled');
  const roe = { engagement_id: 'POOLED', in_scope_targets: ['127.0.0.1'] };
  const alpha = await founded(pooler.url('pooled'), roe);
  const beta = await joined(alpha, 'beta');
  const proxy = await proxyOn(alpha);
  expect(await fetchVia(proxy, site.place)).toContain('200 OK');
  await beta.must('stop', '--reason', 'enough');
  expect(refusalIn(await fetchVia(proxy, site.place))).toBe('stopped');
  expect(site.requests).toHaveLength(1);
  expect((await beta.json('verify')).faults).toEqual([]);

  expect(await count("pg_locks WHERE locktype = 'advisory'")).toBe(0);
  const state = `SELECT name FROM pg_settings WHERE source = 'session' AND name <> ALL
    ('{application_name,client_encoding}') UNION SELECT pg_listening_channels()`;
  for (let left = await count("pg_stat_activity WHERE datname = 'pooled'"); left > 0; left--)
    expect((await database.sql(state, pooler.url('pooled'))).stdout).toBe('');
});

/** Suspends the gates as they queue for the lock, so that one is then given it. */
async function suspendInTransaction(proxies, site) {
  const holder = start([database.psql, '-XAt', database.url()], { keepOpen: true });
  holder.child.stdin.write("BEGIN; SELECT 'held' FROM remit.ledgers FOR UPDATE;\n");
  await holder.says(/held/);
  for (const proxy of proxies) fetchVia(proxy, site.place, '/suspended').catch(() => {});
  const waiting = "pg_stat_activity WHERE wait_event_type = 'Lock'";
  await expect.poll(() => count(waiting)).toBeGreaterThanOrEqual(proxies.length);
  for (const { child } of proxies) child.kill('SIGSTOP');
  holder.child.stdin.end('COMMIT;\n');
  await holder.done;
}

test('gates that are suspended in a transaction fail no other, nor a stop', async () => {
  const site = await startTarget(({ url }, response) =>
    url === '/stream' ? response.write('open') : response.end(),
  );
  const roe = { engagement_id: 'SUSPENDED', in_scope_targets: ['127.0.0.1'] };
  // Through the pooler, where the limit on an idle transaction cannot be the session's.
  const alpha = await founded(pooler.url('postgres', 'gate'), roe);
  const [awake, ...sleepers] = await Promise.all([1, 2, 3, 4].map(() => proxyOn(alpha)));
  const stream = connectTo(awake, site.place);
  await stream.read(/established/);
  await stream.send(`GET /stream HTTP/1.1\r\nHost: ${site.place}\r\n\r\n`).read(/open/);

  await suspendInTransaction(sleepers, site);
  expect(await fetchVia(awake, site.place, '/meanwhile')).toContain('200 OK');
  expect([stream.socket.destroyed, await alpha.log('--type', 'cut')]).toEqual([false, []]);

  const last = await proxyOn(alpha);
  await suspendInTransaction([last], site);
  await alpha.remit('stop', '--reason', 'enough');
  expect(await alpha.log('--type', 'stop')).toHaveLength(1);
  for (const proxy of [...sleepers, last]) {
    proxy.child.kill('SIGCONT');
    await expect.poll(async () => refusalIn(await fetchVia(proxy, site.place))).toBe('stopped');
  }
  expect(site.requests.map(({ url }) => url)).toEqual(['/stream', '/meanwhile']);
});
