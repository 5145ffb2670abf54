// Makes a program of groups of commands, with the flags that they all share.
import { createRequire } from 'node:module';
import { type Command, Option } from 'commander';
import { filesNamed, RemitCommand } from './usage/command.js';
import type { Add } from './usage/flags.js';

interface Outcome {
  command: string | null;
  status: number;
}

export interface Program {
  readonly program: Command;
  readonly outcome: Outcome;
}

type Group = (program: Command, add: Add) => void;

export function assemble(groups: readonly Group[]): Program {
  const outcome: Outcome = { command: null, status: 0 };
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  const folder = ['-C, --engagement <dir>', "the engagement's folder"] as const;
  const store = ['--store <url>', "a team's PostgreSQL database (or set REMIT_STORE)"] as const;
  const program = new RemitCommand('remit')
    .description('Keeps authorised security testing inside what the client signed.')
    .version(version, '-V, --version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .option(...folder)
    .option(...store)
    .enablePositionalOptions()
    .exitOverride()
    .hook('preSubcommand', (_, command) => {
      outcome.command = command.name();
    });
  const add: Add = (usage, about, load, name, parent = program) => {
    const command = parent
      .command(usage)
      .description(about)
      .option(...folder)
      .addOption(new Option(...store).hideHelp());
    return command.action(async () => {
      const options = { ...program.opts(), ...parent.opts(), ...command.opts() };
      const { store: url = process.env.REMIT_STORE } = options;
      if (url) {
        (await import('../ledger/location.js')).withoutPassword(url);
        process.env.REMIT_STORE = url;
      }
      for (const path of filesNamed(command))
        (await import('./named-files.js')).refusePlantedLink(path, options.engagement);
      if (options.out !== undefined)
        (await import('./out-flag.js')).checkOutFlag(
          command.name(),
          options.out,
          options.engagement,
        );
      const run = (await load())[name];
      outcome.status = await run(options as never, ...(command.processedArgs as never[]));
    });
  };
  for (const declare of groups) declare(program, add);
  for (const group of program.commands.filter(({ options }) => options.length === 0))
    group.helpCommand(false).option(...folder);
  return { program, outcome };
}
