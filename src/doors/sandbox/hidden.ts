// What must stay out of a tool's sight, even inside a folder that it is shown. The keeper's folder watcher
// finds the rest: other engagements, and sockets.
import { existsSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import type { Engagement } from '../../ledger/private-file.js';
import { boundSockets, homes, real, walk } from './paths.js';
import { ownFiles } from './workspace.js';

/** Real paths, each to be covered by an empty folder or by a file that cannot be opened. */
export function hiddenPaths(engagement: Engagement, work: string): string[] {
  const folder = real(engagement.folder) as string;
  if (work === folder) reserveNames(engagement);
  const own = [...ownFiles(engagement), ...(work === folder ? [] : [folder])];
  return [...own, ...homes()].flatMap((path) => real(path) ?? []);
}

/** Only what exists can be covered, and the tool must not be the one to make what Remit obeys. */
function reserveNames({ evidence, findings, authorizers }: Engagement): void {
  for (const path of [evidence, findings]) mkdirSync(path, { recursive: true });
  for (const path of authorizers) if (!existsSync(path)) writeFileSync(path, '', { flag: 'a' });
}

/** What the system holds that is not the tool's, as real paths. */
export const systemSecrets = (): string[] =>
  [...hostSockets(), ...rootOnly()].flatMap((path) => real(path) ?? []);

/** A read-only mount does not stop a connection to a socket in it. */
const hostSockets = (): string[] =>
  boundSockets('self').filter((path) => {
    try {
      return path.startsWith('/') && lstatSync(path).isSocket();
    } catch {
      return false;
    }
  });

/** Root's tool has no privileges, but it would still own root's secrets in /etc. */
function rootOnly(): string[] {
  const found: string[] = [];
  if (process.getuid?.() !== 0) return found;
  walk('/etc', (path, entry) => {
    if (entry.isSymbolicLink()) return false;
    const open = ((lstatSync(path, { throwIfNoEntry: false })?.mode ?? 4) & 4) !== 0;
    if (!open) found.push(path);
    return open;
  });
  return found;
}
