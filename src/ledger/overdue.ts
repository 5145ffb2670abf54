// Evidence that has outlived its date, and waits for a command to destroy it.
import { clockBehind } from '../records/clock.js';
import { dateOf, type Perishable } from '../records/retention.js';
import type { Ledger } from './ledger.js';

/** How many items each of these classes has, in words, with its date. Empty if there are none. */
export async function describeDue(ledger: Ledger, due: readonly Perishable[]): Promise<string> {
  const census = due.length > 0 ? await ledger.census() : undefined;
  return due
    .flatMap((name) => {
      const count = census?.get(name);
      const day = dateOf(ledger.retention[name])?.slice(0, 10);
      return count ? `${count} ${name} item${count === 1 ? '' : 's'} (due ${day})` : [];
    })
    .join(' and ');
}

/** Null while nothing that is stored is overdue. */
export async function overdueWarning(ledger: Ledger): Promise<string | null> {
  const items = await describeDue(ledger, ledger.overdue);
  if (!items) return null;
  // Until the close, the other command spares the findings' redacted proof.
  const commands = [
    !ledger.retention.closed && '"remit close"',
    (ledger.retention.closed || !ledger.overdue.includes('redacted')) &&
      '"remit evidence destroy --overdue"',
  ];
  const fix =
    clockBehind(ledger.latest, ledger.latest - ledger.clock) ??
    `Destroy it with ${commands.filter(Boolean).join(' or ')}.`;
  return `Evidence is overdue, and locked: ${items}. ${fix}`;
}
