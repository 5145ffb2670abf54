// Remit's hook and shell prefix, in Claude Code's settings.
import { basename, dirname, join } from 'node:path';
import { InputError } from '../../base/errors.js';
import { shellWord } from '../../base/text.js';
import { isObject } from '../../doors/hook/call.js';
import { PREFIX_VARIABLE, prefixScript } from '../../doors/hook/shell-prefix.js';
import { OWN_PROGRAMS } from '../../doors/sandbox/paths.js';
import { noSandbox } from '../../doors/sandbox/platform.js';
import { editJson, listAt, objectAt, Unmergeable } from './json-file.js';
import type { Part } from './part.js';

/** A hook that times out lets the call through, so this is well past the hook's own deadline. */
const HOOK_TIMEOUT_S = 120;
const OWN_HOOK = /main\.cjs'? hook -C .* \|\| exit 2$/s;
const PREFIX_NAME = 'remit-shell';
/** A Claude Code that is itself in the sandbox is held whole, and cannot see the engagement. */
const IN_SANDBOX = `test -d ${OWN_PROGRAMS}`;

const isOwnPrefix = (path: unknown): boolean => basename(String(path)) === PREFIX_NAME;

export const isOwnHook = (hook: unknown): boolean =>
  isObject(hook) &&
  (OWN_HOOK.test(String(hook.command)) || (hook.command === 'ls' && isOwnPrefix(hook.args)));

function withHook(text: string, words: readonly string[], prefix: string | null): string {
  return editJson(text, (root) => {
    // Status 2 blocks. The shell gives that too where Node or Remit is gone, or was killed.
    const command = `${IN_SANDBOX} || ${words.map(shellWord).join(' ')} || exit 2`;
    const own: object[] = [{ type: 'command', command, timeout: HOOK_TIMEOUT_S }];
    if (prefix?.includes(' -'))
      throw new InputError(
        `Claude Code would take the " -" in ${prefix} for an option, and not run the hook. Rename that folder, or use "remit agent claude".`,
      );
    if (prefix) {
      const env = objectAt(root, 'env');
      if (env[PREFIX_VARIABLE] && !isOwnPrefix(env[PREFIX_VARIABLE]))
        throw new Unmergeable(`it sets ${PREFIX_VARIABLE}, which Remit needs for itself`);
      env[PREFIX_VARIABLE] = prefix;
      // Without the prefix, as in a folder that has moved, the hook could not start and would
      // block nothing. A hook with `args` needs no prefix, and ls gives status 2 for a missing file.
      own.push({ type: 'command', command: 'ls', args: [prefix] });
    }
    const events = objectAt(root, 'hooks');
    const others = listAt(events, 'PreToolUse').flatMap((group) => {
      if (!isObject(group) || !Array.isArray(group.hooks)) return [group];
      const hooks = group.hooks.filter((each) => !isOwnHook(each));
      return hooks.length === 0 && group.hooks.length > 0 ? [] : [{ ...group, hooks }];
    });
    events.PreToolUse = [...others, { matcher: '*', hooks: own }];
  });
}

export function claudeHook(settings: string): Part {
  const prefixBeside = (file: string): string => join(dirname(file), PREFIX_NAME);
  if (noSandbox())
    return { name: 'hook', file: settings, merge: (text, words) => withHook(text, words, null) };
  return {
    name: 'hook',
    file: settings,
    merge: (text, words, file) => withHook(text, words, prefixBeside(file)),
    script: (words, file, folder) => [prefixBeside(file), prefixScript(words, folder, IN_SANDBOX)],
  };
}
