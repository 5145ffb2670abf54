// Puts a restored engagement in its folder. Whatever it would replace is kept aside.

import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { replaceFile } from '../../base/replace-file.js';
import { ownFilesIn } from './own-files.js';
import { syncFolder } from './places.js';

export const sameFile = (a: string, b: string): boolean =>
  statSync(a).size === statSync(b).size && readFileSync(a).equals(readFileSync(b));

function put(from: string, to: string, how = renameSync): void {
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  how(from, to);
}

export function installMissingFiles(stage: Engagement, { folder }: Engagement): void {
  for (const file of ownFilesIn(stage.folder).files)
    if (!existsSync(join(folder, file))) put(join(stage.folder, file), join(folder, file));
}

/** Gives the folder in which things were kept aside, if any were. */
export function install(stage: Engagement, engagement: Engagement): string | null {
  const aside = join(
    engagement.private,
    `before-restore-${new Date().toISOString().replace(/[-:.]/g, '')}`,
  );
  const here = (file: string): string => join(engagement.folder, file);
  const keep = (file: string, how = renameSync): void => {
    if (existsSync(here(file))) put(here(file), join(aside, file), how);
  };
  for (const file of ownFilesIn(stage.folder).files)
    if (existsSync(here(file)) && !sameFile(here(file), join(stage.folder, file))) keep(file);
  installMissingFiles(stage, engagement);
  chmodSync(engagement.private, 0o700);
  // The old file stays under its name until the new one takes it, so that nobody starts a ledger.
  keep('.remit/ledger.db', linkSync);
  keep('.remit/ledger.db-wal');
  keep('.remit/ledger.db-shm');
  keep('.remit/ledger.db-synced');
  replaceFile(join(stage.private, 'ledger.db'), here('.remit/ledger.db'));
  keep('.remit/store.json');
  syncFolder(engagement.private);
  return existsSync(aside) ? aside : null;
}
