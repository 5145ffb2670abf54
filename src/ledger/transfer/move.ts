// Takes a ledger to another store. Each step is one commit, and no two stores are ever unfenced:
//
//   1. the old store is marked `leaving`     4. the old store is marked `left`, and loses its items
//   2. the new store is marked `arriving`    5. the new store's mark is lifted
//   3. all is copied, and verified           6. the folder is pointed at the new store
//
// Before step 4 a move can be undone or sent elsewhere. After it, it can only be finished.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { InputError, messageOf } from '../../base/errors.js';
import { type Fence, fenceWords } from '../fence.js';
import { LedgerKeys } from '../keys.js';
import { hasLedger, readPointer, sqlitePath } from '../location.js';
import { catchUpWithTeam } from '../open.js';
import type { Store } from '../store.js';
import { verifyLedger } from '../verify-store.js';
import { changeFor, continues, itemPages, meterPages, type Part, partsOf } from './parts.js';
import {
  fenceOf,
  newMove,
  openPlace,
  pastFence,
  pointAt,
  printableName,
  SQLITE,
  setFence,
} from './places.js';
import { asSoleHolder } from './sole-holder.js';

export interface Moved {
  /** `followed`: the ledger had gone there already. `stayed`: it is where it was. */
  readonly outcome: 'moved' | 'followed' | 'stayed';
  readonly from: string;
  readonly to: string;
  /** How many records the two stores share, and their Merkle root. */
  readonly records: number;
  readonly root: string;
  readonly notes: readonly string[];
}

type Progress = (done: number, total: number) => void;

const raced = (): InputError =>
  new InputError('Another "remit store move" has taken over. Wait for it to end.');

const held =
  (id: string | undefined, state: Fence['state'] | undefined) =>
  (fence: Fence | null): void => {
    if (fence?.id !== id || fence?.state !== state) throw raced();
  };

async function verified(store: Store, name: string): Promise<{ records: number; root: string }> {
  const { faults, records, root } = await verifyLedger(store);
  if (!faults[0]) return { records, root };
  throw new InputError(
    `The ledger in ${name} does not verify, so it was not moved. ${faults[0].message} "remit verify" says more.`,
  );
}

async function itemsDigest(store: Store, size: number): Promise<string> {
  const digest = createHash('sha256');
  for await (const page of itemPages(store, size)) {
    for (const item of page)
      digest.update(`${item.index} ${item.class} `).update(item.seed).update(item.sealed);
  }
  return digest.digest('hex');
}

async function copy(old: Store, next: Store, id: string, progress: Progress): Promise<void> {
  const { size } = await old.head();
  const put = (part: Part): Promise<void> =>
    pastFence(next, (fence, { head }) => {
      held(id, 'arriving')(fence);
      progress(head.size, size);
      return changeFor(part, head);
    });
  for await (const part of partsOf(old, (await next.head()).size, size)) await put(part);
  for await (const meters of meterPages(old)) await put({ meters });
  if ((await itemsDigest(old, size)) !== (await itemsDigest(next, size)))
    throw new InputError('The evidence changed as it was copied, so nothing was moved. Try again.');
}

/** Takes the evidence out of a copy that will never be finished. */
async function abandon(next: Store, id: string): Promise<void> {
  const fence = await fenceOf(next);
  if (fence?.id !== id || fence.state !== 'arriving') return;
  await setFence(next, fence, held(id, 'arriving'), true);
  await next.scrub();
}

