// Brings a team member's folder up to what was authorized on other machines.

import type { Engagement } from '../../base/engagement.js';
import { controlStateOf } from '../../records/control-state.js';
import type { Ledger } from '../ledger.js';
import { readPointer } from '../location.js';
import { anchorAt, isAuthority, readAnchor, saveAnchor } from './anchor.js';

export interface Adoption {
  /** The index of the last change of authority that was looked at. */
  readonly upTo: number;
  /** Why the ledger's authority is not accepted here. */
  readonly fault: string | null;
  /** Where files that had been edited here were archived. */
  readonly displaced: readonly string[];
}

const adoptions = new WeakMap<Ledger, Adoption>();

export const lastChangeOfAuthority = ({ control }: Ledger): number =>
  control.findLast(isAuthority)?.index ?? -1;

/** Quick where nothing is new. It rejects only if the store or the folder fails. */
export async function adoptAuthority(engagement: Engagement, ledger: Ledger): Promise<Adoption> {
  const known = adoptions.get(ledger);
  const upTo = lastChangeOfAuthority(ledger);
  if (known?.upTo === upTo) return known;
  const shared = upTo >= 0 && readPointer(engagement.private) !== null;
  const outcome = shared ? await adopt(engagement, ledger, upTo) : [];
  const adoption =
    typeof outcome === 'string'
      ? { upTo, fault: outcome, displaced: [] }
      : { upTo, fault: null, displaced: outcome };
  adoptions.set(ledger, adoption);
  for (const path of adoption.displaced)
    process.stderr.write(
      `remit: An amendment from another machine has replaced a file that was edited here. That is kept as ${path}.\n`,
    );
  return adoptAuthority(engagement, ledger);
}

const refusal = (why: string): string =>
  `The ledger's authority does not verify on this machine (${why}). Tell the database's owner, since it may have been tampered with. If it was restored from a backup, join it again in a new folder, with a new invite.`;

async function adopt(
  engagement: Engagement,
  ledger: Ledger,
  upTo: number,
): Promise<string[] | string> {
  const anchor = readAnchor(engagement, ledger.control);
  if (!anchor)
    return 'This folder has none of the ROEs that its ledger names. Set it up with "remit join".';
  // Another process here may have got further than this one has read.
  if (anchor.index > upTo) await ledger.catchUp();
  if (anchorAt(ledger.control, anchor.index).digest !== anchor.digest)
    return refusal(`the records up to ${anchor.index} are not those that it verified before`);
  if (anchor.index >= upTo) return [];

  const [{ verifyAuthority }, { archiveShared, installAuthority }] = await Promise.all([
    import('./shared-authority.js'),
    import('./install.js'),
  ]);
  const roes = await verifyAuthority(ledger, anchor.index);
  if (typeof roes === 'string') return refusal(roes);
  const last = roes.at(-1);
  if (!last) return [];
  await archiveShared(engagement, roes);
  const controlStateAt = (index: number) =>
    controlStateOf(ledger.control.filter((record) => record.index <= index));
  // Under the lock, so that the gates of this machine do it once between them.
  return ledger.write(() => {
    const from = Math.max(anchor.index, readAnchor(engagement, [])?.index ?? -1);
    const to = last.record.index;
    if (from >= to) return [];
    const displaced = installAuthority(
      engagement,
      last.text,
      controlStateAt(from),
      controlStateAt(to),
    );
    saveAnchor(engagement, anchorAt(ledger.control, to));
    return displaced;
  });
}
