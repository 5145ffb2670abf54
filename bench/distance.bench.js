// A proxy that is a long way from its database, beside one that is next to it, under a limit of 50/s.
import { Agent } from 'node:http';
import pg from 'pg';
import { startDistance } from '../test/support/distance.js';
import { getThrough, hammer, sleep } from '../test/support/load.js';
import { engagementIn, percent, withDatabase } from './database.js';
import { median, printTable } from './rounds.js';

const LIMIT = 50;
const ROUND_TRIP_MS = Number(process.env.ROUND_TRIP_MS ?? 50);
const SECONDS = Number(process.env.SECONDS_EACH ?? 6);

/** The milliseconds that each call takes, one after another, in order of size. */
async function timesOf(call, seconds, pauseMs = () => 0) {
  const times = [];
  for (const end = performance.now() + seconds * 1000; performance.now() < end; ) {
    await sleep(pauseMs(times.length));
    const began = performance.now();
    await call();
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b);
}

async function measure({ servers, postgres, target }, delayMs) {
  const path = await startDistance(postgres.port, delayMs);
  const url = path.url(postgres.url());
  const client = new pg.Client(url);
  await client.connect();
  const roundTrip = median(await timesOf(() => client.query('SELECT'), 0.5));
  await client.end();
  const engagement = await engagementIn(postgres.url(), {
    engagement_id: `AT-${delayMs}`,
    in_scope_targets: [target.place],
    rules_of_engagement: { rate: { per_host: `${LIMIT}/s` } },
  });
  engagement.command[1] = `REMIT_STORE=${url}`;
  const proxy = servers.adopt(await engagement.proxy());
  const place = `http://${target.place}/all/`;

  let loading = true;
  const load = hammer(proxy, () => loading && place);
  await sleep(1500);
  target.requests.clear();
  const began = performance.now();
  await sleep(SECONDS * 1000);
  const rate = (target.requests.get('all') * 1000) / (performance.now() - began);
  loading = false;
  await load;

  const agent = new Agent({ keepAlive: true });
  const get = async () => {
    const { status } = await getThrough(proxy, place, { agent });
    if (status !== 200) throw new Error(`a request was answered with ${status}`);
  };
  await get();
  // The pauses keep it under the limit, and out of step with the gate's timers.
  const times = await timesOf(get, SECONDS, (count) => 21 + ((count * 37) % 60));
  agent.destroy();
  await servers.stop();
  path.close();
  return { roundTrip, rate, usual: median(times), slow: times[Math.floor(times.length * 0.9)] };
}

export const run = () =>
  withDatabase(async (parts) => {
    const [near, far] = [await measure(parts, 0), await measure(parts, ROUND_TRIP_MS)];
    const added = (key) => ((far[key] - near[key]) / (far.roundTrip - near.roundTrip)).toFixed(2);
    const row = ({ roundTrip, rate, usual, slow }) => [
      ...[roundTrip.toFixed(1), rate.toFixed(1), percent(rate / LIMIT)],
      ...[usual.toFixed(1), slow.toFixed(1)],
    ];
    printTable(
      ['Round trip, ms', 'Requests/s', 'Of the limit', 'A request, median ms', '90th percentile'],
      [row(near), row(far)],
    );
    console.log(
      `\nRound trips added: ${added('usual')} at the median, ${added('slow')} at the 90th percentile.`,
    );
  });
