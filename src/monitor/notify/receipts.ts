// Puts a channel's deliveries on record. Each waits on disk until the ledger has taken it, so one
// that ends during a move or an outage is recorded by the next sender.
import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { Ledger } from '../../ledger/ledger.js';
import { hasLedger } from '../../ledger/location.js';
import { readJson } from '../../ledger/outbox/channels.js';
import type { Outbox, Receipt } from '../../ledger/outbox/outbox.js';
import type { DeliveryEvent } from '../../records/alert-events.js';

/** A closed engagement takes no more. */
export const recordDeliveries = (ledger: Ledger, events: readonly DeliveryEvent[]): Promise<void> =>
  ledger.write((tx) => {
    if (!ledger.retention.closed) for (const event of events) tx.append(event);
  });

/** After a restore, another record may have the index that was told of. */
async function stillStands(ledger: Ledger, { event, time }: Receipt): Promise<boolean> {
  return (await ledger.recordAt(event.about ?? 0))?.time === time;
}

export async function recordReceipts(outbox: Outbox): Promise<void> {
  const paths = outbox.unrecorded();
  const privateFolder = dirname(dirname(outbox.folder));
  if (paths.length === 0 || !hasLedger(privateFolder)) return;
  // With no watcher, nothing that is written here can start another notice.
  const ledger = await Ledger.open(privateFolder);
  try {
    const events: DeliveryEvent[] = [];
    for (const path of paths) {
      const receipt = readJson<Receipt>(path);
      if (receipt && (await stillStands(ledger, receipt))) events.push(receipt.event);
    }
    await recordDeliveries(ledger, events);
    for (const path of paths) rmSync(path, { force: true });
  } finally {
    await ledger.close();
  }
}
