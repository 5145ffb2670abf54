import { existsSync } from 'node:fs';
import { archivedRoe, type Engagement, findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { readControlState } from '../../control/controls.js';
import { Draft } from '../../policy/roe/draft.js';
import { withKey } from '../../policy/roe/roe-edit.js';
import type { Data } from '../../policy/roe/roe-file.js';
import { type Common, timeFlag } from '../options.js';
import { defaultOut } from '../out-flag.js';
import { EXIT, emit, print, printJson } from '../output.js';

export async function amend(flags: Common & { end?: string }): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const current = (await readControlState(engagement)).authorized.at(-1);
  if (!current)
    throw new InputError(
      'No ROE has been authorized here. Edit roe.yaml itself, and sign it again.',
    );
  const archive = archivedRoe(engagement, current.roe);
  const draft = new Draft(archive, readText(archive));
  if (draft.digest !== current.roe)
    throw new InputError(`${archive} was altered. Restore it from a backup.`);

  let file = withKey(withKey(draft.file, 'signature_block', undefined), 'supersedes', current.roe);
  if (flags.end !== undefined) {
    timeFlag('--end', flags.end, 'end');
    file = withKey(file, 'time_window', { ...(file.data?.time_window as Data), end: flags.end });
  }
  const out = flags.out ?? defaultOut(engagement, 'amendment.yaml');
  emit(file.text, out, flags.out !== undefined || !isArchived(engagement, out));
  if (flags.json) printJson({ file: out, supersedes: current.roe });
  else
    print(
      `Drafted ${out}. The ROE in force is unchanged.`,
      `Edit it, then run "remit sign ${out}" and "remit authorize ${out}".`,
    );
  return EXIT.yes;
}

/** Whether this is an earlier amendment that was put in force, so that writing over it loses nothing. */
function isArchived(engagement: Engagement, path: string): boolean {
  if (!existsSync(path)) return false;
  const text = readText(path);
  const archive = archivedRoe(engagement, new Draft(path, text).digest);
  return existsSync(archive) && readText(archive) === text;
}
