import type { Command } from 'commander';
import type { Add } from './flags.js';

/** The flags of `exec` that are about an agent, or about one command. */
const NOT_FOR_A_SHELL = ['--agent', '--tool-call', '--home', '--target', '--evidence', '--wait'];

/** It takes its flags from `exec`, which must have been declared. */
export function shellCommands(program: Command, add: Add): void {
  const command = add(
    'shell [shell]',
    'work in bash, zsh or fish with the gate as its only network',
    async () => {
      const { shell } = await import('../commands/shell.js');
      return { shell: shell.bind(null, program) };
    },
    'shell',
  );
  const left = [...NOT_FOR_A_SHELL, ...command.options.map(({ long }) => long)];
  for (const option of program.commands.find((each) => each.name() === 'exec')?.options ?? [])
    if (!left.includes(option.long)) command.addOption(option);
}
