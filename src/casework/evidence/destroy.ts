// All that destroys evidence, and the legal hold that suspends it. A date alone only locks.

import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { requireSoundClock } from '../../records/clock.js';
import type { Perishable } from '../../records/retention.js';
import { readFindings } from './finding.js';
import { copyProofs } from './proof-copies.js';

/** Destroys items of evidence for good. Gives those that were still there. */
export async function destroyItems(
  ledger: Ledger,
  ids: readonly number[],
  why?: string,
): Promise<number[]> {
  const items: number[] = [];
  for (const id of new Set(ids)) {
    const type = (await ledger.recordAt(id))?.type;
    if (type !== 'capture' && type !== 'evidence') {
      throw new InputError(
        `There is no evidence ${id}, so nothing was destroyed. "remit evidence list" shows what there is.`,
      );
    }
    if (await ledger.classOf(id)) items.push(id);
  }
  await ledger.separate(items);
  await ledger.write((tx) => {
    const { hold } = ledger.retention;
    if (hold) {
      throw new InputError(
        `Nothing is destroyed under the legal hold of ${hold.time} (${hold.why}). "remit hold --lift" ends it.`,
      );
    }
    if (items.length === 0) return;
    tx.append({ type: 'destruction', cause: 'asked', why, count: items.length, items });
  });
  await ledger.scrub();
  return items;
}

/**
 * Which of the `overdue` classes may go. Redacted evidence waits for the close if findings have
 * proof, since until the final report is written it is all that would be left of that proof.
 */
export async function destroyable(
  ledger: Ledger,
  overdue: readonly Perishable[],
): Promise<readonly Perishable[]> {
  if (ledger.retention.closed || !overdue.includes('redacted')) return overdue;
  const proven = (await readFindings(ledger)).some(({ proofs }) => proofs.length > 0);
  return proven ? overdue.filter((name) => name !== 'redacted') : overdue;
}

export interface Destroyed {
  /** The proofs that had no redacted copy, and now have one. */
  readonly copied: readonly number[];
  readonly counts: Readonly<Record<Perishable, number>>;
}

/**
 * Gives each finding's proof a redacted copy, and then destroys what is overdue. Rejects unless
 * every trace of all that was ever destroyed is gone.
 */
export async function destroyOverdue(ledger: Ledger, why?: string): Promise<Destroyed> {
  await ledger.catchUp();
  requireSoundClock(ledger);
  const due = await destroyable(ledger, ledger.overdue);
  const copied = due.includes('restricted') ? await copyProofs(ledger) : [];
  const counts = { restricted: 0, redacted: 0 };
  await ledger.write(
    (tx) => {
      // A hold or an amendment may have come while the copies were being made.
      for (const name of due.filter((each) => ledger.overdue.includes(each))) {
        const count = tx.census?.get(name) ?? 0;
        const cause = name === 'restricted' && ledger.retention.closed ? 'close' : 'overdue';
        if (count > 0) tx.append({ type: 'destruction', cause, why, class: name, count });
        counts[name] = count;
      }
    },
    { census: true },
  );
  if (ledger.overdue.includes('restricted')) ledger.keys.destroyLabelKey();
  await ledger.scrub();
  return { copied, counts };
}

/** Gives the record's index. It unlocks what is overdue. */
export const placeHold = (ledger: Ledger, why: string): Promise<number> =>
  ledger.record({ type: 'hold', why });

/** Gives the record's index, once all that fell due under the hold is destroyed. */
export async function liftHold(ledger: Ledger, why: string): Promise<number> {
  requireSoundClock(ledger);
  const index = await ledger.write((tx) => {
    if (!ledger.retention.hold) throw new InputError('There is no legal hold to lift.');
    return tx.append({ type: 'hold_lifted', why });
  });
  await destroyOverdue(ledger);
  return index;
}
