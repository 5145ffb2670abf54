// A snapshot of an engagement as of one checkpoint. Gates wait only while that is signed.

import { createReadStream, existsSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { codeOf, InputError, messageOf } from '../../base/errors.js';
import { replaceFile } from '../../base/replace-file.js';
import type { Ledger } from '../ledger.js';
import { hasLedger, readPointer } from '../location.js';
import { withLedger } from '../open.js';
import { SEPARATED } from '../packs.js';
import { verifyLedger } from '../verify-store.js';
import { type Entry, writeArchive } from './archive.js';
import { ownFilesIn } from './own-files.js';
import { meterPages, partsOf } from './parts.js';
import { fenceOf, syncFolder } from './places.js';

/** Records that change items or files. One of them during a backup makes it start again. */
const UNSETTLING = ['destruction', 'classification', 'authorization', 'authorizers'];
const ATTEMPTS = 5;

export interface Backup {
  file: string;
  time: string;
  records: number;
  root: string;
  items: number;
  restricted: number;
  files: number;
  skipped: string[];
}

/** Signs a checkpoint, and reads the meters in the same transaction. */
async function moment(ledger: Ledger) {
  const keys: string[] = [];
  // These only keep a refusal from being recorded twice, and can be too many to read at once.
  for await (const page of meterPages(ledger.store))
    keys.push(...page.map(([key]) => key).filter((key) => !key.startsWith('once ')));
  return ledger.write(
    (tx) => ({
      size: tx.next,
      time: tx.time,
      meters: new Map(keys.map((key) => [key, tx.meter(key)])),
    }),
    { meters: keys, checkpoint: true },
  );
}

/** Fills `made` in as it goes. */
async function* entriesOf(
  engagement: Engagement,
  ledger: Ledger,
  made: Backup,
): AsyncGenerator<Entry> {
  const { folder } = engagement;
  const { size, time, meters } = await moment(ledger);
  const checkpoint = (await ledger.store.checkpoints(size - 1, 1))[0]?.note ?? '';
  const { files, skipped } = ownFilesIn(folder);
  Object.assign(made, { time, records: size, root: checkpoint.split('\n')[2], skipped });
  yield { header: { time, checkpoint, folder, store: readPointer(engagement.private) } };
  for (const file of files) {
    try {
      let empty = true;
      for await (const bytes of createReadStream(join(folder, file))) {
        empty = false;
        yield { file, bytes };
      }
      if (empty) yield { file, bytes: Buffer.alloc(0) };
      made.files++;
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
  for await (const page of meterPages(ledger.store))
    yield { meters: page.map(([key, value]) => [key, meters.get(key) ?? value]) };
  for await (const part of partsOf(ledger.store, 0, size)) {
    for (const item of 'items' in part ? part.items : []) {
      made.items++;
      if (item.class === 'restricted') made.restricted++;
    }
    yield part;
  }
}

async function unsettled({ store }: Ledger, from: number): Promise<boolean> {
  for (const filed of UNSETTLING)
    if ((await store.rows({ from, limit: 1, filed })).length > 0) return true;
  return (await fenceOf(store)) !== null;
}

export async function backUp(
  engagement: Engagement,
  out: string,
  choosePassphrase: () => Promise<string>,
): Promise<Backup> {
  const file = resolve(out);
  const cannot = (why: string): InputError =>
    new InputError(`Cannot write ${out}: ${why}. Choose another name with --out.`);
  if (!hasLedger(engagement.private))
    throw new InputError(
      `There is no ledger in ${engagement.folder}. "remit authorize" starts one.`,
    );
  if (existsSync(file)) throw cannot('it exists');
  if (!existsSync(dirname(file))) throw cannot('its folder does not exist');
  const within = relative(realpathSync(engagement.folder), realpathSync(dirname(file)));
  if (/^(?:\.remit|evidence|findings|work)(?:[\\/]|$)/.test(within))
    throw cannot('that folder is backed up itself, or shown to tools');
  const passphrase = await choosePassphrase();
  const draft = `${file}.${process.pid}.part`;
  return withLedger(engagement, async (ledger) => {
    const [fault] = (await verifyLedger(ledger.store)).faults;
    if (fault) {
      throw new InputError(
        `The ledger does not verify, so a backup of it could not be restored. ${fault.message} Keep your earlier backups, and see "remit verify".`,
      );
    }
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const made = {
        file,
        time: '',
        records: 0,
        root: '',
        items: 0,
        restricted: 0,
        files: 0,
        skipped: [],
      };
      try {
        const separated = await ledger.meter(SEPARATED);
        await writeArchive(draft, entriesOf(engagement, ledger, made), passphrase);
        if (await unsettled(ledger, made.records)) continue;
        if ((await ledger.meter(SEPARATED)) !== separated) continue;
        replaceFile(draft, file);
        syncFolder(dirname(file));
        return made;
      } catch (error) {
        if (!(error instanceof Error && 'syscall' in error)) throw error;
        throw new InputError(
          `No backup was written: ${messageOf(error)}. Check permissions and free space.`,
        );
      } finally {
        rmSync(draft, { force: true });
      }
    }
    throw new InputError(
      'Evidence kept being classified or destroyed, so no backup was written. Try again.',
    );
  });
}
