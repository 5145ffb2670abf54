// The agents that `remit agent` can start, and how each is told about Remit. Each keeps its own
// permission rules. Remit's tools need no further consent, since the gate judges them. The exception
// is run_command, which would get round the user's rules on shell commands.
import { join } from 'node:path';
import { isObject } from '../../doors/hook/call.js';
import { placeholderFor } from '../../gate/secrets/secret.js';
import { isOwnHook } from '../setup/claude-hook.js';
import { CODEX_CONSENT } from '../setup/clients.js';
import { ALLOW_TOOLS, geminiFolder, geminiPolicy } from '../setup/gemini.js';
import { tomlValue } from '../setup/toml-file.js';
import { at, filesIn, folderOf, listIn, picked, settingsIn, workSettings } from './own-settings.js';

export interface Context {
  /** The program's folder of settings, as the sandbox shows it. */
  readonly folder: string;
  readonly work: string;
  /** The name of the variable that holds the key. */
  readonly key: string;
  readonly baseUrl: string;
  /** The command that speaks to Remit's MCP server from inside the sandbox. */
  readonly server: { readonly command: string; readonly args: readonly string[] };
}

export interface Setup {
  readonly args: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  /** By their paths in its folder. It cannot change them. */
  readonly files: Readonly<Record<string, string>>;
  /** Files that it keeps its own state in, as they start out. */
  readonly firstRun?: Readonly<Record<string, string>>;
}

export interface AgentProgram {
  readonly npm: string;
  /** The variables that may hold its key. The first that is set is used. */
  readonly keys: readonly string[];
  /** The variable that names its model's API, and the default. */
  readonly baseUrl: readonly [variable: string, usual: string];
  /** The file in its folder that it reads standing instructions from. */
  readonly instructions: string;
  /** Hosts that it always asks for and works without. They are refused, and not suggested. */
  readonly needless?: readonly string[];
  setUp(context: Context): Setup;
  /** The user's own arguments, with what must go among them. */
  complete?(words: readonly string[]): readonly string[];
}

/** A call may wait for a person, or run a long scan. */
const TOOL_TIMEOUT_S = 3600;

