import { basename } from 'node:path';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { counted, table } from '../../base/text.js';
import { addFinding, editFinding } from '../../casework/evidence/finding-add.js';
import { importFindings, type Outcome } from '../../casework/evidence/finding-import.js';
import type { FindingInput } from '../../casework/evidence/finding-input.js';
import { alertGrave } from '../../doors/toolbox/finding-alerts.js';
import { withLedger } from '../../ledger/open.js';
import { quote } from '../../policy/scope/messages.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, printMany, tell } from '../output.js';
import { ratingOf } from './finding-read.js';

interface Flags extends Common, Omit<FindingInput, 'evidence'> {
  readonly evidence?: string[];
  readonly removeEvidence?: string[];
}

function idsIn(flag: string, given: readonly string[] = []): number[] {
  return given
    .flatMap((text) => text.trim().split(/[\s,]+/))
    .map((id) => {
      if (/^\d{1,15}$/.test(id)) return Number(id);
      throw new InputError(`${flag} ${quote(id)} is not a number from "remit evidence list".`);
    });
}

export async function add(flags: Flags): Promise<number> {
  const { title } = flags;
  if (title === undefined) throw new InputError('Say in a line what is wrong, with --title.');
  const input = { ...flags, title, evidence: idsIn('--evidence', flags.evidence) };
  const engagement = findEngagement(flags.engagement);
  const { fate, finding, notes } = await withLedger(engagement, (ledger) =>
    alertGrave(engagement, ledger, addFinding(engagement, ledger, input)),
  );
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

export async function edit(flags: Flags, id: string): Promise<number> {
  const { engagement: folder, json, ...given } = flags;
  if (Object.keys(given).length === 0) {
    throw new InputError('Say what to change, as with --status fixed. --help lists the fields.');
  }
  const change = {
    ...given,
    evidence: idsIn('--evidence', flags.evidence),
    removeEvidence: idsIn('--remove-evidence', flags.removeEvidence),
  };
  const engagement = findEngagement(folder);
  const { finding, notes } = await withLedger(engagement, (ledger) =>
    alertGrave(engagement, ledger, editFinding(engagement, ledger, id, change)),
  );
  tell(...notes);
  if (json) printJson(finding);
  else print(`Changed ${finding.id} (${ratingOf(finding)}, ${finding.status}): ${finding.title}`);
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
