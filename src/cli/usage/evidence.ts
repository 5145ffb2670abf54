import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

export function evidenceCommands(program: Command, add: Add): void {
  const evidence = program
    .command('evidence')
    .description('read, add, redact, export and destroy what the vault holds');
  const read = () => import('../commands/evidence-read.js');
  const change = () => import('../commands/evidence-change.js');
  json(add('list', 'list the newest items, masked', read, 'list', evidence))
    .option('--target <host>', 'only this host and all below it')
    .option('--kind <kind>', 'only http, command or file')
    .option('--class <class>', 'only public, redacted or restricted')
    .option('--status <n>', 'only captures with this HTTP or exit status')
    .option('--since <time>', 'from this time, or this long ago, as in 15m')
    .option('--until <time>', 'up to this time')
    .option('--limit <n>', 'list this many', '50')
    .option('--before <id>', 'only items older than this one: the next page');
  json(add('show <id>', 'show an item with its secrets, and record that', read, 'show', evidence))
    .option('--masked', 'mask the secrets, and record nothing')
    .option('--out <file>', "save the exact bytes of the file, the output or the response's body");
  json(add('add <file>', 'put a file in the vault. "-" is standard input', change, 'add', evidence))
    .option('--target <host>', 'the host that it is about')
    .option('--note <text>', 'what it shows')
    .option('--class <class>', 'public, redacted or restricted (the default)');
  json(
    add(
      'classify <id> <class>',
      'make it public, redacted or restricted',
      change,
      'classify',
      evidence,
    ),
  );
  json(add('redact <id>', 'add a masked copy of an item', change, 'redact', evidence)).option(
    '--mask <text>',
    'mask this text too (repeatable)',
    collect,
  );
  add(
    'export <ids...>',
    'write HTTP exchanges for other tools, masked',
    read,
    'exportItems',
    evidence,
  )
    .option('--format <format>', 'har or curl', 'har')
    .option('--out <file>', 'write here, and not to standard output');
  json(add('destroy [ids...]', 'destroy items for good', change, 'destroy', evidence))
    .option(
      '--overdue',
      "all that is past its date, once findings' proofs have redacted copies. It never asks",
    )
    .option('--reason <text>', 'why. It stays in the ledger for good')
    .option('--yes', 'do not ask');
}
