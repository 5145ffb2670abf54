import type { Command } from 'commander';
import { type Add, json, resolving } from './flags.js';

export function reviewCommands(_program: Command, add: Add): void {
  json(add('status', 'show what is in force', () => import('../commands/status.js'), 'status'));
  json(
    resolving(
      add(
        'console',
        'watch and control the engagement in a browser',
        () => import('../commands/console.js'),
        'serve',
      ),
    ),
  )
    .option('--port <n>', 'the port, or 0 for any free one', '0')
    .option('--key <file>', 'approve with this OpenSSH key, where the ROE names its approvers');
  json(add('log', 'show the ledger', () => import('../commands/log.js'), 'log'))
    .option(
      '--target <target>',
      'a host and all below it, an address, host:port, or a URL with its exact path',
    )
    .option('--allowed', 'only what was allowed')
    .option('--refused', 'only what was refused')
    .option('--reason <reason>', 'only this reason, such as out_of_scope')
    .option('--tool <name>', 'only this tool')
    .option('--door <door>', 'only this door, such as proxy or sandbox')
    .option('--type <type>', 'only this type of record')
    .option('--since <time>', 'from this time, or this long ago, as in 15m')
    .option('--until <time>', 'up to this time')
    .option('--around <time>', 'answer "was that you?" for this time, or this long ago')
    .option('--within <span>', 'with --around, this long before and after (default: 5m)')
    .option('--csv', 'print each decision as a row of CSV')
    .option('--oplog', "print each command as a row of Ghostwriter's oplog CSV")
    .option('--out <file>', 'write it here')
    .option('--tail <n>', 'only the last n')
    .option('-f, --follow', 'go on as records are written');
  const skipCommands = () => import('../commands/skips.js');
  const skips = json(
    add('skips', 'list the targets that were not tested, and why', skipCommands, 'skips'),
  )
    .option('--reason <reason>', 'only this reason, such as dead or out_of_scope')
    .option('--pending', 'list those that are allowed and not yet touched')
    .option('--tested', 'list those that traffic reached');
  json(add('add <host>', 'record why a host will not be tested', skipCommands, 'addSkip', skips))
    .option('--reason <reason>', 'dead, parked or duplicate')
    .option('--note <text>', 'how you know. It stays in the ledger for good');
  add(
    'checkpoint',
    'print a signed checkpoint, for the client to keep',
    () => import('../commands/checkpoint.js'),
    'checkpoint',
  ).option('--out <file>', 'write it here');
  add(
    'demo [which]',
    'run real "tools" (the default), or the "agent" with a scripted model, on a loopback lab',
    () => import('../commands/demo.js'),
    'demo',
  );
}
