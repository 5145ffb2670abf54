// The detached process that empties one outbox. Whoever started it took the lock for it.
// It stays for as long as traffic waits for a checkpoint.
import { setTimeout as sleep } from 'node:timers/promises';
import { settingsIn } from '../../ledger/outbox/channels.js';
import { HEARTBEAT_MS, Outbox } from '../../ledger/outbox/outbox.js';
import { drain } from './delivery.js';

const LOOK_EVERY_MS = 500;
/** A store that is out of reach is tried once a minute, for an hour. The next traffic tries anew. */
const [STORE_RETRY_MS, STORE_TRIES] = [60_000, 60];

const outbox = new Outbox(process.argv[2] as string);
// This throws once the channel's folder is removed, which ends the process.
setInterval(() => outbox.keepLock(), HEARTBEAT_MS).unref();

async function send(): Promise<void> {
  await drain(outbox);
  const { recordReceipts } = await import('./receipts.js');
  // What the ledger cannot take now stays on disk, and "remit notify list" says so.
  await recordReceipts(outbox).catch(() => {});
}

let failures = 0;

async function awaitCheckpoint(): Promise<void> {
  const timer = new (await import('./checkpoints.js')).CheckpointTimer(outbox);
  for (let retryAt = 0; failures < STORE_TRIES; await sleep(LOOK_EVERY_MS)) {
    if (outbox.waiting().length > 0) await send();
    try {
      if (performance.now() >= retryAt && !(await timer.attend())) return;
    } catch {
      failures++;
      retryAt = performance.now() + STORE_RETRY_MS;
    }
  }
}

const hasTraffic = (): boolean => outbox.lastTraffic !== null && failures < STORE_TRIES;

do {
  try {
    await send();
    if (hasTraffic()) await awaitCheckpoint();
  } finally {
    outbox.unlock();
  }
  // What came just before the unlock started no sender of its own.
} while (
  settingsIn(outbox.folder) &&
  (outbox.waiting().length > 0 || hasTraffic()) &&
  outbox.lock()
);
