// Everything that bubblewrap is told about one command.
import { join } from 'node:path';
import type { Engagement } from '../../ledger/private-file.js';
import { hiddenPaths, systemSecrets } from './hidden.js';
import { hostPath } from './installed.js';
import type { KeeperLink } from './keeper-link.js';
import { OWN_PROGRAMS, real } from './paths.js';
import type { Launch } from './protocol.js';
import { sightOf } from './sight.js';
import { cleanEnvironment, HOSTNAME, systemFiles } from './system-files.js';
import type { Bind } from './view.js';
import { readHostsFiles, readMounts } from './workspace.js';
import { rememberWritten } from './written.js';

export interface Job {
  readonly command: readonly string[];
  /** The real path of the one folder that the tool can write. */
  readonly work: string;
  /** The real path of a folder that is its home, and outlasts it. */
  readonly home?: string | undefined;
  /** Files and folders of Remit's own that it is shown. */
  readonly binds?: readonly Bind[] | undefined;
  /** Variables to set, beyond the clean environment. */
  readonly variables: Readonly<Record<string, string>>;
  /** The command is an agent itself, and not one of its tool calls. */
  readonly wholeAgent?: boolean | undefined;
  /** Files that steer the gate, such as `--hosts`. The tool cannot change them. */
  readonly steering?: readonly string[] | undefined;
}

/** Settings that name programs for an agent's client to start, Remit's shell prefix among them. */
const CLIENT_SETTINGS = ['.claude', '.mcp.json', '.codex', '.gemini', '.vscode/mcp.json'];
const GIT_SETTINGS = ['.git/config', '.git/hooks'];

/** What later runs outside the sandbox. A person's own tool may still set up git, and install programs. */
function startedOutside(work: string, isAgent: boolean): string[] {
  const names = [...CLIENT_SETTINGS, ...(isAgent ? GIT_SETTINGS : [])];
  return [...names.map((name) => join(work, name)), ...(isAgent ? hostPath() : [])];
}

/** With `tapped`, the tool's output passes through Remit. */
export async function planLaunch(
  engagement: Engagement,
  { command, work, home, variables, binds = [], steering = [], wholeAgent = false }: Job,
  { authority, resolvConf }: { readonly authority: string; readonly resolvConf?: string },
  keeper: KeeperLink,
  tapped: boolean,
  isAgent = false,
): Promise<Launch> {
  // One that has become a link may have been pointed elsewhere by an earlier tool.
  const read = readMounts(engagement).filter((path) => real(path) === path);
  const { view, installed, ...sight } = sightOf(engagement, command, { read, work, home });
  rememberWritten(engagement, view.writable);
  const hidden = [...hiddenPaths(engagement, work), ...installed.hidden];
  const searched = keeper.search({
    shown: view.shown,
    covered: hidden,
    installed: installed.shown,
  });
  const secrets = systemSecrets();
  const [major = 0, minor = 0] = (await keeper.ready).split('.').map(Number);
  const { covers, stores } = await searched;
  view.hide([...covers, ...secrets], work);
  view.protectRemit();
  for (const bind of binds) if (view.access(bind.source) === 'nothing') view.bind(bind);
  view.protect([...steering, ...readHostsFiles(engagement), ...startedOutside(work, isAgent)]);
  for (const [place, source] of await systemFiles(engagement, authority, stores))
    view.supply(place, source);
  if (resolvConf) view.supply('/etc/resolv.conf', resolvConf);

  const options = [
    ...['--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
    ...[
      '--hostname',
      HOSTNAME,
      '--cap-drop',
      'ALL',
      '--cap-add',
      'CAP_NET_RAW',
      '--die-with-parent',
    ],
    '--new-session',
    ...view.options(major > 0 || minor >= 7),
    ...['--chdir', work],
  ];
  const environment = cleanEnvironment([OWN_PROGRAMS, ...sight.path].join(':'), {
    ...installed.variables,
    ...(home && { HOME: home }),
    ...variables,
  });
  return {
    type: 'launch',
    options,
    command: sight.command,
    environment,
    terminal: keeper.terminal !== null,
    tapped,
    wholeAgent,
  };
}
