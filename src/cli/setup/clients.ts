// Where each client keeps its configuration, and what Remit adds to it.

import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { claudeHook } from './claude-hook.js';
import { geminiConsents, geminiFolder } from './gemini.js';
import { editJson, objectAt } from './json-file.js';
import type { Part } from './part.js';
import { setTomlKeys } from './toml-file.js';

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

/** The gate judges Remit's tools. But the user's rules on shell commands do not see run_command. */
export const CODEX_CONSENT = {
  default_tools_approval_mode: 'approve',
  tools: { run_command: { approval_mode: 'prompt' } },
};

function applicationData(): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  if (process.platform === 'win32')
    return process.env.APPDATA || join(homedir(), 'AppData', 'Roaming');
  return process.env.XDG_CONFIG_HOME || join(homedir(), '.config');
}

export const clients = (): Record<string, readonly Part[]> => ({
  'claude-code': [
    server(resolve('.mcp.json'), 'mcpServers', { type: 'stdio' }),
    claudeHook(resolve('.claude', 'settings.local.json')),
  ],
  'claude-desktop': [server(join(applicationData(), 'Claude', 'claude_desktop_config.json'))],
  cursor: [server(join(homedir(), '.cursor', 'mcp.json'), 'mcpServers', { type: 'stdio' })],
  vscode: [server(resolve('.vscode', 'mcp.json'), 'servers', { type: 'stdio' })],
  codex: [
    {
      name: 'mcp',
      file: join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml'),
      merge: (text, [command = '', ...args]) =>
        setTomlKeys(text, ['mcp_servers', 'remit'], { command, args }, CODEX_CONSENT),
    },
  ],
  gemini: [server(join(geminiFolder(), 'settings.json')), ...geminiConsents()],
});
