import type { Engagement } from '../../authority/engagement.js';
import { chainFaults } from '../../authority/messages.js';
import { inOneLine, remarkOn } from '../../authority/remark.js';
import type { ControlEvent, LedgerRecord } from '../../ledger/events.js';
import { hasLedger } from '../../ledger/location.js';
import { scanRows } from '../../ledger/store.js';
import { catchUpWithTeam, withStore } from '../open-ledger.js';
import { Mandate, type Warrant } from './mandate.js';

/** What is in force, for a what-if. It records nothing, and starts no ledger. */
export async function peekWarrant(engagement: Engagement): Promise<Warrant> {
  const control: LedgerRecord<ControlEvent>[] = [];
  if (hasLedger(engagement.private)) {
    await catchUpWithTeam(engagement);
    await withStore(engagement, async (store) => {
      for await (const rows of scanRows(store, 0, { controlOnly: true })) {
        control.push(...rows.map(({ leaf }) => JSON.parse(leaf) as LedgerRecord<ControlEvent>));
      }
    });
  }
  const mandate = new Mandate(engagement);
  await mandate.reload();
  const warrant = mandate.warrant(control);
  if (warrant.authorization || 'unauthorized' in warrant.terms) return warrant;
  const unauthorized = inOneLine(remarkOn('roe.yaml', 'error', chainFaults.notAuthorized));
  return { ...warrant, terms: { unauthorized } };
}
