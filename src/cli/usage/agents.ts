import type { Command } from 'commander';
import { type Add, collect, routing } from './flags.js';

export function agentCommands(_program: Command, add: Add): void {
  routing(
    add(
      'agent <name> [arguments...]',
      "run claude, codex or gemini in the sandbox, with Remit's tools",
      () => import('../commands/agent.js'),
      'agent',
    ),
  )
    .option('--work <dir>', 'the one folder that it can write (default: the current one)')
    .option('--env <name[=value]>', 'pass this variable in (repeatable)', collect)
    .passThroughOptions();
  routing(
    add(
      'hook [line]',
      "answer Claude Code's PreToolUse hook on standard input, or wrap its shell line",
      () => import('../commands/hook.js'),
      'hook',
    ),
  );
  routing(
    add(
      'setup <client>',
      'configure claude-code, claude-desktop, cursor, vscode, codex or gemini',
      () => import('../commands/setup.js'),
      'setup',
    ),
  )
    .option('--write', "merge it into the client's own file, and do not print it")
    .option('--out <file>', 'merge it into this file')
    .option('--only <part>', 'for claude-code: mcp or hook');
}
