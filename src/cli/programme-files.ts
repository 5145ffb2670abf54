// What `renew` keeps between runs. It is all in `.remit/`, where no sandboxed tool can write.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Imported } from '../authoring/import/import.js';
import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { readText } from '../base/text-file.js';

/** The import that a draft or an ROE was made from. How they differ is the hunter's own work. */
export interface Basis extends Pick<Imported, 'roe' | 'programme'> {
  /** The digest of the draft as Remit wrote it, if it held no edit but those in `roe.yaml`. */
  readonly drafted?: string | undefined;
}

/** Names the basis of a draft that is not yet in force. An ROE's is named by its digest. */
export const PENDING = 'pending';

const basisPath = (engagement: Engagement, name: string): string =>
  join(engagement.private, 'imports', `${name}.json`);

/** A renewal that waits for a person to resolve something. */
export const renewalPath = (engagement: Engagement): string =>
  join(engagement.private, 'renewal.yaml');

export function keepBasis(
  engagement: Engagement,
  name: string,
  { roe, programme, drafted }: Basis,
): void {
  const path = basisPath(engagement, name);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, JSON.stringify({ roe, programme, drafted }), { flush: true });
}

/** The first of these that was kept. */
export function findBasis(engagement: Engagement, names: readonly string[]): Basis | null {
  const path = names.map((name) => basisPath(engagement, name)).find(existsSync);
  if (path === undefined) return null;
  const text = readText(path, 64 * 1024 * 1024);
  try {
    return JSON.parse(text) as Basis;
  } catch {
    throw new InputError(`${path} is damaged. Restore it from a backup, or delete it.`);
  }
}
