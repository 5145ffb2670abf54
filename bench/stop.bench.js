// How soon the target is left alone after `remit stop`, with eight busy processes. Its peer is the time
// that Node takes to start under the same load, which no command can beat.
import { loadavg } from 'node:os';
import { busyEngagement } from '../test/support/busy.js';
import { sleep, until } from '../test/support/load.js';
import { must } from '../test/support/run.js';
import { median, printTable, whole } from './rounds.js';

const ROUNDS = Number(process.env.ROUNDS ?? 15);

async function stopOnce({ engagement, target, load }) {
  const { tools, clients } = await load();
  await sleep(200);
  const bareBegan = Date.now();
  const bare = await must([process.execPath, '-e', 'process.stdout.write(String(Date.now()))']);
  const began = Date.now();
  const report = await engagement.json('stop', '--reason', 'benchmark');
  if ((await tools).some(({ status }) => status !== 125)) throw new Error('a tool was not ended');
  await clients;
  await until(() => target.open === 0);
  const { lastByte, lastClose } = target;
  await engagement.must('resume', ...engagement.dns);
  const [recorded, bareRan] = [Date.parse(report.time), Number(bare.stdout)];
  return { bareBegan, bareRan, began, recorded, lastByte, lastClose };
}

export async function run() {
  if (!Number.isInteger(ROUNDS) || ROUNDS < 1) throw new Error('ROUNDS must be 1 or more');
  const loadBefore = loadavg()[0];
  // The doors are in sessions of their own, and would outlive an abrupt end.
  let interrupted = false;
  const interrupt = () => {
    interrupted = true;
  };
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  const busy = await busyEngagement();
  const rounds = [];
  try {
    do rounds.push(await stopOnce(busy));
    while (rounds.length < ROUNDS && !interrupted);
  } finally {
    await busy.close();
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
  const between = (from, to) => rounds.map((round) => Math.max(0, round[to] - round[from]));
  const peer = median(between('bareBegan', 'bareRan'));
  const row = (title, from, to) => {
    const times = between(from, to);
    return [
      title,
      whole(median(times)),
      whole(Math.max(...times)),
      (median(times) / peer).toFixed(2),
    ];
  };
  printTable(
    ['From, to', 'Median, ms', 'Worst, ms', 'Ratio'],
    [
      row("`node -e`'s start, its first line", 'bareBegan', 'bareRan'),
      row('stop record, last byte', 'recorded', 'lastByte'),
      row('stop record, last connection closed', 'recorded', 'lastClose'),
      row("command's start, stop record", 'began', 'recorded'),
      row("command's start, last byte", 'began', 'lastByte'),
    ],
  );
  console.log(
    `\n${rounds.length} stops. Load ${loadBefore.toFixed(1)} before, ${loadavg()[0].toFixed(1)} after.`,
  );
}
