// The passphrase of a user's backups. It is kept outside every engagement, so that it outlasts the
// loss of one, and is in no backup.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { causeOf, InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { keepFirst } from '../keys.js';
import { MIN_PASSPHRASE, randomPassphrase } from './encryption.js';
import { syncFolder } from './places.js';

export const passphraseFile = (): string =>
  join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'remit', 'backup-passphrase');

/** The file's first line, which is what `restore` would read of it on standard input. */
const firstLine = (path: string): string => readText(path).split('\n', 1).join();

/** Undefined where there is none that can be read. */
export function savedPassphrase(): string | undefined {
  try {
    return firstLine(passphraseFile()) || undefined;
  } catch {
    return undefined;
  }
}

/** Makes one if there is none. It is on the disk before any backup depends on it. */
export function backupPassphrase(): string {
  const path = passphraseFile();
  try {
    if (!existsSync(path)) {
      keepFirst(path, `${randomPassphrase()}\n`);
      for (const folder of [dirname(path), dirname(dirname(path))]) syncFolder(folder);
    }
  } catch (error) {
    throw new InputError(
      `No backup was written, since its passphrase cannot be saved in ${path}: ${causeOf(error)}. Give one with --passphrase.`,
    );
  }
  const passphrase = firstLine(path);
  if (passphrase.length >= MIN_PASSPHRASE) return passphrase;
  throw new InputError(
    `No backup was written, since the first line of ${path} is shorter than ${MIN_PASSPHRASE} characters. Put a passphrase there.`,
  );
}
