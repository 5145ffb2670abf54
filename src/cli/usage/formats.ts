import type { Command } from 'commander';
import { type Add, answering, json } from './flags.js';

export function formatCommands(_program: Command, add: Add): void {
  answering(
    json(
      add(
        'import <files...>',
        "draft an ROE from a list, a spreadsheet, a bounty programme or another tool's scope",
        () => import('../commands/import.js'),
        'importFiles',
      ),
    ),
  ).option('--out <file>', 'write the draft to this new file, or add to this unsigned draft');
}
