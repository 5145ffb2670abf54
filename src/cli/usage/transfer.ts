import type { Command } from 'commander';
import { type Add, json } from './flags.js';

export function transferCommands(program: Command, add: Add): void {
  const load = () => import('../commands/transfer.js');
  const store = program.commands.find((command) => command.name() === 'store');
  json(
    add('move <to>', 'take the ledger to a PostgreSQL URL, or to "sqlite"', load, 'move', store),
  );
  json(add('backup', 'write the ledger, keys and evidence to one encrypted file', load, 'backup'))
    .requiredOption('--out <file>', 'a new file, which only you can read')
    .option('--passphrase', 'ask for its passphrase, in place of the saved one');
  json(
    add('restore <file>', 'bring an engagement back from a backup, stopped', load, 'restore'),
  ).option('--files-only', 'where the ledger is live, bring back only missing keys and files');
}
