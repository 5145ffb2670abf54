import type { Command } from 'commander';
import type { Add } from './flags.js';

export function completionCommands(program: Command, add: Add): void {
  add(
    'completion <shell>',
    'print the script that completes commands in bash, zsh or fish',
    async () => {
      const { completion } = await import('../commands/completion.js');
      return { completion: (_: unknown, shell: string) => completion(program, shell) };
    },
    'completion',
  );
}
