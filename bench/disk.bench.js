// What the store grows by for each small request through `remit proxy`, with the defaults.
import { statSync } from 'node:fs';
import { Engagement, NO_DNS, UNLIMITED } from '../test/support/engagement.js';
import { printTable, whole } from './rounds.js';
import { withServers } from './servers.js';
import { scriptFor, wrk } from './wrk.js';

async function measure(servers) {
  const rows = [];
  const script = servers.file('wrk.lua', scriptFor(`127.0.0.1:${await servers.nginx()}`));
  for (const connections of [50, 1]) {
    const engagement = await Engagement.authorized({
      ...UNLIMITED,
      in_scope_targets: ['127.0.0.1'],
    });
    // The last process to close the store folds its log into this file.
    const size = () => statSync(engagement.path('.remit/ledger.db')).size;
    const before = size();
    const proxy = servers.adopt(await engagement.proxy(...NO_DNS));
    const way = { name: 'Remit', port: proxy.port };
    await wrk(script, way, { connections, seconds: 3 });
    await proxy.end();
    rows.push([connections, whole(way.answered), whole((size() - before) / way.answered)]);
    await engagement.must('verify');
  }
  printTable(['Connections', 'Requests', 'Bytes for each'], rows);
}

export const run = () => withServers(measure);
