import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { EXPORT_FORMATS, exportScope } from '../../authoring/export/export.js';
import type { Subject } from '../../authoring/export/writer.js';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { blocksUse } from '../../policy/roe/lint.js';
import { closure } from '../../policy/scope/decide.js';
import { quote } from '../../policy/scope/messages.js';
import type { Common } from '../options.js';
import { EXIT, emit, printDiagnostics, tell } from '../output.js';

interface Flags extends Common {
  readonly roe?: string;
  readonly excludeOut?: string;
}

export async function exportCommand(flags: Flags, word: string): Promise<number> {
  const format = EXPORT_FORMATS.find((known) => known === word.toLowerCase());
  if (!format) {
    throw new InputError(
      `${quote(word)} is not a format. Use one of ${EXPORT_FORMATS.join(', ')}.`,
    );
  }
  if (flags.excludeOut !== undefined && format !== 'nmap') {
    throw new InputError(`--exclude-out is for nmap. A ${format} export holds its own exclusions.`);
  }
  requireDistinct([flags.roe ?? findEngagement(flags.engagement).roe, flags.out, flags.excludeOut]);
  const subject = await (flags.roe === undefined ? inForce(flags) : drafted(flags.roe));
  if (!subject) return EXIT.no;

  const { text, count, exclusions = '', losses } = exportScope(format, subject);
  tell(...losses);
  // Some tools take a scope with no inclusions to mean everything.
  if (count === 0) {
    tell(`Nothing in scope can be written for ${format}, so nothing was exported.`);
    return EXIT.no;
  }
  if (flags.excludeOut !== undefined) emit(exclusions, flags.excludeOut);
  emit(text, flags.out);
  return EXIT.yes;
}

function requireDistinct(paths: readonly (string | undefined)[]): void {
  const seen = new Set<string>();
  for (const path of paths.filter((each) => each !== undefined)) {
    const stat = existsSync(path) ? statSync(path) : null;
    const file = stat?.isFile() ? `${stat.dev}:${stat.ino}` : resolve(path);
    if (seen.has(file)) {
      throw new InputError(`${path} is the ROE or the other output. Choose another name.`);
    }
    seen.add(file);
  }
}

async function inForce(flags: Flags): Promise<Subject | null> {
  const { peekPolicy } = await import('../../ledger/authority/peek.js');
  const { terms, authorization, facts } = await peekPolicy(findEngagement(flags.engagement));
  const [reason, message] = closure(terms, { ...facts, now: Date.now() }) ?? [];
  if (message) tell(message);
  // Tools are set up before the window opens, and during a blackout.
  const open = reason === undefined || reason === 'not_started' || reason === 'blackout';
  if (open && authorization && !('unauthorized' in terms)) return { roe: authorization.roe, terms };
  tell('Nothing was exported. To export a draft, name it with --roe.');
  return null;
}

async function drafted(path: string): Promise<Subject | null> {
  const { readAnyDraft } = await import('../../authoring/import/import.js');
  const draft = await readAnyDraft(path);
  if (draft.unreadable.length > 0) {
    printDiagnostics(draft.unreadable);
    throw new InputError(`Part of ${path} was not understood, so it cannot be exported.`);
  }
  printDiagnostics(draft.faults(), 'warning');
  if (draft.roe.needs_review?.some(blocksUse)) {
    tell(`Nothing was exported, since an exclusion in ${path} needs review first.`);
    return null;
  }
  tell(`${path} is taken as a draft: no signature was checked.`);
  return draft;
}
