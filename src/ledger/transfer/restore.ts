// Brings an engagement back from a backup. All is unpacked, verified and stopped in a scratch
// folder, and only then put in place.
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Engagement, engagementAt } from '../../base/engagement.js';
import { causeOf, InputError } from '../../base/errors.js';
import { LedgerKeys } from '../keys.js';
import { Ledger } from '../ledger.js';
import { hasLedger } from '../location.js';
import { attempt, type Copy, copiesOf, noteOn, refuseOver, retire } from './copies.js';
import { install, installMissingFiles, sameFile } from './install.js';
import { destroyedBy } from './later-ledger.js';
import { openPlace, pointAt, SQLITE } from './places.js';
import { asSoleHolder } from './sole-holder.js';
import { type Unpacked, unpack } from './unpack.js';

const STAGE = '.remit-restoring-';

export type Restored = {
  readonly as_of: string;
  readonly records: number;
  readonly root: string;
} & (
  | { readonly outcome: 'current' | 'files'; readonly store: string; readonly ahead: number }
  | {
      readonly outcome: 'restored';
      /** How many restricted items came back, and how many of any class did not. */
      readonly restricted: number;
      readonly destroyed: number;
      /** How many came back locked, since their date has passed. */
      readonly overdue: number;
      /** The later ledgers that could be read whole. */
      readonly checked: readonly string[];
      readonly aside: string | null;
      readonly notes: readonly string[];
    }
);

function requireRoom(
  engagement: Engagement,
  stage: Engagement,
  backup: Unpacked,
  file: string,
): void {
  const { folder, roe } = engagement;
  const key = attempt(
    () => new LedgerKeys(join(engagement.private, 'keys'), false).signer.verifierKey,
  );
  const others = readdirSync(folder).filter(
    (name) => !name.startsWith(STAGE) && name !== 'lost+found' && join(folder, name) !== file,
  );
  const ours = existsSync(engagement.private) || attempt(() => sameFile(roe, stage.roe));
  if (key === null ? ours || others.length === 0 : key === backup.key) return;
  throw new InputError(
    `${folder} ${key ? 'holds another engagement' : 'is not empty'}, so nothing was changed. Name a new folder with -C.`,
  );
}

/** Records the restore and the stop, and destroys again what is known to be destroyed. */
async function settle(stage: Engagement, backup: Unpacked, copies: readonly Copy[]) {
  const items = [...new Set(copies.flatMap(({ since }) => destroyedBy(since, backup)))];
  const hold = copies
    .map(({ since }) => since.findLast(({ type }) => type === 'hold' || type === 'hold_lifted'))
    .find((record) => record?.type === 'hold');
  const ledger = await Ledger.open(stage.private);
  try {
    await ledger.separate(items);
    await ledger.write((tx) => {
      tx.append({ type: 'stop', why: `restored from a backup of ${backup.time}` });
      const why = 'destroyed after the backup was made';
      if (items.length > 0)
        tx.append({ type: 'destruction', cause: 'asked', why, count: items.length, items });
      if (hold?.type === 'hold') tx.append({ type: 'hold', why: hold.why });
    });
    await ledger.store.scrub();
    const census = await ledger.census();
    const restricted = census.get('restricted') ?? 0;
    await ledger.write((tx) => tx.append({ type: 'restore', as_of: backup.time, restricted }));
    return {
      restricted,
      destroyed: items.length,
      overdue: ledger.overdue.reduce((sum, due) => sum + (census.get(due) ?? 0), 0),
    };
  } finally {
    await ledger.close();
  }
}

export interface RestoreOptions {
  /** A database that may hold the ledger. The restored ledger itself is always in SQLite. */
  readonly named?: string | undefined;
  readonly filesOnly?: boolean | undefined;
  /** Called only for a backup that is encrypted. */
  readonly askPassphrase?: () => Promise<string>;
}

async function restoreFrom(
  file: string,
  engagement: Engagement,
  stage: Engagement,
  { named, filesOnly, askPassphrase }: RestoreOptions,
): Promise<Restored> {
  const backup = await unpack(file, stage, askPassphrase);
  const about = { as_of: backup.time, records: backup.head.size, root: backup.root };
  requireRoom(engagement, stage, backup, resolve(file));
  const copies = await copiesOf(engagement, stage, backup, named);
  const live = copies.find(
    ({ state, role, fence }) =>
      state === 'current' &&
      role !== 'elsewhere' &&
      (!fence || fence.state === 'leaving' || (role === 'here' && hasLedger(engagement.private))),
  );
  if (live) {
    if (filesOnly) {
      mkdirSync(engagement.private, { recursive: true, mode: 0o700 });
      if (!hasLedger(engagement.private)) pointAt(engagement, live.place, backup.origin);
      installMissingFiles(stage, engagement);
    }
    return {
      outcome: filesOnly ? 'files' : 'current',
      ...about,
      store: live.name,
      ahead: live.size - about.records,
    };
  }
  for (const copy of copies) refuseOver(copy);
  if (filesOnly)
    throw new InputError(
      '--files-only needs a live ledger, and none was found. Name its database with --store, or leave the flag out.',
    );
  if (named) {
    // The move that follows would refuse too, but only after the folder had been replaced.
    const own = await openPlace(stage, SQLITE, backup.origin, false);
    await asSoleHolder(own, named, backup.origin, async () => {}).finally(() => own.close());
  }
  const counts = await settle(stage, backup, copies);
  for (const copy of copies) {
    const { role, place, state, fence } = copy;
    if (
      role !== 'elsewhere' &&
      place !== SQLITE &&
      !fence &&
      (state === 'damaged' || state === 'behind')
    )
      await retire(copy, stage, backup.origin);
  }
  const checked = copies
    .filter(({ state, fence }) => state === 'current' && !fence)
    .map(({ name }) => name);
  const aside = install(stage, engagement);
  return {
    outcome: 'restored',
    ...about,
    ...counts,
    checked,
    aside,
    notes: copies.flatMap(noteOn),
  };
}

export async function restore(
  file: string,
  engagement: Engagement,
  options: RestoreOptions = {},
): Promise<Restored> {
  const { folder } = engagement;
  const stage = engagementAt(join(folder, `${STAGE}${process.pid}`));
  let made: string | undefined;
  try {
    made = mkdirSync(folder, { recursive: true });
    // A restore that was killed has left keys and evidence.
    for (const name of readdirSync(folder).filter((each) => each.startsWith(STAGE))) {
      const pid = Number(name.slice(STAGE.length));
      if (pid !== process.pid && attempt(() => process.kill(pid, 0)))
        throw new InputError(`Another restore is running in ${folder}. Wait for it to end.`);
      rmSync(join(folder, name), { recursive: true });
    }
    return await restoreFrom(file, engagement, stage, options);
  } catch (error) {
    if (error instanceof InputError || !(error instanceof Error && 'code' in error)) throw error;
    throw new InputError(
      `Cannot restore into ${folder}: ${causeOf(error)}. Put that right, and try again.`,
    );
  } finally {
    attempt(() => {
      rmSync(stage.folder, { recursive: true, force: true });
      // Only folders that this call made, and that are still empty, go.
      for (let path = folder; made && path.startsWith(made); path = dirname(path)) rmdirSync(path);
    });
  }
}
