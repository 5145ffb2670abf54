import { CommanderError } from 'commander';
import { causeOf, codeOf, InputError, messageOf } from '../base/errors.js';
import type { Program } from './assemble.js';
import { EXIT, reportBug, tell } from './output.js';

function refusedBySystem(error: NodeJS.ErrnoException): string {
  const what = error.path ? `Cannot use ${error.path}: ${causeOf(error)}` : messageOf(error);
  return `${what}. Check the path, its permissions and the free space.`;
}

/** Runs the command line. `done` is told which command that was, just before the process ends. */
export async function start(
  { program, outcome }: Program,
  done: (command: string | null) => void,
): Promise<void> {
  // Node opens a debugger on this signal, and a sandboxed tool can signal its own process group.
  if (process.platform !== 'win32') process.on('SIGUSR1', () => {});

  const failed = (): number =>
    ['exec', 'shell', 'agent'].includes(outcome.command ?? '') ? EXIT.execFailed : EXIT.usage;

  const unwritten = (error: Error): never => {
    if (codeOf(error) !== 'EPIPE') {
      tell(`Cannot write the output: ${causeOf(error)}. Send it somewhere else.`);
      process.exit(failed());
    }
    if (outcome.command === 'hook') process.exit(EXIT.usage);
    // The reader has seen enough. What it did not see cannot count as a yes.
    process.exit(['check', 'filter'].includes(outcome.command ?? '') ? EXIT.no : EXIT.yes);
  };
  process.stdout.on('error', unwritten);
  process.stderr.on('error', () => {});
  process.on('uncaughtException', (error) => {
    reportBug(error);
    process.exit(failed());
  });

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError)
      outcome.status = error.exitCode === 0 ? EXIT.yes : failed();
    else {
      if (error instanceof InputError) tell(error.message);
      else if (error instanceof Error && 'syscall' in error)
        tell(refusedBySystem(error as NodeJS.ErrnoException));
      else reportBug(error);
      outcome.status = failed();
    }
  }
  done(outcome.command);
  // Lookups and timers that are still under way have nobody left to answer.
  process.stdout.write('', (error) => {
    if (error && codeOf(error) !== 'EPIPE') unwritten(error);
    process.stderr.write('', () => process.exit(outcome.status));
  });
}
