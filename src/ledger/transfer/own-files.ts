// The files of an engagement that a backup holds.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const ROOTS = [
  'roe.yaml',
  'allowed-authorizers',
  '.allowed-authorizers',
  'evidence',
  'findings',
  '.remit',
];

/** The store itself, a cache, the homes of the shell and of agents, what a restore put aside, work in hand, and notifications that would be sent again. */
const PASSED_OVER =
  /^\.remit\/(?:ledger\.db|store\.json|STOP|(?:sandbox|home|agents)(?:\/|$)|before-restore-|attesting-|keys\/tmp-|channels\/[^/]+\/(?!channel\.json$))/;

/** Whether a backup may hold this path, which is relative to the folder. */
export function isOwnFile(path: string): boolean {
  // Windows reads these as a separator or a stream, and drops a name's last dot or space.
  if (process.platform === 'win32' && /[\\:]|[. ](?:\/|$)/.test(path)) return false;
  const names = path.split('/');
  const plain = names.every((name) => !['', '.', '..'].includes(name));
  return plain && ROOTS.includes(names[0] as string) && !PASSED_OVER.test(path);
}

/** Links are followed at the top alone. Those further down are `skipped`, as are sockets and the like. */
export function ownFilesIn(folder: string): { files: string[]; skipped: string[] } {
  const [files, skipped]: [string[], string[]] = [[], []];
  const visit = (
    path: string,
    kind: { isFile(): boolean; isDirectory(): boolean } | undefined,
  ): void => {
    if (!kind || !isOwnFile(path)) return;
    if (!kind.isDirectory()) (kind.isFile() ? files : skipped).push(path);
    else {
      for (const entry of readdirSync(join(folder, path), { withFileTypes: true }))
        visit(`${path}/${entry.name}`, entry);
    }
  };
  for (const root of ROOTS) visit(root, statSync(join(folder, root), { throwIfNoEntry: false }));
  return { files, skipped };
}
