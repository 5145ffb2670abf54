// Unpacks a backup into a scratch engagement, and verifies what came out.
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { codeOf, InputError, messageOf } from '../../base/errors.js';
import { LedgerKeys } from '../keys.js';
import { sqlitePath } from '../location.js';
import { ItemOpener } from '../packs.js';
import { SqliteStore } from '../sqlite/store.js';
import type { Head, Store } from '../store.js';
import { verifyLedger } from '../verify-store.js';
import { damaged, type Header, readArchive } from './archive.js';
import { decryptFile, isEncrypted } from './encryption.js';
import { isOwnFile } from './own-files.js';
import { changeFor, itemPages } from './parts.js';
import { pastFence } from './places.js';
import { savedPassphrase } from './saved-passphrase.js';

export interface Unpacked extends Header {
  readonly head: Head;
  readonly root: string;
  /** The ledger's name, and its verifier key. */
  readonly origin: string;
  readonly key: string;
  /** The class of each item. */
  readonly classes: ReadonlyMap<number, string>;
}

async function fill(
  path: string,
  source: string,
  stage: Engagement,
  store: Store,
): Promise<Unpacked> {
  let header: Header | undefined;
  for await (const entry of readArchive(path, source)) {
    if ('header' in entry) header = entry.header;
    else if ('file' in entry) {
      if (!isOwnFile(entry.file))
        throw damaged(path, "it names a file that is not an engagement's");
      const file = join(stage.folder, entry.file);
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      appendFileSync(file, entry.bytes, { mode: 0o600, flush: true });
    } else await pastFence(store, (_, { head }) => changeFor(entry, head));
  }
  if (!header || Number.isNaN(Date.parse(header.time))) throw damaged(path, 'it has no header');
  const saved = [{ name: "The backup's checkpoint", note: header.checkpoint }];
  const { faults, records, witnessed, root, key } = await verifyLedger(store, saved);
  if (faults[0]) throw damaged(path, `its ledger does not verify: ${faults[0].message}`);
  if (witnessed !== records) throw damaged(path, 'its checkpoint does not cover its records');
  const { signer, vault } = new LedgerKeys(join(stage.private, 'keys'), false);
  if (signer.verifierKey !== key) throw damaged(path, "its key is not its ledger's");
  const classes = new Map<number, string>();
  const opener = new ItemOpener(store, vault);
  for await (const page of itemPages(store, records)) {
    for (const item of page) {
      await opener.open(item).catch((error: unknown) => {
        throw error instanceof InputError ? damaged(path, 'an item cannot be decrypted') : error;
      });
      classes.set(item.index, item.class);
    }
  }
  return { ...header, head: await store.head(), root, origin: signer.origin, key, classes };
}

export async function unpack(
  path: string,
  stage: Engagement,
  askPassphrase?: () => Promise<string>,
): Promise<Unpacked> {
  mkdirSync(stage.private, { recursive: true, mode: 0o700 });
  const plain = join(stage.private, 'decrypted');
  const encrypted = await isEncrypted(path);
  if (encrypted) await decryptFile(path, plain, savedPassphrase(), askPassphrase);
  const store = await SqliteStore.open(sqlitePath(stage.private));
  try {
    return await fill(path, encrypted ? plain : path, stage, store);
  } catch (error) {
    const ours = /^(?:ENOSPC|EDQUOT|EIO|SQLITE_FULL|SQLITE_IOERR)/.test(codeOf(error));
    throw error instanceof InputError || ours ? error : damaged(path, messageOf(error));
  } finally {
    await store.close();
    rmSync(plain, { force: true });
  }
}
