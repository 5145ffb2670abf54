import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Engagement, findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { providerOf } from '../../base/provider-keys.js';
import { commandFiles } from '../../doors/command-files.js';
import { KeeperLink } from '../../doors/sandbox/keeper-link.js';
import { becomeOwner } from '../../doors/sandbox/owner.js';
import { requireSandbox } from '../../doors/sandbox/platform.js';
import type { SandboxOptions } from '../../doors/sandbox/sandbox.js';
import { Terminal } from '../../doors/sandbox/terminal.js';
import {
  homeFolder,
  rememberMounts,
  shellWorkFolder,
  workFolder,
} from '../../doors/sandbox/workspace.js';
import { foldTool } from '../../policy/scope/actions.js';
import { quote } from '../../policy/scope/messages.js';
import { toolName } from '../../policy/scope/tool-name.js';
import type { OpenDoor } from '../open-door.js';
import { type Common, type GateFlags, numberFlag } from '../options.js';
import { EXIT, reportBug, setRawTerminal, tell } from '../output.js';
import { withholdKeys } from '../withhold-keys.js';

export interface Flags extends Common, GateFlags {
  readonly work?: string;
  readonly home?: string;
  readonly readOnly?: string[];
  readonly toolCall?: boolean;
  readonly listen?: string[];
  readonly mount?: string[];
  readonly env?: string[];
  readonly quiet?: boolean;
  readonly target?: string[];
  readonly evidence?: string;
  readonly expiresIn?: string;
  readonly wait?: boolean;
  /** The command is a shell, in which each typed line is a run of its own. */
  readonly shell?: boolean;
}

/** All but the command that bears on what it does, so that an approval is for that too. */
function settingOf(flags: Flags, variables: Record<string, string>): string[] {
  const {
    work = '.',
    home,
    readOnly = [],
    mount = [],
    env = [],
    hosts,
    resolver,
    passthrough,
  } = flags;
  // A variable that is passed by name was kept off the screen on purpose, and a key always is.
  const unseen = (name: string): string =>
    `${name} (SHA-256 ${hash('sha256', variables[name] ?? '').slice(0, 32)})`;
  return [
    `--work ${resolve(work)}`,
    home !== undefined && `--home ${resolve(home)}`,
    ...readOnly.map((path) => `--read-only ${resolve(path)}`),
    flags.toolCall && '--tool-call',
    ...mount.map((path) => `--mount ${resolve(path)}`),
    ...env.map((text) => {
      const [name = ''] = text.split('=', 1);
      return `--env ${name === text || providerOf(name) ? unseen(name) : text}`;
    }),
    hosts !== undefined && `--hosts ${resolve(hosts)}`,
    resolver !== undefined && `--resolver ${resolver}`,
    passthrough && '--passthrough',
    flags.as !== undefined && `--as ${flags.as}`,
    ...(flags.listen ?? []).map((port) => `--listen ${port}`),
  ].filter((line) => typeof line === 'string');
}

function variablesOf(named: readonly string[]): Record<string, string> {
  const entries = named.map((text) => {
    const [, name, value = process.env[name ?? '']] =
      /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(text) ?? [];
    if (name && value !== undefined) return [name, value];
    throw new InputError(
      `--env ${quote(text.split('=', 1).join())} is not a variable that is set. Give NAME, or NAME=VALUE.`,
    );
  });
  return Object.fromEntries(entries);
}

/** A program that is no file may be a whole command line in quotes, or a variable's setting. */
export function toolOf(program: string, work = '.'): string {
  const isFile = existsSync(resolve(work, program));
  return toolName(foldTool(isFile ? program : toolName(program.trim().replace(/\s.*/s, ''))));
}

/** What is said of a command, should it need approval. It starts in `folder`. */
export function planOf(
  engagement: Engagement,
  flags: Flags,
  command: readonly string[],
  folder?: string,
) {
  const variables = variablesOf(flags.env ?? []);
  const { expiresIn } = flags;
  return {
    command,
    targets: flags.target ?? [],
    evidence: flags.evidence,
    setting: settingOf(flags, variables),
    cover: commandFiles(engagement, () => {
      const work = workFolder(engagement, flags.work).path;
      const home = flags.home === undefined ? undefined : homeFolder(engagement, flags.home);
      return { command, work, folder, home, variables, mounts: flags.mount };
    }),
    lifetime: expiresIn === undefined ? undefined : numberFlag('--expires-in', expiresIn, 86_400),
  };
}

