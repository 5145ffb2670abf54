// A store by its name, which is `sqlite` or a URL, and the changes that a move makes to its fence.

import { randomBytes } from 'node:crypto';
import { closeSync, fsyncSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Engagement } from '../../base/engagement.js';
import { replaceFile } from '../../base/replace-file.js';
import { FENCE, type Fence, fenceIn } from '../fence.js';
import {
  lastSeenPath,
  openPostgres,
  pointerPath,
  signerIn,
  sqlitePath,
  withoutPassword,
} from '../location.js';
import { SqliteStore } from '../sqlite/store.js';
import type { Change, Snapshot, Store } from '../store.js';

export const SQLITE = 'sqlite';

export const printableName = (place: string): string =>
  place === SQLITE ? place : withoutPassword(place);

export const openPlace = (
  engagement: Engagement,
  place: string,
  ledger: string,
  create: boolean,
): Promise<Store> =>
  place === SQLITE
    ? SqliteStore.open(sqlitePath(engagement.private))
    : openPostgres(place, ledger, { signer: signerIn(engagement.private), create });

export function syncFolder(path: string): void {
  // Windows cannot flush a folder.
  if (process.platform === 'win32') return;
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Makes the folder use that store from now on. */
export function pointAt(engagement: Engagement, place: string, ledger: string): void {
  const path = pointerPath(engagement.private);
  rmSync(lastSeenPath(engagement.private), { force: true });
  if (place === SQLITE) rmSync(path, { force: true });
  else {
    const text = `${JSON.stringify({ url: withoutPassword(place), ledger }, null, 2)}\n`;
    writeFileSync(`${path}.${process.pid}`, text, { mode: 0o600, flush: true });
    replaceFile(`${path}.${process.pid}`, path);
  }
  syncFolder(engagement.private);
}

export const newMove = (engagement: Engagement): Pick<Fence, 'by' | 'id'> => ({
  by: `${hostname()}:${engagement.folder}`,
  id: randomBytes(8).toString('hex'),
});

export const fenceOf = async (store: Store): Promise<Fence | null> =>
  fenceIn(await store.meter(FENCE));

/** A durable transaction that passes the fence, and sees it. */
export const pastFence = (
  store: Store,
  work: (fence: Fence | null, snapshot: Snapshot) => Change,
  census = false,
): Promise<void> =>
  store.transact(
    { controlFrom: Number.MAX_SAFE_INTEGER, meters: [FENCE], durable: true, census },
    (snapshot) => work(fenceIn(snapshot.meters.get(FENCE)), snapshot),
  );

/** Sets or lifts the fence, unless `check` throws. With `empty`, all items go in the same commit. */
export const setFence = (
  store: Store,
  next: Fence | null,
  check: (fence: Fence | null, snapshot: Snapshot) => void,
  empty = false,
): Promise<void> =>
  pastFence(
    store,
    (fence, snapshot) => {
      check(fence, snapshot);
      const classes = [...(snapshot.census?.keys() ?? [])];
      return {
        rows: [],
        head: snapshot.head,
        meters: new Map([[FENCE, next ? JSON.stringify(next) : '']]),
        destroy: classes.length > 0 ? { items: [], classes } : undefined,
      };
    },
    empty,
  );
