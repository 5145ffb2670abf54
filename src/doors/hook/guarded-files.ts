// The files that an agent's own tools must leave alone: the engagement's, and those that decide
// what runs outside the sandbox.
import { readlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Engagement } from '../../ledger/private-file.js';
import { hostPath } from '../sandbox/installed.js';
import { isWithin, OWN_PROGRAMS, real } from '../sandbox/paths.js';
import { belongsToEngagement, ownFiles } from '../sandbox/workspace.js';
import { PREFIX_VARIABLE } from './shell-prefix.js';

/** `search` reads everything below a folder. */
export type Access = 'read' | 'search' | 'write';

const MAX_LINKS = 40;
const SETTINGS =
  /\/(?:\.claude\/settings[^/]*\.json|\.claude\.json|\.mcp\.json|managed-(?:settings|mcp)\.(?:json|d))(?:\/|$)/;

/** Where a write would land, though the file, or the end of a link, is not there yet. */
function landing(path: string, links = 0): string {
  const found = real(path);
  if (found || dirname(path) === path) return found ?? path;
  const folder = landing(dirname(path), links);
  const last = join(folder, basename(path));
  if (links >= MAX_LINKS) return last;
  try {
    const link = readlinkSync(last);
    return landing(isAbsolute(link) ? link : `${folder}${sep}${link}`, links + 1);
  } catch {
    return last;
  }
}

/** Each place that a path may mean. Letter case is dropped, as some file systems drop it. */
const readings = (path: string): string[] =>
  [...new Set([resolve(path), landing(resolve(path)), landing(path)])].map((each) =>
    each.toLowerCase().replaceAll(sep, '/'),
  );

const inside = (paths: readonly string[], folders: readonly string[]): boolean =>
  paths.some((path) => folders.some((folder) => isWithin(path, folder)));

const userFolder = (): string => process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude');

export const projectFolder = (cwd: string): string => process.env.CLAUDE_PROJECT_DIR || cwd;

/** What Claude Code obeys, or runs by itself through git, outside the sandbox. */
export const hostControls = (cwd: string): string[] => [
  ...['.claude', '.mcp.json', '.git/config', '.git/hooks'].map((name) =>
    join(projectFolder(cwd), name),
  ),
  userFolder(),
  ...[process.env[PREFIX_VARIABLE] ?? ''].filter(isAbsolute),
];

function remitsCode(): string[] {
  const code = resolve(fileURLToPath(import.meta.url), '../../..');
  const paths = [code, join(code, '../package.json'), process.execPath];
  for (let at = dirname(code); at !== dirname(at); at = dirname(at))
    paths.push(join(at, 'node_modules'));
  return paths;
}

/** Gives a function that says why a tool must not touch a path, or null. */
export function fileGuard(
  engagement: Engagement,
  cwd: string,
  steering: readonly string[],
): (path: string, access: Access) => string | null {
  const own = ownFiles(engagement).flatMap(readings);
  const settings = [join(projectFolder(cwd), '.claude'), userFolder()]
    .flatMap((folder) => [join(folder, 'settings.json'), join(folder, 'settings.local.json')])
    .flatMap(readings);
  // The hook takes OWN_PROGRAMS for a sign that it is in the sandbox, and steps aside.
  const controls = [hostControls(cwd), remitsCode(), hostPath(), steering, OWN_PROGRAMS]
    .flat()
    .flatMap(readings);
  const notes = ['plans', 'projects'].flatMap((name) => readings(join(userFolder(), name)));
  return (text, access) => {
    const path = text.trim().replace(/^~(?=[/\\]|$)/, () => homedir());
    const whole = isAbsolute(path) ? path : `${cwd}${sep}${path}`;
    const places = readings(whole);
    if (inside(places, own) || places.some((place) => /\/\.remit(?:\/|$)/.test(place)))
      return "It is one of the engagement's own files. Remit's MCP tools give the scope and evidence.";
    if (belongsToEngagement(landing(whole))) return "It is one of another engagement's own files.";
    if (access === 'search' && inside(own, places))
      return "The engagement's own files are below it. Search a narrower folder.";
    if (inside(places, settings) || places.some((place) => SETTINGS.test(place)))
      return "It holds the hook's settings. Only a person changes those.";
    const runs = (place: string): boolean => inside([place], controls) && !inside([place], notes);
    return access === 'write' && places.some(runs)
      ? 'It decides what runs outside the sandbox. Only a person changes it.'
      : null;
  };
}
