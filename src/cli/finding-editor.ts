// Gets a finding's text from the person's editor, and the pictures that it links to.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { percentDecoded } from '../base/secrets/span.js';
import { readBytes, readText } from '../base/text-file.js';
import { type Draft, draftText, readDraft } from '../casework/evidence/finding-draft.js';
import { PROSE } from '../casework/evidence/finding-input.js';
import { type NewPicture, pictureAt } from '../casework/evidence/finding-pictures.js';
import { replacePictures } from '../casework/evidence/picture.js';
import { quote } from '../policy/scope/messages.js';
import { mayBeFromTool, refusePlantedLink } from './named-files.js';
import type { Common } from './options.js';
import { confirm, tell } from './output.js';
import { FOR_SHELL } from './shell/editing.js';

/** Opens the draft until `save` takes it. What was typed is kept in a file if the person gives up. */
export async function inEditor<T>(
  { findings }: Engagement,
  draft: Draft,
  save: (edited: Draft) => Promise<T>,
): Promise<T> {
  mkdirSync(findings, { recursive: true });
  const path = join(findings, `draft-${randomUUID().slice(0, 8)}.md`);
  const offered = draftText(draft);
  writeFileSync(path, offered, { mode: 0o600 });
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const cleared = Object.fromEntries(PROSE.map((name) => [name, '']));
  for (;;) {
    // As git does, so that the editor's name may come with flags. Standard output may be a pipe.
    const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', path], {
      stdio: [0, 0, 0],
      cwd: findings,
    });
    const failed = `${quote(editor)} did not end well. Set EDITOR to the editor that you use.`;
    if (['', offered.trim()].includes(readBytes(path).toString().trim())) {
      rmSync(path);
      throw new InputError(status === 0 ? 'The text is as it was, so nothing was saved.' : failed);
    }
    try {
      if (status !== 0) throw new InputError(failed);
      const saved = await save({ ...cleared, ...readDraft(readText(path)) });
      rmSync(path);
      return saved;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      tell(error.message);
      if (await confirm('Edit it again?', false)) continue;
      throw new InputError(
        `Nothing was saved. Your text is in ${path}: to go on, give that file to the same command.`,
      );
    }
  }
}

function linksIn(draft: Draft = {}): Map<string, string> {
  const links = new Map<string, string>();
  for (const name of PROSE)
    replacePictures(draft[name] ?? '', (caption, path) => void links.set(path, caption));
  return links;
}

/**
 * The files of `--picture`, and those that the text links to from its `source`. A link that the finding
 * had already is not followed, since a scanner may have copied it from a target.
 */
export function picturesFor(
  { picture: files = [], engagement }: Common & { readonly picture?: readonly string[] },
  source: string | undefined,
  now: Draft,
  was?: Draft,
): NewPicture[] {
  const pictures: NewPicture[] = files.map((name) => ({ name, bytes: readBytes(name) }));
  const [old, folder] = [linksIn(was), dirname(source ?? '')];
  for (const [name, caption] of linksIn(now)) {
    if (old.has(name) || /^(?:[a-z]{2,}:|\/\/)/i.test(name)) continue;
    const path = [name, percentDecoded(name)]
      .map((each) => resolve(folder, each))
      .find((each) => !process.env[FOR_SHELL] && existsSync(each));
    if (path) refusePlantedLink(path, engagement);
    const at = path ? files.findIndex((file) => resolve(file) === path) : pictureAt(pictures, name);
    const untrusted = path && at < 0 && source && mayBeFromTool(source, engagement);
    if (untrusted && !mayBeFromTool(path, engagement)) {
      throw new InputError(
        `A tool may have written ${source}, which links to ${path}. If you mean that picture, also give it with --picture.`,
      );
    }
    const bytes = pictures[at]?.bytes ?? (path && readBytes(path));
    if (!bytes) {
      throw new InputError(
        process.env[FOR_SHELL]
          ? `In "remit shell", also give the picture ${quote(name)} with --picture.`
          : `There is no picture ${resolve(folder, name)}. Correct the link, or remove it.`,
      );
    }
    pictures[at < 0 ? pictures.length : at] = { name, bytes, caption };
  }
  return pictures;
}
