// What becomes of each of Claude Code's tools. The gate is loaded only where a target is named.

import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../../base/text.js';
import type { Engagement } from '../../ledger/private-file.js';
import type { Refused } from '../../policy/scope/decide.js';
import { quote } from '../../policy/scope/messages.js';
import { noSandbox } from '../sandbox/platform.js';
import { type Call, textIn, unusable } from './call.js';
import { type Access, fileGuard, hostControls, projectFolder } from './guarded-files.js';
import { mentionsIn } from './mentions.js';

export interface HookOptions {
  readonly engagement: Engagement;
  /** The words that run `remit exec` for this engagement. */
  readonly exec: readonly string[];
  /** Files that steer the gate, such as `--hosts`. */
  readonly steering: readonly string[];
  /** The shell prefix of this engagement is in force. */
  readonly prefixed: boolean;
}

/** `pass` leaves the call to the host's own permission rules. */
export type Answer =
  | { readonly kind: 'pass' }
  | { readonly kind: 'ask'; readonly message: string }
  | { readonly kind: 'block'; readonly reason: Refused['reason']; readonly message: string };

const PASS: Answer = { kind: 'pass' };
/** Linux takes 128 KiB in one argument, and the host adds words of its own. */
const MAX_COMMAND_BYTES = 100_000;

const FILE_TOOLS = new Map<string, Access>([
  ['Read', 'read'],
  ['NotebookRead', 'read'],
  ['Write', 'write'],
  ['Edit', 'write'],
  ['MultiEdit', 'write'],
  ['NotebookEdit', 'write'],
]);
const FOLDER_TOOLS = new Map<string, Access>([
  ['Grep', 'search'],
  ['Glob', 'read'],
  ['LS', 'read'],
]);
/** These talk to the user, the model's provider or the gate. A subagent's calls come here in turn. */
const NO_TRAFFIC =
  /^(?:Agent|Task(?:Create|Get|List|Update|Output|Stop)?|SubagentHandback|TodoWrite|AskUserQuestion|(?:Enter|Exit)PlanMode|ToolSearch|WebSearch|mcp__remit(?:__[a-z]+)(?:_[a-z]+)*)$/;

export async function answerCall(call: Call, options: HookOptions): Promise<Answer> {
  const { tool, input } = call;
  if (tool === 'Bash' || (tool === 'Monitor' && 'command' in input))
    return shellCall(call, options);
  if (tool === 'PowerShell')
    return forbid(noSandbox() ?? 'PowerShell cannot be sandboxed. Use the Bash tool.');
  if (tool === 'WebFetch' && options.exec.includes('--via'))
    return forbid("WebFetch cannot use the jump host. Use a shell command or Remit's MCP tools.");
  if (tool === 'WebFetch') return (await refusal([textIn(call, 'url')], options, true)) ?? PASS;
  if (NO_TRAFFIC.test(tool)) return PASS;

  const onFile = FILE_TOOLS.get(tool);
  if (onFile)
    return guarded([textIn(call, 'file_path', 'notebook_path')], onFile, call, options) ?? PASS;
  const onFolder = FOLDER_TOOLS.get(tool);
  if (onFolder)
    return guarded([input.path ? textIn(call, 'path') : '.'], onFolder, call, options) ?? PASS;

  const { targets, paths, runsCode } = mentionsIn(input);
  const message = `${quote(tool)} would run code outside Remit's sandbox, where the scope is not enforced.`;
  return (
    guarded(paths, 'write', call, options) ??
    (await refusal(targets, options)) ??
    (runsCode ? { kind: 'ask', message } : PASS)
  );
}

const forbid = (message: string): Answer => ({ kind: 'block', reason: 'forbidden', message });

/** A command passes as it is, but only where the shell prefix will put it in the sandbox. */
function shellCall(call: Call, { prefixed }: HookOptions): Answer {
  const lacking = noSandbox();
  if (lacking) return forbid(lacking);
  if (!prefixed)
    return forbid(
      'Remit\'s shell prefix is not in force, so this would run outside the sandbox. A person must run "remit setup claude-code --write" in this folder, and restart Claude Code.',
    );
  const script = textIn(call, 'command');
  if (script.includes('\0') || !script.isWellFormed()) throw unusable('the command is not text');
  return Buffer.byteLength(script) >= MAX_COMMAND_BYTES
    ? forbid(`The command has ${MAX_COMMAND_BYTES} bytes or more. Put it in a file, and run that.`)
    : PASS;
}

/** The line that runs `script` in the sandbox. It is wrapped whole, whatever it starts with. */
export function sandboxed(script: string, cwd: string, exec: readonly string[]): string {
  // Only what exists can be made read-only, and the command must not be the one to make these.
  mkdirSync(join(projectFolder(cwd), '.claude'), { recursive: true });
  const servers = join(projectFolder(cwd), '.mcp.json');
  if (!lstatSync(servers, { throwIfNoEntry: false }))
    writeFileSync(servers, '{ "mcpServers": {} }\n');
  const readOnly = hostControls(cwd).flatMap((path) => ['--read-only', path]);
  const words = [...exec, '--agent', '--tool-call', ...readOnly, '--', 'bash', '-c', '--', script];
  return words.map(shellWord).join(' ');
}

function guarded(
  paths: readonly string[],
  access: Access,
  { cwd }: Call,
  { engagement, steering }: HookOptions,
): Answer | null {
  const cause = fileGuard(engagement, cwd, steering);
  for (const path of paths) {
    const why = cause(path, access);
    if (why) return forbid(`${quote(path)}: ${why}`);
  }
  return null;
}

/** The gate's first refusal. Each answer is advisory, and on record. */
async function refusal(
  texts: readonly string[],
  { engagement }: HookOptions,
  isFetch = false,
): Promise<Answer | null> {
  if (texts.length === 0) return null;
  const [{ Gate }, { Alerter }, { parseTarget }] = await Promise.all([
    import('../../gate/gate.js'),
    import('../../monitor/alerts/alerter.js'),
    import('../../policy/scope/target.js'),
  ]);
  const gate = await Gate.open(engagement, { door: 'hook', actor: 'agent', impatient: true });
  const alerts = new Alerter(gate);
  try {
    const admissions = await Promise.all(
      texts.map((text) => {
        const target = parseTarget(text);
        if (!isFetch) return gate.admit({ target });
        // WebFetch turns http into https.
        const secure = text.replace(/^(\s*http):/i, '$1s:');
        const also = secure === text ? undefined : [parseTarget(secure)];
        return gate.admit({ target, also, method: 'GET', tool: 'webfetch' });
      }),
    );
    const refused = admissions.find((admission) => !admission.allowed);
    if (!refused) return null;
    const next =
      refused.reason === 'needs_approval'
        ? " This tool cannot be approved. Use a shell command or Remit's MCP tools, which ask."
        : '';
    return { kind: 'block', reason: refused.reason, message: refused.message + next };
  } finally {
    await gate.close();
    await alerts.confirmed;
  }
}
