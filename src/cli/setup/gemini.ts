// Gemini CLI starts no MCP server in a folder that it does not trust, and asks before each tool.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { TOOLS } from '../../doors/mcp/server.js';
import { isWithin } from '../../doors/sandbox/paths.js';
import { editJson } from './json-file.js';
import type { Part } from './part.js';
import { tomlValue } from './toml-file.js';

export const geminiFolder = (): string => join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini');

/** The highest priority wins, so each of the user's own rules beats this. `trust: true` would not. */
export const ALLOW_TOOLS = {
  mcpName: 'remit',
  toolName: TOOLS.map(({ name }) => name).filter((name) => name !== 'run_command'),
  decision: 'allow',
  priority: 0,
};

export const geminiPolicy = (...rules: object[]): string =>
  rules
    .flatMap((rule) => [
      '[[rule]]\n',
      ...Object.entries(rule).map(([name, value]) => `${name} = ${tomlValue(value)}\n`),
    ])
    .join('');

export function geminiConsents(): Part[] {
  const [folder, here] = [geminiFolder(), process.cwd()];
  const policy: Part = {
    name: 'mcp',
    file: join(folder, 'policies', 'remit.toml'),
    merge: () => `# "remit setup gemini" replaces this file.\n${geminiPolicy(ALLOW_TOOLS)}`,
  };
  const trust: Part = {
    name: 'mcp',
    file: join(folder, 'trustedFolders.json'),
    merge: (text) =>
      editJson(text, (folders) => {
        if (!Object.keys(folders).some((each) => isWithin(here, each)))
          folders[here] = 'TRUST_FOLDER';
      }),
  };
  // Trust covers every folder below.
  return isWithin(homedir(), here) ? [policy] : [policy, trust];
}
