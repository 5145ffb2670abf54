import { basename } from 'node:path';
import { findEngagement } from '../../base/engagement.js';
import { counted } from '../../base/text.js';
import { readText } from '../../base/text-file.js';
import { readAuthorizers } from '../../ledger/authority/inspect.js';
import { requireEngagement } from '../../ledger/open.js';
import { type Diagnostic, isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import type { Common } from '../options.js';
import { diagnosticLines, EXIT, print, printJson } from '../output.js';

function lintEngagement(folder?: string): [Draft, Diagnostic[]] {
  const engagement = findEngagement(folder);
  requireEngagement(engagement);
  const draft = new Draft(basename(engagement.roe), readText(engagement.roe));
  const { diagnostics, departures = [] } = readAuthorizers(engagement);
  // A missing list is for `authorize` to report: an ROE is often written before it.
  return [draft, [...diagnostics, ...departures].filter(({ line }) => line !== null)];
}

export function lint(flags: Common & { roe?: string }, file = flags.roe): number {
  const [draft, onList] =
    file === undefined ? lintEngagement(flags.engagement) : [new Draft(file, readText(file)), []];
  const diagnostics = [...draft.lint(), ...onList];
  const notes = draft.notes();
  const errors = diagnostics.filter(isError);
  const warnings = diagnostics.filter((diagnostic) => !isError(diagnostic));
  if (flags.json)
    printJson({
      ok: errors.length === 0,
      errors,
      warnings,
      notes: notes.map((note) => ({ ...note, severity: 'note' })),
    });
  else
    print(
      ...diagnosticLines(diagnostics),
      ...diagnosticLines(notes, 'note'),
      `${counted(errors.length, 'error')}, ${counted(warnings.length, 'warning')}.`,
    );
  return errors.length > 0 ? EXIT.no : EXIT.yes;
}
