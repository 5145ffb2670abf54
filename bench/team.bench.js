// Proxies of one engagement on one PostgreSQL: what they admit together, and how soon they stop.
import { cpus } from 'node:os';
import { NO_DNS, UNLIMITED } from '../test/support/engagement.js';
import { hammer, sleep, until } from '../test/support/load.js';
import { engagementIn, percent, withDatabase } from './database.js';
import { median, printTable, whole } from './rounds.js';
import { scriptFor, wrk } from './wrk.js';

const GATES = process.env.GATES?.split(',').map(Number) ?? [1, 4, 16];
const CONNECTIONS = 50;
const SECONDS = Number(process.env.SECONDS_EACH ?? 5);
/** V8 compiles each process's hot code after so many requests, however long those take. */
const WARM_REQUESTS = Number(process.env.WARM_REQUESTS ?? 5000);
const STOPS = Number(process.env.STOPS ?? 3);

const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0);

async function throughput(postgres, script, proxies) {
  const numbers = async (sql) => (await postgres.sql(sql)).stdout.split('|').map(Number);
  const load = (these, seconds) =>
    Promise.all(these.map((proxy) => wrk(script, proxy, { connections: CONNECTIONS, seconds })));
  for (const proxy of proxies) while ((proxy.answered ?? 0) < WARM_REQUESTS) await load([proxy], 1);
  const [size] = await numbers('SELECT size FROM remit.ledgers');
  const [began, idle] = [performance.now(), idleMs()];
  const rates = (await load(proxies, SECONDS)).map(({ rate }) => rate);
  const busy = 1 - (idleMs() - idle) / ((performance.now() - began) * cpus().length);
  const [admitted, commits] = await numbers(
    `SELECT count(*), count(DISTINCT xmin::text) FROM remit.records
      WHERE idx >= ${size} AND leaf LIKE '%"stage":"request"%' AND leaf LIKE '%"reason":"ok"%'`,
  );
  const rate = rates.reduce((sum, each) => sum + each);
  if (admitted < rate * SECONDS * 0.9) throw new Error(`${rate}/s, but ${admitted} records`);
  const least = (Math.min(...rates) * rates.length) / rate;
  return { rate, least, perCommit: admitted / commits, busy };
}

/** The milliseconds from the stop record to the last connection closed. */
async function stopOnce(engagement, target, proxies) {
  target.requests.clear();
  const clients = proxies.map((proxy, at) =>
    hammer(proxy, (count) => `http://${target.place}/${at}/${count}`, { threads: 4 }),
  );
  await until(() => target.requests.size === proxies.length);
  await sleep(200);
  const recorded = Date.parse((await engagement.json('stop', '--reason', 'benchmark')).time);
  await Promise.all(clients);
  await until(() => target.open === 0);
  const ms = Math.max(0, target.lastClose - recorded);
  await engagement.must('resume', ...NO_DNS);
  await sleep(500);
  return ms;
}

async function measure({ servers, postgres, target }) {
  const origin = `127.0.0.1:${await servers.nginx()}`;
  const engagement = await engagementIn(postgres.url(), {
    ...UNLIMITED,
    in_scope_targets: [origin, target.place],
  });
  const script = servers.file('wrk.lua', scriptFor(origin));
  const [proxies, rows] = [[], []];
  let alone;
  for (const gates of GATES) {
    const added = Array.from({ length: gates - proxies.length }, () => engagement.proxy());
    proxies.push(...(await Promise.all(added)).map((proxy) => servers.adopt(proxy)));
    const { rate, least, perCommit, busy } = await throughput(postgres, script, proxies);
    alone ??= rate;
    const times = [];
    while (times.length < STOPS) times.push(await stopOnce(engagement, target, proxies));
    rows.push([
      ...[gates, whole(rate), (rate / alone).toFixed(2), percent(least)],
      ...[perCommit.toFixed(1), percent(busy), whole(median(times))],
    ]);
  }
  const rates = ['Requests/s', `× ${GATES[0]} gate`, 'Least, of an even share'];
  printTable(['Gates', ...rates, 'Requests a commit', 'CPU busy', 'Stop, ms'], rows);
}

export const run = () => withDatabase(measure);
