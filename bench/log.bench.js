// `remit log` beside `remit verify`, on ledgers of allowed requests with their captures.
import { findEngagement } from '../dist/base/engagement.js';
import { withLedger } from '../dist/ledger/open.js';
import { packContent } from '../dist/records/content.js';
import { UNLIMITED } from '../test/support/engagement.js';
import { decision } from '../test/support/fill-ledger.js';
import { PASSWORD, startPostgres } from '../test/support/postgres.js';
import { engagementIn } from './database.js';
import { interleave, printTable, whole } from './rounds.js';

const ROUNDS = Number(process.env.ROUNDS ?? 3);
const SIZES = [10_000, 100_000];
const HOST = 'app.lab.test';

/** The dearest kind to list: no two have one path, and each capture is sealed alone. */
function appendRequest(tx, keys, roe, at) {
  const path = `/shop/page-${at}.html`;
  const scope_ref = `${HOST}::probe::${tx.time}`;
  const path_digest = keys.digest(tx.next, path);
  const of = tx.append(
    decision({ door: 'proxy', address: '192.0.2.7', roe, scope_ref, path_digest }),
  );
  const bytes = packContent({
    kind: 'http',
    url: `https://${HOST}${path}`,
    started: tx.time,
    ms: 1,
    request: { head: `GET ${path} HTTP/1.1\r\nHost: ${HOST}\r\n\r\n`, body: Buffer.alloc(0) },
    response: { head: 'HTTP/1.1 200 OK\r\nContent-Length: 48\r\n\r\n', body: Buffer.alloc(48) },
  });
  const digest = keys.digestOfBytes(tx.next, bytes);
  tx.append({ type: 'capture', kind: 'http', of, host: HOST, status: 200, digest }, bytes);
}

async function filled(size, url) {
  const engagement = await engagementIn(url, { ...UNLIMITED, in_scope_targets: [HOST] });
  const { roe_digest: roe } = await engagement.json('status');
  await withLedger(findEngagement(engagement.folder), async (ledger) => {
    for (let at = 0; at < size / 2; ) {
      await ledger.write((tx) => {
        for (const end = at + 1000; at < end; at++) appendRequest(tx, ledger.keys, roe, at);
      });
    }
  });
  return engagement;
}

async function measure(store, newUrl) {
  const [small, large] = [
    await filled(SIZES[0], await newUrl()),
    await filled(SIZES[1], await newUrl()),
  ];
  const commands = [
    [small, 'log', '--refused'],
    [large, 'log', '--refused'],
    [large, 'verify'],
    [large, 'log'],
  ];
  const times = await interleave(commands, ROUNDS, async ([engagement, ...args]) => {
    const began = performance.now();
    const { stdout } = await engagement.must(...args);
    const ms = performance.now() - began;
    if (args.join() === 'log' && !stdout.includes(`/shop/page-${SIZES[1] / 2 - 1}.html → 200`))
      throw new Error('the log lacks the last path');
    return ms;
  });
  const [few, many, verify, log] = times.map(({ median }) => median);
  const beside = (peer, ms) => [whole(peer), whole(ms), (ms / peer).toFixed(2)];
  return [store, ...beside(few, many), ...beside(verify, log)];
}

export async function run() {
  const rows = [await measure('SQLite', () => null)];
  const servers = [];
  process.env.PGPASSWORD = PASSWORD;
  try {
    const onServer = async () => {
      servers.push(await startPostgres());
      return servers.at(-1).url();
    };
    rows.push(await measure('PostgreSQL', onServer));
  } finally {
    for (const server of servers) await server.stop();
  }
  const refused = SIZES.map((size) => `\`log --refused\` at ${whole(size)}, ms`);
  printTable(['Store', ...refused, 'Ratio', '`verify`, ms', '`log`, ms', 'Ratio'], rows);
}
