// Puts a checkpoint in one channel's outbox when its traffic is due for one.
import { dirname } from 'node:path';
import { Ledger } from '../../ledger/ledger.js';
import { hasLedger } from '../../ledger/location.js';
import { settingsIn } from '../../ledger/outbox/channels.js';
import { checkpointNotice, dueAt, PACE, sentMeter } from '../../ledger/outbox/checkpoints.js';
import type { Outbox } from '../../ledger/outbox/outbox.js';

export class CheckpointTimer {
  readonly #outbox: Outbox;
  readonly #pace: typeof PACE;
  /** By this machine's clock, as of the last look at the store. */
  #lastSent = 0;

  constructor(outbox: Outbox, pace = PACE) {
    this.#outbox = outbox;
    this.#pace = pace;
  }

  /** Says whether there is traffic that still waits for a checkpoint. */
  async attend(): Promise<boolean> {
    const [outbox, settings] = [this.#outbox, settingsIn(this.#outbox.folder)];
    const privateFolder = dirname(dirname(outbox.folder));
    const { lastTraffic } = outbox;
    if (lastTraffic === null || !settings) return false;
    const isDue = (): boolean => Date.now() >= dueAt(this.#lastSent, lastTraffic, this.#pace);
    if (!isDue()) return true;
    // Opening one that is gone would start another.
    if (!hasLedger(privateFolder)) throw new Error('there is no ledger');
    // With no watcher, nothing that is written here can start another notice.
    const ledger = await Ledger.open(privateFolder);
    try {
      const meter = sentMeter(ledger, settings);
      const mine = await ledger.write(
        (tx) => {
          this.#lastSent = Date.now() - Math.max(0, tx.now - Number(tx.meter(meter) ?? 0));
          if (!isDue()) return false;
          tx.setMeter(meter, String(tx.now));
          return true;
        },
        { meters: [meter] },
      );
      if (!mine) return true;
      this.#lastSent = Date.now();
      // First, so that traffic which this checkpoint misses is noted afresh.
      outbox.forgetTraffic();
      try {
        outbox.put(await checkpointNotice(ledger, 'traffic'));
      } catch (error) {
        outbox.noteTraffic();
        throw error;
      }
      return false;
    } finally {
      await ledger.close();
    }
  }
}
