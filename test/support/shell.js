// A person at `remit shell`, in tmux.
import { REMIT } from './run.js';
import { openTerminal } from './terminal.js';

export const QUESTION = /Press (.), or any other key for no\.\s*$/;
const PROMPT = /(?:^|\n)\[[^\]\n]+\] [^\n]*[$%>#]\s*$/;

/** `remit` is the command that starts Remit, and `words` follow `remit shell`. */
export async function openShell({ folder }, { within = [], remit = REMIT, words = 'bash' } = {}) {
  const terminal = await openTerminal(remit, folder, within);
  await terminal.tmux('resize-window', '-x', '200', '-y', '100');
  const shell = {
    ...terminal,
    /** Waits for the prompt, and gives the screen. */
    async done() {
      await terminal.shows(PROMPT);
      return terminal.screen();
    },
    /** Types a line on a clear screen. */
    async start(line) {
      await shell.done();
      await terminal.keys('C-l');
      await terminal.shows(/^\[[^\n]*\s*$/);
      await terminal.type(`${line}\n`);
      await terminal.shows(/^[^\n]+\n+\S/);
    },
    /** Gives the screen once the line has ended. Each question gets the next of `answers`: y or n. */
    async run(line, ...answers) {
      await shell.start(line);
      for (const [at, answer] of answers.entries()) {
        await terminal.shows(new RegExp(`(?:Press ., .*){${at}}${QUESTION.source}`, 's'));
        await terminal.keys(answer === 'y' ? QUESTION.exec(await terminal.screen())[1] : answer);
      }
      return shell.done();
    },
    async enter() {
      await terminal.run(`remit shell ${words}`);
      await shell.done();
    },
  };
  await shell.enter();
  return shell;
}
