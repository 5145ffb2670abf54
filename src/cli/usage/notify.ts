import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

export function notifyCommands(program: Command, add: Add): void {
  const notify = program
    .command('notify')
    .description('tell people of alerts, approvals and stops, by webhook or email');
  const load = () => import('../commands/notify.js');
  json(
    add(
      'add <url>',
      'add a webhook or a mail server. "-" reads the URL from standard input',
      load,
      'add',
      notify,
    ),
  )
    .option(
      '--format <format>',
      'json, slack, teams, discord or pagerduty, if the URL does not show it',
    )
    .option('--ca <file>', "the certificate of the server's private CA")
    .option(
      '--on <topics>',
      'only these: alerts,approvals,distress,stops,caps,refusals. Or checkpoints, for the client',
      collect,
    )
    .option('--min-severity <level>', 'only from this up: low, medium, high or critical')
    .option('--to <addresses>', 'who gets the email', collect)
    .option('--from <address>', "the email's sender, if that is not the login");
  json(add('list', 'show each channel, and what could not be sent', load, 'list', notify));
  add('remove <id>', 'forget a channel, and all that waits for it', load, 'remove', notify);
  json(add('test [id]', 'send a test message, and wait for the answer', load, 'test', notify));
}
