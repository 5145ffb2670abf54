// What `--out` means in every command. It is checked before the command does anything.
import {
  accessSync,
  constants,
  existsSync,
  lstatSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { type Engagement, engagementAt, findEngagement } from '../base/engagement.js';
import { causeOf, InputError } from '../base/errors.js';
import { quote } from '../policy/scope/messages.js';

/** Whether this existing file is the ROE, the authorizers or part of the store of any engagement. */
function isEngagements(path: string): boolean {
  const { roe, authorizers } = engagementAt(dirname(path));
  return [roe, ...authorizers].includes(path) || dirname(path).split(sep).includes('.remit');
}

function faultOf(path: string, madeFolder: (folder: string) => boolean): string | null {
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (stat?.isDirectory()) return 'it is a folder';
    if (stat?.isFile() && [path, realpathSync(path)].some(isEngagements))
      return 'it belongs to the engagement';
    if (stat || existsSync(dirname(path))) accessSync(stat ? path : dirname(path), constants.W_OK);
    else if (!madeFolder(dirname(path))) return 'its folder does not exist';
    return null;
  } catch (error) {
    return causeOf(error);
  }
}

export function checkOutFlag(command: string, out: string, engagement: string | undefined): void {
  if (out === '' || out === '-')
    throw new InputError(
      `--out ${quote(out)} is not the name of a file. Name one, or leave it out.`,
    );
  // It adds only to an unsigned draft, which it checks itself.
  if (
    command === 'import' &&
    /\.ya?ml$/.test(out) &&
    lstatSync(out, { throwIfNoEntry: false })?.isFile()
  )
    return;
  const fault = faultOf(
    resolve(out),
    (folder) =>
      command === 'setup' ||
      (command === 'close' && folder === findEngagement(engagement).findings),
  );
  if (fault) throw new InputError(`Cannot write ${out}: ${fault}. Choose another name with --out.`);
}

/** A file in the engagement's folder, where a tool may have left a link for Remit to write through. */
export function defaultOut({ folder }: Engagement, name: string): string {
  const path = join(folder, name);
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found && !found.isFile() && !found.isDirectory()) rmSync(path);
  return path;
}
