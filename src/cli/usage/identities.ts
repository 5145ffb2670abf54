import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

export function identityCommands(program: Command, add: Add): void {
  const identity = program
    .command('identity')
    .description('test accounts that tools and agents use without seeing their secrets');
  const load = () => import('../commands/identity.js');
  json(
    add(
      'add <name>',
      'add one. It asks for each secret, or reads a line of standard input',
      load,
      'add',
      identity,
    ),
  )
    .requiredOption('--host <host>', 'a host that may be sent its secrets (repeatable)', collect)
    .option('--username <name>', 'its login name. Asks for the password')
    .option(
      '--header <name>',
      'a header to send, such as Authorization or Cookie. Asks for the value (repeatable)',
      collect,
    );
  json(add('list', 'show each one, with its placeholder', load, 'list', identity));
  add('remove <name>', 'destroy its secrets and cookies', load, 'remove', identity);
}
