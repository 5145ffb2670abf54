// Root's run on another user's engagement. A sandbox has none of root's rights over that user's
// files, and whatever root wrote in the engagement would lock its owner out.
import { existsSync, fchownSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { fileURLToPath } from 'node:url';
import { InputError } from '../../base/errors.js';
import type { Engagement } from '../../ledger/private-file.js';

type Ids = Required<Pick<NodeJS.Process, 'seteuid' | 'setuid' | 'setgid' | 'setgroups'>> & {
  initgroups(user: string, group: number): void;
};
const ids = process as unknown as Ids;

function accountOf(uid: number): { username: string; gid: number } | null {
  ids.seteuid(uid);
  try {
    return userInfo();
  } catch {
    return null;
  } finally {
    ids.seteuid(0);
  }
}

/** Gives up root for good, before anything is written. The tool's `terminal` becomes the owner's. */
export function becomeOwner(engagement: Engagement, terminal?: number): void {
  if (process.getuid?.() !== 0) return;
  const owner = statSync(engagement.private, { throwIfNoEntry: false });
  if (!owner || owner.uid === 0) return;
  const account = accountOf(owner.uid);
  const gid = account?.gid ?? owner.gid;
  if (terminal !== undefined) fchownSync(terminal, owner.uid, gid);
  if (account) ids.initgroups(account.username, gid);
  else ids.setgroups([]);
  ids.setgid(gid);
  ids.setuid(owner.uid);

  const needed = [process.execPath, fileURLToPath(import.meta.url), engagement.private];
  const blocked = needed.find((path) => !existsSync(path));
  if (blocked === undefined) return;
  const name = account?.username ?? `user ${owner.uid}`;
  throw new InputError(
    `${engagement.folder} belongs to ${name}, so its tools run as ${name}, who cannot reach ${blocked}. Run this as ${name}, with a Remit that they can read: root gives a tool nothing more.`,
  );
}
