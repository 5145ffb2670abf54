// Whole short commands, from start to exit.
import { join } from 'node:path';
import { Engagement } from '../test/support/engagement.js';
import { must, scratch } from '../test/support/run.js';
import { interleave, printTable, spread, whole } from './rounds.js';

/** The last release that runs on Node 20. */
const SRT = '@anthropic-ai/sandbox-runtime@0.0.78';
const ROUNDS = 21;

async function compare(subjects, cwd) {
  const time = async ({ command, input, env }) => {
    const began = performance.now();
    await must(command, { cwd, input, env: { HOME: home, ...env } });
    return performance.now() - began;
  };
  const home = scratch();
  for (const subject of subjects) await time(subject);
  const times = await interleave(subjects, ROUNDS, time);
  return subjects.map(({ name }, at) => [
    name,
    whole(times[at].median),
    spread(times[at]),
    (times[at].median / times[0].median).toFixed(2),
  ]);
}

export async function run() {
  const engagement = await Engagement.authorized({ rules_of_engagement: { max_autonomy: 'L3' } });
  const remit = (...args) => [...engagement.command, ...args];
  const hook = (tool_name, tool_input) => ({
    name: `\`remit hook\`, ${tool_name}`,
    command: remit('hook'),
    env: { REMIT_SHELL_FOR: engagement.folder },
    input: JSON.stringify({
      hook_event_name: 'PreToolUse',
      cwd: engagement.work,
      tool_name,
      tool_input,
    }),
  });
  const installed = scratch();
  await must(['npm', 'install', '--prefix', installed, '--ignore-scripts', '--no-audit', SRT], {
    env: process.env,
  });
  const questions = [
    { name: '`node -e 0`', command: [process.execPath, '-e', '0'] },
    { name: '`remit check`', command: remit('check', 'app.lab.test') },
    hook('WebFetch', { url: 'https://app.lab.test/' }),
    hook('Bash', { command: 'ls' }),
  ];
  const sandboxes = [
    { name: '`srt true`', command: [join(installed, 'node_modules/.bin/srt'), 'true'] },
    { name: '`remit exec -- true`', command: remit('exec', ...engagement.dns, '--', 'true') },
  ];
  printTable(
    ['Command', 'Milliseconds', 'Range', 'Ratio'],
    [
      ...(await compare(questions, engagement.work)),
      ...(await compare(sandboxes, engagement.work)),
    ],
  );
}
