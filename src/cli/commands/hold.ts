import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { counted } from '../../base/text.js';
import { destroyable, liftHold, placeHold } from '../../casework/evidence/destroy.js';
import { removeShellHomeIfDue } from '../../casework/report/shell-home.js';
import { withLedger } from '../../ledger/open.js';
import { overdueAt } from '../../records/retention.js';
import type { Common } from '../options.js';
import { confirmDestruction, EXIT, print, printJson, tell } from '../output.js';

interface Flags extends Common {
  readonly reason?: string;
  readonly lift?: boolean;
}

export function hold(flags: Flags): Promise<number> {
  const why = flags.reason?.trim();
  return withLedger(findEngagement(flags.engagement), async (ledger) => {
    if (!flags.lift) {
      if (!why) throw new InputError('Say why: remit hold --reason "who asked, in what matter".');
      const index = await placeHold(ledger, why);
      if (flags.json) printJson({ held: true, index, destroyed: 0 });
      else
        print(
          `Legal hold placed (record ${index}). Nothing is destroyed until "remit hold --lift".`,
        );
      return EXIT.yes;
    }
    const census = await ledger.census();
    const due = await destroyable(
      ledger,
      overdueAt({ ...ledger.retention, hold: null }, ledger.now),
    );
    const count = due.reduce((sum, each) => sum + (census.get(each) ?? 0), 0);
    const items = counted(count, 'overdue item');
    if (count > 0 && ledger.retention.hold) {
      if (!(await confirmDestruction(`Lift the hold, and destroy ${items}?`, flags.yes))) {
        tell('The hold stands.');
        return EXIT.no;
      }
    }
    const index = await liftHold(ledger, why || 'no reason given');
    removeShellHomeIfDue(findEngagement(flags.engagement), ledger);
    if (flags.json) printJson({ held: false, index, destroyed: count });
    else print(`Legal hold lifted (record ${index}).${count > 0 ? ` Destroyed ${items}.` : ''}`);
    if (ledger.retention.closed && !flags.json)
      print('Run "remit close" again for the destruction certificate.');
    return EXIT.yes;
  });
}
