// From the client's files to an authorized engagement, asking for what they do not say.

import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { relative } from 'node:path';
import { MAX_DOCUMENT_BYTES } from '../../authoring/authorize/attestation.js';
import { intoDraft, withValues } from '../../authoring/import/into-draft.js';
import { AUTHORIZERS_TEMPLATE } from '../../authoring/templates.js';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { overwrite } from '../../base/replace-file.js';
import { stamp } from '../../base/text.js';
import { readBytes, readText } from '../../base/text-file.js';
import { isError } from '../../policy/roe/diagnostic.js';
import { Draft } from '../../policy/roe/draft.js';
import { missingFields } from '../../policy/roe/lint.js';
import type { Data } from '../../policy/roe/roe-file.js';
import { parseMoment } from '../../policy/scope/window.js';
import { namesPerson, parseAuthorizers } from '../../policy/signatures/authorizers.js';
import { attest } from '../attest.js';
import { askLine, confirm, EXIT, printDiagnostics, printJson, tell } from '../output.js';
import { canAsk, givenValues, importWithAnswers } from '../questions.js';
import { scopePreview } from '../scope-preview.js';
import { checkSigningFlags } from '../signing-flags.js';
import { authorize } from './authorize.js';
import { importSummary } from './import.js';
import type { BountyFlags } from './renew.js';

const PROMPTS: Record<string, string> = {
  'authorizer.name': 'Who at the client gave permission?',
  'authorizer.email': 'Their email address?',
  'time_window.start': 'When may testing start? (2027-06-01 in UTC, or 2027-06-01T09:00+02:00)',
  'time_window.end': 'When must it end?',
  'emergency_contact.name': 'Whom do you call if something breaks?',
  'emergency_contact.phone': 'Their phone number?',
  'coordination_contact.name': 'Which defender do you work with?',
  'coordination_contact.phone': 'Their phone number?',
};

export async function initFrom(
  engagement: Engagement,
  flags: BountyFlags & { readonly attest?: string },
  files: string[],
  template: string,
): Promise<number> {
  checkSigningFlags(flags);
  if (flags.attest !== undefined) readBytes(flags.attest, MAX_DOCUMENT_BYTES);
  const path = relative('.', engagement.roe);
  const imported = await importWithAnswers(files, flags);
  let draft = intoDraft(new Draft(path, existsSync(path) ? readText(path) : template), imported);
  for (const [key, value] of givenValues(flags)) draft = withValue(draft, key, value);
  tell(...importSummary(imported));

  // Saved after each answer, so that the same command goes on from where it ended.
  mkdirSync(engagement.folder, { recursive: true });
  overwrite(path, draft.file.text);
  const list = engagement.authorizers.find(existsSync) ?? engagement.authorizers[0];
  if (!existsSync(list)) appendFileSync(list, AUTHORIZERS_TEMPLATE);
  for (const key of canAsk(flags) ? blanksOf(draft) : []) {
    draft = await askFor(draft, key);
    overwrite(path, draft.file.text);
  }

  const folder = relative('.', engagement.folder);
  const remit = folder ? `remit -C ${folder}` : 'remit';
  const errors = draft.lint().filter(isError);
  const unsigned = (status: number, ...lines: string[]): number => {
    tell(...lines);
    if (flags.json) printJson({ authorized: false, draft: path, errors });
    return status;
  };
  if (errors.length > 0) {
    const blanks = blanksOf(draft).map((key) => `--answer ${key}=…`);
    printDiagnostics(errors);
    const how = blanks.length > 0 ? `, or add ${blanks.join(' ')}` : '';
    return unsigned(EXIT.no, `Wrote ${path}, unsigned. Correct it${how}, and run this again.`);
  }
  tell(...scopePreview(draft.roe));
  if (flags.attest === undefined)
    return unsigned(
      EXIT.yes,
      `Wrote ${path}. Have it signed with "${remit} sign", then run "${remit} authorize".`,
    );
  if (
    !(await confirm(`Attest that this transcribes ${flags.attest}, and authorize it?`, flags.yes))
  )
    return unsigned(EXIT.no, `Wrote ${path}, unsigned. Edit it if need be, and run this again.`);

  const email = draft.roe.authorizer?.email?.toLowerCase() as string;
  const { entries } = parseAuthorizers(list, readText(list));
  if (!namesPerson(entries, email)) appendFileSync(list, `\n${email}\n`);
  overwrite(path, (await attest(engagement, flags, flags.attest, draft)).file.text);
  const status = await authorize({ ...flags, engagement: engagement.folder });
  if (status === EXIT.yes) tell(`Start testing with "${remit} shell", or "${remit} exec -- TOOL".`);
  return status;
}

const blanksOf = (draft: Draft): string[] =>
  missingFields(draft.roe)
    .map(({ at }) => at.join('.'))
    .filter((key) => key in PROMPTS);

/** Throws if the value brings a new error. */
function withValue(draft: Draft, key: string, value: string): Draft {
  const [top, field] = key.split('.') as [string, string];
  const moment = top === 'time_window' && parseMoment(value, field === 'end' ? 'end' : 'start');
  const wholeDay = moment && moment.time !== null && moment.dateOnly ? stamp(moment.time) : null;
  const changed = withValues(draft, {
    [top]: { ...(draft.file.data?.[top] as Data), [field]: wholeDay ?? value.trim() },
  });
  const known = new Set(draft.lint().map(({ message }) => message));
  const fault = changed.lint().find((each) => isError(each) && !known.has(each.message));
  if (fault) throw new InputError(`${fault.message}. ${fault.fix}`);
  return changed;
}

async function askFor(draft: Draft, key: string): Promise<Draft> {
  for (;;) {
    const value = await askLine(PROMPTS[key] as string);
    try {
      return value === '' ? draft : withValue(draft, key, value);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      tell(error.message);
    }
  }
}
