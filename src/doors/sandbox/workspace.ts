// The folders that a person chooses to show a tool: one to write in, and others to read.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError } from '../../base/errors.js';
import { type Engagement, engagementAt, exists } from '../../ledger/private-file.js';
import { homes, isWithin, real } from './paths.js';

const NEVER_SHOWN = ['/proc', '/sys', '/dev', '/run', '/boot', '/etc'];
const NEVER_WRITTEN = ['/', '/usr', '/usr/local', '/var', '/opt', '/home'];
const PROGRAMS = /^\/(?:usr\/(?:local\/)?)?(?:s?bin|lib\w*|share)(?:\/|$)/;

/** What only Remit may see of an engagement. */
export const ownFiles = (engagement: Engagement): string[] => [
  engagement.roe,
  ...engagement.authorizers,
  engagement.private,
  engagement.evidence,
  engagement.findings,
];

/** What Remit writes beside those, where a person names no other place. */
export const papers = ({ folder }: Engagement): string[] =>
  ['amendment.yaml', 'report.html', 'report.docx'].map((name) => join(folder, name));

/** Whether a real path is among the files of an engagement above it, or of `own`. */
export function belongsToEngagement(path: string, own?: Engagement): boolean {
  const engagements = own ? [own] : [];
  for (let at = path; at !== dirname(at); at = dirname(at))
    if (exists(engagementAt(dirname(at)))) engagements.push(engagementAt(dirname(at)));
  return engagements.flatMap(ownFiles).some((file) => isWithin(path, real(file) ?? file));
}

const isLink = (path: string): boolean =>
  lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;

/** Why a tool must not be given this path, or null. */
function cause(path: string, engagement: Engagement, writable: boolean): string | null {
  if (homes().includes(path)) return 'it is your home folder';
  if (belongsToEngagement(path, engagement))
    return `it belongs to ${isWithin(path, real(engagement.folder) ?? '/') ? 'the' : 'an'} engagement`;
  if (writable && path !== real(engagement.folder) && existsSync(engagementAt(path).private))
    return 'it is another engagement';
  // A link cannot be covered.
  const link = writable && path === real(engagement.folder) && ownFiles(engagement).find(isLink);
  if (link) return `its ${basename(link)} is a link, which a tool could replace`;
  const system = path === '/' || NEVER_SHOWN.some((folder) => isWithin(path, folder));
  return system || (writable && (NEVER_WRITTEN.includes(path) || PROGRAMS.test(path)))
    ? 'it belongs to the system'
    : null;
}

/** The engagement's `work/`, made if need be. */
export function ownWorkFolder(engagement: Engagement): string {
  const path = join(real(engagement.folder) as string, 'work');
  mkdirSync(path, { recursive: true });
  if (real(path) !== path)
    throw new InputError(`${path} is a link. Name a work folder with --work.`);
  return path;
}

/** The folder named, or else the current one, or the engagement's `work/` where that will not do. */
export function workFolder(
  engagement: Engagement,
  named?: string,
): { path: string; note: string | null } {
  const path = real(named ?? '.');
  if (!path || !statSync(path).isDirectory()) {
    throw new InputError(`The work folder ${named ?? '.'} is not a folder. Make it first.`);
  }
  const why = cause(path, engagement, true);
  if (!why) return { path, note: null };
  if (named !== undefined)
    throw new InputError(`${path} cannot be the work folder: ${why}. Choose another.`);
  const fallback = ownWorkFolder(engagement);
  return { path: fallback, note: `The tool works in ${fallback}, and not in ${path}: ${why}.` };
}

/** Never the engagement's own folder, where an amendment would replace a hidden file and so end the shell. */
export function shellWorkFolder(engagement: Engagement, named?: string): string {
  const { path } = workFolder(engagement, named);
  if (path !== real(engagement.folder)) return path;
  if (named === undefined) return ownWorkFolder(engagement);
  throw new InputError(`${path} is the engagement, where a shell cannot work. Leave out --work.`);
}

/** The folder in which a tool keeps its own state between runs. It is made if its parent exists. */
export function homeFolder(engagement: Engagement, named: string): string {
  const parent = real(dirname(resolve(named)));
  const path = real(named) ?? (parent && join(parent, basename(resolve(named))));
  const why = !path
    ? 'the folder above it does not exist'
    : path === real(engagement.folder)
      ? 'it is the engagement'
      : statSync(path, { throwIfNoEntry: false })?.isDirectory() === false
        ? 'it is not a folder'
        : cause(path, engagement, true);
  if (why || !path)
    throw new InputError(`${named} cannot be the tool's home: ${why}. Name a folder of its own.`);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

function readPaths(engagement: Engagement, name: string, flag: string): string[] {
  const file = join(engagement.private, name);
  if (!existsSync(file)) return [];
  try {
    return (JSON.parse(readFileSync(file, 'utf8')) as string[]).map((path) => resolve(path));
  } catch {
    throw new InputError(`${file} is damaged. Delete it, and name the paths again with ${flag}.`);
  }
}

function writePaths(engagement: Engagement, name: string, paths: readonly string[]): void {
  const file = join(engagement.private, name);
  writeFileSync(`${file}.${process.pid}`, JSON.stringify([...new Set(paths)].sort(), null, 2));
  renameSync(`${file}.${process.pid}`, file);
}

/** The read-only mounts that this engagement remembers. */
export const readMounts = (engagement: Engagement): string[] =>
  readPaths(engagement, 'mounts.json', '--mount');

const writeMounts = (engagement: Engagement, mounts: readonly string[]): void =>
  writePaths(engagement, 'mounts.json', mounts);

/** The `--hosts` files that have steered this engagement's gates. No tool may change one. */
export const readHostsFiles = (engagement: Engagement): string[] =>
  readPaths(engagement, 'hosts-files.json', '--hosts');

export function rememberHostsFile(engagement: Engagement, named: string | undefined): void {
  const path = named === undefined ? null : real(named);
  if (!path || !existsSync(engagement.private)) return;
  const known = readHostsFiles(engagement);
  if (!known.includes(path)) writePaths(engagement, 'hosts-files.json', [...known, path]);
}

export function rememberMounts(engagement: Engagement, named: readonly string[]): void {
  const paths = named.map((each) => {
    const path = real(each);
    const why = path ? cause(path, engagement, false) : 'it does not exist';
    if (why || !path)
      throw new InputError(
        `${each} cannot be mounted: ${why}. Name the folder or file that the tool needs.`,
      );
    return path;
  });
  if (paths.length > 0) writeMounts(engagement, [...readMounts(engagement), ...paths]);
}

export function forgetMount(engagement: Engagement, named: string): void {
  const mounts = readMounts(engagement);
  const kept = mounts.filter((path) => path !== resolve(named) && path !== real(named));
  if (kept.length === mounts.length)
    throw new InputError(`${named} is not mounted. "remit mounts" lists what is.`);
  writeMounts(engagement, kept);
}
