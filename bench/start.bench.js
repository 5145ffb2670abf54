// Whole short commands, from start to exit. Their peers are Node itself and another sandbox, or else
// the same commands of an earlier build.
import { join } from 'node:path';
import { Engagement } from '../test/support/engagement.js';
import { must, scratch } from '../test/support/run.js';
import { earlierEngagement } from './earlier.js';
import { interleave, printTable, spread, whole } from './rounds.js';

/** The last release that runs on Node 20. */
const SRT = '@anthropic-ai/sandbox-runtime@0.0.78';
const ROUNDS = Number(process.env.ROUNDS ?? 21);
const FIELDS = { rules_of_engagement: { max_autonomy: 'L3' } };

/** Each one's ratio is to the first. */
async function compare(subjects) {
  const [home, work] = [scratch(), scratch()];
  const time = async ({ command, input, env, cwd = work }) => {
    const began = performance.now();
    await must(command, { cwd, input, env: { HOME: home, ...env } });
    return performance.now() - began;
  };
  for (const subject of subjects) await time(subject);
  const times = await interleave(subjects, ROUNDS, time);
  return subjects.map(({ name }, at) => [
    name,
    whole(times[at].median),
    spread(times[at]),
    (times[at].median / times[0].median).toFixed(2),
  ]);
}

function commandsOf({ command, folder, work: cwd, dns }) {
  const hook = (tool_name, tool_input) => ({
    name: `\`remit hook\`, ${tool_name}`,
    command: [...command, 'hook'],
    env: { REMIT_SHELL_FOR: folder },
    input: JSON.stringify({ hook_event_name: 'PreToolUse', cwd, tool_name, tool_input }),
  });
  return [
    { name: '`remit exec -- true`', command: [...command, 'exec', ...dns, '--', 'true'] },
    { name: '`remit check`', command: [...command, 'check', 'app.lab.test'] },
    hook('WebFetch', { url: 'https://app.lab.test/' }),
    hook('Bash', { command: 'ls' }),
  ].map((each) => ({ ...each, cwd }));
}

async function withPeers([exec, ...questions]) {
  const installed = scratch();
  await must(['npm', 'install', '--prefix', installed, '--ignore-scripts', '--no-audit', SRT], {
    env: process.env,
  });
  return [
    [{ name: '`node -e 0`', command: [process.execPath, '-e', '0'] }, ...questions],
    [{ name: '`srt true`', command: [join(installed, 'node_modules/.bin/srt'), 'true'] }, exec],
  ];
}

export async function run() {
  const commands = commandsOf(await Engagement.authorized(FIELDS));
  const earlier = await earlierEngagement(FIELDS);
  const groups = earlier
    ? commandsOf(earlier).map((each, at) => [
        { ...each, name: `${each.name}, earlier` },
        commands[at],
      ])
    : await withPeers(commands);
  const rows = [];
  for (const subjects of groups) rows.push(...(await compare(subjects)));
  printTable(['Command', 'Milliseconds', 'Range', 'Ratio'], rows);
}
