// Where each client keeps its configuration, and what Remit adds to it.

import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { shellWord } from '../../base/text.js';
import { isObject } from '../../doors/hook/call.js';
import { editJson, listAt, objectAt } from './json-file.js';
import { setTomlKeys } from './toml-file.js';

export interface Part {
  readonly name: 'mcp' | 'hook';
  readonly file: string;
  /** The file's text with Remit's entry, which runs `words`. Throws `Unmergeable`. */
  merge(text: string, words: readonly string[]): string;
}

/** A hook that times out lets the call through, so this is well past the hook's own deadline. */
const HOOK_TIMEOUT_S = 120;
const OWN_HOOK = /main\.cjs'? hook -C .* \|\| exit 2$/s;

export const isOwnHook = (hook: unknown): boolean =>
  isObject(hook) && OWN_HOOK.test(String(hook.command));

const server = (file: string, key = 'mcpServers', more = {}): Part => ({
  name: 'mcp',
  file,
  merge: (text, [command, ...args]) =>
    editJson(text, (root) => {
      const entry = objectAt(objectAt(root, key), 'remit');
      for (const remote of ['url', 'httpUrl', 'headers']) delete entry[remote];
      if (entry.type !== undefined) entry.type = 'stdio';
      Object.assign(entry, more, { command, args });
    }),
});

const hook = (file: string): Part => ({
  name: 'hook',
  file,
  merge: (text, words) =>
    editJson(text, (root) => {
      // Status 2 blocks. The shell gives that too where Node or Remit is gone, or was killed.
      const command = `${words.map(shellWord).join(' ')} || exit 2`;
      const own = { matcher: '*', hooks: [{ type: 'command', command, timeout: HOOK_TIMEOUT_S }] };
      const events = objectAt(root, 'hooks');
      const others = listAt(events, 'PreToolUse').flatMap((group) => {
        if (!isObject(group) || !Array.isArray(group.hooks)) return [group];
        const hooks = group.hooks.filter((each) => !isOwnHook(each));
        return hooks.length === 0 && group.hooks.length > 0 ? [] : [{ ...group, hooks }];
      });
      events.PreToolUse = [...others, own];
    }),
});

function applicationData(): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  if (process.platform === 'win32')
    return process.env.APPDATA || join(homedir(), 'AppData', 'Roaming');
  return process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
}

export const clients = (): Record<string, readonly Part[]> => ({
  'claude-code': [
    server(resolve('.mcp.json'), 'mcpServers', { type: 'stdio' }),
    hook(resolve('.claude', 'settings.local.json')),
  ],
  'claude-desktop': [server(join(applicationData(), 'Claude', 'claude_desktop_config.json'))],
  cursor: [server(join(homedir(), '.cursor', 'mcp.json'), 'mcpServers', { type: 'stdio' })],
  vscode: [server(resolve('.vscode', 'mcp.json'), 'servers', { type: 'stdio' })],
  codex: [
    {
      name: 'mcp',
      file: join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml'),
      merge: (text, [command = '', ...args]) =>
        setTomlKeys(text, ['mcp_servers', 'remit'], { command, args }),
    },
  ],
  gemini: [server(join(homedir(), '.gemini', 'settings.json'))],
});
