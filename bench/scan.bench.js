// nmap's connect scan and UDP scan of a lab host, in the sandbox and outside it. A short scan is over
// before V8 has compiled the gate, so there is a long one too.
import { Engagement, UNLIMITED } from '../test/support/engagement.js';
import { ADDRESS, startLab } from '../test/support/lab.js';
import { must } from '../test/support/run.js';
import { earlierEngagement } from './earlier.js';
import { interleave, printTable, spread, whole } from './rounds.js';

const ROUNDS = Number(process.env.ROUNDS ?? 5);
const SCANS = [
  ['-sT', 1000],
  ['-sT', 20_000],
  ['-sU', 1000],
  ['-sU', 20_000],
];

async function compare(lab, engagements, [kind, ports]) {
  const words = ['nmap', kind, '-Pn', '-n', '-T4', '-p', `1-${ports}`, ADDRESS.db];
  const ways = [
    () => lab.outside(words.join(' ')),
    ...engagements.map((engagement) => () => engagement.must('exec', '--', ...words)),
  ];
  const results = new Set();
  const [outside, inside, earlier] = await interleave(ways, ROUNDS, async (scan) => {
    const { stdout } = await scan();
    results.add(stdout.match(/^(?:\d+\/(?:tcp|udp)|Not shown).*/gm).join('; '));
    return ports / Number(/scanned in ([\d.]+) seconds/.exec(stdout)[1]);
  });
  if (results.size > 1) throw new Error(`The results differ:\n${[...results].join('\n')}`);
  console.log(`Every ${kind} of ${whole(ports)} gave: ${[...results][0].replace(/ +/g, ' ')}`);
  return [
    `${kind}, ${whole(ports)} ports`,
    ...[outside, inside].map((rate) => `${whole(rate.median)} (${spread(rate)})`),
    (inside.median / outside.median).toFixed(2),
    ...(earlier ? [`earlier: ${whole(earlier.median)} (${spread(earlier)})`] : []),
  ];
}

export async function run() {
  const lab = await startLab();
  try {
    // The lab host would otherwise say of only one UDP port a second that it is closed.
    await must([...lab.beyond, 'sh', '-c', 'echo 0 >/proc/sys/net/ipv4/icmp_ratemask']);
    const fields = { ...UNLIMITED, in_scope_targets: [ADDRESS.db] };
    const [now, earlier] = [
      await Engagement.authorized(fields, lab),
      await earlierEngagement(fields, lab),
    ];
    const rows = [];
    // Release 0.1.0 carries no UDP.
    for (const scan of SCANS)
      rows.push(await compare(lab, earlier && scan[0] === '-sT' ? [now, earlier] : [now], scan));
    console.log();
    printTable(['Scan', 'Outside, ports a second', 'In the sandbox', 'Ratio'], rows);
  } finally {
    lab.stop();
  }
}
