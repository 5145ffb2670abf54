// A person's terminal: an interactive shell in tmux, on a real pseudo-terminal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { must, scratch } from './run.js';

/** The shell's prompt is `outer$`, and `remit` in it runs `command`. It ends with the test. */
export async function openTerminal(command, cwd, within = []) {
  const folder = scratch();
  writeFileSync(join(folder, 'remit'), `#!/bin/sh\nexec ${command.join(' ')} "$@"\n`, {
    mode: 0o755,
  });
  writeFileSync(join(folder, 'rc'), `PS1='outer$ '; PATH=${folder}:$PATH; unset HISTFILE; set -b`);
  const client = ['tmux', '-f', '/dev/null', '-S', join(folder, 'socket')];
  const tmux = (...args) => must([...client, ...args]);
  const session = ['new-session', '-d', '-x', '120', '-y', '50', '-c', cwd];
  await must([...within, ...client, ...session, 'bash', '--rcfile', join(folder, 'rc')]);
  onTestFinished(() => tmux('kill-server'));
  const screen = async () => (await tmux('capture-pane', '-p', '-J')).stdout.replace(/ +$/gm, '');
  const terminal = {
    tmux,
    screen,
    shows: (pattern) => expect.poll(screen, { interval: 25 }).toMatch(pattern),
    keys: (...keys) => tmux('send-keys', ...keys),
    /** All at once, as a paste is by a terminal that does not bracket it. */
    async type(text) {
      writeFileSync(join(folder, 'paste'), text);
      await tmux('load-buffer', join(folder, 'paste'), ';', 'paste-buffer');
    },
    /** Waits for the outer prompt, and runs a line on a clear screen. */
    async run(line) {
      await terminal.shows(/outer\$\s*$/);
      await terminal.keys('C-l');
      await terminal.shows(/^outer\$\s*$/);
      await terminal.type(`${line}\n`);
    },
  };
  return terminal;
}
