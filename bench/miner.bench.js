// How many of a published app's endpoints `remit mine` finds, with the right method and base.
// APPS=a,b picks some apps, and VERBOSE=1 lists what was missed and what was wrong.
import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Engagement, NO_DNS, UNLIMITED } from '../test/support/engagement.js';
import { jsonLines } from '../test/support/run.js';
import { APPS } from './miner-apps.js';
import { printTable } from './rounds.js';

const NO_REQUEST = ['script', 'map', 'asset', 'string', 'link', 'redirect'];

async function serve({ base, root, page, fill = (text) => text }) {
  const server = createServer(({ url }, response) => {
    const { pathname } = new URL(url, 'http://app');
    const file = join(root, pathname.slice(base.length));
    if (pathname === base) response.setHeader('content-type', 'text/html').end(page);
    else if (pathname.startsWith(base) && existsSync(file) && statSync(file).isFile())
      response.end(fill(readFileSync(file, 'utf8')));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/** Without the query, which an unknown part at the end of a segment is taken for. */
const shape = (line) =>
  line
    .replace(/\?.*/, '')
    .replace(/([^/])(?:\{\})+$/, '$1')
    .replace(/\/$/, '');

/** A true endpoint's parameter may have been found with its value. */
function fits(truth, found) {
  const [wanted, got] = [truth.split('/'), found.split('/')];
  return (
    wanted.length === got.length && wanted.every((part, at) => part === got[at] || part === '{}')
  );
}

async function measure(engagement, name) {
  const app = APPS[name]();
  const server = await serve(app);
  const origin = `http://127.0.0.1:${server.address().port}`;
  const began = performance.now();
  const { stdout, stderr, status } = await engagement.remit(
    'mine',
    ...NO_DNS,
    '--json',
    origin + app.base,
  );
  const seconds = Math.round((performance.now() - began) / 1000);
  server.close();
  const own = jsonLines(stdout).filter(
    ({ url, via }) => url.startsWith(origin) && !NO_REQUEST.includes(via),
  );
  const listed = [
    ...new Set(own.map(({ method, url }) => shape(`${method} ${url.slice(origin.length)}`))),
  ];
  const truth = [...new Set(app.endpoints.map(shape))];
  // What is itself a true endpoint stands for no other.
  const spare = listed.filter((each) => !truth.includes(each));
  const missed = truth.filter(
    (each) => !listed.includes(each) && !spare.some((found) => fits(each, found)),
  );
  const unlisted = spare.filter((found) => !truth.some((each) => fits(each, found)));
  if (process.env.VERBOSE) console.log(name, stderr, JSON.stringify({ missed, unlisted }, null, 1));
  const found = truth.length - missed.length;
  return [
    name,
    truth.length,
    `${found} (${Math.floor((100 * found) / truth.length)}%)`,
    unlisted.length,
    /worked out at (\d+ of \d+)/.exec(stderr)?.[1],
    status,
    seconds,
  ];
}

export async function run() {
  const engagement = await Engagement.authorized({ ...UNLIMITED, in_scope_targets: ['127.0.0.1'] });
  const rows = [];
  for (const name of process.env.APPS?.split(',') ?? Object.keys(APPS))
    rows.push(await measure(engagement, name));
  printTable(
    ['App', 'Endpoints', 'Found', 'Not in the list', 'Unknown sites', 'Exit', 'Seconds'],
    rows,
  );
}
