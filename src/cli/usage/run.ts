import type { Command } from 'commander';
import { type Add, routing } from './flags.js';

export function runCommands(_: Command, add: Add): void {
  routing(
    add(
      'run [goal]',
      "run Remit's own agent, or go on from where it ended",
      () => import('../commands/run.js'),
      'run',
    ),
  )
    .option('--model <provider:name>', 'anthropic:NAME, openai:NAME or local:NAME')
    .option('--base-url <url>', "the model's API, which local: needs")
    .option('--reader-model <provider:name>', 'reads what targets write (default: the same model)')
    .option('--reader-base-url <url>', "the reader's API, where it is another")
    .option('--no-reader', 'show the acting model what targets write, masked')
    .option('--propose-only', 'send nothing to targets, as at L1')
    .option('--max-steps <n>', 'end after this many steps (default: 100)')
    .option('--max-tokens <n>', 'end after this many tokens (default: 1000000)')
    .option('--max-findings <n>', 'end after this many findings (default: 20)')
    .option('--max-repeats <n>', 'how often the very same move may be made (default: 3)')
    .option(
      '--approval-timeout <seconds>',
      'after this, no answer is a no (default: when the proposal expires)',
    )
    .option('--command-timeout <seconds>', 'end a command after this (default: 600)')
    .option(
      '--model-timeout <seconds>',
      'ask again after this much silence (default: 600, or never for local:)',
    )
    .option(
      '--work <dir>',
      "the one folder that commands can write (default: the engagement's work/)",
    )
    .option('--steer <text>', 'record a direction for the agent, and start nothing')
    .option('--first <what>', 'have it test this first: H-3, a host, or finding:high')
    .option('--last <what>', 'have it test this last')
    .option('--drop <hypothesis>', 'have it leave this hypothesis for good')
    .option('--json', 'print one line of JSON for each event');
}