/** In Claude Code's rules, `~/` is the home folder and `/` is the folder that the settings are for. */
const anchored = (rule: string, root: string): string =>
  rule.replace(
    /^(Read|Edit|Write)\((~?)\/(?!\/)/,
    (_, tool, home) => `${tool}(/${home ? folderOf('') : root}/`,
  );

const claude: AgentProgram = {
  npm: '@anthropic-ai/claude-code',
  keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
  baseUrl: ['ANTHROPIC_BASE_URL', 'https://api.anthropic.com'],
  instructions: 'CLAUDE.md',
  setUp({ folder, work, key, server }) {
    const own = folderOf('.claude', 'CLAUDE_CONFIG_DIR');
    const user = settingsIn(join(own, 'settings.json'));
    // These are passed on without Remit's hook, which cannot run in the sandbox and is not needed.
    const local = workSettings(work, '.claude/settings.local.json');
    const project = workSettings(work, '.claude/settings.json');
    const rules = (kind: string): string[] => [
      ...listIn(user, 'permissions', kind).flatMap((rule) => [rule, anchored(rule, own)]),
      ...[project, local].flatMap((each) =>
        listIn(each, 'permissions', kind).map((rule) => anchored(rule, work)),
      ),
    ];
    const groups = at(local, 'hooks', 'PreToolUse');
    for (const group of Array.isArray(groups) ? groups : [])
      if (isObject(group) && Array.isArray(group.hooks))
        group.hooks = group.hooks.filter((each) => !isOwnHook(each));
    const permissions = {
      ...(isObject(local.permissions) && local.permissions),
      allow: [
        'mcp__remit',
        ...[user, local].flatMap((each) => listIn(each, 'permissions', 'allow')),
      ],
      ask: ['mcp__remit__run_command', ...new Set(rules('ask'))],
      deny: ['WebSearch', 'WebFetch', ...new Set(rules('deny'))],
    };
    return {
      args: [
        `--settings=${folder}/remit.json`,
        '--setting-sources=user,project',
        `--mcp-config=${folder}/remit-mcp.json`,
        '--strict-mcp-config',
      ],
      variables: {
        CLAUDE_CONFIG_DIR: folder,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
      },
      files: {
        'remit.json': JSON.stringify({ ...local, permissions }),
        'remit-mcp.json': JSON.stringify({ mcpServers: { remit: server } }),
      },
      firstRun: {
        '.claude.json': JSON.stringify({
          hasCompletedOnboarding: true,
          // It would ask whether to use the key, and recommend No. It knows a key by its end.
          customApiKeyResponses: { approved: [placeholderFor(key).slice(-20)], rejected: [] },
        }),
      },
    };
  },
};

const codex: AgentProgram = {
  npm: '@openai/codex',
  keys: ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  baseUrl: ['OPENAI_BASE_URL', 'https://api.openai.com/v1'],
  instructions: 'AGENTS.md',
  needless: ['raw.githubusercontent.com'],
  setUp({ work, key, baseUrl, server }) {
    const own = folderOf('.codex', 'CODEX_HOME');
    const user = settingsIn(join(own, 'config.toml'));
    const settings = {
      model_provider: 'remit',
      'model_providers.remit': { name: 'OpenAI', base_url: baseUrl, env_key: key },
      'mcp_servers.remit': {
        ...server,
        required: true,
        startup_timeout_sec: 60,
        tool_timeout_sec: TOOL_TIMEOUT_S,
        ...CODEX_CONSENT,
        ...picked(at(user, 'mcp_servers', 'remit'), 'enabled_tools', 'disabled_tools'),
      },
      ...picked(user, 'approval_policy'),
      // A login shell would reset the PATH.
      allow_login_shell: false,
      // Its own sandbox cannot start inside Remit's.
      sandbox_mode: 'danger-full-access',
      projects: { [work]: { trust_level: 'trusted' } },
      web_search: 'disabled',
      check_for_update_on_startup: false,
      'analytics.enabled': false,
      'features.apps': false,
      'features.plugins': false,
    };
    return {
      args: [
        '--no-daemon',
        ...Object.entries(settings).map(([name, value]) => `--config=${name}=${tomlValue(value)}`),
      ],
      variables: {},
      files: filesIn(own, 'rules'),
    };
  },
  complete(words) {
    const [exec, flag] = [
      words.findIndex((word) => /^e(?:xec)?$/.test(word)),
      '--skip-git-repo-check',
    ];
    return exec < 0 || words.includes(flag) ? words : words.toSpliced(exec + 1, 0, flag);
  },
};

const gemini: AgentProgram = {
  npm: '@google/gemini-cli',
  keys: ['GEMINI_API_KEY'],
  baseUrl: ['GOOGLE_GEMINI_BASE_URL', 'https://generativelanguage.googleapis.com'],
  instructions: 'GEMINI.md',
  setUp({ server }) {
    const own = geminiFolder();
    const user = settingsIn(join(own, 'settings.json'));
    const limits = picked(at(user, 'mcpServers', 'remit'), 'includeTools', 'excludeTools');
    const settings = {
      mcpServers: { remit: { ...server, timeout: TOOL_TIMEOUT_S * 1000, ...limits } },
      tools: picked(user.tools, 'core', 'exclude', 'confirmationRequired'),
      security: { auth: { selectedType: 'gemini-api-key' } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
    };
    const rules = [
      { toolName: ['google_web_search', 'web_fetch'], decision: 'deny', priority: 999 },
      { mcpName: 'remit', toolName: 'run_command', decision: 'ask_user', priority: 0 },
      ALLOW_TOOLS,
    ];
    return {
      args: [],
      variables: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      files: {
        ...filesIn(own, 'policies'),
        'policies/remit.toml': geminiPolicy(...rules),
        'settings.json': JSON.stringify(settings),
      },
    };
  },
};

export const PROGRAMS: Readonly<Record<string, AgentProgram>> = { claude, codex, gemini };
