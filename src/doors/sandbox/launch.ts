// Everything that bubblewrap is told about one command.
import { accessSync, constants, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Engagement } from '../../ledger/private-file.js';
import { hiddenPaths, systemSecrets } from './hidden.js';
import type { KeeperLink } from './keeper-link.js';
import { real } from './paths.js';
import { type Launch, SYSTEM_PATH } from './protocol.js';
import { cleanEnvironment, HOSTNAME, OWN_PROGRAMS, systemFiles } from './system-files.js';
import { type Bind, View } from './view.js';
import { belongsToEngagement, readHostsFiles, readMounts } from './workspace.js';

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
  /** The command is an agent, with a model to talk to: TLS to supporting hosts is left unopened. */
  readonly wholeAgent?: boolean | undefined;
  /** Files that steer the gate, such as `--hosts`. The tool cannot change them. */
  readonly steering?: readonly string[] | undefined;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** With `tapped`, the tool's output passes through Remit. */
export async function planLaunch(
  engagement: Engagement,
  { command, work, home, variables, binds = [], steering = [], wholeAgent = false }: Job,
  authority: string,
  keeper: KeeperLink,
  tapped: boolean,
): Promise<Launch> {
  const bubblewrap = await keeper.ready;
  const view = new View(bubblewrap.localeCompare('0.7', 'en', { numeric: true }) >= 0);
  // One that has become a link may have been pointed elsewhere by an earlier tool.
  for (const path of readMounts(engagement)) if (real(path) === path) view.show(path, 'read');
  view.show(work, 'write');
  if (home) view.show(home, 'write');
  const covers = await keeper.search(view.shown, hiddenPaths(engagement, work));
  view.hide([...covers, ...systemSecrets()], work);
  view.protectRemit();
  for (const bind of binds) if (view.access(bind.source) === 'nothing') view.bind(bind);
  view.protect([...steering, ...readHostsFiles(engagement)]);
  for (const [place, source] of await systemFiles(engagement, authority))
    view.supply(place, source);

  const inSight = (path: string): boolean =>
    [path, real(path)].every((each) => each && view.access(each) !== 'nothing');
  const hostPath = (process.env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));
  const path = [...new Set([OWN_PROGRAMS, ...hostPath.filter(inSight), ...SYSTEM_PATH.split(':')])];

  // A program that is installed out of sight, as in ~/go/bin, is shown alone.
  const [name = '', ...args] = command;
  const places = (folders: string[]): string[] =>
    (name.includes('/') ? [resolve(name)] : folders.map((folder) => join(folder, name))).filter(
      isProgram,
    );
  const [found] = places(path).some(inSight) ? [] : places(hostPath);
  // A link in the work folder could have been made by an earlier tool.
  const outside = found && view.access(found) !== 'write' ? real(found) : null;
  const shown = outside && !belongsToEngagement(outside, engagement);
  if (shown && !inSight(outside)) view.show(outside, 'read');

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
    ...view.options(),
    ...['--chdir', work],
  ];
  const environment = cleanEnvironment(path.join(':'), {
    ...(home && { HOME: home }),
    ...variables,
  });
  return {
    type: 'launch',
    options,
    command: shown ? [outside, ...args] : command,
    environment,
    terminal: keeper.terminal !== null,
    tapped,
    wholeAgent,
  };
}
