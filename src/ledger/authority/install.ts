// Puts a verified ROE and its authorizer list into a folder. What they replace is never lost.
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { archivedRoe, authorizerLists, type Engagement } from '../../base/engagement.js';
import { overwrite } from '../../base/replace-file.js';
import { decodeText } from '../../base/text-file.js';
import type { ControlState } from '../../records/control-state.js';
import { archiveRoe } from './authorization-record.js';
import { readAuthorizers } from './inspect.js';
import { keepPublicKey } from './public-keys.js';
import type { SharedRoe } from './shared-authority.js';

export async function archiveShared(
  engagement: Engagement,
  roes: readonly Pick<SharedRoe, 'authorization' | 'text'>[],
): Promise<void> {
  for (const { authorization, text } of roes) {
    if (authorization.signedBy.publicKey)
      await keepPublicKey(engagement, authorization.signedBy.publicKey);
    archiveRoe(engagement, authorization.digest, text);
  }
}

function textAt(path: string): string | null {
  try {
    return decodeText(readFileSync(path), path);
  } catch {
    return null;
  }
}

/** A `roe.yaml` that is not the archived one is archived too. Gives where, if it was. */
export function installRoe(engagement: Engagement, text: string, before: ControlState): string[] {
  const own = textAt(engagement.roe);
  if (own === text) return [];
  const archived = textAt(archivedRoe(engagement, before.authorized.at(-1)?.roe ?? ''));
  const edited = existsSync(engagement.roe) && (own === null || own !== archived);
  const copy = archivedRoe(engagement, `replaced-${Date.now()}`);
  if (edited) copyFileSync(engagement.roe, copy);
  overwrite(engagement.roe, text);
  return edited ? [copy] : [];
}

function installList(engagement: Engagement, before: ControlState, after: ControlState): string[] {
  const [old, pinned] = [before.lists.at(-1), after.lists.at(-1)];
  const own = readAuthorizers(engagement).digest;
  if (!pinned || pinned.digest === old?.digest || pinned.digest === own) return [];
  const [path] = authorizerLists(engagement);
  const copy = join(dirname(archivedRoe(engagement, '')), `replaced-${Date.now()}.authorizers`);
  // Even a list that is as it was pinned may have comments.
  if (path) copyFileSync(path, copy);
  overwrite(path ?? engagement.authorizers[0], `${pinned.lines.join('\n')}\n`);
  return path && own !== old?.digest ? [copy] : [];
}

/** Replaces only what has changed since `before`. Gives where local edits were archived. */
export function installAuthority(
  engagement: Engagement,
  text: string,
  before: ControlState,
  after: ControlState,
): string[] {
  const [old, next] = [before.authorized.at(-1), after.authorized.at(-1)];
  const same = old?.roe === next?.roe && old?.key === next?.key;
  return [
    ...(same ? [] : installRoe(engagement, text, before)),
    ...installList(engagement, before, after),
  ];
}