/** What serves a shell or an agent from outside its sandbox. */
export interface Attendant {
  readonly job: Pick<SandboxOptions, 'binds' | 'onLaunch'>;
  close(status: number): Promise<void>;
}

type Attend = (door: OpenDoor, keeper: KeeperLink, work: string) => Attendant;

const INTERRUPTED = 130;

export async function exec(
  flags: Flags,
  command: readonly string[],
  attend?: Attend,
): Promise<number> {
  requireSandbox();
  // The terminal behind a hook is the agent's own screen, and not its commands'.
  const terminal = Terminal.open(flags.toolCall);
  terminal?.on('raw', setRawTerminal);
  let status: number = EXIT.execFailed;
  try {
    status = await runTool(flags, command, terminal, attend);
  } catch (error) {
    // It is shown here, so that the last words are those about the gate.
    if (!(error instanceof InputError)) throw error;
    tell(error.message);
  } finally {
    await terminal?.leave(flags.quiet === true && status < EXIT.execFailed);
  }
  // Ctrl-C also ends the loop or script that ran the tool, as it would without Remit.
  if (status === INTERRUPTED && terminal?.interrupted) process.kill(0, 'SIGINT');
  return status;
}

async function runTool(
  given: Flags,
  command: readonly string[],
  terminal: Terminal | null,
  attend?: Attend,
): Promise<number> {
  const engagement = findEngagement(given.engagement);
  becomeOwner(engagement, terminal?.slave);
  const flags = given.shell ? { ...given, work: shellWorkFolder(engagement, given.work) } : given;
  const named = variablesOf(flags.env ?? []);
  const withheld = flags.agent ? withholdKeys(named) : null;
  const variables = withheld?.variables ?? named;
  // Before anyone is asked to approve a run that could not start.
  if (flags.work !== undefined) workFolder(engagement, flags.work);
  const home = flags.home === undefined ? undefined : homeFolder(engagement, flags.home);
  if (flags.toolCall && (!flags.agent || flags.passthrough))
    throw new InputError('--tool-call goes with --agent, and without --passthrough.');
  const plan = {
    ...planOf(engagement, flags, command),
    ...(flags.shell && { command: undefined, shell: true }),
    upFront: flags.toolCall,
    secrets: withheld?.secrets,
    wait: flags.wait || (process.stdin.isTTY && process.stderr.isTTY),
  };
  const listen =
    flags.listen && (await (await import('../listen-flag.js')).listenPorts(flags.listen));
  // The keeper sets its namespace up while the rest loads.
  const keeper = new KeeperLink({ terminal });
  try {
    const [{ openDoor }, { runSandboxed }] = await Promise.all([
      import('../open-door.js'),
      import('../../doors/sandbox/sandbox.js'),
    ]);
    const door = await openDoor(
      engagement,
      'sandbox',
      { ...flags, tool: flags.shell ? undefined : toolOf(command[0] ?? '', flags.work) },
      plan,
    );
    if (!door) return EXIT.execFailed;
    let status: number = EXIT.execFailed;
    let attendant: Attendant | undefined;
    try {
      const work = workFolder(engagement, flags.work);
      rememberMounts(engagement, flags.mount ?? []);
      if (work.note !== null) tell(work.note);
      if (!flags.quiet) for (const note of withheld?.notes ?? []) tell(note);
      attendant = attend?.(door, keeper, work.path);
      const job = {
        ...attendant?.job,
        command,
        work: work.path,
        variables,
        home,
        steering: [flags.hosts ?? [], flags.readOnly ?? []].flat(),
        wholeAgent: flags.agent && !flags.toolCall,
        passthrough: flags.passthrough ?? false,
        listen,
        onBug: reportBug,
      };
      ({ status } = await runSandboxed(door.network, keeper, job));
    } finally {
      keeper.close();
      await attendant?.close(status);
      const summary = await door.close(status, keeper.output.close());
      const quiet = flags.quiet || flags.shell;
      if (status === 127 && !flags.shell)
        tell(
          'If that was a missing file: the sandbox shows only the system, the programs on your PATH, the work folder and each --mount.',
        );
      if (!quiet && (summary.length > 0 || status !== EXIT.execFailed))
        tell(...(summary.length > 0 ? summary : ['No traffic.']));
      if (!quiet) tell(...door.kept.lines());
    }
    return status;
  } finally {
    keeper.close();
  }
}
