import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { type Authorized, authorize } from '../../authoring/authorize/authorize.js';
import { changeLines, diffRoes } from '../../authoring/diff/roe-diff.js';
import type { Imported } from '../../authoring/import/import.js';
import { withValues } from '../../authoring/import/into-draft.js';
import { renewed } from '../../authoring/import/renewal.js';
import { archivedRoe, type Engagement, findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { overwrite } from '../../base/replace-file.js';
import { stamp } from '../../base/text.js';
import { readText } from '../../base/text-file.js';
import { readControlState } from '../../control/controls.js';
import { Resolver } from '../../gate/network/resolver.js';
import { isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { lintFaults } from '../../policy/roe/messages.js';
import type { Data } from '../../policy/roe/roe-file.js';
import { quote } from '../../policy/scope/messages.js';
import { parseMoment } from '../../policy/scope/window.js';
import { understood } from '../any-scope.js';
import { attest } from '../attest.js';
import type { Common, GateFlags } from '../options.js';
import { confirm, EXIT, print, printDiagnostics, printJson, printMany, tell } from '../output.js';
import { findBasis, keepBasis, PENDING, renewalPath } from '../programme-files.js';
import { type ImportFlags, importWithAnswers, openQuestions } from '../questions.js';
import { scopePreview } from '../scope-preview.js';
import { checkSigningFlags, type SigningFlags } from '../signing-flags.js';
import { showAuthorized } from './authorize.js';
import { importSummary, reportOf } from './import.js';

export type BountyFlags = SigningFlags & GateFlags & ImportFlags & Common;

const TERM_DAYS = 30;

const short = (path: string): string =>
  relative('.', path).startsWith('..') ? path : relative('.', path);

export async function renew(flags: BountyFlags, file: string): Promise<number> {
  checkSigningFlags(flags);
  const engagement = findEngagement(flags.engagement);
  return attestProgramme(engagement, flags, file, await importWithAnswers([file], flags));
}

/** From now for the term, and never outside a window that the programme's file gives. */
export function windowFor({ roe }: Imported, file: string): { start: string; end: string } {
  const given = (roe.time_window ?? {}) as Record<'start' | 'end', string | undefined>;
  const [start, end] = (['start', 'end'] as const).map((edge) => {
    const text = given[edge];
    const time = text ? parseMoment(text, edge).time : undefined;
    if (time !== null) return time;
    throw new InputError(
      `${file} gives the ${edge} ${quote(text as string)}, which is not a time with a zone. Write it as 2026-06-02T10:00:00Z.`,
    );
  });
  const now = Date.now();
  if (end !== undefined && end < now)
    throw new InputError(`${file} was valid until ${stamp(end)}. Download the programme again.`);
  const opens = Math.max(now, start ?? now);
  return {
    start: stamp(opens),
    end: stamp(Math.min(opens + TERM_DAYS * 86_400_000, end ?? Infinity)),
  };
}

/** Merges the import with the hunter's ROE, shows the result, and puts it in force. */
export async function attestProgramme(
  engagement: Engagement,
  flags: BountyFlags,
  file: string,
  imported: Imported,
): Promise<number> {
  const { draft, inForce, ownInclusions, resumed } = await prepare(engagement, file, imported);
  const changes = inForce && changesSince(inForce, draft);
  const summary = [
    ...importSummary(imported).slice(0, 1),
    ...imported.notices,
    ...whatChanges(changes, draft),
    ...section('Your own inclusions, which the programme does not list:', ownInclusions),
    ...section('Needs review:', reviewLines(draft)),
    ...openQuestions(imported.questions),
  ];
  if (flags.json) for (const line of summary) tell(line);
  else await printMany(summary);
  const reviews = draft.roe.needs_review?.map(({ text = '' }) => lintFaults.unreviewed(text));
  const shown = new Set(reviews?.map(({ message }) => message));
  const diagnostics = draft.lint().filter(({ message }) => !shown.has(message));
  printDiagnostics(diagnostics);
  const answer = (record: Authorized['record'] | null, waiting: string | null = null): number => {
    if (flags.json) {
      printJson({
        authorized: record?.authorized ?? false,
        draft: waiting,
        errors: record?.errors ?? diagnostics.filter(isError),
        changes: changes ?? null,
        own_inclusions: ownInclusions,
        needs_review: draft.roe.needs_review ?? [],
        import: reportOf(imported),
        record,
      });
    }
    return record?.authorized ? EXIT.yes : EXIT.no;
  };
  const folder = short(engagement.folder);
  const again = `remit ${folder ? `-C ${folder} ` : ''}renew ${file}`;
  const unchanged = `Nothing was attested${inForce ? ', and the last ROE stands without these changes' : ''}.`;
  if (diagnostics.some(isError)) {
    overwrite(draft.file.name, draft.file.text);
    keepBasis(engagement, PENDING, { ...imported, drafted: resumed ? undefined : draft.digest });
    tell(`${unchanged} Correct ${draft.file.name}, then run: ${again}`);
    return answer(null, draft.file.name);
  }
  const question = `Attest that this transcribes ${file}, and authorize it until ${draft.roe.time_window?.end}?`;
  if (!(await confirm(question, flags.yes))) {
    tell(`${unchanged} To go on later, run: ${again}`);
    return answer(null);
  }

  const signed = await attest(engagement, flags, file, draft);
  keepBasis(engagement, signed.digest, imported);
  const resolver = new Resolver(flags);
  const staging = mkdtempSync(join(engagement.private, 'attesting-'));
  const path = join(staging, 'roe.yaml');
  writeFileSync(path, signed.file.text);
  const outcome = await authorize(engagement, { resolver, file: path }).finally(() =>
    rmSync(staging, { recursive: true }),
  );
  if (outcome.record.authorized) rmSync(renewalPath(engagement), { force: true });
  if (flags.json) return answer(outcome.record);
  for (const { message } of diagnostics) shown.add(message);
  const warnings = outcome.record.warnings.filter(({ message }) => !shown.has(message));
  const status = showAuthorized(
    { ...outcome, record: { ...outcome.record, warnings } },
    flags,
    'Authorized',
  );
  if (status === EXIT.yes) print(`Before it ends, download the programme again and run: ${again}`);
  return status;
}

async function prepare(engagement: Engagement, file: string, imported: Imported) {
  const { authorized } = await readControlState(engagement);
  const current = authorized.at(-1);
  const read = (path: string): Draft =>
    understood(new Draft(short(path), readText(path)), 'renewed');
  const inForce = current && read(archivedRoe(engagement, current.roe));
  const waiting = renewalPath(engagement);
  // A waiting draft that nobody has edited holds nothing to keep.
  const resumed =
    existsSync(waiting) && read(waiting).digest !== findBasis(engagement, [PENDING])?.drafted;
  const ours = read(resumed ? waiting : engagement.roe);
  if ((inForce ?? ours).roe.type !== 'bounty' || current?.assurance === 'signed') {
    throw new InputError('Only an attested bounty ROE can be renewed. Use "remit amend" here.');
  }
  if (resumed && statSync(engagement.roe).mtimeMs > statSync(waiting).mtimeMs) {
    throw new InputError(
      `roe.yaml changed after ${ours.file.name} was drafted. Make the change there too, or delete that draft.`,
    );
  }
  const names = resumed || !current ? [PENDING] : authorized.map(({ roe }) => roe).reverse();
  const basis = findBasis(engagement, names);
  const [was, is] = [basis?.programme, imported.programme];
  if (was && is && was.name !== is.name && (was.url === undefined || was.url !== is.url)) {
    throw new InputError(
      `${file} is the programme ${quote(is.name)}, and this engagement is for ${quote(was.name)}. Start another with "remit init --bounty".`,
    );
  }
  // With no earlier import to go by, every inclusion is taken for the programme's, and replaced.
  const base = basis?.roe ?? {
    in_scope_targets: ours.roe.in_scope_targets ?? [],
    out_of_scope_targets: [],
  };
  const { data, ownInclusions } = renewed(base, ours.file.data as Data, imported);
  const wanted: Data = {
    ...data,
    engagement_id: current?.engagement_id ?? ours.roe.engagement_id,
    type: 'bounty',
    time_window: windowFor(imported, file),
    supersedes: current?.roe,
    signature_block: undefined,
  };
  const dropped = Object.fromEntries(
    Object.keys(ours.file.data ?? {}).map((key) => [key, undefined]),
  );
  const { text } = withValues(ours, { ...dropped, ...wanted }).file;
  const draft = new Draft(short(current ? waiting : engagement.roe), text);
  return { draft, inForce, ownInclusions, resumed };
}

const section = (title: string, lines: readonly string[]): string[] =>
  lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];

const ROUTINE = /^(?:time_window|supersedes|signature_block|needs_review)\b/;

const changesSince = (inForce: Draft, draft: Draft) =>
  diffRoes(inForce, draft).filter(({ key }) => !ROUTINE.test(key));

function whatChanges(changes: ReturnType<typeof diffRoes> | undefined, draft: Draft): string[] {
  if (!changes) return scopePreview(draft.roe);
  return changes.length > 0 ? changeLines(changes) : ['The scope and the rules are unchanged.'];
}

const reviewLines = ({ roe }: Draft): string[] =>
  (roe.needs_review ?? []).map(
    ({ text = '', side = 'in', reason = '' }) => `${quote(text)} (${side}): ${reason}`,
  );
