import { existsSync } from 'node:fs';
import { draftText, type Fate, type Imported } from '../../authoring/import/import.js';
import { intoDraft } from '../../authoring/import/into-draft.js';
import { withDefaultRules } from '../../authoring/templates.js';
import { overwrite } from '../../base/replace-file.js';
import { counted, printableJson } from '../../base/text.js';
import { MAX_FILE_BYTES, readText } from '../../base/text-file.js';
import { Draft } from '../../policy/roe/draft.js';
import { quote } from '../../policy/scope/messages.js';
import type { Common } from '../options.js';
import { EXIT, emit, printJson, tell } from '../output.js';
import { type ImportFlags, importWithAnswers, openQuestions } from '../questions.js';

const MAX_SHOWN = 20;

export async function importFiles(flags: Common & ImportFlags, files: string[]): Promise<number> {
  const { out } = flags;
  const imported = await importWithAnswers(files, flags);
  const roe = withDefaultRules(imported.roe);
  const report = { 'x-import': reportOf(imported) };
  let text: string;
  if (out !== undefined && existsSync(out)) {
    text = intoDraft(new Draft(out, readText(out)), imported).file.text;
    overwrite(out, text);
  } else {
    // With its report the JSON is still an ROE, in which keys may start with `x-`.
    const data = out === undefined ? { ...roe, ...report } : roe;
    text = flags.json ? `${printableJson(data, 2)}\n` : draftText(roe);
    emit(text, out, true);
  }
  if (flags.json && flags.out !== undefined) printJson(report);
  tell(...importSummary(imported));
  if (Buffer.byteLength(text) > MAX_FILE_BYTES) {
    const fix = flags.json ? 'Write it with --out, or as YAML' : 'Shorten its notes, or split it';
    tell(`The draft is larger than an ROE may be (${MAX_FILE_BYTES / 2 ** 20} MiB). ${fix}.`);
  }
  if (flags.out !== undefined) {
    tell(`Wrote ${flags.out}. Fill in its blanks, then run: remit lint ${flags.out}`);
  }
  return EXIT.yes;
}

export function reportOf({ formats, notices, fates, questions }: Imported): object {
  const brief = fates.map((fate) => ({ ...fate, entries: fate.entries.map(({ host }) => host) }));
  return {
    formats,
    notices,
    fates: brief,
    questions: questions.map(({ key, about, entries }) => ({ key, about, entries })),
  };
}

function some(lines: readonly string[]): string[] {
  const more = lines.length - MAX_SHOWN;
  return more > 0 ? [...lines.slice(0, MAX_SHOWN), `… and ${more} more.`] : [...lines];
}

/** How many entries met each fate, and what a person must look at, the most pressing first. */
export function importSummary({ fates, formats, notices, questions, roe }: Imported): string[] {
  const having = (wanted: Fate['fate']): Fate[] => fates.filter(({ fate }) => fate === wanted);
  const count = (wanted: Fate['fate']): string => having(wanted).length.toLocaleString('en');
  const blocking = fates.filter(({ blocks, held }) => blocks && !held);
  const reviews = [...blocking, ...having('needs_review').filter(({ blocks }) => !blocks)];
  const total = counted(fates.length, 'entry').replace('entrys', 'entries');
  const lines = [
    `Read ${total} (${[...new Set(formats)].join(', ')}): ${count('converted')} converted, ${count('asset')} non-network, ${count('rule')} to rules, ${count('needs_review')} to review${having('left_out').length > 0 ? `, ${count('left_out')} left out` : ''}.`,
    ...some(notices),
    ...some(reviews.map(({ source, text, reason }) => `${source} ${quote(text)}: ${reason}`)),
  ];
  if (blocking.length > 0) {
    lines.push(
      `${counted(blocking.length, 'exclusion')} could not be read. The draft cannot be signed until each is resolved under needs_review.`,
    );
  }
  lines.push(...openQuestions(questions));
  if (roe.in_scope_targets.length === 0) lines.push('The draft allows nothing.');
  return lines;
}