/** Steps 1 to 4. */
async function handOver(
  [old, next]: readonly [Store, Store],
  { from, to }: Pick<Moved, 'from' | 'to'>,
  move: Pick<Fence, 'by' | 'id'>,
  progress: Progress,
): Promise<Pick<Moved, 'records' | 'root'>> {
  const [before, found, head] = [await fenceOf(old), await fenceOf(next), await next.head()];
  if (before && before.state !== 'leaving') throw raced();
  if (!(await continues(old, head))) {
    throw new InputError(
      `${to} holds a different history of this engagement, so nothing was moved. Choose another store.`,
    );
  }
  if (head.size > 0 && (!found || found.state === 'leaving')) {
    throw new InputError(
      `${to} already holds this ledger, in use, so nothing was moved. It is the same database under another name, or this folder is a copy.`,
    );
  }
  await setFence(old, { ...move, state: 'leaving', other: to }, held(before?.id, before?.state));
  try {
    const untouched = (fence: Fence | null, now: { head: { size: number } }): void => {
      held(found?.id, found?.state)(fence);
      if (now.head.size !== head.size) throw raced();
    };
    await setFence(next, { ...move, state: 'arriving', other: from }, untouched, true);
    const source = await verified(old, from);
    await copy(old, next, move.id, progress);
    const shared = await verified(next, to);
    if (shared.root !== source.root)
      throw new InputError(`The copy in ${to} has another root, so nothing was moved.`);
    await setFence(old, { ...move, state: 'left', other: to }, held(move.id, 'leaving'), true);
    return shared;
  } catch (error) {
    // The copy is given up only once the old store is known to be whole and in use again.
    await setFence(old, null, held(move.id, 'leaving'))
      .then(() => abandon(next, move.id))
      .catch(() => {});
    throw error;
  }
}

/** `place` is `sqlite` or a URL. `named` is the present store's URL, where it needs a password. */
export async function moveStore(
  engagement: Engagement,
  place: string,
  { named, progress = () => {} }: { named?: string | undefined; progress?: Progress } = {},
): Promise<Moved> {
  const to = printableName(place);
  if (!hasLedger(engagement.private))
    throw new InputError(
      `There is no ledger in ${engagement.folder}. "remit authorize" starts one.`,
    );
  // Any tampering is recorded where it was found, and moves with the ledger.
  await catchUpWithTeam(engagement);
  const pointer = readPointer(engagement.private);
  const ledger =
    pointer?.ledger ?? new LedgerKeys(join(engagement.private, 'keys'), false).signer.origin;
  const from = pointer?.url ?? SQLITE;
  const opened: Store[] = [];
  const open = async (where: string, create = false): Promise<Store> => {
    const store = await openPlace(engagement, where, ledger, create).catch((error: unknown) => {
      throw new InputError(
        `Cannot open ${printableName(where)} (${messageOf(error)}), so nothing was changed. Check the address and the password (PGPASSWORD or ~/.pgpass).`,
      );
    });
    opened.push(store);
    return store;
  };
  const notes: string[] = [];
  const giveUp = ({ other, id }: Fence): Promise<unknown> =>
    open(other)
      .then((store) => abandon(store, id))
      .catch(() =>
        notes.push(
          `An unfinished copy in ${other} could not be reached. It may hold sealed evidence.`,
        ),
      );
  try {
    const given = pointer && named && printableName(named) !== to ? named : from;
    const old = await open(from === to ? place : given);
    const fence = await fenceOf(old);
    if (fence?.state === 'arriving' || (fence?.state === 'left' && from === to))
      throw new InputError(fenceWords(fence));
    if (from === to) {
      if (fence) {
        await setFence(old, null, held(fence.id, 'leaving'));
        notes.push(`The unfinished move to ${fence.other} is undone.`);
        await giveUp(fence);
      }
      return { outcome: 'stayed', from, to, ...(await verified(old, from)), notes };
    }
    const left = fence?.state === 'left' ? fence : null;
    const elsewhere =
      left && new InputError(`This folder cannot follow to ${to}. ${fenceWords(left)}`);
    if (elsewhere && to === SQLITE && !existsSync(sqlitePath(engagement.private))) throw elsewhere;
    const next = await open(place, !left);
    const move = left ?? newMove(engagement);
    let shared: Pick<Moved, 'records' | 'root'>;
    if (elsewhere) {
      const there = await fenceOf(next);
      const ours = !there || (there.id === move.id && there.state === 'arriving');
      if (!ours || !(await continues(next, await old.head()))) throw elsewhere;
      await verified(next, to);
      shared = await verified(old, from);
    } else {
      shared = await asSoleHolder(old, place, ledger, () =>
        handOver([old, next], { from, to }, move, progress),
      );
      if (fence && fence.other !== to) await giveUp(fence);
    }
    await old.scrub();
    if ((await fenceOf(next))?.id === move.id)
      await setFence(next, null, held(move.id, 'arriving'));
    pointAt(engagement, place, ledger);
    return { outcome: left ? 'followed' : 'moved', from, to, ...shared, notes };
  } finally {
    for (const store of opened) await store.close();
  }
}
