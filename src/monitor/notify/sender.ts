// The detached process that empties one outbox. Whoever started it took the lock for it.
import { settingsIn } from '../../ledger/outbox/channels.js';
import { HEARTBEAT_MS, Outbox } from '../../ledger/outbox/outbox.js';
import { drain } from './delivery.js';

const outbox = new Outbox(process.argv[2] as string);
// This throws once the channel's folder is removed, which ends the process.
setInterval(() => outbox.keepLock(), HEARTBEAT_MS).unref();
do {
  try {
    await drain(outbox);
    const { recordReceipts } = await import('./receipts.js');
    // What the ledger cannot take now stays on disk, and "remit notify list" says so.
    await recordReceipts(outbox).catch(() => {});
  } finally {
    outbox.unlock();
  }
  // A notice that came just before the unlock started no sender of its own.
} while (settingsIn(outbox.folder) && outbox.waiting().length > 0 && outbox.lock());
