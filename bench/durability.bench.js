// What syncing each record before its request costs. Under eatmydata, a sync returns at once.
import { closeSync, fdatasyncSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Engagement, NO_DNS, UNLIMITED } from '../test/support/engagement.js';
import { scratch } from '../test/support/run.js';
import { interleave, median, printTable, spread, whole } from './rounds.js';
import { Servers } from './servers.js';
import { scriptFor, wrk } from './wrk.js';

const LOAD = { connections: 50, seconds: 2 };
const ALONE = { connections: 1, seconds: 1 };

function syncMs() {
  const file = openSync(join(scratch(), 'file'), 'w');
  const times = Array.from({ length: 101 }, () => {
    writeSync(file, Buffer.alloc(4096));
    const began = performance.now();
    fdatasyncSync(file);
    return performance.now() - began;
  });
  closeSync(file);
  return median(times);
}

export async function run() {
  const servers = new Servers(scratch());
  try {
    const script = servers.file('wrk.lua', scriptFor(`127.0.0.1:${await servers.nginx()}`));
    const ways = [];
    for (const [name, within] of Object.entries({ synced: [], 'never synced': ['eatmydata'] })) {
      const fields = { ...UNLIMITED, in_scope_targets: ['127.0.0.1'] };
      const engagement = await Engagement.authorized(fields, { within });
      ways.push({ name, port: servers.adopt(await engagement.proxy(...NO_DNS)).port });
    }
    for (const way of ways) await wrk(script, way, LOAD);
    const rates = await interleave(ways, 5, async (way) => (await wrk(script, way, LOAD)).rate);
    const waits = await interleave(ways, 3, async (way) => (await wrk(script, way, ALONE)).ms);
    printTable(
      ['Records', 'Requests a second', 'Range', 'Ratio', 'Latency, 1 connection'],
      ways.map(({ name }, at) => [
        name,
        whole(rates[at].median),
        spread(rates[at]),
        (rates[at].median / rates[1].median).toFixed(2),
        `${waits[at].median.toFixed(2)} ms`,
      ]),
    );
    console.log(`\nThis disk syncs 4 KB in ${syncMs().toFixed(2)} ms.`);
  } finally {
    await servers.stop();
  }
}
