// Requests a second through `remit proxy`, with capture and durable records, beside other proxies.
import { existsSync } from 'node:fs';
import { Ledger } from '../dist/ledger/ledger.js';
import { must } from '../test/support/run.js';
import { earlierEngagement } from './earlier.js';
import { interleave, printTable, spread, whole } from './rounds.js';
import { BODY, MITMDUMP, withServers } from './servers.js';
import { handshakeLoad, tunnelLoad } from './tunnel-load.js';
import { scriptFor, wrk } from './wrk.js';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const LOAD = { connections: 50, seconds: 2 };
const ALONE = { connections: 1, seconds: 1 };

async function recordsIn(engagement) {
  const ledger = await Ledger.open(engagement.path('.remit'));
  const { size } = await ledger.store.head();
  await ledger.close();
  return size;
}

async function compare(servers) {
  const [port, securePort] = [await servers.nginx(), await servers.nginx({ tls: true })];
  const [version] = /[\d.]+/.exec((await must([MITMDUMP, '--version'])).stdout);
  const remit = await servers.remit();
  const earlier = await servers.remit('Remit, earlier', earlierEngagement);
  const mitmproxy = { name: `mitmproxy ${version}`, port: await servers.mitmproxy() };
  const squid = { name: 'Squid', port: await servers.squid() };
  const script = servers.file('wrk.lua', scriptFor(`127.0.0.1:${port}`));
  const secure = (load, options) => async (way) => {
    const { requests, rate } = await load(way.port, `127.0.0.1:${securePort}`, BODY, options);
    way.answered += requests;
    return rate;
  };
  const works = [
    ['HTTP, kept alive', async (way) => (await wrk(script, way, LOAD)).rate, squid],
    ['HTTPS, opened', secure(tunnelLoad, LOAD)],
    ['HTTP/2', secure(tunnelLoad, { ...LOAD, connections: 5, streams: 10 })],
    ['A new TLS connection each', secure(handshakeLoad, LOAD)],
  ];
  const rows = [];
  for (const [work, rateOf, ...others] of works) {
    const builds = [remit, earlier].filter(Boolean);
    const ways = [...builds, ...others, mitmproxy];
    // Only Remit's code is compiled as it runs.
    for (const build of builds) await rateOf(build);
    const rates = await interleave(ways, ROUNDS, rateOf);
    for (const [at, rate] of rates.entries()) {
      const ratio = at === 0 ? '' : (rates[0].median / rate.median).toFixed(2);
      rows.push([at === 0 ? work : '', ways[at].name, whole(rate.median), spread(rate), ratio]);
    }
  }
  printTable(['Work', 'Proxy', 'Requests a second', 'Range', 'Remit, as a multiple'], rows);

  const ways = [{ name: 'direct', port }, remit, earlier, squid, mitmproxy].filter(Boolean);
  const waits = await interleave(ways, 1, async (way) => (await wrk(script, way, ALONE)).ms);
  const latencies = ways.map(({ name }, at) => `${name} ${waits[at].median.toFixed(2)} ms`);
  console.log(`\nMedian latency of HTTP on one connection: ${latencies.join(', ')}.`);
  await servers.stop();

  const records = await recordsIn(remit.engagement);
  if (records < remit.answered) throw new Error(`${remit.answered} answers, ${records} records`);
}

export async function run() {
  if (existsSync(MITMDUMP)) return withServers(compare);
  console.error('mitmproxy is missing. Install micromamba, then run scripts/setup bench.');
  process.exitCode = 2;
}
