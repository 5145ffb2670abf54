// `remit-verify --logs` on a bundle of requests, and a log that has them all on a clock 437 s ahead.
// Three more of the log's lines are from the tester, and a fifth are from other users.
import { closeSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Engagement, UNLIMITED } from '../test/support/engagement.js';
import { append, decision } from '../test/support/fill-ledger.js';
import { PROJECT, run as runProgram } from '../test/support/run.js';
import { PEAK } from './long-ledger.js';
import { printTable, whole } from './rounds.js';

const SIZES = [100_000, 1_000_000];
const TESTER = '203.0.113.7';

function logLine(host, client, time) {
  const [, day, month, year, clock] = new Date(Date.parse(time) + 437_000).toUTCString().split(' ');
  return `${host}:443 ${client} - - [${day}/${month}/${year}:${clock} +0000] "GET /page HTTP/1.1" 200 2 "-" "ffuf"\n`;
}

export async function run() {
  const rows = [];
  for (const size of SIZES) {
    const engagement = await Engagement.authorized({
      ...UNLIMITED,
      in_scope_targets: ['*.lab.test'],
    });
    const { roe_digest: roe } = await engagement.json('status');
    const [bundle, log] = ['bundle.jsonl.gz', 'access.log'].map((name) =>
      join(engagement.work, name),
    );
    const file = openSync(log, 'w');
    await append(engagement, size, (at, { time }) => {
      const host = `h${at % 3}.lab.test`;
      const around = at > 0 && at % (size / 4) === 0;
      const clients = [TESTER, around && TESTER, at % 4 === 0 && `198.51.100.${at % 251}`];
      for (const client of clients.filter(Boolean)) writeSync(file, logLine(host, client, time));
      const scope_ref = `${host}::probe::${time}`;
      return decision({ roe, host, address: '192.0.2.7', rule: '*.lab.test', scope_ref });
    });
    closeSync(file);
    await engagement.must('bundle', '--out', bundle);
    for (const flags of [[], ['--logs', log, '--from', TESTER]]) {
      const began = performance.now();
      const { stdout, stderr } = await runProgram([
        ...[process.execPath, '--import', PEAK, join(PROJECT, 'dist/remit-verify.cjs'), bundle],
        ...['--signers', engagement.path('allowed-authorizers'), '--json', ...flags],
      ]);
      const seconds = ((performance.now() - began) / 1000).toFixed(1);
      const { logs, faults } = JSON.parse(stdout);
      if (faults.length > 0) throw new Error(faults[0].message);
      const found = [logs?.files[0].lines, logs?.unexplained, logs?.skew_seconds];
      const figures = found.map((figure) => (figure === undefined ? '' : whole(figure)));
      rows.push([whole(size), ...figures, seconds, whole(Number(stderr) / 1024)]);
    }
  }
  printTable(['Records', 'Log lines', 'Unexplained', 'Skew, s', 'Seconds', 'Peak MiB'], rows);
}
