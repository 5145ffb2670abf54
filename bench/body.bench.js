// One body of 1 GB with curl, through `remit proxy` with capture on and directly.
import { once } from 'node:events';
import { readFileSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { selfSigned } from '../test/support/certificate.js';
import { must } from '../test/support/run.js';
import { interleave, printTable, whole } from './rounds.js';
import { withServers } from './servers.js';

const ROUNDS = Number(process.env.ROUNDS ?? 3);
const BYTES = 1e9;

/** nginx would answer an upload early, or write it to disk. This answers with the length it read. */
async function sink(server) {
  server.on('request', (request, response) => {
    let length = 0;
    request.on('end', () => response.end(String(length)));
    request.on('data', (piece) => {
      length += piece.length;
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server.address().port;
}

async function megabytesASecond(flags, { port }) {
  const curl = ['curl', '-fsSk', '-w', '%{stderr}%{time_total}', ...flags];
  const { stdout, stderr } = await must(port ? [...curl, '-x', `127.0.0.1:${port}`] : curl);
  // curl itself fails on a download that is cut short.
  if (flags.includes('-T') && Number(stdout) !== BYTES) throw new Error(`${stdout} bytes arrived`);
  return BYTES / 1e6 / Number(stderr);
}

export async function transfers(servers) {
  const file = servers.file('body', '');
  truncateSync(file, BYTES);
  const [plain, secure] = [await servers.nginx(), await servers.nginx({ tls: true })];
  const download = (origin) => ['-o', '/dev/null', `${origin}/files/body`];
  const upload = async (scheme, server) => [
    '-T',
    file,
    `${scheme}://127.0.0.1:${await sink(server)}`,
  ];
  const secureSink = createSecureServer({ ...selfSigned(), allowHTTP1: true });
  return {
    'HTTP download': download(`http://127.0.0.1:${plain}`),
    'HTTP upload': await upload('http', createServer()),
    'HTTPS download': ['--http1.1', ...download(`https://127.0.0.1:${secure}`)],
    'HTTPS upload': ['--http1.1', ...(await upload('https', secureSink))],
    'HTTP/2 download': ['--http2', ...download(`https://127.0.0.1:${secure}`)],
  };
}

async function compare(servers) {
  const rows = [];
  for (const [work, flags] of Object.entries(await transfers(servers))) {
    const remit = await servers.remit();
    const rates = await interleave([{}, remit], ROUNDS, (way) => megabytesASecond(flags, way));
    const [direct, through] = rates.map(({ median }) => median);
    const [, peak] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${remit.pid}/status`, 'utf8'));
    const ratio = (through / direct).toFixed(2);
    rows.push([work, whole(direct), whole(through), ratio, whole(peak * 1.024e-3)]);
  }
  printTable(['1 GB', 'Direct, MB/s', 'Remit, MB/s', 'Ratio', 'Peak resident, MB'], rows);
}

export const run = () => withServers(compare);
