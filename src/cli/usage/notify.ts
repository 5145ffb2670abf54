import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

export function notifyCommands(program: Command, add: Add): void {
  const notify = program
    .command('notify')
    .description('tell a webhook of approvals, distress, stops and bursts of refusals');
  const load = () => import('../commands/notify.js');
  json(
    add('add <url>', 'add a webhook. "-" reads its URL from standard input', load, 'add', notify),
  )
    .option('--format <format>', 'json, or slack (the default for hooks.slack.com)')
    .option('--on <topics>', 'only these: alerts,approvals,distress,stops,caps,refusals', collect);
  json(add('list', 'show each webhook, and what could not be sent', load, 'list', notify));
  add('remove <id>', 'forget a webhook, and all that waits for it', load, 'remove', notify);
  json(add('test [id]', 'send a test message, and wait for the answer', load, 'test', notify));
}
