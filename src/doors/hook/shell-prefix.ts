// Claude Code applies its permission rules after a hook has rewritten a command, so the hook leaves
// commands alone. They reach the sandbox through CLAUDE_CODE_SHELL_PREFIX, which comes after the
// rules: a program that is given each shell line, as one argument. code.claude.com/docs/en/env-vars
import { InputError } from '../../base/errors.js';
import { shellWord } from '../../base/text.js';
import { unquoted } from '../../policy/scope/named-paths.js';

export const PREFIX_VARIABLE = 'CLAUDE_CODE_SHELL_PREFIX';
/** The prefix starts the hook too, with the engagement's folder in this, to show that it is in force. */
export const PROOF_VARIABLE = 'REMIT_SHELL_FOR';

/** Claude Code sets its shell up, runs the command, and notes the folder that it ended in. */
const COMMAND =
  /(?:^|&& )eval ((?:'[^']*'|"'"|\\.|[\w@%+=:,./-])+)(?: < \/dev\/null)? && pwd -P >\| [^\n&]+$/;

export function commandIn(line: string): string {
  const [, word] = COMMAND.exec(line) ?? [];
  if (word !== undefined) return unquoted(word);
  throw new InputError(
    'The command is blocked: Remit cannot read what this version of Claude Code gave its shell. Upgrade Remit, or use "remit agent claude".',
  );
}

/** `hook` is the words that run `remit hook`, and `inSandbox` a shell test. */
export const prefixScript = (hook: readonly string[], folder: string, inSandbox: string): string =>
  `#!/bin/sh
# Written by "remit setup claude-code". Claude Code gives this each shell line that it runs.
${inSandbox} && exec bash -c "$1"
case $1 in
  *'pwd -P >|'* | *"&& eval '"*) ;;
  # Hooks, MCP servers and the status line are told the project's folder, and run as they are.
  *) [ -z "$CLAUDE_PROJECT_DIR" ] || ${PROOF_VARIABLE}=${shellWord(folder)} exec /bin/sh -c "$1" ;;
esac
sandboxed=$(${hook.map(shellWord).join(' ')} -- "$1") || exit 2
eval "exec $sandboxed" </dev/null
`;
