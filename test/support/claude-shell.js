// What Claude Code does to run a command, for tests that do not need the program itself.
import { join } from 'node:path';
import { scratch } from './run.js';

export const shellLine = (command) =>
  `source snapshot.sh || true && eval '${command.replaceAll("'", `'"'"'`)}' < /dev/null && pwd -P >| /tmp/claude-1-cwd`;

/** Has `remit setup` write the shell prefix, and gives its path. */
export async function shellPrefix(engagement) {
  const folder = scratch();
  const out = ['--only', 'hook', '--out', join(folder, 'settings.json')];
  await engagement.must('setup', 'claude-code', ...out, ...engagement.dns);
  return join(folder, 'remit-shell');
}
