import { type Engagement, engagementAt } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { fenceWords } from '../fence.js';
import { hasLedger, readPointer } from '../location.js';
import { type Sighting, sight } from './later-ledger.js';
import { newMove, openPlace, printableName, SQLITE, setFence } from './places.js';
import type { Unpacked } from './unpack.js';

/** A store that has, or once had, this ledger. */
export interface Copy extends Sighting {
  readonly at: Engagement;
  readonly place: string;
  readonly name: string;
  /** `here` is the one that the folder uses or was told to. `shared` is the backup's own database. */
  readonly role: 'here' | 'shared' | 'elsewhere';
}

export function attempt<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}

const placeOf = (at: Engagement): string | null =>
  hasLedger(at.private) ? attempt(() => readPointer(at.private)?.url ?? SQLITE) : null;

export async function copiesOf(
  engagement: Engagement,
  stage: Engagement,
  backup: Unpacked,
  named?: string,
): Promise<Copy[]> {
  const original = engagementAt(backup.folder);
  const wanted = [
    ['here', engagement, named],
    ['here', engagement, placeOf(engagement)],
    ['shared', engagement, backup.store?.url],
    ['elsewhere', original, placeOf(original)],
  ] as const;
  const copies: Copy[] = [];
  const own = await openPlace(stage, SQLITE, backup.origin, false);
  try {
    for (const [role, at, place] of wanted) {
      const name = place === SQLITE ? at.private : place && printableName(place);
      if (!place || !name || copies.some((copy) => copy.name === name)) continue;
      // A database asks for the keys, which only the backup may have.
      const folder = place === SQLITE ? at : stage;
      const seen = await sight(() => openPlace(folder, place, backup.origin, false), backup, own);
      if (role === 'here' || seen.state !== 'foreign')
        copies.push({ ...seen, at, place, name, role });
    }
  } finally {
    await own.close();
  }
  return copies;
}

export function refuseOver({ role, state, name, why, fence }: Copy): void {
  const inUse = role === 'here' || (role === 'shared' && !fence);
  const refuse = (what: string): never => {
    throw new InputError(
      `${name} ${what}, so nothing was changed. To look at the backup, restore it into a new folder with -C${role === 'here' ? '' : ', out of reach of that database'}.`,
    );
  };
  if (state === 'forked' && inUse) refuse('holds a sound ledger with a different history');
  if (state === 'foreign') refuse('holds another engagement');
  if (state === 'unreachable' && role === 'here')
    refuse(`cannot be read (${why}) and may be ahead`);
}

export function noteOn({ state, name, why, fence, role, place }: Copy): string[] {
  if (state === 'unreachable')
    return [
      `${name} could not be read (${why}). If the ledger is live there, do not resume this copy.`,
    ];
  if (fence && fence.state !== 'arriving') return [`${name} says: ${fenceWords(fence)}`];
  if (role === 'elsewhere' && (state === 'current' || state === 'forked'))
    return [`The engagement is still live in ${name}. This copy shares no stop or budget with it.`];
  const retired =
    role !== 'elsewhere' && place !== SQLITE && (state === 'damaged' || state === 'behind');
  return retired
    ? [`The ledger in ${name} was ${state}. It admits nothing now, and keeps its sealed evidence.`]
    : [];
}

/** Keeps gates on other machines from going on with a ledger that the restored one replaces. */
export async function retire(
  { at, place }: Copy,
  stage: Engagement,
  origin: string,
): Promise<void> {
  const store = await openPlace(stage, place, origin, false);
  try {
    await setFence(store, { ...newMove(at), state: 'left', other: SQLITE }, () => {});
  } finally {
    await store.close();
  }
}
