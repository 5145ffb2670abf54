// Twenty sandboxed runs under one limit: how much of it reaches the target, and how it is shared.
// Every fourth run keeps eight requests waiting, and the others one.
import { sleep, until } from '../test/support/load.js';
import { engagementIn, percent, withDatabase } from './database.js';
import { printTable } from './rounds.js';

const [RUNS, LIMIT] = [20, 50];
const SECONDS = Number(process.env.SECONDS_EACH ?? 10);
const STORES = process.env.STORES?.split(',') ?? ['SQLite', 'PostgreSQL'];

async function share({ servers, target }, url) {
  const engagement = await engagementIn(url, {
    in_scope_targets: [target.place],
    rules_of_engagement: { rate: { per_host: `${LIMIT}/s` } },
  });
  target.requests.clear();
  for (let at = 0; at < RUNS; at++) {
    const greed = at % 4 === 0 ? ['--parallel', '--parallel-immediate', '--parallel-max', '8'] : [];
    const curl = ['curl', '-s', ...greed, `http://${target.place}/${at}/[1-100000]`];
    servers.adopt(engagement.start(['exec', ...engagement.dns, '--', ...curl]));
  }
  await until(() => target.requests.size === RUNS);
  await sleep(2000);
  target.requests.clear();
  const began = performance.now();
  await sleep(SECONDS * 1000);
  const counts = Array.from({ length: RUNS }, (_, at) => target.requests.get(String(at)) ?? 0);
  const total = counts.reduce((sum, count) => sum + count);
  const rate = (total * 1000) / (performance.now() - began);
  await servers.stop();
  await engagement.must('verify');
  const ofEven = (count) => percent((count * RUNS) / total);
  return [
    rate.toFixed(1),
    percent(rate / LIMIT),
    ofEven(Math.min(...counts)),
    ofEven(Math.max(...counts)),
  ];
}

export const run = () =>
  withDatabase(async (parts) => {
    const rows = [];
    for (const store of STORES)
      rows.push([store, ...(await share(parts, store === 'PostgreSQL' && parts.postgres.url()))]);
    printTable(['Store', 'Requests/s', 'Of the limit', 'Least, of an even share', 'Most'], rows);
  });
