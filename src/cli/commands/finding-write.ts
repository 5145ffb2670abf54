import { basename } from 'node:path';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { counted, table } from '../../base/text.js';
import { readText } from '../../base/text-file.js';
import { readFindings } from '../../casework/evidence/finding.js';
import { addFinding, editFinding } from '../../casework/evidence/finding-add.js';
import { findingById } from '../../casework/evidence/finding-book.js';
import {
  type Draft,
  draftOf,
  editOf,
  idsIn,
  readDraft,
} from '../../casework/evidence/finding-draft.js';
import { importFindings, type Outcome } from '../../casework/evidence/finding-import.js';
import { stateOf } from '../../casework/evidence/finding-markdown.js';
import { lastAuthorized } from '../../casework/evidence/last-roe.js';
import { alertGrave } from '../../doors/toolbox/finding-alerts.js';
import { withLedger } from '../../ledger/open.js';
import { inEditor, picturesFor } from '../finding-editor.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, printMany, tell } from '../output.js';
import { opensEditor } from '../shell/editing.js';
import { ratingOf } from './finding-read.js';

interface Flags extends Common, Omit<Draft, 'evidence' | 'marks'> {
  readonly evidence?: string[];
  readonly removeEvidence?: string[];
  readonly picture?: string[];
  readonly mark?: string[];
}

function draftIn({ engagement, json, evidence, removeEvidence, picture, mark, ...given }: Flags) {
  return {
    ...given,
    ...(evidence && { evidence: idsIn('--evidence', evidence) }),
    ...(mark && { marks: mark }),
  };
}

/** A flag wins over the file, and a list has the entries of both. */
function withFile(given: Draft, file: string | undefined): Draft {
  if (file === undefined) return given;
  const written = readDraft(readText(file));
  const lists = (['evidence', 'target', 'marks'] as const)
    .filter((name) => written[name] && given[name])
    .map((name) => [name, [written[name], given[name]].flat()]);
  return { ...written, ...given, ...Object.fromEntries(lists) };
}

export async function add(flags: Flags, file?: string): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const given = withFile(draftIn(flags), file);
  const save = (draft: Draft) => {
    const pictures = picturesFor(flags, file, draft);
    return withLedger(engagement, (ledger) =>
      alertGrave(engagement, ledger, addFinding(engagement, ledger, { ...draft, pictures })),
    );
  };
  const inPerson = opensEditor('finding add', flags, file);
  if (inPerson && !process.stdin.isTTY)
    throw new InputError('Say in a line what is wrong, with --title.');
  if (inPerson) {
    // What no edit can put right is refused before anything is typed.
    await withLedger(engagement, async (ledger) => lastAuthorized(engagement, ledger));
    picturesFor(flags, undefined, {});
  }
  const { fate, finding, notes } = await (inPerson
    ? inEditor(engagement, given, save)
    : save(given));
  tell(...notes);
  const about = `${finding.id} (${ratingOf(finding)}, ${finding.status}): ${finding.title}`;
  if (flags.json) printJson({ fate, ...finding });
  else if (fate === 'added') print(`Added ${about}`);
  else if (fate === 'merged') print(`Merged into ${about}`);
  else {
    print(
      `Kept as observation ${finding.id}: ${finding.locations.at(-1)} is outside the scope.`,
      'It is for the client, and is never counted as a finding.',
    );
  }
  return EXIT.yes;
}

export async function edit(flags: Flags, id: string, file?: string): Promise<number> {
  const { json } = flags;
  const inPerson = opensEditor('finding edit', flags, file);
  if (inPerson && !process.stdin.isTTY) {
    throw new InputError('Say what to change, as with --status fixed. --help lists the fields.');
  }
  const engagement = findEngagement(flags.engagement);
  const was = draftOf(findingById(await withLedger(engagement, readFindings), id));
  const given = draftIn(flags);
  const save = (draft: Draft) => {
    const written = editOf(was, draft);
    const change = {
      ...written,
      ...given,
      evidence: [...(written.evidence ?? []), ...(given.evidence ?? [])],
      removeEvidence: [
        ...(written.removeEvidence ?? []),
        ...idsIn('--remove-evidence', flags.removeEvidence),
      ],
      pictures: picturesFor(flags, file, { ...draft, ...given }, was),
    };
    return withLedger(engagement, (ledger) =>
      alertGrave(engagement, ledger, editFinding(engagement, ledger, id, change)),
    );
  };
  const { finding, notes } = await (inPerson
    ? inEditor(engagement, was, save)
    : save(withFile({}, file)));
  tell(...notes);
  if (json) printJson(finding);
  else print(`Changed ${finding.id} (${ratingOf(finding)}, ${stateOf(finding)}): ${finding.title}`);
  return EXIT.yes;
}

/** One line for each reason. */
function leftOut(outcomes: readonly Outcome[]): string[] {
  const counts = new Map<string | undefined, number>();
  for (const { fate, reason } of outcomes) {
    if (fate === 'skipped') counts.set(reason, (counts.get(reason) ?? 0) + 1);
  }
  return table([...counts].map(([reason, count]) => [`Left out (${count}):`, reason ?? '']));
}

export async function importFile(flags: Common, path: string): Promise<number> {
  const { readResults } = await import('../../casework/results/read.js');
  const results = readResults(path);
  const engagement = findEngagement(flags.engagement);
  const { outcomes, notes } = await withLedger(engagement, (ledger) =>
    alertGrave(engagement, ledger, importFindings(engagement, ledger, basename(path), results)),
  );
  tell(...notes);
  const totals = { added: 0, merged: 0, observation: 0, service: 0, skipped: 0, refused: 0 };
  for (const { fate } of outcomes) totals[fate]++;
  if (flags.json) printJson({ results: outcomes, totals });
  else {
    const listed = outcomes.filter(({ fate }) => fate !== 'skipped');
    const rows = listed.map(({ at, fate, id, evidence, host, title, reason }) => [
      at,
      fate,
      id ?? (evidence ? `evidence ${evidence}` : ''),
      host ?? '',
      reason ?? title ?? '',
    ]);
    await printMany([...table(rows), ...leftOut(outcomes)]);
    print(
      `${counted(outcomes.length, 'result')}: ${totals.added} added, ${totals.merged} merged, ${counted(totals.observation, 'observation')}, ${counted(totals.service, 'service')}, ${totals.skipped} left out, ${totals.refused} refused.`,
    );
  }
  return totals.refused > 0 ? EXIT.no : EXIT.yes;
}
