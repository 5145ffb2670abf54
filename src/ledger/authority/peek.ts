import type { Engagement } from '../../base/engagement.js';
import { chainFaults } from '../../policy/roe/messages.js';
import { inOneLine, remarkOn } from '../../policy/roe/diagnostic.js';
import type { ControlEvent, LedgerRecord } from '../../records/events.js';
import { hasLedger } from '../location.js';
import { scanRows } from '../store.js';
import { catchUpWithTeam, withStore } from '../open.js';
import { Mandate, type Warrant } from './policy-loader.js';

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
