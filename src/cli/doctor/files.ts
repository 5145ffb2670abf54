// The engagement's private files, and the disk that holds them.

import { accessSync, constants, existsSync, readdirSync, statfsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { shellWord } from '../../base/text.js';
import { fault, type Outcome, ok, skipped, warning } from './result.js';

const MIB = 2 ** 20;
const [LEAST_FREE, AMPLE_FREE] = [50 * MIB, 1024 * MIB];

const within = (folder: string): string[] =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

function can(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

export function permissions({ private: folder }: Engagement): Outcome {
  if (!existsSync(folder)) return skipped('There is no .remit folder here.');
  const { R_OK, W_OK, X_OK } = constants;
  const word = shellWord(folder);
  const unusable = (path: string): Outcome =>
    fault(
      `This user cannot use ${path}.`,
      process.platform === 'win32'
        ? `Give this user full control of ${folder}.`
        : `Run: sudo chown -R "$(id -un)" ${word} && chmod -R u+rwX ${word}`,
    );
  const keys = join(folder, 'keys');
  for (const path of [folder, keys])
    if (existsSync(path) && !can(path, R_OK | W_OK | X_OK)) return unusable(path);
  const top = within(folder);
  const secrets = [keys, ...within(keys)].filter(
    (path) => !path.endsWith('.pub') && existsSync(path),
  );
  const closed =
    top.find((path) => /^ledger\.db/.test(basename(path)) && !can(path, R_OK | W_OK)) ??
    secrets.find((path) => !can(path, R_OK));
  if (closed) return unusable(closed);
  if (process.platform === 'win32') {
    return warning(
      'Remit neither sets nor reads Windows access lists.',
      'Keep the engagement under your user profile, which other users cannot read.',
    );
  }
  const open = [folder, ...secrets].filter((path) => statSync(path).mode & 0o077);
  return open.length === 0
    ? ok('Only their owner can read .remit and its keys.')
    : fault(
        `Other users have access to ${open.join(', ')}.`,
        `Run: chmod go-rwx ${open.map(shellWord).join(' ')}`,
      );
}

export function freeSpace(engagement: Engagement): Outcome {
  const folder = [engagement.private, engagement.folder].find(existsSync) ?? '.';
  const { bavail, bsize } = statfsSync(folder);
  const free = bavail * bsize;
  const message = `${Math.floor(free / MIB)} MiB are free in ${folder}.`;
  if (free >= AMPLE_FREE) return ok(message);
  const fix = 'Free some space. When the ledger cannot be written, all traffic is refused.';
  return (free < LEAST_FREE ? fault : warning)(message, fix);
}
