// Claude Code blocks a call on status 2 and on nothing else: not on 1, a crash or a timeout.

import { printableJson } from '../../base/text.js';
import { answerCall, sandboxed } from '../../doors/hook/answer.js';
import { readCall } from '../../doors/hook/call.js';
import { commandIn, PROOF_VARIABLE } from '../../doors/hook/shell-prefix.js';
import type { Common, GateFlags } from '../options.js';
import { EXIT, tell } from '../output.js';
import { existingEngagement, ownCommand } from '../own-command.js';

const BLOCK = 2;
/** Well inside the timeout that `remit setup` gives the hook. */
const DEADLINE_S = 20;

function giveUp(why: string): never {
  tell(`The call is blocked: ${why}.`);
  process.exit(BLOCK);
}

/** With a `line` from the shell prefix, it prints the command that runs that in the sandbox. */
export async function hook(flags: Common & GateFlags, line?: string): Promise<number> {
  setTimeout(() => giveUp(`there was no decision within ${DEADLINE_S} s`), DEADLINE_S * 1000);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
    process.on(signal, () => giveUp('the hook was interrupted'));
  const call = line === undefined ? await readCall(process.stdin) : null;
  const engagement = existingEngagement(flags);
  const exec = ownCommand('exec', engagement, flags);
  if (!call) {
    process.stdout.write(`${sandboxed(commandIn(line ?? ''), process.cwd(), exec)}\n`);
    return EXIT.yes;
  }
  const answer = await answerCall(call, {
    engagement,
    exec,
    steering: flags.hosts === undefined ? [] : [flags.hosts],
    prefixed: process.env[PROOF_VARIABLE] === engagement.folder,
  });
  if (answer.kind === 'block') {
    tell(`The call is blocked [${answer.reason}]. ${answer.message}`);
    return BLOCK;
  }
  if (answer.kind === 'pass') return EXIT.yes;
  // Never "allow", which would skip the user's own permission prompt.
  const hookSpecificOutput = {
    hookEventName: 'PreToolUse',
    permissionDecision: 'ask',
    permissionDecisionReason: answer.message,
  };
  process.stdout.write(`${printableJson({ hookSpecificOutput })}\n`);
  return EXIT.yes;
}
