import type { Imported } from '../authoring/import/import.js';
import { InputError } from '../base/errors.js';
import { readText } from '../base/text-file.js';
import { Draft } from '../policy/roe/draft.js';
import { printDiagnostics } from './output.js';

export interface AnyScope {
  readonly draft: Draft;
  /** Null for a file that is an ROE. */
  readonly imported: Imported | null;
}

/** An ROE, or any file that `remit import` reads. A `.yaml` ROE does not wait for the importers. */
export async function readScope(path: string, purpose: string): Promise<AnyScope> {
  const text = /\.ya?ml$/i.test(path) ? readText(path) : '';
  const read = /^\{?"?in_scope_targets"?:/m.test(text)
    ? { draft: new Draft(path, text), imported: null }
    : await (await import('../authoring/import/import.js')).readAnyScope(path);
  return { ...read, draft: understood(read.draft, purpose) };
}

export function understood(draft: Draft, purpose: string): Draft {
  if (draft.unreadable.length === 0) return draft;
  printDiagnostics(draft.unreadable);
  throw new InputError(
    `Part of ${draft.file.name} was not understood, so it cannot be ${purpose}.`,
  );
}
