import { InputError } from '../../base/errors.js';

/** As many as one list of an ROE may hold. */
export const MAX_ENTRIES = 200_000;
export const MAX_ENTRY_LENGTH = 8192;
export const MAX_LINE_LENGTH = 10_000;

export function checkEntryCount(name: string, count: number): void {
  if (count <= MAX_ENTRIES) return;
  throw new InputError(
    `${name} takes the import past the limit of ${MAX_ENTRIES.toLocaleString('en')} entries. Use ranges and wildcards, or split the engagement.`,
  );
}
