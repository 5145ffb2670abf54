import type { Engagement } from '../../base/engagement.js';
import { diagnosticOn, inOneLine } from '../../policy/roe/diagnostic.js';
import { chainFaults } from '../../policy/roe/messages.js';
import type { ControlEvent, LedgerRecord } from '../../records/events.js';
import { hasLedger } from '../location.js';
import { catchUpWithTeam, withStore } from '../open.js';
import { scanRows } from '../store.js';
import { PolicyLoader, type PolicySnapshot } from './policy-loader.js';

/** What is in force, for a what-if. It records nothing, and starts no ledger. */
export async function peekPolicy(engagement: Engagement): Promise<PolicySnapshot> {
  const control: LedgerRecord<ControlEvent>[] = [];
  if (hasLedger(engagement.private)) {
    await catchUpWithTeam(engagement);
    await withStore(engagement, async (store) => {
      for await (const rows of scanRows(store, 0, { controlOnly: true })) {
        control.push(...rows.map(({ leaf }) => JSON.parse(leaf) as LedgerRecord<ControlEvent>));
      }
    });
  }
  const loader = new PolicyLoader(engagement);
  await loader.reload();
  const snapshot = loader.snapshot(control);
  if (snapshot.authorization || 'unauthorized' in snapshot.terms) return snapshot;
  const unauthorized = inOneLine(diagnosticOn('roe.yaml', 'error', chainFaults.notAuthorized));
  return { ...snapshot, terms: { unauthorized } };
}
