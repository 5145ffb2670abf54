// Tells people of grave findings, for every door that files one.

import type { Finding } from '../../casework/evidence/finding.js';
import type { Vault } from '../../casework/evidence/vault.js';
import { alertMeter, raiseAlert } from '../../control/alerts.js';
import { PolicyLoader } from '../../ledger/authority/policy-loader.js';
import type { Engagement } from '../../ledger/private-file.js';

/** Raises an alert for each finding that a change has made high or critical, and gives the change. */
export async function alertGrave<Change extends { readonly grave: readonly Finding[] }>(
  engagement: Engagement,
  ledger: Vault['ledger'],
  changing: Promise<Change>,
): Promise<Change> {
  const change = await changing;
  if (change.grave.length === 0) return change;
  const loader = new PolicyLoader(engagement).follow(ledger);
  await loader.reload();
  await ledger.write(
    (tx) => {
      let snapshot = loader.snapshot(ledger.control);
      for (const { id, severity, host, proofs } of change.grave) {
        // A title may quote a target, and so stays out of the record.
        const message = `${id}${host && ` on ${host}`} is rated ${severity}. See "remit finding show ${id}".`;
        const about = proofs[0]?.evidence;
        const subject = `${id} ${severity}`;
        const raised = raiseAlert(tx, snapshot, {
          kind: 'finding',
          host: host || undefined,
          about,
          message,
          subject,
        });
        // One pause or stop answers them all.
        if (raised !== null && 'onAlert' in snapshot.terms)
          snapshot = { ...snapshot, terms: { ...snapshot.terms, onAlert: {} } };
      }
    },
    { meters: [alertMeter('finding')] },
  );
  return change;
}
